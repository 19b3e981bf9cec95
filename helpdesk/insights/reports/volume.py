"""How many messages mothers wrote, and when."""

from datetime import date

from helpdesk.inbox.models import Message
from helpdesk.insights.reports.days import Span, days_in_use, hours_of, total_each, whole_days

LONGEST_UNSIFTED = 400
"""Days. Past this, one stray old message could leave years of empty hours to count."""


def count_by_hour(since: date, until: date) -> dict[date, list[int]]:
    """Each day's 24 counts, by the programme's clock. A day that is left out had no messages."""
    days = days_in_use(Message, "written_at", since, until)
    if len(days) > LONGEST_UNSIFTED:
        totals = _count([whole_days(day, day) for day in days])
        days = [day for day, total in zip(days, totals, strict=True) if total]
    counts = _count([hour for day in days for hour in hours_of(day)])
    return {day: counts[24 * at : 24 * (at + 1)] for at, day in enumerate(days)}


def _count(spans: list[Span]) -> list[int]:
    return total_each(Message, "written_at", spans, "count(*)")
