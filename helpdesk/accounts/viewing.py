"""Auditing who looked at what."""

from datetime import timedelta

from django.db.models import Model
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import AuditEntry, User

ONE_VISIT = timedelta(minutes=10)


def record_view(*, actor: User, action: str, target: Model | None = None) -> None:
    """Note a look once a visit, however often the page or the call is repeated."""
    recent = AuditEntry.objects.filter(
        at__gt=timezone.now() - ONE_VISIT,
        actor=actor,
        action=action,
        target_type=target._meta.label_lower if target else "",
        target_id=str(target.pk) if target else "",
    )
    if not recent.exists():
        audit.record(actor=actor, action=action, target=target)
