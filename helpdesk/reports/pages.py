"""What a report is made of."""

from collections.abc import Sequence
from typing import NamedTuple

from helpdesk.ui.charts import Chart, Series
from helpdesk.ui.tables import COUNT, Table, Unit

MOST_ROWS_DRAWN = 20


class Stat(NamedTuple):
    figure: str
    meaning: str
    caveat: str = ""


class Report(NamedTuple):
    stats: Sequence[Stat]
    charts: dict[str, Chart]
    """By the name of each one's CSV. None at all means that nothing happened on these days."""


def chart_first_rows(
    title: str, table: Table, series: Sequence[Series], unit: Unit = COUNT, note: str = ""
) -> Chart:
    """Bars for the top of a table, however long it is."""
    if len(table.labels) > MOST_ROWS_DRAWN:
        note += f" The first {MOST_ROWS_DRAWN} are drawn; the table has all {len(table.labels):,}."
    drawn = [Series(each.name, each.values[:MOST_ROWS_DRAWN]) for each in series]
    labels = table.labels[:MOST_ROWS_DRAWN]
    return Chart(
        title, labels, drawn, kind="rows", unit=unit, note=note, links=table.links, own_table=table
    )
