from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.inbox.errors import RefusedError
from helpdesk.insights.models import Alert, Watch
from helpdesk.insights.surveillance.alerts import acknowledge_alert
from helpdesk.insights.surveillance.counts import Counts
from helpdesk.insights.surveillance.detectors import DETECTORS
from helpdesk.triage.serving import current_rules
from helpdesk.web.surveillance.drawing import chart_syndrome
from helpdesk.web.surveillance.forms import NoteForm
from helpdesk.web.surveillance.messages import PER_PAGE, list_messages

CHARTED_BEFORE, CHARTED_AFTER = timedelta(weeks=4), timedelta(weeks=1)


@require_safe
@admin_required
def all_alerts(request: HttpRequest) -> HttpResponse:
    alerts = Alert.objects.select_related("syndrome", "acknowledged_by").order_by(
        F("acknowledged_at").desc(nulls_first=True), "-last_day", "-id"
    )
    page = Paginator(alerts, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "surveillance/alerts.html", {"page": page})


@admin_required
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
        **list_messages(
            request, since=since, until=until, syndrome_id=syndrome.pk, place=alert.place
        ),
    }
    if (place := counts.find_place(alert.place)) is not None:
        detector = DETECTORS[Watch.load().detector]
        context["chart"] = chart_syndrome(counts, detector, syndrome, place, [alert])
    return render(request, "surveillance/alert.html", context)
