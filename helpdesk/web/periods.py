"""Naming days, weeks, months or years on an axis and in a table."""

from collections.abc import Sequence

from helpdesk.insights.reports.days import Periods
from helpdesk.web.tables import Column, Table

HEADINGS = {"day": "Day", "week": "Week from", "month": "Month", "year": "Year"}
AXIS_PATTERNS = {"day": "%d %b", "week": "%d %b", "month": "%b %Y", "year": "%Y"}
TABLE_PATTERNS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


def label_periods(periods: Periods) -> list[str]:
    return [day.strftime(AXIS_PATTERNS[periods.length]).lstrip("0") for day in periods.starts]


def tabulate_periods(periods: Periods, columns: Sequence[Column]) -> Table:
    """With dates in full, which a spreadsheet reads the same way in any country."""
    labels = [day.strftime(TABLE_PATTERNS[periods.length]) for day in periods.starts]
    return Table(HEADINGS[periods.length], labels, columns)
