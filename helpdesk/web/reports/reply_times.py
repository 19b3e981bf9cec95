"""The reports on how soon mothers were answered."""

from collections.abc import Iterable, Sequence
from datetime import date

from helpdesk.insights.reports.days import split_into_periods
from helpdesk.insights.reports.reply_times import (
    Figures,
    Percentile,
    ReplyTimes,
    ReplyTimesByLanguage,
)
from helpdesk.triage.rules import Rules
from helpdesk.web.charts import Chart, Series
from helpdesk.web.periods import label_periods, tabulate_periods
from helpdesk.web.reports.pages import Report, Stat, chart_first_rows
from helpdesk.web.tables import COUNT, MINUTES, NO_FIGURE, PERCENT, AtLeast, Column, Table
from helpdesk.web.templatetags.desk import duration, language_name

MOST_PERIODS = 62

Groups = list[tuple[str, Figures]]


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
    times = ReplyTimes(since, until, rules)
    groups = (
        (rules.labels[label_id].name if label_id else "No topic", figures)
        for label_id, figures in times.by_topic().items()
    )
    return _compare(times, "topic", _busiest_first(groups))


def by_language(since: date, until: date, rules: Rules) -> Report:
    times = ReplyTimesByLanguage(since, until, rules)
    groups = (
        (language_name(code) or "Not known", figures)
        for code, figures in times.by_language().items()
    )
    return _compare(times, "language", _busiest_first(groups))


def by_nurse(since: date, until: date, rules: Rules) -> Report:
    times = ReplyTimes(since, until, rules)
    found = times.by_nurse()
    nobody = [("No nurse yet", found.pop(None))] if None in found else []
    nurses = _busiest_first((str(nurse), figures) for nurse, figures in found.items())
    return _compare(times, "nurse", nobody + nurses)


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
    if percentile is None:
        return Stat(NO_FIGURE, meaning)
    return Stat(MINUTES.show(percentile.seconds / 60), meaning, percentile.may_rise)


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
    unsettled = [
        at
        for at, each in enumerate(figures)
        if each.answered + each.waiting > each.in_time + each.late
    ]
    return [Series("Within target", [each.share_in_time for each in figures], unsettled)]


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
