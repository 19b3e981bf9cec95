"""What every screen shows about the desk, so that a dead feed never looks like a quiet day."""

from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Q
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.models import Channel, Conversation, Desk, Message, ReplyReview
from helpdesk.inbox.queue import backlog, count_by_band, overdue, waiting
from helpdesk.prepared import Param, PreparedFilter, PreparedQuery
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules

LONGEST_WORKER_SILENCE = timedelta(seconds=15)
MOST_NAMED = 3
MOST_SOUNDED = 50

# Counting takes longer as the queue grows, so its figures are cached for a second per thousand
# rows. That keeps pages as quick with a long queue, and a shorter one's are never out of date.
ROWS_PER_SECOND_CACHED = 1_000
MOST_SECONDS_CACHED = 10

_find_unread_reviews = PreparedFilter(ReplyReview.objects.all(), "unread_by__in")
_find_own = PreparedQuery(
    Conversation.objects.filter(Q(owner=Param("nurse")) | Q(escalated_to=Param("nurse"))).only(
        "escalated_to", "handed_over_by"
    )
)
_find_latest = PreparedFilter(
    waiting().order_by("-waiting_since").only("waiting_since", "has_reply_trouble"), "band__in"
)


class Figures(NamedTuple):
    """The part of the desk's status that is the same for every nurse."""

    emergency_keys: list[str]
    """One for each of the latest emergencies' waits, so that a browser sounds once for each."""
    counts: dict[Band, int]
    backlog: int
    overdue_emergencies: int
    longest_overdue_id: int | None
    last_message_at: datetime | None
    is_worker_down: bool
    troubled_channels: list[Channel]

    @property
    def emergencies(self) -> int:
        return self.counts[Band.EMERGENCY]


class DeskStatus(NamedTuple):
    figures: Figures
    escalated_ids: list[int]
    handovers: list[tuple[int, User | None]]
    """Each row given to this nurse and not yet taken up, and by whom: None for her own case."""
    unread_reviews: int


def read_desk_status(user: User, rules: Rules) -> DeskStatus:
    own = sorted(_find_own(nurse=user.pk), key=attrgetter("id"))
    escalated = [row.pk for row in own if row.escalated_to_id == user.pk]
    handed = {
        row.pk: row.handed_over_by_id
        for row in own
        if row.handed_over_by_id and not row.escalated_to_id
    }
    colleagues = User.objects.in_bulk(set(handed.values()) - {user.pk})
    handovers = [(pk, colleagues.get(giver)) for pk, giver in handed.items()]
    unread = len(_find_unread_reviews([user.pk]))
    return DeskStatus(
        _current_figures(rules), escalated[:MOST_NAMED], handovers[:MOST_NAMED], unread
    )


def record_sweep() -> None:
    Desk.change(worker_seen_at=timezone.now())


def _current_figures(rules: Rules) -> Figures:
    """The latest emergencies are always read afresh, and any change in them renews the rest."""
    keys = [
        # A failed reply brings back the same wait, which must sound again.
        f"{row.id}-{row.waiting_since.timestamp():.0f}{'-returned' * row.has_reply_trouble}"
        for row in _find_latest([Band.EMERGENCY.value], MOST_SOUNDED)
        if row.waiting_since
    ]
    figures: Figures | None = cache.get("desk-figures")
    if figures is None or figures.emergency_keys != keys:
        figures = _read_figures(keys, rules)
        seconds = sum(figures.counts.values()) // ROWS_PER_SECOND_CACHED
        cache.set("desk-figures", figures, min(seconds, MOST_SECONDS_CACHED))
    return figures


def _read_figures(emergency_keys: list[str], rules: Rules) -> Figures:
    late_count, longest_id = 0, None
    if emergency_keys:
        late = waiting().filter(overdue(rules, Band.EMERGENCY))
        late = late.order_by("is_backlog", "waiting_since")
        if late_count := late.count():
            longest_id = late.values_list("id", flat=True).first()
    arrivals = Message.objects.filter(is_history=False).values_list("received_at", flat=True)
    seen_at = Desk.objects.values_list("worker_seen_at", flat=True).get()
    troubled = Channel.objects.filter(Q(is_silent=True) | ~Q(fault=""), is_active=True)
    return Figures(
        emergency_keys=emergency_keys,
        counts=count_by_band(),
        backlog=backlog().count(),
        overdue_emergencies=late_count,
        longest_overdue_id=longest_id,
        last_message_at=arrivals.last(),
        is_worker_down=not seen_at or abs(timezone.now() - seen_at) > LONGEST_WORKER_SILENCE,
        troubled_channels=list(troubled.order_by("id")[:MOST_NAMED]),
    )
