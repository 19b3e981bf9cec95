"""Calls that could not be read: replaying them, and letting them go."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.channels.inbound import Call
from helpdesk.inbox.errors import RefusedError
from helpdesk.inbox.models import KeptCall
from helpdesk.inbox.providers.receiving import take_in

KEPT_FOR = timedelta(days=30)


def replay_call(*, kept: KeptCall, admin: User) -> None:
    """Read it again, as after an upgrade. What was taken in before is not doubled."""
    if reason := take_in(kept.channel, Call(bytes(kept.body), kept.headers)):
        raise RefusedError("unreadable", f"It still cannot be read. {reason}")
    _remove(kept, admin, "replay kept call")


def discard_call(*, kept: KeptCall, admin: User) -> None:
    _remove(kept, admin, "discard kept call")


def forget_old_calls() -> None:
    KeptCall.objects.filter(received_at__lt=timezone.now() - KEPT_FOR).delete()


@transaction.atomic
def _remove(kept: KeptCall, admin: User, action: str) -> None:
    audit.record(actor=admin, action=action, target=kept)
    kept.delete()
