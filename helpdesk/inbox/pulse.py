"""What every screen shows about the desk, so that a dead feed never looks like a quiet day."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import zip_longest

from django.conf import settings
from django.db import connection
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.models import Channel, Desk, Message
from helpdesk.inbox.queue import count_by_band
from helpdesk.sql import fetch, select_all
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules

LONGEST_WORKER_SILENCE = timedelta(seconds=15)
MOST_NAMED = 3

MOST_COUNTED = 3_000
"""Past this many in a band, the worker's last count is shown, so a poll's cost has a ceiling."""

COUNT = "(SELECT count(*) FROM (SELECT 1 {rows} LIMIT {most}) AS counted)"
WAITING = "FROM inbox_conversation WHERE status = 'waiting' AND band = {}"
LATE = WAITING.format(Band.EMERGENCY) + " AND waiting_since < %s"
LATEST = "SELECT id, band FROM inbox_message WHERE NOT is_history ORDER BY id DESC LIMIT 200"
FIGURES = f"""
    SELECT
        (SELECT max(id) FROM ({LATEST}) AS latest WHERE band = {Band.EMERGENCY}),
        (SELECT id {LATE} ORDER BY waiting_since LIMIT 1),
        {COUNT.format(rows=LATE, most=MOST_COUNTED)},
        {", ".join(COUNT.format(rows=WAITING.format(band), most=MOST_COUNTED) for band in Band)}
"""


@dataclass(frozen=True)
class Pulse:
    last_message_at: datetime | None
    is_worker_down: bool
    counts: dict[Band, int]
    newest_emergency: int
    """A message id. A screen announces a new emergency when this, or their number, rises."""
    overdue_emergencies: int
    longest_overdue_id: int | None
    escalated_ids: list[int]
    troubled_channels: list[Channel]

    @property
    def emergencies(self) -> int:
        return self.counts[Band.EMERGENCY]

    @property
    def has_more_overdue(self) -> bool:
        return self.overdue_emergencies == MOST_COUNTED


def take_pulse(user: User, rules: Rules) -> Pulse:
    now, desk = timezone.now(), Desk.load("worker_seen_at", "band_counts")
    due = connection.ops.adapt_datetimefield_value(now - rules.targets[Band.EMERGENCY])
    [(newest_emergency, longest_overdue_id, late, *counts)] = fetch(FIGURES, [due, due])
    newest = select_all(Message, "NOT is_history ORDER BY id DESC LIMIT 1", names=("received_at",))
    escalated = fetch("SELECT id FROM inbox_conversation WHERE escalated_to_id = %s", [user.pk])
    silence = now - desk.worker_seen_at if desk.worker_seen_at else timedelta.max
    return Pulse(
        last_message_at=newest[0].received_at if newest else None,
        is_worker_down=silence > LONGEST_WORKER_SILENCE,
        counts={
            Band(band): max(count, swept) if count == MOST_COUNTED else count
            for band, count, swept in zip_longest(Band, counts, desk.band_counts, fillvalue=0)
        },
        newest_emergency=newest_emergency or 0,
        overdue_emergencies=late,
        longest_overdue_id=longest_overdue_id,
        escalated_ids=[pk for (pk,) in escalated[:MOST_NAMED]],
        troubled_channels=select_all(
            Channel, f"is_active AND (is_silent OR fault <> '') ORDER BY id LIMIT {MOST_NAMED}"
        ),
    )


def record_sweep() -> None:
    Desk.change(worker_seen_at=timezone.now(), band_counts=list(count_by_band().values()))


def on_call_addresses() -> list[str]:
    on_call = User.objects.on_staff().filter(is_on_call=True).exclude(email="")
    return list(on_call.values_list("email", flat=True))


def alerting_gap() -> str:
    """Why an unanswered emergency would reach nobody by e-mail, if it would not."""
    missing = [] if settings.MAIL_CONFIGURED else ["no mail server is set"]
    if not on_call_addresses():
        missing.append("nobody with an e-mail address is on call")
    return " and ".join(missing)
