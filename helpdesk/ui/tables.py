"""Tables of figures, shown by `ui/table.html` or downloaded as CSV that is safe in Excel."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from helpdesk.ui.templatetags.ui import duration

MOST_STEPS = 5
ROUND_NUMBERS = tuple(digit * 10**power for power in range(12) for digit in (1, 2, 5))
MINUTES_IN_DAY = 24 * 60
ROUND_DAYS = tuple(MINUTES_IN_DAY * days for days in ROUND_NUMBERS)
ROUND_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, *ROUND_DAYS)
NO_FIGURE = "No figure"


BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel reads UTF-8 as Windows-1252.
RESHAPED_NUMBER = r"0\d+|\d{11,}|\d+[.,/][\d.,/]*|\d+[eE][+-]?\d+"
# Leading apostrophes are matched too, so that a text which only looks guarded survives.
AT_RISK = re.compile(rf"'*(?:[\t\r]|\s*[=+\-@＝＋－＠]|(?:{RESHAPED_NUMBER})\Z)")
# A spreadsheet also rewrites a whole cell such as "8pm", "50%", "3 May", "R20" or "true".
MONTH = r"(?:jan|feb|m[aä]a?r|mrt|apr|ma[iy]|mei|jun|jul|aug|sep|o[ck]t|nov|de[cs])[a-z]{0,6}"
FIGURE = rf"(?=\D{{0,12}}\d)(?!\d{{1,10}}\Z)(?:[\d\s.,:/%()$£€r-]|[ap]m?|{MONTH}){{1,40}}"
TRUTH = r"\s*(?:true|false|waar|onwaar|vrai|faux|verdadeiro|falso|#[\w/]+[!?]?)\s*"
TEXT_AT_RISK = re.compile(rf"{AT_RISK.pattern}|'*(?:{FIGURE}|{TRUTH})\Z", re.IGNORECASE)


class AtLeast(float):
    """A figure whose true value may be higher."""


@dataclass(frozen=True)
class Unit:
    write: Callable[[float], str]
    steps: Sequence[float] = ROUND_NUMBERS
    most: float | None = None
    csv_suffix: str = ""
    csv_scale: int = 1

    def show(self, value: float | str | None) -> str:
        return value if isinstance(value, str) else " ".join(filter(None, self.show_apart(value)))

    def show_apart(self, value: float | None) -> tuple[str, str]:
        """The figure, and the words that follow it if it may still rise."""
        figure = NO_FIGURE if value is None else self.write(value)
        if not isinstance(value, AtLeast):
            return figure, ""
        # Neither "under 1 min or more" nor "0 min or more" would say anything.
        return figure, "so far" if not value or figure.startswith("under") else "or more"

    def for_csv(self, value: float | str | None) -> str:
        if value is None or isinstance(value, str):
            return guard(value or "")
        return f"{value * self.csv_scale:.2f}".rstrip("0").removesuffix(".")

    def ticks(self, highest: float) -> list[float]:
        """Round values from zero, the last of them no lower than `highest`."""
        highest = max(highest, self.most or self.steps[0])
        step = next(step for step in self.steps if step * MOST_STEPS >= highest)
        return [step * count for count in range(math.ceil(highest / step) + 1)]


def _write_share(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def _write_minutes(minutes: float) -> str:
    if minutes >= 2 * MINUTES_IN_DAY:  # Whole days would hide too much of a wait.
        return f"{COUNT.write(minutes / MINUTES_IN_DAY)} days"
    return duration(timedelta(minutes=minutes)) if minutes else "0 min"


COUNT = Unit(lambda count: f"{count:,.1f}".removesuffix(".0"))
PERCENT = Unit(_write_share, steps=(0.25,), most=1, csv_suffix=" (%)", csv_scale=100)
"""For shares from 0 to 1."""
MINUTES = Unit(_write_minutes, steps=ROUND_MINUTES, csv_suffix=" (minutes)")


class Cell(NamedTuple):
    text: str
    link: str = ""


class Column(NamedTuple):
    heading: str
    values: Sequence[float | str | None]
    unit: Unit = COUNT


@dataclass(frozen=True)
class Table:
    label_heading: str
    labels: Sequence[str]
    columns: Sequence[Column]
    links: Mapping[int, str] = field(default_factory=dict)

    @property
    def rows(self) -> Iterator[tuple[Cell, list[str]]]:
        for at, label in enumerate(self.labels):
            figures = [column.unit.show(column.values[at]) for column in self.columns]
            yield Cell(label, self.links.get(at, "")), figures


def guard(cell: str) -> str:
    """Put an apostrophe before what would become a formula, or a number written another way."""
    return f"'{cell}" if AT_RISK.match(cell) else cell


def guard_text(cell: str) -> str:
    """`guard`, for what people wrote: dates, times and the like must stay as typed too."""
    return f"'{cell}" if TEXT_AT_RISK.match(cell) else cell


def unguard(cell: str) -> str:
    """The inverse of `guard_text`. Any other apostrophe stays, as in the Afrikaans "'n baba"."""
    return cell[1:] if cell.startswith("'") and TEXT_AT_RISK.match(cell, 1) else cell


def download_csv(table: Table, filename: str) -> HttpResponse:
    """A file that Excel opens with numbers as numbers, and text never as a formula."""
    headings, columns = [table.label_heading], [[guard(label) for label in table.labels]]
    for heading, values, unit in table.columns:
        headings.append(heading + unit.csv_suffix)
        columns.append([unit.for_csv(value) for value in values])
        if any(isinstance(value, AtLeast) for value in values):
            headings.append(f"{heading} may be higher")
            columns.append(["Yes" if isinstance(value, AtLeast) else "No" for value in values])

    response = HttpResponse(BYTE_ORDER_MARK, content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    csv.writer(response).writerows([map(guard, headings), *zip(*columns, strict=True)])
    return response
