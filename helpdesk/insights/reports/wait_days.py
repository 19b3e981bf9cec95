"""Waits as arrays, a day at a time.

A finished wait is only ever added or deleted, and ids are never reused. So the count and the sum
of a day's ids tell whether its packed copy still holds, and nothing that writes need report to
us. The one edit, a topic's merge, is followed when the copy is read.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from helpdesk.inbox import queue
from helpdesk.inbox.models import Wait
from helpdesk.insights.models import WaitDay
from helpdesk.insights.reports.days import days_in_use, total_each, whole_days

ROW = np.dtype(
    [
        ("seconds", "<u4"),
        ("state", "u1"),
        ("band", "u1"),
        ("topic", "<u4"),
        ("nurse", "<u4"),
        ("language", "<u4"),
    ]
)
"""A topic or nurse of 0 is none. Stored copies must be deleted if this layout changes."""

FINGERPRINT = "count(*) || ':' || coalesce(sum(id), 0)"
NO_WAITS = "0:0"


class State(IntEnum):
    ANSWERED = 0
    WAITING = 1
    CLOSED = 2


class Row(NamedTuple):
    started_at: datetime
    ended_at: datetime
    state: State
    band: int
    topic_id: int | None
    nurse_id: int | None
    language: str


class Batch(NamedTuple):
    """Waits that began on the same day."""

    day: date
    languages: list[str]
    rows: NDArray[np.void]


def read_waits(since: date, until: date) -> list[Batch]:
    """Every wait that began on these days, finished or not."""
    finished = [
        Batch(copy.day, copy.languages, np.frombuffer(copy.packed, ROW))
        for copy in _bring_up_to_date(since, until)
    ]
    return finished + _read_unfinished(since, until)


def pack_past_waits() -> None:
    """Keep the copies current, so that no page has to wait for many to be made."""
    _bring_up_to_date(date(1900, 1, 1), timezone.localdate())


def _bring_up_to_date(since: date, until: date) -> list[WaitDay]:
    days = days_in_use(Wait, "started_at", since, until)
    prints = total_each(Wait, "started_at", [whole_days(day, day) for day in days], FINGERPRINT)
    wanted = {day: each for day, each in zip(days, prints, strict=True) if each != NO_WAITS}
    stored = {copy.day: copy for copy in WaitDay.objects.filter(day__range=(since, until))}
    for day in stored.keys() - wanted.keys():
        WaitDay.objects.filter(day=day).delete()
    return [
        copy if (copy := stored.get(day)) and copy.fingerprint == fingerprint else _copy_day(day)
        for day, fingerprint in wanted.items()
    ]


def _copy_day(day: date) -> WaitDay:
    waits = Wait.objects.filter(**whole_days(day, day).on("started_at")).values_list(
        "id", "started_at", "ended_at", "outcome", "band", "topic", "nurse", "language"
    )
    states = {Wait.Outcome.CLOSED.value: State.CLOSED}
    batch = _pack(
        day,
        (
            Row(start, end, states.get(outcome, State.ANSWERED), band, topic_id, nurse_id, language)
            for _, start, end, outcome, band, topic_id, nurse_id, language in waits
        ),
    )
    # From the very rows that were packed, so a wait that ends meanwhile shows as a difference.
    fingerprint = f"{len(waits)}:{sum(wait[0] for wait in waits)}"
    copy = WaitDay(day, fingerprint, batch.languages, batch.rows.tobytes())
    if day < timezone.localdate():  # Today's would be out of date at the next reply.
        WaitDay.objects.bulk_create(
            [copy],
            update_conflicts=True,
            unique_fields=["day"],
            update_fields=["fingerprint", "languages", "packed"],
        )
    return copy


def _read_unfinished(since: date, until: date) -> list[Batch]:
    now, zone = timezone.now(), timezone.get_default_timezone()
    by_day = defaultdict(list)
    for conversations in (queue.waiting(), queue.snoozed()):
        begun = conversations.filter(**whole_days(since, until).on("waiting_since")).order_by()
        for start, band, topic_id, language in begun.values_list(
            "waiting_since", "band", "topic", "contact__language"
        ):
            assert start  # Every open conversation has one.
            row = Row(start, now, State.WAITING, band, topic_id, None, language)
            by_day[start.astimezone(zone).date()].append(row)
    return [_pack(day, rows) for day, rows in by_day.items()]


def _pack(day: date, rows: Iterable[Row]) -> Batch:
    languages: dict[str, int] = {}
    values = [
        (
            max(math.ceil((end - start).total_seconds()), 0),
            state,
            band,
            topic_id or 0,
            nurse_id or 0,
            languages.setdefault(language, len(languages)),
        )
        for start, end, state, band, topic_id, nurse_id, language in rows
    ]
    return Batch(day, list(languages), np.array(values, ROW))
