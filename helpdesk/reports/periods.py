"""Days, weeks and months in the programme's time zone: their bounds, totals and names."""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Model
from django.utils import timezone

from helpdesk.ui.tables import Column, Table

# Spans go in as one JSON list of Unix times: a parameter for each costs more than the counting.
SPANS_FROM_JSON = {
    "sqlite": """
        SELECT key AS ordinal,
            datetime(json_extract(value, '$[0]'), 'unixepoch') AS since,
            datetime(json_extract(value, '$[1]'), 'unixepoch') AS until
        FROM json_each(%s)""",
    "postgresql": """
        SELECT ordinal,
            to_timestamp((span -> 0)::float) AS since, to_timestamp((span -> 1)::float) AS until
        FROM jsonb_array_elements(%s::jsonb) WITH ORDINALITY AS listed (span, ordinal)""",
}

START_OF_NEXT: dict[str, Callable[[date], date]] = {
    "day": lambda day: day + timedelta(days=1),
    "week": lambda day: day + timedelta(days=7 - day.weekday()),
    "month": lambda day: (day.replace(day=1) + timedelta(days=31)).replace(day=1),
    "year": lambda day: date(day.year + 1, 1, 1),
}
HEADINGS = {"day": "Day", "week": "Week from", "month": "Month", "year": "Year"}
AXIS_PATTERNS = {"day": "%d %b", "week": "%d %b", "month": "%b %Y", "year": "%Y"}
TABLE_PATTERNS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


class Span(NamedTuple):
    """From its start up to, but not including, its end."""

    start: datetime
    end: datetime

    def on(self, field: str) -> dict[str, datetime]:
        return {f"{field}__gte": self.start, f"{field}__lt": self.end}


class Periods(NamedTuple):
    length: str
    starts: list[date]

    def position_of(self, day: date) -> int:
        return bisect_right(self.starts, day) - 1


def whole_days(since: date, until: date) -> Span:
    zone = timezone.get_default_timezone()
    next_day = until + timedelta(days=1)
    return Span(datetime.combine(since, time.min, zone), datetime.combine(next_day, time.min, zone))


def hours_of(day: date) -> list[Span]:
    """The 24 hours on the clock. One that clocks skip is empty, and one they repeat is double."""
    start, end = whole_days(day, day)
    edges = [*(start.replace(hour=hour) for hour in range(24)), end]
    return list(map(Span, edges, edges[1:]))


def days_between(since: date, until: date) -> list[date]:
    return [since + timedelta(days=count) for count in range((until - since).days + 1)]


def split_into_periods(since: date, until: date, *, most: int) -> Periods:
    """The shortest of days, weeks, months and years that gives no more than `most`."""
    for length, start_of_next in START_OF_NEXT.items():
        starts = [since]
        while (start := start_of_next(starts[-1])) <= until:
            starts.append(start)
        periods = Periods(length, starts)
        if len(starts) <= most:
            break
    return periods


def days_in_use(model: type[Model], field: str, since: date, until: date) -> list[date]:
    """The days from the first row in the range to the last, so a vast range costs no more."""
    rows = model._default_manager.filter(**whole_days(since, until).on(field))
    moments = rows.order_by(field).values_list(field, flat=True)
    first, last = moments.first(), moments.last()
    if not (first and last):
        return []
    zone = timezone.get_default_timezone()
    return days_between(timezone.localdate(first, zone), timezone.localdate(last, zone))


def count_each(model: type[Model], field: str, spans: Sequence[Span]) -> list[int]:
    return total_each(model, field, spans, "count(*)")


def count_by_day(model: type[Model], field: str, since: date, until: date) -> dict[date, int]:
    """How many rows each day has, oldest first. A day with none is left out."""
    days = days_in_use(model, field, since, until)
    counts = count_each(model, field, [whole_days(day, day) for day in days])
    return {day: count for day, count in zip(days, counts, strict=True) if count}


def total_each(
    model: type[Model], field: str, spans: Sequence[Span], total: str, *, where: str = "TRUE"
) -> list[Any]:
    """An SQL aggregate, `total`, of the rows in each span that meet an SQL condition.

    Each is one run along the field's index. Grouping by local day or hour instead would convert
    and sort every row, which takes seconds for a million.
    """
    times = [(int(start.timestamp()), int(end.timestamp())) for start, end in spans]
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT (SELECT {total} FROM {model._meta.db_table} "
            f"WHERE {field} >= since AND {field} < until AND {where}) "
            f"FROM ({SPANS_FROM_JSON[connection.vendor]}) AS spans ORDER BY ordinal",
            [json.dumps(times)],
        )
        return [value for (value,) in cursor.fetchall()]


def label_periods(periods: Periods) -> list[str]:
    return [day.strftime(AXIS_PATTERNS[periods.length]).lstrip("0") for day in periods.starts]


def tabulate_periods(periods: Periods, columns: Sequence[Column]) -> Table:
    """With dates in full, which a spreadsheet reads the same way in any country."""
    labels = [day.strftime(TABLE_PATTERNS[periods.length]) for day in periods.starts]
    return Table(HEADINGS[periods.length], labels, columns)
