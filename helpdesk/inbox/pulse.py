"""What every screen shows about the desk, so that a dead feed never looks like a quiet day."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Max, Q, Subquery
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.models import Channel, Conversation, Desk, Message
from helpdesk.inbox.queue import overdue_emergencies, waiting
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules

LONGEST_WORKER_SILENCE = timedelta(seconds=15)
MOST_NAMED = 3


@dataclass(frozen=True)
class Pulse:
    last_message_at: datetime | None
    is_worker_down: bool
    emergencies: int
    newest_emergency: int
    """A message id. A screen announces a new emergency when this, or their number, rises."""
    overdue_emergencies: int
    longest_overdue_id: int | None
    escalated_ids: list[int]
    troubled_channels: list[Channel]


def take_pulse(user: User, rules: Rules) -> Pulse:
    newest = Message.objects.filter(is_history=False).order_by("-id").values("received_at")[:1]
    worker_seen_at, last_message_at = Desk.objects.values_list(
        "worker_seen_at", Subquery(newest)
    ).get()
    emergencies = (
        waiting()
        .filter(band=Band.EMERGENCY)
        .aggregate(count=Count("*"), newest=Max("last_message_id", default=0))
    )
    late = overdue_emergencies(rules)
    late_count = late.count() if emergencies["count"] else 0
    escalated = Conversation.objects.filter(escalated_to=user).values_list("id", flat=True)
    troubled = Channel.objects.filter(Q(is_silent=True) | ~Q(fault=""), is_active=True)
    silence = timezone.now() - worker_seen_at if worker_seen_at else timedelta.max
    return Pulse(
        last_message_at=last_message_at,
        is_worker_down=silence > LONGEST_WORKER_SILENCE,
        emergencies=emergencies["count"],
        newest_emergency=emergencies["newest"],
        overdue_emergencies=late_count,
        longest_overdue_id=late.values_list("id", flat=True).first() if late_count else None,
        escalated_ids=list(escalated[:MOST_NAMED]),
        troubled_channels=list(troubled[:MOST_NAMED]),
    )


def on_call_addresses() -> list[str]:
    on_call = User.objects.on_staff().filter(is_on_call=True).exclude(email="")
    return list(on_call.values_list("email", flat=True))


def alerting_gap() -> str:
    """Why an unanswered emergency would reach nobody by e-mail, if it would not."""
    missing = [] if settings.MAIL_CONFIGURED else ["no mail server is set"]
    if not on_call_addresses():
        missing.append("nobody with an e-mail address is on call")
    return " and ".join(missing)
