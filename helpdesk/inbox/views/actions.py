"""Each button on a conversation: a form, and the inbox function that it calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from django.contrib import messages
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from helpdesk.accounts.access import signed_in_user
from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox import (
    case_actions,
    cases,
    claims,
    closing,
    forms,
    labelling,
    languages,
    notes_and_flags,
    outbox,
    queue,
    replying,
    snoozing,
    undo,
)
from helpdesk.inbox.loading import load_conversation
from helpdesk.inbox.models import Conversation
from helpdesk.inbox.query_forms import FilterForm
from helpdesk.inbox.reply_routes import measure_sms
from helpdesk.inbox.views.screen import open_pane, pane_context, render_desk, render_part, same_view
from helpdesk.ui.forms import flashing_refusals


@dataclass(frozen=True)
class Handler:
    """What one button does: `form` checks what was posted, and `write` is called with it."""

    write: Callable[..., object]
    form: type[forms.ActionForm] = forms.ActionForm
    confirmation: str = ""
    """Shown on the conversation afterwards. With none, the nurse is sent to the `done` page."""
    names_own_target: bool = False
    """The form names a message or a reply, so `write` takes no `conversation_id`."""


def _undo(*, conversation_id: int, nurse: User, action_id: int) -> None:
    if not undo.undo_action(conversation_id=conversation_id, nurse=nurse, action_id=action_id):
        raise RefusedError("too_late", "That is already undone, or something has happened since.")


ACTIONS = {
    "relabel": Handler(
        labelling.relabel_message, forms.RelabelForm, "Label saved.", names_own_target=True
    ),
    "language": Handler(languages.correct_language, forms.LanguageForm, "Language saved."),
    "undo": Handler(_undo, forms.UndoForm, "Undone."),
    "reply": Handler(replying.send_reply, forms.ReplyForm),
    "cancel_reply": Handler(
        outbox.cancel_reply, forms.ReplyIdForm, "Reply cancelled.", names_own_target=True
    ),
    "release_reply": Handler(
        replying.release_reply, forms.ReleaseReplyForm, "The reply is on its way."
    ),
    "fetch_again": Handler(
        notes_and_flags.fetch_again, forms.AttachmentIdForm, "Fetching the file."
    ),
    "close": Handler(closing.close_conversation, forms.CloseForm),
    "reopen": Handler(closing.reopen_conversation, confirmation="She is back in the queue."),
    "outcome": Handler(case_actions.record_outcome, forms.OutcomeForm),
    "case": Handler(case_actions.change_case, forms.CaseForm, "Her case is saved."),
    "claim": Handler(claims.claim, forms.ClaimForm, "She is with you."),
    "release": Handler(claims.release, confirmation="Released: anyone can take her."),
    "hand_over": Handler(claims.hand_over, forms.HandOverForm, "Handed over."),
    "acknowledge": Handler(claims.acknowledge_escalation, confirmation="Escalation acknowledged."),
    "snooze": Handler(snoozing.snooze, forms.SnoozeForm),
    "wake": Handler(snoozing.wake, confirmation="She is back in the queue."),
    "note": Handler(notes_and_flags.add_note, forms.NoteForm, "Note saved."),
    "flag": Handler(notes_and_flags.set_flag, forms.FlagForm, "Flag saved."),
    "details": Handler(notes_and_flags.edit_contact, forms.DetailsForm, "Her details are saved."),
}


class Question(NamedTuple):
    """What the nurse is asked before a close or an outcome, with the values that will repeat it."""

    url: str
    values: dict[str, object]
    has_draft: bool
    needs_reason: bool
    verb: str


@require_POST
def act(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    if name not in ACTIONS:
        raise Http404
    action, nurse = ACTIONS[name], signed_in_user(request)
    conversation = _load_or_404(pk)
    form = _bind(action, request, conversation)
    if not form.is_valid():
        return _refuse(request, pk, name, form, status=400)
    target = {} if action.names_own_target else {"conversation_id": pk}
    try:
        action.write(nurse=nurse, **target, **form.arguments())
    except RefusedError as refusal:
        form.add_error(None, ValidationError(str(refusal), code=refusal.code))
        return _refuse(request, pk, name, form, status=409)
    except ObjectDoesNotExist:
        raise Http404 from None
    # A mother who is not urgent after all still waits for her answer.
    stays = name == "outcome" and queue.waiting().filter(pk=pk).exists()
    if not action.confirmation and not stays:
        return redirect(reverse("done", args=[pk]) + _filters(request))
    messages.success(request, form.describe() or action.confirmation)
    return redirect(reverse("conversation", args=[pk]) + same_view(request))


@require_POST
def take_next(request: HttpRequest) -> HttpResponse:
    conversation = claims.take_next(nurse=signed_in_user(request))
    if conversation is None:
        messages.info(request, "Nobody is waiting who is not already with a nurse.")
    return redirect((conversation.get_absolute_url() if conversation else "/") + _filters(request))


@require_POST
def save_draft(request: HttpRequest, pk: int) -> HttpResponse:
    """Called as the nurse types. Gives back the SMS part count."""
    _load_or_404(pk)
    form = forms.DraftForm(request.POST)
    if not form.is_valid():
        return HttpResponseBadRequest("That is too long to keep.")
    replying.save_draft(conversation_id=pk, nurse=signed_in_user(request), **form.arguments())
    sms = measure_sms(form.cleaned_data["text"])
    return render_part(request, "inbox/sms.html", {"sms": sms, "is_saved": True})


@require_POST
def send_template(request: HttpRequest, pk: int) -> HttpResponse:
    """Posted from the reply box, whose words are kept for when the mother writes again."""
    conversation, nurse = _load_or_404(pk), signed_in_user(request)
    form = forms.TemplateForm(request.POST)
    if not form.is_valid():
        return HttpResponseBadRequest("This page is out of date. Try again.")
    values = form.arguments()
    replying.save_draft(conversation_id=pk, nurse=nurse, text=values.pop("text"))
    with flashing_refusals(request):
        replying.send_template(conversation_id=pk, nurse=nurse, **values)
        messages.success(request, "The template is on its way. Her question is still open.")
    return redirect(conversation.get_absolute_url() + same_view(request))


def _load_or_404(pk: int) -> Conversation:
    try:
        return load_conversation(pk)
    except Conversation.DoesNotExist:
        raise Http404 from None


def _bind(action: Handler, request: HttpRequest, conversation: Conversation) -> forms.ActionForm:
    if action.form is forms.DetailsForm:
        return forms.DetailsForm(request.POST, contact=conversation.contact)
    if action.form is forms.CaseForm:
        return forms.CaseForm(request.POST, case=cases.open_case(conversation))
    return action.form(request.POST)


def _refuse(
    request: HttpRequest, pk: int, name: str, form: forms.ActionForm, status: int
) -> HttpResponse:
    """Show the conversation again with the reason, and with all that the nurse typed."""
    draft = forms.DraftForm(request.POST)
    if "key" in request.POST and draft.is_valid():  # It was posted from the reply box.
        nurse = signed_in_user(request)
        replying.save_draft(conversation_id=pk, nurse=nurse, **draft.arguments())

    pane = open_pane(request, pk)
    codes = {error.code for error in form.non_field_errors().as_data()}
    # This page marks what the nurse missed and scrolls to it, so it now counts as seen.
    if "written_again" in codes:
        pane.show_new_messages()
        form.data = {**request.POST.dict(), "seen": pane.seen}
    if "answered" in codes:
        pane.show_new_replies()
    if codes & {"closed", "no_case"}:  # The side panel no longer holds the form.
        form.is_in_side_panel = False
    context = {**pane_context(pane), "failed": form, f"{name}_form": form}
    if codes & {"unsent_draft", "needs_reason"}:
        asked_again = ("csrfmiddlewaretoken", "key", "text", "reason")
        context["question"] = Question(
            url=request.get_full_path(),
            values={key: value for key, value in request.POST.items() if key not in asked_again},
            has_draft="unsent_draft" in codes,
            needs_reason=name == "close" and closing.needs_reason(pane.conversation),
            verb="Close" if name == "close" else "End the case",
        )
    return render_desk(request, context, status)


def _filters(request: HttpRequest) -> str:
    return FilterForm(request.GET).query()
