"""Reading a range of waits as arrays, quickly enough for a year's exact percentiles.

This is the one place where reports keep a copy of anything. See `read_waits` for what it buys.
"""

import math
from collections.abc import Iterable
from datetime import UTC, date, datetime
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Value
from django.utils import timezone
from numpy.typing import NDArray

from helpdesk.background import one_at_a_time
from helpdesk.inbox import queue
from helpdesk.inbox.models import Wait
from helpdesk.reports.listing import Listed, ListedMoments
from helpdesk.reports.models import WaitDay
from helpdesk.reports.periods import days_between, days_in_use, total_each, whole_days
from helpdesk.reports.side_by_side import side_by_side
from helpdesk.triage.bands import Band

ROW = np.dtype(
    [
        ("seconds", "<u4"),
        ("state", "u1"),
        ("band", "u1"),
        ("topic", "<u2"),
        ("nurse", "<u2"),
        ("language", "<u2"),
        ("place", "<u2"),
    ]
)
"""One wait. A topic or nurse of 0 is none. To change this, outdate every stored `WaitDay` too."""

DETAILS = {"topic": "topic", "language": "contact__language", "place": "contact__place"}
"""What else waits can be grouped by, and where a conversation that is still waiting has it."""

Rows = NDArray[np.void]


class State(IntEnum):
    ANSWERED = 0
    WAITING = 1
    CLOSED = 2


class Batch(NamedTuple):
    """Waits that began on the same day."""

    day: date
    names: list[str]
    """The languages or places, whichever was asked for, that the rows refer to by position."""
    rows: Rows


def read_waits(since: date, until: date, *, detail: str = "") -> list[Batch]:
    """The waits for a first reply that began on these days, finished or not. Writes nothing.

    A percentile needs every wait, and merely fetching a million rows takes 0.7 s. A day's stored
    array takes a tenth of that, with its check. A day that has changed since it was stored is
    read from the waits themselves, so the figures are always exact.

    Of `DETAILS`, the rows can be trusted only for the one asked for, since each slows the reading.
    """
    names = {"language": ["languages"], "place": ["places"]}.get(detail, [])
    copies = WaitDay.objects.filter(day__range=(since, until)).only("fingerprint", "packed", *names)
    read, fingerprints = side_by_side(
        lambda: (copies.in_bulk(), _read_unfinished(since, until, detail)),
        lambda: _fingerprint_days(since, until),
    )
    stored, unfinished = read
    finished = []
    for day, fingerprint in fingerprints.items():
        copy = stored.get(day)
        if copy is None or copy.fingerprint != fingerprint:
            copy = _copy_day(day)
        rows = np.frombuffer(copy.packed, ROW)
        finished.append(Batch(day, getattr(copy, names[0]) if names else [], rows))
    return finished + unfinished


@one_at_a_time
def store_wait_days() -> None:
    """Bring the stored arrays up to date, so that a page has few days to read the slow way."""
    current = _fingerprint_days(date(1900, 1, 1), timezone.localdate())
    stored = dict(WaitDay.objects.values_list("day", "fingerprint"))
    for day in stored.keys() - current.keys():
        WaitDay.objects.filter(day=day).delete()
    for day, fingerprint in reversed(current.items()):
        if stored.get(day) != fingerprint:
            _copy_day(day).save()


def _fingerprint_days(since: date, until: date) -> dict[date, str]:
    """The count of each day's waits, and the sums of their ids and moves, for days that have any.

    Ids are never reused, so this changes whenever a wait is added, deleted or moved. The one
    other edit, a topic's merge, is followed by `ReplyTimes.by_topic`.
    """
    days = days_in_use(Wait, "started_at", since, until)
    spans = [whole_days(day, day) for day in days]
    totals = total_each(Wait, "started_at", spans, "count(*) || ':' || sum(id)")
    # Few waits ever move, so they have an index of their own.
    moves = total_each(Wait, "started_at", spans, "sum(moves)", where="moves > 0")
    return {
        day: f"{total}:{moved or 0}"
        for day, total, moved in zip(days, totals, moves, strict=True)
        if total
    }


def _copy_day(day: date) -> WaitDay:
    began = Wait.objects.filter(**whole_days(day, day).on("started_at"))
    fields = ("started_at", "ended_at", "outcome", "band", "topic", "nurse", "language", "place")
    waits = began.values_list("id", "moves", "is_follow_up", *fields)
    languages: dict[str, int] = {}
    places: dict[str, int] = {}
    rows = [
        (
            max(math.ceil((end - start).total_seconds()), 0),
            State.CLOSED if outcome == Wait.Outcome.CLOSED else State.ANSWERED,
            band,
            topic or 0,
            nurse or 0,
            languages.setdefault(language, len(languages)),
            places.setdefault(place, len(places)),
        )
        for _, _, is_follow_up, start, end, outcome, band, topic, nurse, language, place in waits
        if not is_follow_up
    ]
    # Taken from the rows just read, so that a wait which ends meanwhile makes the copy stale.
    fingerprint = f"{len(waits)}:{sum(wait[0] for wait in waits)}:{sum(wait[1] for wait in waits)}"
    return WaitDay(day, fingerprint, list(languages), list(places), np.array(rows, ROW).tobytes())


def _read_unfinished(since: date, until: date, detail: str) -> list[Batch]:
    """Mothers still waiting. There may be 100,000, so each band sends its starts as one text."""
    details = Listed(DETAILS[detail]) if detail else Value("")
    groups = [
        group
        for conversations in (queue.waiting(), queue.snoozed())
        for group in conversations.filter(**whole_days(since, until).on("waiting_since"))
        .filter(is_follow_up=False, band__in=Band.values)  # So that the index finds the days.
        .order_by()
        .values_list("band")
        .annotate(Count("waiting_since"), starts=ListedMoments("waiting_since"), details=details)
    ]
    if not groups:
        return []
    bands, sizes, listed_starts, listed_details = zip(*groups, strict=True)
    starts = np.array(",".join(listed_starts).split(","), "datetime64[us]")
    values = list(chain.from_iterable(listed_details))

    rows = np.zeros(len(starts), ROW)
    rows["seconds"] = np.ceil((_in_utc(timezone.now()) - starts) / np.timedelta64(1, "s")).clip(0)
    rows["state"] = State.WAITING
    rows["band"] = np.repeat(bands, sizes)
    names: dict[str, int] = {}
    if detail == "topic":
        rows[detail] = [topic_id or 0 for topic_id in values]
    elif detail:
        rows[detail] = [names.setdefault(name, len(names)) for name in values]

    return [Batch(day, list(names), part) for day, part in _split_by_day(rows, starts) if len(part)]


def _split_by_day(rows: Rows, starts: NDArray[np.datetime64]) -> Iterable[tuple[date, Rows]]:
    order = starts.argsort()
    first, last = (each.replace(tzinfo=UTC) for each in starts[order[[0, -1]]].tolist())
    days = days_between(timezone.localdate(first), timezone.localdate(last))
    midnights = np.array([_in_utc(whole_days(day, day).start) for day in days])
    parts = np.split(rows[order], starts.searchsorted(midnights[1:], sorter=order))
    return zip(days, parts, strict=True)


def _in_utc(moment: datetime) -> np.datetime64:
    return np.datetime64(timezone.make_naive(moment, UTC))
