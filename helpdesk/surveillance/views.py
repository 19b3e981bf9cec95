"""The overview, the alerts, and the messages behind each count."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from helpdesk.accounts import audit
from helpdesk.accounts.access import admin_required, signed_in_user, supervisor_required
from helpdesk.accounts.audit import record_view
from helpdesk.errors import RefusedError
from helpdesk.inbox.models import Message
from helpdesk.stale_forms import EditForm
from helpdesk.surveillance import charts
from helpdesk.surveillance.alerts import LONGEST_NOTE, acknowledge_alert, open_alerts
from helpdesk.surveillance.counting import watched_syndromes
from helpdesk.surveillance.counts import ALL, MOST_DAYS, Counts, count_mothers, find_readings
from helpdesk.surveillance.detectors import DETECTORS, FEWEST_MOTHERS
from helpdesk.surveillance.models import Alert, Watch
from helpdesk.surveillance.watching import choose_detector
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import Scheme
from helpdesk.ui.forms import DateRangeForm
from helpdesk.ui.tables import download_csv

MOST_ALERTS_SHOWN = 8
CHARTED_BEFORE, CHARTED_AFTER = timedelta(weeks=4), timedelta(weeks=1)
OVERDUE_AFTER = timedelta(minutes=15)
TEMPLATE = "surveillance/overview.html"
PER_PAGE = 50
MESSAGES_TEMPLATE = "surveillance/messages.html"


class ViewForm(DateRangeForm):
    """The days and the place to look at."""

    place = forms.CharField(required=False, max_length=150, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        chosen = super().clean()
        since, until = chosen.get("since"), chosen.get("until")
        if since and until and (until - since).days >= MOST_DAYS:
            self.add_error("since", f"Choose {MOST_DAYS} days or fewer.")
        return chosen


class NoteForm(forms.Form):
    note = forms.CharField(
        max_length=LONGEST_NOTE,
        widget=forms.Textarea({"rows": 3}),
        help_text="What you found, and whom you told. It is kept, so name no mother.",
        error_messages={"required": "Enter a note before you acknowledge the alert."},
    )


class DetectorForm(EditForm):
    detector = forms.ChoiceField(choices=[(key, each.name) for key, each in DETECTORS.items()])


@require_safe
@supervisor_required
def overview(request: HttpRequest) -> HttpResponse:
    form, watch = ViewForm(request.GET), Watch.load()
    context = {
        "form": form,
        "watch": watch,
        "shortfalls": {"syndrome": current_assessor().shortfalls.get(Scheme.SYNDROME)},
        "is_overdue": watch.checked_at and timezone.now() - watch.checked_at > OVERDUE_AFTER,
        "alerts": open_alerts().order_by("-last_day", "-score")[:MOST_ALERTS_SHOWN],
        "open_count": open_alerts().count(),
        "detector_form": DetectorForm(initial={"detector": watch.detector}),
        "fewest_mothers": FEWEST_MOTHERS,
        "zone": settings.TIME_ZONE,
    }
    if not form.is_valid():
        return render(request, TEMPLATE, context, status=400)

    since, until = form.cleaned_data["since"], form.cleaned_data["until"]
    counts = Counts(since, until)
    place = counts.find_place(form.cleaned_data["place"])
    if "csv" in request.GET:
        return _download(request, counts, place)
    if place is None or not counts.totals(ALL)[place]:
        return render(request, TEMPLATE, {**context, "place": form.cleaned_data["place"]})

    syndromes, alerts = watched_syndromes(current_rules()), charts.alerts_between(since, until)
    detector = DETECTORS[watch.detector]
    drawn = [charts.chart_syndrome(counts, detector, label, place, alerts) for label in syndromes]
    listed = counts.each_place(by_district=_is_by_district(request)) if place == ALL else []
    rows, place_count = charts.rank_places(counts, listed, syndromes, alerts) if listed else ([], 0)
    context |= {
        "place": counts.places[place],
        "charts": drawn,
        "lacks_history": not any(chart.shading for chart in drawn),
        "syndromes": syndromes,
        "rows": rows,
        "by": "district" if _is_by_district(request) else "clinic",
        "place_count": place_count,
    }
    return render(request, TEMPLATE, context)


@require_POST
@admin_required
def change_detector(request: HttpRequest) -> HttpResponse:
    form = DetectorForm(request.POST, initial={"detector": Watch.load().detector})
    if form.is_valid():
        choose_detector(admin=signed_in_user(request), **form.cleaned_data)
        messages.success(request, "Detector changed.")
    elif form.non_field_errors():
        messages.error(request, " ".join(map(str, form.non_field_errors())))
    else:
        messages.error(request, "Choose a detector from the list.")
    return redirect("surveillance")


@require_safe
@supervisor_required
def messages_behind(request: HttpRequest) -> HttpResponse:
    # A retired or merged syndrome still has alerts, whose charts link here.
    rules, wanted = current_rules(), (Scheme.SYNDROME, request.GET.get("syndrome"))
    named = [pk for pk, label in rules.labels.items() if (label.scheme, label.slug) == wanted]
    if not named:
        raise Http404
    syndrome = rules.follow_merges(named[0])
    form = ViewForm(request.GET)
    context = {"form": form, "syndrome": syndrome}
    if not form.is_valid():
        return render(request, MESSAGES_TEMPLATE, context, status=400)
    listed = _list_messages(request, syndrome_id=syndrome.pk, **form.cleaned_data)
    return render(request, MESSAGES_TEMPLATE, {**context, **form.cleaned_data, **listed})


@require_safe
@supervisor_required
def all_alerts(request: HttpRequest) -> HttpResponse:
    alerts = Alert.objects.select_related("syndrome", "acknowledged_by").order_by(
        F("acknowledged_at").desc(nulls_first=True), "-last_day", "-id"
    )
    page = Paginator(alerts, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "surveillance/alerts.html", {"page": page})


@supervisor_required
def one_alert(request: HttpRequest, pk: int) -> HttpResponse:
    alert = get_object_or_404(Alert, pk=pk)
    form = NoteForm(request.POST or None)
    if form.is_valid():
        try:
            acknowledge_alert(alert_id=pk, admin=signed_in_user(request), **form.cleaned_data)
        except RefusedError as refusal:
            form.add_error("note", str(refusal))
            alert.refresh_from_db()
        else:
            messages.success(request, "Alert acknowledged.")
            return redirect("surveillance")

    syndrome = current_rules().follow_merges(alert.syndrome_id)
    since, until = min(alert.since, alert.first_day), alert.last_day
    counts = Counts(since - CHARTED_BEFORE, min(until + CHARTED_AFTER, timezone.localdate()))
    context = {
        "alert": alert,
        "form": form,
        **_list_messages(
            request, since=since, until=until, syndrome_id=syndrome.pk, place=alert.place
        ),
    }
    if (place := counts.find_place(alert.place)) is not None:
        detector = DETECTORS[Watch.load().detector]
        context["chart"] = charts.chart_syndrome(counts, detector, syndrome, place, [alert])
    return render(request, "surveillance/alert.html", context)


def _is_by_district(request: HttpRequest) -> bool:
    return request.GET.get("by") == "district"


def _download(request: HttpRequest, counts: Counts, place: int | None) -> HttpResponse:
    places = [] if place is None else [place]
    if request.GET["csv"] == "places":
        places = counts.each_place(by_district=_is_by_district(request))
    filename = f"syndromes-{counts.days[0]}-to-{counts.days[-1]}.csv"
    audit.record(actor=signed_in_user(request), action="export report", detail=filename)
    syndromes = current_rules().choices(Scheme.SYNDROME)
    return download_csv(charts.tabulate_days(counts, syndromes, places), filename)


def _list_messages(
    request: HttpRequest, *, since: date, until: date, syndrome_id: int, place: str
) -> dict[str, object]:
    """The context for `surveillance/message_list.html`."""
    readings = find_readings(since=since, until=until, syndrome_id=syndrome_id, place=place)
    newest = readings.order_by("-day", "-message__written_at", "-message").values_list("message")
    page = Paginator(newest, PER_PAGE).get_page(request.GET.get("page"))
    record_view(actor=signed_in_user(request), action="list messages")
    return {
        "page": page,
        "mothers": count_mothers(readings),
        "listed": Message.objects.filter(pk__in=[pk for (pk,) in page]).order_by("-written_at"),
    }
