"""What the header and the tags need, on every signed-in page."""

from typing import cast

from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from helpdesk.accounts.models import User
from helpdesk.delivery.paging import alerting_gaps
from helpdesk.inbox.desk_status import read_desk_status
from helpdesk.inbox.off_duty import on_call_addresses
from helpdesk.surveillance.alerts import open_alerts
from helpdesk.triage.meaning import meaning_status
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.rules import Rules
from helpdesk.ui import navigation


def desk(request: HttpRequest) -> dict[str, object]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    links = navigation.links(navigation.FOR_NURSES)
    if user.can_supervise:
        links = links + navigation.links(navigation.FOR_SUPERVISORS)
    if user.is_admin:
        links = links + navigation.links(navigation.FOR_ADMINS)
    manage_links = navigation.links(navigation.MANAGE) if user.is_admin else []
    rules = cast(Rules, SimpleLazyObject(current_rules))
    return {
        "nav_links": links,
        "manage_links": manage_links,
        "nav_current": navigation.current(request.path, links + manage_links),
        "is_demo": settings.DEMO,
        # Lazy, so that a part of a page pays only for what it shows.
        "rules": rules,
        "desk_status": SimpleLazyObject(lambda: read_desk_status(user, rules)),
        "on_call_addresses": SimpleLazyObject(on_call_addresses),
        "open_alerts": open_alerts().order_by("-last_day", "-score") if user.can_supervise else [],
        "alerting_gaps": SimpleLazyObject(alerting_gaps) if user.is_admin else [],
        "meaning": SimpleLazyObject(meaning_status) if user.is_admin else {},
    }
