"""The audit log: who did what, and who looked at what."""

from collections.abc import Iterable
from datetime import timedelta
from functools import cache

from django.db import transaction
from django.db.models import Model
from django.utils import timezone
from django.utils.text import capfirst

from helpdesk.accounts.models import AuditEntry, User
from helpdesk.bulk import insert_all
from helpdesk.prepared import Param, PreparedQuery

ONE_VISIT = timedelta(minutes=10)


def record(
    *, actor: User | None, action: str, target: Model | None = None, detail: str = ""
) -> AuditEntry:
    """Note an action, inside the transaction that does it. No actor means the desk itself.

    Entries are never erased, so `detail` must hold no message text or phone number.
    """
    entry = AuditEntry(actor=actor, action=action, detail=detail, **_about(target))
    insert_all([entry])
    return entry


def record_view(*, actor: User, action: str, target: Model | None = None) -> None:
    """Note a look once a visit, however often the page or the call is repeated."""
    find_look, since = _prepare_look(), timezone.now() - ONE_VISIT
    if not find_look(since=since, actor=actor.pk, action=action, **_about(target)):
        with transaction.atomic():  # On SQLite, only a transaction has a place in the line.
            record(actor=actor, action=action, target=target)


def name_fields(names: Iterable[str]) -> str:
    """What changed, as a `detail` in words, with none of the values."""
    return capfirst(", ".join(names).replace("_", " "))


@cache
def _prepare_look() -> PreparedQuery[AuditEntry]:
    """Not at import, which comes before the models are ready."""
    same = {name: Param(name) for name in ("actor", "action", "target_type", "target_id")}
    recent = AuditEntry.objects.filter(at__gt=Param("since"), **same)
    return PreparedQuery(recent.only("id").order_by()[:1])


def _about(target: Model | None) -> dict[str, str]:
    return {
        "target_type": target._meta.label_lower if target else "",
        "target_id": str(target.pk) if target else "",
    }
