"""How long mothers waited for a person's answer, counting those who are waiting still."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from helpdesk.accounts.models import User
from helpdesk.inbox.clinics import Directory
from helpdesk.reports.pages import Report, Stat, chart_first_rows
from helpdesk.reports.periods import Periods, label_periods, split_into_periods, tabulate_periods
from helpdesk.reports.wait_days import ROW, Batch, State, read_waits
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules
from helpdesk.ui.charts import Chart, Series
from helpdesk.ui.tables import COUNT, MINUTES, PERCENT, AtLeast, Column, Table
from helpdesk.ui.templatetags.ui import duration, language_name

MOST_PERIODS = 62

Numbers = NDArray[np.uint32]
Groups = list[tuple[str, "Figures"]]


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
    """The waits that began on a range of days, judged by the targets as they stand now.

    To group them by topic, language or place, ask for that `detail`.
    """

    def __init__(
        self,
        since: date,
        until: date,
        rules: Rules,
        *,
        detail: str = "",
        is_in_area: Callable[[str], bool] | None = None,
    ) -> None:
        """`is_in_area` chooses among places, and makes the place the detail."""
        self.rules = rules
        self.batches = read_waits(since, until, detail="place" if is_in_area else detail)
        if is_in_area:
            places = set(filter(is_in_area, self._count_names()))
            self.batches = [_keep_places(batch, places) for batch in self.batches]
        self.seconds, self.state, self.band = map(self._column, ("seconds", "state", "band"))
        targets = np.array([rules.targets[band].total_seconds() for band in Band], np.uint32)
        self.is_late = self.seconds > targets.take(self.band)
        # Those closed unanswered sort after every other, so no percentile reaches them.
        self.seconds[self.state == State.CLOSED.value] = np.iinfo(self.seconds.dtype).max

    def overall(self) -> Figures:
        return _sum_up(self.seconds, self.state, self.is_late)

    def by_band(self) -> dict[Band, Figures]:
        return {Band(band): figures for band, figures in self._by(self.band).items()}

    def by_period(self, periods: Periods) -> list[Figures]:
        positions = np.array([periods.position_of(batch.day) for batch in self.batches], np.uint32)
        found = self._by(positions.repeat([len(batch.rows) for batch in self.batches]))
        nobody = Figures(0, 0, 0, None, None, 0, 0)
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

    def by_language(self) -> dict[str, Figures]:
        return self._by_name("language", {code: code for code in self._count_names()})

    def by_place(self, by: str) -> dict[str, Figures]:
        """By clinic or by district."""
        return self._by_name("place", Directory().group_places(self._count_names(), by=by))

    def _count_names(self) -> Counter[str]:
        """On how many days each appears, which is enough to choose among a place's spellings."""
        return Counter(chain.from_iterable(batch.names for batch in self.batches))

    def _by_name(self, detail: str, group_of: Mapping[str, str]) -> dict[str, Figures]:
        groups = {group: number for number, group in enumerate(sorted(set(group_of.values())))}
        numbers = {name: groups[group] for name, group in group_of.items()}
        renumbered = (
            np.fromiter(map(numbers.get, batch.names), np.uint32).take(batch.rows[detail])
            for batch in self.batches
        )
        found = self._by(_join(renumbered, np.uint32))
        return {group: found[number] for group, number in groups.items() if number in found}

    def _column(self, name: str) -> Numbers:
        return _join((batch.rows[name] for batch in self.batches), ROW[name])

    def _by(self, keys: Numbers) -> dict[int, Figures]:
        if not len(keys):
            return {}
        # Narrow keys get numpy's radix sort, which is several times quicker.
        keys = keys.astype(np.min_scalar_type(keys.max()))
        order = np.argsort(keys, kind="stable")
        keys = keys.take(order)
        edges = np.flatnonzero(keys[1:] != keys[:-1]) + 1
        columns = (self.seconds, self.state, self.is_late)
        groups = zip(*(np.split(column.take(order), edges) for column in columns), strict=True)
        return {
            key: _sum_up(*group)
            for key, group in zip(keys[[0, *edges]].tolist(), groups, strict=True)
        }


def by_urgency(since: date, until: date, rules: Rules) -> Report:
    times = ReplyTimes(since, until, rules)
    groups = [
        (f"{rules.band_name(band)} (target {duration(rules.targets[band])})", figures)
        for band, figures in times.by_band().items()
    ]
    report = _compare(times, "urgency", groups)
    if groups:
        report.charts.update(_chart_over_time(times, since, until))
    return report


def by_topic(since: date, until: date, rules: Rules) -> Report:
    times = ReplyTimes(since, until, rules, detail="topic")
    groups = (
        (rules.labels[label_id].name if label_id else "No topic", figures)
        for label_id, figures in times.by_topic().items()
    )
    return _compare(times, "topic", _busiest_first(groups))


def by_language(since: date, until: date, rules: Rules) -> Report:
    times = ReplyTimes(since, until, rules, detail="language")
    groups = (
        (language_name(code) or "Not known", figures)
        for code, figures in times.by_language().items()
    )
    return _compare(times, "language", _busiest_first(groups))


def by_place(since: date, until: date, rules: Rules, *, by: str) -> Report:
    times = ReplyTimes(since, until, rules, detail="place")
    groups = ((name or "Not known", figures) for name, figures in times.by_place(by).items())
    return _compare(times, by, _busiest_first(groups))


