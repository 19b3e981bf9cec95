from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ObjectDoesNotExist
from django.http import Http404, HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.delivery.outgoing_webhooks import undelivered
from helpdesk.errors import RefusedError
from helpdesk.inbox.kept_flags import count_kept_flags, find_kept_flags
from helpdesk.inbox.models import Conversation, Desk, Reply
from helpdesk.privacy.erasing import erase_contact, unimported_files
from helpdesk.privacy.exporting import export_contact
from helpdesk.privacy.holdings import count_holdings, find_conversations, newest_message_id
from helpdesk.privacy.retention import (
    LONGEST_PERIOD,
    count_expired,
    count_unfinished,
    set_retention,
)
from helpdesk.stale_forms import EditForm
from helpdesk.ui.forms import EARLIEST, IdField

PERIOD_ADVICE = f"Enter a whole number of days, from 1 to {LONGEST_PERIOD:,}."


class FindForm(forms.Form):
    sender = forms.CharField(
        label="Her number",
        max_length=255,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="Written any way. A former number or a provider's id works too.",
        error_messages={"required": "Enter her number."},
    )


class EraseForm(forms.Form):
    seen = IdField()
    despite_waiting = forms.BooleanField(
        label="Erase her although no nurse has dealt with her last message", required=False
    )
    is_sure = forms.BooleanField(
        label="I understand that this cannot be undone",
        error_messages={"required": "Tick the box to say that you understand."},
    )

    def __init__(self, data: QueryDict | None, conversation: Conversation) -> None:
        super().__init__(data, initial={"seen": newest_message_id(conversation)})
        if conversation.is_open:
            return
        if conversation.case_band is None:
            del self.fields["despite_waiting"]
        else:
            self.fields["despite_waiting"].label = "Erase her although her case is open"


class RetentionForm(EditForm):
    days = forms.IntegerField(
        label="Days to keep a closed conversation",
        required=False,
        min_value=1,
        max_value=LONGEST_PERIOD,
        help_text="Leave this empty to keep everything.",
        error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), PERIOD_ADVICE),
    )


@admin_required
def find(request: HttpRequest) -> HttpResponse:
    """Posted, so that the mother's number is in no URL and no browser's history."""
    form = FindForm(request.POST or None)
    if not form.is_valid():
        return _render_privacy(request, find=form, form=form)
    sender = form.cleaned_data["sender"]
    found = find_conversations(sender)
    record_view(actor=signed_in_user(request), action="search contacts")
    if len(found) == 1:
        return redirect("held", found[0].pk)
    return _render_privacy(
        request, find=form, found=found, has_searched=True, kept=find_kept_flags(sender)
    )


@require_GET
@admin_required
def held(request: HttpRequest, pk: int) -> HttpResponse:
    return _render_contact(request, "privacy/held.html", _load(pk))


@require_POST
@admin_required
def export(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    return export_contact(conversation_id=_load(pk).pk, admin=signed_in_user(request))


@admin_required
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        return _confirm_erasure(request, _load(pk))
    except (Http404, ObjectDoesNotExist):  # As after a double click.
        messages.info(request, f"Nothing is held on conversation {pk}.")
        return redirect("privacy")


@admin_required
def retention(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("privacy")
    form = RetentionForm(request.POST, initial={"days": Desk.load().retention_days})
    if not form.is_valid():
        return _render_privacy(request, period=form, form=form)
    days, confirmed = form.cleaned_data["days"], "confirmed" in request.POST
    if days and not confirmed:
        context = {
            "form": form,
            "days": days,
            "expired": count_expired(days),
            "total": Conversation.objects.count(),
        }
        return render(request, "privacy/retention.html", context)
    set_retention(days=days, admin=signed_in_user(request), confirmed=confirmed)
    messages.success(request, "Retention period saved." if days else "Retention is off.")
    return redirect("privacy")


def _confirm_erasure(request: HttpRequest, conversation: Conversation) -> HttpResponse:
    form, refusal = EraseForm(request.POST or None, conversation), None
    if form.is_valid():
        try:
            erase_contact(
                conversation_id=conversation.pk,
                admin=signed_in_user(request),
                seen=form.cleaned_data["seen"],
                despite_waiting=form.cleaned_data.get("despite_waiting", False),
            )
        except RefusedError as error:
            # Ask again with nothing ticked, showing the conversation as it now is.
            refusal, conversation = error, _load(conversation.pk)
            form = EraseForm(None, conversation)
            messages.error(request, str(refusal))
        else:
            messages.success(request, f"Conversation {conversation.pk} has been erased.")
            return redirect("privacy")
    return _render_contact(
        request,
        "privacy/erase.html",
        conversation,
        form=form,
        failed=refusal,
        unsent=conversation.replies.filter(status=Reply.Status.QUEUED).exists(),
        unheard=undelivered().filter(conversation=conversation).exists(),
        files=unimported_files().count(),
    )


def _load(pk: int) -> Conversation:
    return get_object_or_404(Conversation.objects.select_related("contact"), pk=pk)


def _render_contact(
    request: HttpRequest, template: str, conversation: Conversation, **more: object
) -> HttpResponse:
    record_view(actor=signed_in_user(request), action="view what is held", target=conversation)
    context = {
        "conversation": conversation,
        "contact": conversation.contact,
        "held": count_holdings(conversation),
    }
    return render(request, template, context | more)


def _render_privacy(request: HttpRequest, **more: object) -> HttpResponse:
    desk = Desk.load()
    context = {
        "find": FindForm(),
        "period": RetentionForm(initial={"days": desk.retention_days}),
        "days": desk.retention_days,
        "erased_at": desk.erased_at,
        "old_desks": sorted(path.name for path in settings.DATA_DIR.glob("before-restore-*")),
        "flags": count_kept_flags(),
        "unfinished": count_unfinished(desk.retention_days) if desk.retention_days else 0,
        "earliest": EARLIEST,
    }
    return render(request, "privacy/privacy.html", context | more)
