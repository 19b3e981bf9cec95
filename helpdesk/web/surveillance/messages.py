"""The messages behind a count."""

from datetime import date

import numpy as np
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.viewing import record_view
from helpdesk.inbox.models import Message
from helpdesk.insights.surveillance.counts import find_readings
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import UnknownLabelError
from helpdesk.triage.serving import current_rules
from helpdesk.web.surveillance.forms import ViewForm

PER_PAGE = 50
TEMPLATE = "surveillance/messages.html"


@require_safe
@admin_required
def messages_behind(request: HttpRequest) -> HttpResponse:
    try:
        syndrome = current_rules().find_label(Scheme.SYNDROME, request.GET.get("syndrome", ""))
    except UnknownLabelError:
        raise Http404 from None
    form = ViewForm(request.GET)
    context = {"form": form, "syndrome": syndrome}
    if not form.is_valid():
        return render(request, TEMPLATE, context, status=400)
    listed = list_messages(request, syndrome_id=syndrome.pk, **form.cleaned_data)
    return render(request, TEMPLATE, {**context, **form.cleaned_data, **listed})


def list_messages(
    request: HttpRequest, *, since: date, until: date, syndrome_id: int, place: str
) -> dict[str, object]:
    """The context for `surveillance/message_list.html`."""
    readings = find_readings(since=since, until=until, syndrome_id=syndrome_id, place=place)
    page = Paginator(readings["message"].tolist(), PER_PAGE).get_page(request.GET.get("page"))
    record_view(actor=signed_in_user(request), action="list messages")
    return {
        "page": page,
        "mothers": len(np.unique(readings["mother"])),
        "listed": Message.objects.filter(pk__in=list(page)).order_by("-written_at"),
    }
