"""Reading the queue."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.models import Conversation, Message
from helpdesk.inbox.searching import search
from helpdesk.prepared import Param
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules

QUEUE_ORDER = ("band", "is_backlog", "is_check", "due_at", "id")
Status = Conversation.Status


def waiting() -> QuerySet[Conversation]:
    """The queue. The order is stored, so it never depends on the clock."""
    return Conversation.objects.filter(status=Status.WAITING).order_by(*QUEUE_ORDER)


def free(now: Param | None = None) -> QuerySet[Conversation]:
    """The queue without the rows that someone holds."""
    return waiting().filter(unheld(now))


def backlog() -> QuerySet[Conversation]:
    """Imported messages that still wait. They follow the live ones in each band."""
    return waiting().filter(is_backlog=True)


def in_hand() -> QuerySet[Conversation]:
    """Claimed, or escalated and not yet acknowledged."""
    claimed = Conversation.objects.filter(held()).values("id")
    escalated = Conversation.objects.filter(escalated_to__isnull=False).values("id")
    return Conversation.objects.filter(pk__in=claimed.union(escalated)).order_by(*QUEUE_ORDER)


def undelivered() -> QuerySet[Conversation]:
    """Back in the queue because a reply did not reach the mother."""
    return Conversation.objects.filter(has_reply_trouble=True).order_by(*QUEUE_ORDER)


def snoozed() -> QuerySet[Conversation]:
    return Conversation.objects.filter(status=Status.SNOOZED).order_by("snoozed_until")


def closed() -> QuerySet[Conversation]:
    """Without the registered mothers who have never written, of whom there may be a million."""
    rows = Conversation.objects.filter(status=Status.CLOSED, last_activity_at__isnull=False)
    return rows.order_by("-last_activity_at")


def held(now: Param | None = None) -> Q:
    """`Conversation.holder`, as a filter. A prepared query must be told the time at each run."""
    active = User.objects.filter(is_active=True)
    return Q(owner__isnull=False, claimed_until__gt=now or timezone.now(), owner__in=active)


def unheld(now: Param | None = None) -> Q:
    return Q(owner=None) | ~held(now)


def overdue(rules: Rules, *bands: Band) -> Q:
    """Waiting longer than the band's response target."""
    now = timezone.now()
    late = (Q(band=band, waiting_since__lt=now - rules.targets[band]) for band in bands or Band)
    return Q(*late, _connector=Q.OR)


def is_overdue(conversation: Conversation, rules: Rules, now: datetime) -> bool:
    since = conversation.waiting_since
    return since is not None and now - since > rules.targets[conversation.band]


def count_by_band() -> dict[Band, int]:
    counts = dict(waiting().order_by().values_list("band").annotate(rows=Count("*")))
    return {band: counts.get(band, 0) for band in Band}


@dataclass(frozen=True)
class QueueFilter:
    """A view of the conversations. A search with no view named looks through all of them."""

    view: str = ""
    band: Band | None = None
    topic_id: int | None = None
    language: str = ""
    search: str = ""

    def apply(self, rules: Rules, nurse: User) -> QuerySet[Conversation]:
        has_written = Exists(Message.objects.filter(conversation=OuterRef("pk")))
        views: dict[str, Callable[[], QuerySet[Conversation]]] = {
            "mine": lambda: Conversation.objects.filter(held(), owner=nurse).order_by(*QUEUE_ORDER),
            "overdue": lambda: waiting().filter(overdue(rules)),
            "free": free,
            "claimed": in_hand,
            "undelivered": undelivered,
            "snoozed": snoozed,
            "closed": lambda: closed().filter(has_written),
            "backlog": backlog,
            "live": lambda: waiting().filter(is_backlog=False),
        }
        if self.search and not self.view:
            rows = Conversation.objects.order_by("-status", *QUEUE_ORDER)
        else:
            rows = views.get(self.view, waiting)()
        wanted = {"band": self.band, "topic": self.topic_id, "contact__language": self.language}
        rows = rows.filter(**{name: v for name, v in wanted.items() if v not in (None, "")})
        return rows.filter(pk__in=search(self.search)) if self.search else rows
