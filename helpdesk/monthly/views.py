from datetime import date

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from helpdesk.accounts import audit
from helpdesk.accounts.access import signed_in_user, supervisor_required
from helpdesk.imports.exporting import CONTENT_TYPES
from helpdesk.inbox.models import Message
from helpdesk.monthly.figures import report_month
from helpdesk.monthly.forms import MonthForm
from helpdesk.monthly.sections import Layout
from helpdesk.monthly.workbook import write_workbook
from helpdesk.triage.model_cache import current_rules


@require_safe
@supervisor_required
def month_page(request: HttpRequest) -> HttpResponse:
    form = MonthForm(request.GET, default=_first_month())
    context = {"form": form}
    if not form.is_valid():
        return render(request, "monthly/month.html", context, status=400)

    first, district = form.cleaned_data["month"], form.cleaned_data["district"]
    rules = current_rules()
    layout = Layout(report_month(first, district, rules), rules)
    if "workbook" not in request.GET:
        return render(request, "monthly/month.html", {**context, "layout": layout})

    filename = slugify(f"month {first:%Y-%m} {district}", allow_unicode=True) + ".xlsx"
    audit.record(actor=signed_in_user(request), action="export report", detail=filename)
    response = HttpResponse(write_workbook(layout), content_type=CONTENT_TYPES["xlsx"])
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    return response


def _first_month() -> date | None:
    """This month, on a desk so new that the last whole one would be empty."""
    start = timezone.localtime().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return None if Message.objects.filter(written_at__lt=start).exists() else start.date()
