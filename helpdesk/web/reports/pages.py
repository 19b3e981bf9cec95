"""What a report is made of."""

from collections.abc import Sequence
from typing import NamedTuple

from helpdesk.insights.reports.days import Periods
from helpdesk.web.charts import Chart, Series
from helpdesk.web.tables import COUNT, Column, Table, Unit

MOST_ROWS_DRAWN = 20
HEADINGS = {"day": "Day", "week": "Week from", "month": "Month", "year": "Year"}
AXIS_PATTERNS = {"day": "%d %b", "week": "%d %b", "month": "%b %Y", "year": "%Y"}
TABLE_PATTERNS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


class Stat(NamedTuple):
    figure: str
    meaning: str


class Report(NamedTuple):
    stats: Sequence[Stat]
    charts: dict[str, Chart]
    """By the name of each one's CSV. None at all means that nothing happened on these days."""


def label_periods(periods: Periods) -> list[str]:
    return [day.strftime(AXIS_PATTERNS[periods.length]).lstrip("0") for day in periods.starts]


def tabulate_periods(periods: Periods, columns: Sequence[Column]) -> Table:
    """With dates in full, which a spreadsheet reads the same way in any country."""
    labels = [day.strftime(TABLE_PATTERNS[periods.length]) for day in periods.starts]
    return Table(HEADINGS[periods.length], labels, columns)


def chart_first_rows(
    title: str, table: Table, series: Sequence[Series], unit: Unit = COUNT, note: str = ""
) -> Chart:
    """Bars for the top of a table, however long it is."""
    if len(table.labels) > MOST_ROWS_DRAWN:
        note += f" The first {MOST_ROWS_DRAWN} are drawn; the table has all {len(table.labels):,}."
    drawn = [Series(each.name, each.values[:MOST_ROWS_DRAWN]) for each in series]
    labels = table.labels[:MOST_ROWS_DRAWN]
    return Chart(title, labels, drawn, kind="rows", unit=unit, note=note, own_table=table)
