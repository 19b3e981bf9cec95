from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from helpdesk.accounts import audit
from helpdesk.accounts.access import signed_in_user, supervisor_required
from helpdesk.reports import feedback, reply_times, volume
from helpdesk.reports.pages import Report
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.rules import Rules
from helpdesk.ui.forms import DateRangeForm
from helpdesk.ui.tables import download_csv


class Tab(NamedTuple):
    """Those with one subject share a place in the header, and link to one another."""

    subject: str
    template: str
    title: str
    build: Callable[[date, date, Rules], Report]


TIMES = ("Reply times", "reports/reply_times.html")
FEEDBACK = ("Complaints and compliments", "reports/feedback.html")
TABS = {
    "urgency": Tab(*TIMES, "By urgency", reply_times.by_urgency),
    "topics": Tab(*TIMES, "By topic", reply_times.by_topic),
    "languages": Tab(*TIMES, "By language", reply_times.by_language),
    "nurses": Tab(*TIMES, "By nurse", reply_times.by_nurse),
    "clinics": Tab(*TIMES, "By clinic", partial(reply_times.by_place, by="clinic")),
    "district-times": Tab(*TIMES, "By district", partial(reply_times.by_place, by="district")),
    "volume": Tab("Volume", "reports/volume.html", "By day and hour", volume.by_day_and_hour),
    "feedback": Tab(*FEEDBACK, "By clinic", feedback.by_place),
    "districts": Tab(*FEEDBACK, "By district", partial(feedback.by_place, by="district")),
}


@require_safe
@supervisor_required
def report(request: HttpRequest, name: str = "urgency") -> HttpResponse:
    if name not in TABS:
        raise Http404
    tab, form = TABS[name], DateRangeForm(request.GET)
    views = {key: each.title for key, each in TABS.items() if each.subject == tab.subject}
    context = {"form": form, "views": views, "name": name, "tab": tab, "zone": settings.TIME_ZONE}
    if not form.is_valid():
        return render(request, tab.template, context, status=400)

    since, until = form.cleaned_data["since"], form.cleaned_data["until"]
    stats, charts = tab.build(since, until, current_rules())
    if (wanted := request.GET.get("csv", "")) in charts:
        filename = f"{name}-{wanted}-{since}-to-{until}.csv"
        audit.record(actor=signed_in_user(request), action="export report", detail=filename)
        return download_csv(charts[wanted].table, filename)

    linked = [
        replace(chart, csv_url="?" + urlencode({**form.cleaned_data, "csv": key}))
        for key, chart in charts.items()
    ]
    return render(request, tab.template, {**context, "stats": stats, "charts": linked})