def by_nurse(since: date, until: date, rules: Rules) -> Report:
    times = ReplyTimes(since, until, rules)
    found = times.by_nurse()
    nobody = [("No nurse yet", found.pop(None))] if None in found else []
    nurses = _busiest_first((str(nurse), figures) for nurse, figures in found.items())
    return _compare(times, "nurse", nobody + nurses)


def _keep_places(batch: Batch, places: set[str]) -> Batch:
    wanted = np.array([place in places for place in batch.names], bool)
    return batch._replace(rows=batch.rows[wanted[batch.rows["place"]]])


def _sum_up(seconds: Numbers, state: Numbers, is_late: NDArray[np.bool_]) -> Figures:
    is_answered, is_counted = state == State.ANSWERED.value, state != State.CLOSED.value
    answered, counted = _count(is_answered), _count(is_counted)

    def percentile(percent: int) -> Percentile | None:
        """The shortest wait that at least `percent` in a hundred did not exceed, so far."""
        if not counted:
            return None
        rank = (counted * percent + 99) // 100
        wait = int(np.partition(seconds, rank - 1)[rank - 1])
        return Percentile(wait, may_rise=_count(is_answered & (seconds <= wait)) < rank)

    return Figures(
        answered=answered,
        waiting=counted - answered,
        closed=len(seconds) - counted,
        median=percentile(50),
        ninetieth=percentile(90),
        in_time=_count(is_answered & ~is_late),
        late=_count(is_counted & is_late),
    )


def _count(flags: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(flags))


def _join(arrays: Iterable[NDArray[Any]], kind: DTypeLike) -> NDArray[Any]:
    return np.concatenate([np.empty(0, kind), *arrays])


def _busiest_first(groups: Iterable[tuple[str, Figures]]) -> Groups:
    return sorted(groups, key=lambda group: (-group[1].answered - group[1].waiting, group[0]))


def _compare(times: ReplyTimes, kind: str, groups: Groups) -> Report:
    if not groups:
        return Report([], {})
    figures = [each for _, each in groups]
    table = Table(kind.capitalize(), [name for name, _ in groups], _columns(figures))
    charts = {
        "waits": chart_first_rows(
            f"Time to the first reply, by {kind}", table, _wait_series(figures), MINUTES
        ),
        "targets": chart_first_rows(
            f"Answered within target, by {kind}", table, _target_series(figures), PERCENT
        ),
    }
    return Report(_stats(times.overall()), charts)


def _chart_over_time(times: ReplyTimes, since: date, until: date) -> dict[str, Chart]:
    periods = split_into_periods(since, until, most=MOST_PERIODS)
    figures = times.by_period(periods)
    labels, table = label_periods(periods), tabulate_periods(periods, _columns(figures))
    return {
        "waits-over-time": Chart(
            f"Time to the first reply, by {periods.length}",
            labels,
            _wait_series(figures),
            unit=MINUTES,
            mark_name="May still rise",
            own_table=table,
        ),
        "targets-over-time": Chart(
            f"Answered within target, by {periods.length}",
            labels,
            _target_series(figures),
            unit=PERCENT,
            mark_name="May still change",
            own_table=table,
        ),
    }


def _stats(figures: Figures) -> list[Stat]:
    return [
        _wait_stat(figures.median, "Median wait"),
        _wait_stat(figures.ninetieth, "90th percentile"),
        Stat(PERCENT.show(figures.share_in_time), "Within target"),
        Stat(COUNT.show(figures.answered), "Answered"),
        Stat(COUNT.show(figures.waiting), "Still waiting"),
        Stat(COUNT.show(figures.closed), "Closed with no reply"),
    ]


def _wait_stat(percentile: Percentile | None, meaning: str) -> Stat:
    figure, caveat = MINUTES.show_apart(_minutes(percentile))
    return Stat(figure, meaning, caveat)


def _wait_series(figures: Sequence[Figures]) -> list[Series]:
    """What may still rise is marked, or today's unfinished waits would look like a sudden fall."""
    waits = {
        "Median": [_minutes(each.median) for each in figures],
        "90th percentile": [_minutes(each.ninetieth) for each in figures],
    }
    return [
        Series(name, values, [at for at, value in enumerate(values) if isinstance(value, AtLeast)])
        for name, values in waits.items()
    ]


def _target_series(figures: Sequence[Figures]) -> list[Series]:
    undecided = [
        at
        for at, each in enumerate(figures)
        if each.answered + each.waiting > each.in_time + each.late
    ]
    return [Series("Within target", [each.share_in_time for each in figures], undecided)]


def _columns(figures: Sequence[Figures]) -> list[Column]:
    return [
        *(Column(series.name, series.values, MINUTES) for series in _wait_series(figures)),
        *(Column(series.name, series.values, PERCENT) for series in _target_series(figures)),
        Column("In time", [each.in_time for each in figures]),
        Column("Late", [each.late for each in figures]),
        Column("Answered", [each.answered for each in figures]),
        Column("Still waiting", [each.waiting for each in figures]),
        Column("Closed with no reply", [each.closed for each in figures]),
    ]


def _minutes(percentile: Percentile | None) -> float | None:
    if percentile is None:
        return None
    minutes = percentile.seconds / 60
    return AtLeast(minutes) if percentile.may_rise else minutes
