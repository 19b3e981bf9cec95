"""What the header and the tags need, on every signed-in page."""

from typing import cast

from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from helpdesk.accounts.models import User
from helpdesk.config.set_up import read_checklist
from helpdesk.delivery.paging import has_last_page_failed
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
    rules = cast(Rules, SimpleLazyObject(current_rules))
    return {
        "nav": navigation.locate(request.path, user.role),
        "is_demo": settings.DEMO,
        # Lazy, so that a part of a page pays only for what it shows.
        "rules": rules,
        "desk_status": SimpleLazyObject(lambda: read_desk_status(user, rules)),
        "on_call_addresses": SimpleLazyObject(on_call_addresses),
        "open_alerts": open_alerts().order_by("-last_day", "-score") if user.can_supervise else [],
        "checklist": SimpleLazyObject(lambda: read_checklist(rules)) if user.is_admin else None,
        "has_page_failed": SimpleLazyObject(has_last_page_failed) if user.is_admin else False,
        "meaning": SimpleLazyObject(meaning_status) if user.is_admin else {},
    }
