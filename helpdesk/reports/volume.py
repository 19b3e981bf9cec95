"""How many messages mothers wrote, when, and from where."""

import calendar
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

import numpy as np
from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from helpdesk.inbox.clinics import Directory
from helpdesk.inbox.models import Message
from helpdesk.reports.pages import Report, Stat, chart_first_rows
from helpdesk.reports.periods import (
    count_by_day,
    count_each,
    days_in_use,
    hours_of,
    label_periods,
    split_into_periods,
    tabulate_periods,
    whole_days,
)
from helpdesk.reports.side_by_side import side_by_side
from helpdesk.triage.rules import Rules
from helpdesk.ui.charts import Chart, Series
from helpdesk.ui.tables import COUNT, Column, Table

MOST_PERIODS = 400
HOURS = [f"{hour:02}:00" for hour in range(24)]

# Steps through the index from one place to the next, where DISTINCT would read every message.
EVERY_PLACE = """
    WITH RECURSIVE found (place) AS (
        SELECT min(place) FROM inbox_message
        UNION ALL
        SELECT (SELECT min(place) FROM inbox_message WHERE place > found.place)
        FROM found WHERE found.place IS NOT NULL
    )
    SELECT place FROM found"""


def messages_by_place(since: date, until: date) -> QuerySet[Message, tuple[str]]:
    """All those written on these days, ready to be totalled for each place as it was typed.

    Naming every place lets the database use the index `message_place`, which spares it a sort.
    """
    in_range = Message.objects.filter(**whole_days(since, until).on("written_at"))
    return in_range.filter(place__in=RawSQL(EVERY_PLACE, [])).values_list("place")


def count_by_place(since: date, until: date) -> Counter[str]:
    """By place as it was typed. A count for each takes half as long as grouping the rows."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT place, (SELECT count(*) FROM inbox_message "
            "WHERE place = places.place AND written_at >= %s AND written_at < %s) "
            f"FROM ({EVERY_PLACE}) AS places",
            list(map(connection.ops.adapt_datetimefield_value, whole_days(since, until))),
        )
        return Counter({place: count for place, count in cursor.fetchall() if count})


def count_by_hour(since: date, until: date) -> dict[date, list[int]]:
    """Each day's 24 counts, by the programme's clock. A day that is left out had no messages."""
    days = days_in_use(Message, "written_at", since, until)
    if len(days) > MOST_PERIODS:  # One stray old message could leave years of empty hours.
        days = list(count_by_day(Message, "written_at", since, until))
    counts = count_each(Message, "written_at", [hour for day in days for hour in hours_of(day)])
    return {day: counts[24 * at : 24 * (at + 1)] for at, day in enumerate(days)}


def by_day_and_hour(since: date, until: date, rules: Rules) -> Report:
    hourly, typed = side_by_side(
        partial(count_by_hour, since, until), partial(count_by_place, since, until)
    )
    if not hourly:
        return Report([], {})
    daily = {day: sum(hours) for day, hours in hourly.items()}
    week = np.zeros((7, 24), int)
    for day, hours in hourly.items():
        week[day.weekday()] += hours

    total, busiest = sum(daily.values()), max(daily, key=daily.__getitem__)
    stats = [
        Stat(COUNT.show(total), "Messages"),
        Stat(COUNT.show(total / ((until - since).days + 1)), "A day, on average"),
        Stat(COUNT.show(daily[busiest]), f"On the busiest day, {busiest.day} {busiest:%b %Y}"),
        Stat(HOURS[week.sum(axis=0).argmax()], "Start of the busiest hour"),
    ]
    charts = {"days": _chart_days(daily, since, until), "hours": _chart_hours(week.tolist())}
    return Report(stats, charts | _chart_places(typed))


def _chart_places(typed: Counter[str]) -> dict[str, Chart]:
    """A desk that knows no districts, or no places at all, gets no chart of them."""
    clinics, charts = Directory(), {}
    for by in ("district", "clinic"):
        joined = clinics.add_up(typed, by=by)
        if any(joined):
            names = sorted(joined, key=lambda name: (-joined[name], name))
            counts = [joined[name] for name in names]
            labels = [name or "Not known" for name in names]
            table = Table(by.capitalize(), labels, [Column("Messages", counts)])
            series = [Series("Messages", counts)]
            charts[f"{by}s"] = chart_first_rows(f"Messages by {by}", table, series)
    return charts


def _chart_days(daily: Mapping[date, int], since: date, until: date) -> Chart:
    periods = split_into_periods(since, until, most=MOST_PERIODS)
    counts = [0] * len(periods.starts)
    for day, count in daily.items():
        counts[periods.position_of(day)] += count
    return Chart(
        f"Messages by {periods.length}",
        label_periods(periods),
        [Series("Messages", counts)],
        kind="bar",
        own_table=tabulate_periods(periods, [Column("Messages", counts)]),
    )


def _chart_hours(week: Sequence[Sequence[int]]) -> Chart:
    counts = [sum(hour) for hour in zip(*week, strict=True)]
    columns = [Column("Messages", counts), *map(Column, calendar.day_name, week)]
    return Chart(
        "Messages by hour of the day",
        HOURS,
        [Series("Messages", counts)],
        kind="bar",
        note="The table splits each hour by day of the week, for planning shifts.",
        own_table=Table("Hour from", HOURS, columns),
    )
