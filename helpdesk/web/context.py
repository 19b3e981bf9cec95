"""What the header needs, on every signed-in page."""

from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from helpdesk.accounts.models import User
from helpdesk.inbox.pulse import alerting_gap, take_pulse
from helpdesk.triage.serving import current_rules
from helpdesk.web import navigation


def desk(request: HttpRequest) -> dict[str, object]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    links = navigation.links(navigation.FOR_NURSES)
    if user.is_admin:
        links = links + navigation.links(navigation.FOR_ADMINS)
    return {
        "nav_links": links,
        "nav_current": navigation.current(request.path, links),
        "manage_links": navigation.links(navigation.MANAGE) if user.is_admin else [],
        "is_demo": settings.DEMO,
        # Lazy, so that a part of a page pays only for what it shows.
        "pulse": SimpleLazyObject(lambda: take_pulse(user, current_rules())),
        "alerting_gap": SimpleLazyObject(alerting_gap) if user.is_admin else "",
    }
