"""How long mothers waited for a person's answer, counting those who are waiting still."""

from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from helpdesk.accounts.models import User
from helpdesk.insights.reports.days import Periods
from helpdesk.insights.reports.wait_days import ROW, State, read_waits
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules

Numbers = NDArray[np.uint32]


class Percentile(NamedTuple):
    seconds: int
    may_rise: bool
    """Whether it depends on how much longer those still waiting will wait."""


class Figures(NamedTuple):
    answered: int
    waiting: int
    closed: int
    """Closed with no answer. These are in none of the figures below."""
    median: Percentile | None
    ninetieth: Percentile | None
    in_time: int
    late: int
    """Answered late, or still waiting after the target. The rest could yet be in time."""

    @property
    def share_in_time(self) -> float | None:
        decided = self.in_time + self.late
        return self.in_time / decided if decided else None


class ReplyTimes:
    """The waits that began on a range of days, judged by the targets as they stand now."""

    reads_languages = False

    def __init__(self, since: date, until: date, rules: Rules) -> None:
        self.rules = rules
        self.batches = read_waits(since, until, with_languages=self.reads_languages)
        self.seconds, self.state, self.band = map(self._column, ("seconds", "state", "band"))
        targets = np.array([rules.targets[band].total_seconds() for band in Band], np.uint32)
        self.is_late = self.seconds > targets[self.band]

    def overall(self) -> Figures:
        return self._sum_up(slice(None))

    def by_band(self) -> dict[Band, Figures]:
        return {Band(band): figures for band, figures in self._by(self.band).items()}

    def by_period(self, periods: Periods) -> list[Figures]:
        positions = np.array([periods.position_of(batch.day) for batch in self.batches], np.uint32)
        found = self._by(positions.repeat([len(batch.rows) for batch in self.batches]))
        nobody = self._sum_up(slice(0))
        return [found.get(position, nobody) for position in range(len(periods.starts))]

    def by_topic(self) -> dict[int | None, Figures]:
        """By label id, a merged topic counting under the one that took it over."""
        survivors = np.zeros(max(self.rules.labels) + 1, np.uint32)
        for label_id in self.rules.labels:
            survivors[label_id] = self.rules.follow_merges(label_id).pk
        found = self._by(survivors[self._column("topic")])
        return {label_id or None: figures for label_id, figures in found.items()}

    def by_nurse(self) -> dict[User | None, Figures]:
        """By who ended the wait, so those still waiting come under None."""
        found = self._by(self._column("nurse"))
        nurses = User.objects.in_bulk(found)
        return {nurses.get(nurse_id): figures for nurse_id, figures in found.items()}

    def _column(self, name: str) -> Numbers:
        return _join((batch.rows[name] for batch in self.batches), ROW[name])

    def _by(self, keys: Numbers) -> dict[int, Figures]:
        if not len(keys):
            return {}
        # Narrow keys get numpy's radix sort, which is several times quicker.
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        return {int(keys[group[0]]): self._sum_up(group) for group in groups}

    def _sum_up(self, chosen: NDArray[np.intp] | slice) -> Figures:
        seconds, state, is_late = self.seconds[chosen], self.state[chosen], self.is_late[chosen]
        is_answered, is_counted = state == State.ANSWERED.value, state != State.CLOSED.value
        answered, counted = seconds[is_answered], seconds[is_counted]
        return Figures(
            answered=len(answered),
            waiting=len(counted) - len(answered),
            closed=len(seconds) - len(counted),
            median=_percentile(50, counted, answered),
            ninetieth=_percentile(90, counted, answered),
            in_time=int(np.count_nonzero(is_answered & ~is_late)),
            late=int(np.count_nonzero(is_counted & is_late)),
        )


class ReplyTimesByLanguage(ReplyTimes):
    """Apart, because it takes a look-up for each mother who is still waiting."""

    reads_languages = True

    def by_language(self) -> dict[str, Figures]:
        codes = sorted({code for batch in self.batches for code in batch.languages})
        numbers = {code: number for number, code in enumerate(codes)}
        renumbered = (
            np.array([numbers[code] for code in batch.languages], np.uint32)[batch.rows["language"]]
            for batch in self.batches
        )
        found = self._by(_join(renumbered, np.uint32))
        return {codes[number]: figures for number, figures in found.items()}


def _percentile(percent: int, counted: Numbers, answered: Numbers) -> Percentile | None:
    """The shortest wait that at least `percent` in a hundred did not exceed, so far."""
    if not len(counted):
        return None
    rank = (len(counted) * percent + 99) // 100
    seconds = int(np.partition(counted, rank - 1)[rank - 1])
    return Percentile(seconds, may_rise=int(np.count_nonzero(answered <= seconds)) < rank)


def _join(arrays: Iterable[NDArray[Any]], kind: DTypeLike) -> NDArray[Any]:
    return np.concatenate([np.empty(0, kind), *arrays])
