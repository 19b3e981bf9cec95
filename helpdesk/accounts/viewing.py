"""Auditing who looked at what."""

from datetime import timedelta

from django.db import connection
from django.db.models import Model
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.sql import fetch

ONE_VISIT = timedelta(minutes=10)
RECENT_LOOK = """
    SELECT 1 FROM accounts_auditentry
    WHERE target_type = %s AND target_id = %s AND at > %s AND actor_id = %s AND action = %s LIMIT 1
"""


def record_view(*, actor: User, action: str, target: Model | None = None) -> None:
    """Note a look once a visit, however often the page or the call is repeated."""
    since = connection.ops.adapt_datetimefield_value(timezone.now() - ONE_VISIT)
    subject = (target._meta.label_lower, str(target.pk)) if target else ("", "")
    if not fetch(RECENT_LOOK, [*subject, since, actor.pk, action]):
        audit.record(actor=actor, action=action, target=target)
