"""Pages about the whole shift: Handover, Cases and Close thank-yous."""

from collections.abc import Iterable
from typing import NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods

from helpdesk.accounts.access import signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.inbox import queue
from helpdesk.inbox.cases import open_cases
from helpdesk.inbox.models import Case, Conversation, Message
from helpdesk.inbox.presenters.rows import Row, present_rows
from helpdesk.inbox.questions import last_replies
from helpdesk.inbox.thanks import close_acknowledgements, plain_acknowledgements
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules
from helpdesk.wording import count_of

ROWS_PER_SECTION = 12
CASES_PER_PAGE = 30
MOST_CLOSED_AT_ONCE = 100


class Section(NamedTuple):
    title: str
    total: int
    rows: list[Row]
    query: str


@require_GET
def handover(request: HttpRequest) -> HttpResponse:
    nurse, rules = signed_in_user(request), current_rules()
    views = [
        ("Emergency or urgent", queue.waiting().filter(band__lte=Band.URGENT), ""),
        ("Overdue", queue.waiting().filter(queue.overdue(rules)), "?show=overdue"),
        ("Reply not delivered", queue.undelivered(), "?show=undelivered"),
        ("Claimed or escalated", queue.in_hand(), "?show=claimed"),
        ("Snoozed", queue.snoozed(), "?show=snoozed"),
    ]
    sections = [
        Section(title, rows.count(), present_rows(rows[:ROWS_PER_SECTION], nurse, rules), query)
        for title, rows, query in views
    ]
    record_view(actor=nurse, action="view handover")
    context = {"sections": sections, "case_total": open_cases().count()}
    context |= present_cases(open_cases()[:CASES_PER_PAGE])
    return render(request, "inbox/handover.html", context)


@require_GET
def cases(request: HttpRequest) -> HttpResponse:
    nurse, is_mine = signed_in_user(request), request.GET.get("show") == "mine"
    own = open_cases().filter(nurse=nurse)
    paginator = Paginator(own if is_mine else open_cases(), CASES_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    record_view(actor=nurse, action="list cases")
    context = {"total": open_cases().count(), "own_total": own.count(), "is_mine": is_mine}
    return render(request, "inbox/cases.html", {**context, "page": page, **present_cases(page)})


def present_cases(shown: Iterable[Case]) -> dict[str, object]:
    """Each case with the message that it began with, which says more than the latest "yes"."""
    listed = list(shown)
    prefetch_related_objects(listed, "nurse", "conversation__contact")
    first = Message.objects.in_bulk([case.message_id for case in listed if case.message_id])
    cases = [(case, Band(case.band), first.get(case.message_id)) for case in listed]
    return {"cases": cases, "now": timezone.now()}


@require_http_methods(["GET", "POST"])
def acknowledgements(request: HttpRequest) -> HttpResponse:
    """Every waiting message of each row is shown, since closing says that all were read."""
    if request.method == "POST":
        ticked = [value.partition(":") for value in request.POST.getlist("close")]
        seen_by_id = {
            int(pk): int(seen)
            for pk, _, seen in ticked[:MOST_CLOSED_AT_ONCE]
            if pk.isdecimal() and seen.isdecimal()
        }
        closed = len(close_acknowledgements(seen_by_id=seen_by_id, nurse=signed_in_user(request)))
        messages.success(request, f"Closed {count_of(closed, 'conversation')}.")
        if kept := len(seen_by_id) - closed:
            messages.warning(request, f"{kept} stayed: changed meanwhile, or not only thanks.")
        return redirect("acknowledgements")

    plain = plain_acknowledgements(MOST_CLOSED_AT_ONCE)
    threads: dict[Conversation, list[Message]] = {conversation: [] for conversation in plain}
    for message in Message.objects.filter(is_waiting=True, conversation__in=threads).order_by("id"):
        threads[Conversation(pk=message.conversation_id)].append(message)
    record_view(actor=signed_in_user(request), action="list acknowledgements")
    replies = last_replies(plain, current_rules())
    rows = [(row, replies.get(row.pk), waiting) for row, waiting in threads.items()]
    return render(request, "inbox/acknowledgements.html", {"rows": rows})
