from collections import Counter
from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ObjectDoesNotExist
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from helpdesk.accounts.access import is_background, signed_in_user, supervisor_required
from helpdesk.accounts.audit import record_view
from helpdesk.errors import RefusedError
from helpdesk.inbox import queue
from helpdesk.inbox.cases import open_cases
from helpdesk.inbox.models import Note
from helpdesk.inbox.searching import MOST_MATCHES
from helpdesk.inbox.views.shift import present_cases
from helpdesk.supervision import complaints, replies, team
from helpdesk.supervision.forms import (
    COMPLAINT_KINDS,
    FEED_VIEWS,
    ComplaintsForm,
    FeedForm,
    ReviewForm,
    StepForm,
)
from helpdesk.triage.model_cache import current_rules

PER_PAGE = 20


@require_safe
@supervisor_required
def team_now(request: HttpRequest) -> HttpResponse:
    shows_cleared = request.GET.get("show") == "cleared"
    page = _page(request, team.second_looks(cleared=shows_cleared))
    overdue_cases = open_cases().filter(check_back_at__lte=timezone.now())
    record_view(actor=signed_in_user(request), action="view team")
    context = {
        "members": team.list_members(),
        "page": page,
        "looks": team.with_messages(page),
        "shows_cleared": shows_cleared,
        "look_total": team.second_looks().count(),
        "overdue_total": queue.waiting().filter(queue.overdue(current_rules())).count(),
        "case_total": open_cases().count(),
        "overdue_case_total": overdue_cases.count(),
        **present_cases(overdue_cases[:PER_PAGE]),
    }
    template = "team_now" if is_background(request) else "team"
    return render(request, f"supervision/{template}.html", context)


@require_POST
@supervisor_required
def clear_look(request: HttpRequest, pk: int) -> HttpResponse:
    cleared = "put_back" not in request.POST
    team.set_cleared(look_id=pk, supervisor=signed_in_user(request), cleared=cleared)
    return _back_to(request, "team", "second-look")


@require_safe
@supervisor_required
def feed(request: HttpRequest) -> HttpResponse:
    form = FeedForm(request.GET)
    context: dict[str, Any] = {"form": form, "views": FEED_VIEWS}
    if not form.is_valid():
        return render(request, "supervision/feed.html", context, status=400)
    chosen = form.to_feed()
    reply_ids, note_ids = chosen.reply_ids(), chosen.note_ids()
    # Replies and notes turn their pages together, for as long as either lasts.
    page = _page(request, range(max(len(reply_ids), len(note_ids))))
    shown = slice(page.start_index() - 1, page.end_index())
    notes = Note.objects.filter(pk__in=note_ids[shown]).select_related("author", "conversation")
    record_view(actor=signed_in_user(request), action="list replies")
    context |= {
        "feed": chosen,
        "page": page,
        "exchanges": replies.load_exchanges(reply_ids[shown]),
        "notes": notes.order_by("-id"),
        "is_cut": page.paginator.count == MOST_MATCHES and not page.has_next(),
    }
    return render(request, "supervision/feed.html", context)


@require_POST
@supervisor_required
def review(request: HttpRequest, pk: int) -> HttpResponse:
    form, supervisor = ReviewForm(request.POST), signed_in_user(request)
    if _save(form, replies.review_reply, reply_id=pk, supervisor=supervisor):
        if request.GET.get("show") == replies.SAMPLE:  # The reply has just left that list.
            messages.success(request, "Marked. Another reply has taken its place in the sample.")
        return _back_to(request, "replies", f"reply-{pk}")
    context = {"form": form, "exchanges": replies.load_exchanges([pk]), "refused": form.data}
    return render(request, "supervision/review.html", context, status=400)


@require_safe
def own_reviews(request: HttpRequest) -> HttpResponse:
    nurse = signed_in_user(request)
    page = _page(request, replies.reviewed_reply_ids(nurse))
    record_view(actor=nurse, action="list own reviews")
    context = {"page": page, "exchanges": replies.load_exchanges(list(page)), "is_own": True}
    return render(request, "supervision/own_reviews.html", context)


@require_POST
def read_review(request: HttpRequest, pk: int) -> HttpResponse:
    replies.mark_read(review_id=pk, nurse=signed_in_user(request))
    return redirect("own-reviews")


@require_safe
@supervisor_required
def complaint_list(request: HttpRequest) -> HttpResponse:
    form, rules = ComplaintsForm(request.GET), current_rules()
    place = {by: request.GET[by] for by in ("clinic", "district") if by in request.GET}
    days = {end: form.data[end] for end in ("since", "until")}
    charts_url = reverse("report", args=["feedback"], query=days)
    context: dict[str, Any] = {"form": form, "place": place, "charts_url": charts_url}
    if not form.is_valid():
        return render(request, "supervision/complaints.html", context, status=400)
    chosen: dict[str, Any] = {**form.cleaned_data, **place}
    found = complaints.find_complaints(rules=rules, **chosen)
    counts, status = Counter(found.values()), request.GET.get("status")
    page = _page(request, [pk for pk, step in found.items() if not status or step == status])
    record_view(actor=signed_in_user(request), action="list complaints")
    context |= {
        "kinds": COMPLAINT_KINDS,
        "total": len(found),
        "counts": [(step, counts[step]) for step in (complaints.NEW, *complaints.Step.values)],
        "page": page,
        "complaints": complaints.load_complaints(list(page), rules),
    }
    return render(request, "supervision/complaints.html", context)


@require_POST
@supervisor_required
def mark_complaint(request: HttpRequest, pk: int) -> HttpResponse:
    form, supervisor = StepForm(request.POST), signed_in_user(request)
    if _save(form, complaints.mark_complaint, message_id=pk, supervisor=supervisor):
        return _back_to(request, "complaints", f"complaint-{pk}")
    listed = complaints.load_complaints([pk], current_rules())
    context = {"form": form, "complaints": listed, "refused": form.data}
    return render(request, "supervision/complaint.html", context, status=400)


def _page(request: HttpRequest, rows: Any) -> Page[Any]:
    return Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))


def _save(form: forms.Form, service: Callable[..., object], **arguments: object) -> bool:
    """Returns False if the form now has errors to show."""
    try:
        if form.is_valid():
            service(**arguments, **form.cleaned_data)
    except RefusedError as refusal:
        form.add_error("note", str(refusal))
    except ObjectDoesNotExist:  # The mother has been erased since the page was drawn.
        raise Http404 from None
    return form.is_valid()


def _back_to(request: HttpRequest, name: str, anchor: str) -> HttpResponse:
    """Each button posts with its list's query, so the supervisor keeps her place."""
    return redirect(reverse(name, query=request.GET, fragment=anchor))
