"""The screen and its parts. With JavaScript only the pane is fetched; without it, the page."""

from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_GET
from django_htmx.http import push_url, trigger_client_event
from django_htmx.middleware import HtmxDetails

from helpdesk.accounts.access import is_background, signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.inbox import forms
from helpdesk.inbox.claims import next_for
from helpdesk.inbox.desk_status import read_desk_status
from helpdesk.inbox.models import Conversation
from helpdesk.inbox.presenters.pane import Pane
from helpdesk.inbox.presenters.rows import POLL_SECONDS, present_list, present_rows
from helpdesk.inbox.query_forms import FilterForm, OpenQuery, PaneQuery
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.model_cache import current_rules

_find_revisions = PreparedFilter(Conversation.objects.only("revision"), "pk__in")


@require_GET
def queue(request: HttpRequest) -> HttpResponse:
    return render_desk(request, {})


@require_GET
def conversation(request: HttpRequest, pk: int) -> HttpResponse:
    return render_desk(request, pane_context(open_pane(request, pk)))


@require_GET
def done(request: HttpRequest, pk: int) -> HttpResponse:
    """Once the nurse has dealt with a mother: say what happened, and offer the next."""
    pane = open_pane(request, pk)
    nurse, rules = pane.nurse, pane.rules
    row = next_for(nurse)
    following = present_rows([row], nurse, rules) if row else []
    record_view(actor=nurse, action="list queue")
    context = {
        "pane": pane,
        "finished": pane.conversation,
        "has_replied": pane.has_replied,
        "following": following,
        "note_form": forms.NoteForm(),
    }
    return render_desk(request, context)


@require_GET
def answers(request: HttpRequest, pk: int) -> HttpResponse:
    return render_part(request, "inbox/answers.html", {"pane": open_pane(request, pk)})


@require_GET
def live(request: HttpRequest) -> HttpResponse:
    """What every open page polls: the header's state and, for the queue, its rows."""
    nurse, rules = signed_in_user(request), current_rules()
    if "list" in request.GET:
        context = present_list(FilterForm(request.GET), nurse, rules)
    else:
        context = {"desk_status": read_desk_status(nurse, rules)}
    # Only a supervisor's header needs the context processors, for early warning's alerts.
    page = render_to_string("inbox/live.html", context, request if nurse.can_supervise else None)
    response = HttpResponse(page)
    if pk := OpenQuery(request.GET).chosen.get("open"):
        if found := _find_revisions.first(pk):
            trigger_client_event(response, "desk:revision", {"id": pk, "revision": found.revision})
        else:
            trigger_client_event(response, "desk:gone", {"id": pk})
    return response


def same_view(request: HttpRequest) -> str:
    """The end of an address that keeps the list's filters and what the nurse has seen."""
    chosen = FilterForm(request.GET).chosen | PaneQuery(request.GET).chosen
    return f"?{urlencode(chosen)}" if chosen else ""


def open_pane(request: HttpRequest, pk: int) -> Pane:
    query = PaneQuery(request.GET)
    # Its row, an alarm, Back or Take next may lead to the conversation that is already open.
    # That is not a fresh look, so what the nurse has seen of it is carried over.
    path, _, view = request.headers.get("X-Open-View", "").partition("?")
    if "seen" not in query.chosen and path == reverse("conversation", args=[pk]):
        shown = PaneQuery(QueryDict(view)).chosen
        query.chosen |= {name: shown[name] for name in PaneQuery.SEEN if name in shown}
    try:
        return Pane(pk, signed_in_user(request), query, FilterForm(request.GET))
    except Conversation.DoesNotExist:
        raise Http404 from None


def pane_context(pane: Pane) -> dict[str, Any]:
    record_view(actor=pane.nurse, action="view conversation", target=pane.conversation)
    return {
        "pane": pane,
        "note_form": forms.NoteForm(),
        "snooze_form": forms.SnoozeForm(initial={"seen": pane.seen}),
        "case_form": pane.case and forms.CaseForm(case=pane.case, seen=pane.seen),
        "hand_over_form": forms.HandOverForm(),
        "details_form": forms.DetailsForm(contact=pane.contact),
    }


def render_desk(request: HttpRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    """The pane alone for htmx, or else the whole screen with the queue beside it."""
    pane: Pane | None = context.get("pane")
    filters = pane.filters if pane else FilterForm(request.GET)
    rules = context["rules"] = pane.rules if pane else current_rules()
    context["query"] = filters.query()
    if htmx := HtmxDetails(request):
        response = render_part(request, "inbox/pane.html", context, status)
        # What the nurse has seen stays out of the history: coming back is a fresh look.
        message = pane.query.chosen.get("message") if pane else None
        address = request.path + filters.query(message=message)
        is_step = request.method == "GET" and not is_background(request)
        if is_step and address != htmx.current_url_abs_path:
            push_url(response, address)
        return response
    context |= present_list(filters, signed_in_user(request), rules)
    context["poll_seconds"] = POLL_SECONDS
    return render(request, "inbox/page.html", context, status=status)


def render_part(
    request: HttpRequest, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    """Part of the screen, which static/js/patch.js merges into what is there."""
    response = render(request, template, context, status=status)
    response["HX-Reswap"] = "patch"
    return response
