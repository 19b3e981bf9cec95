"""The audit log."""

from django.db.models import Model

from helpdesk.accounts.models import AuditEntry, User


def record(
    *, actor: User | None, action: str, target: Model | None = None, detail: str = ""
) -> AuditEntry:
    """Note an action, inside the transaction that does it. No actor means the desk itself.

    Entries are never erased, so `detail` must hold no message text or phone number.
    """
    return AuditEntry.objects.create(
        actor=actor,
        action=action,
        target_type=target._meta.label_lower if target else "",
        target_id=str(target.pk) if target else "",
        detail=detail,
    )
