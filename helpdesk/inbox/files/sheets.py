"""What every kind of file is turned into: numbered rows of text, among which is a header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

TOP_ROWS = 50
"""The header is looked for in this many filled rows."""


class TableError(ValueError):
    """A file that cannot be used. The message says why, and what to do."""


class Row(NamedTuple):
    number: int
    """As a spreadsheet shows it: titles and empty rows count, line breaks in a cell do not."""
    cells: list[str]

    @property
    def width(self) -> int:
        """How far its last filled cell is from the left."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


def column_name(heading: str) -> str:
    """One name for "Sent At", " sent-at " and "SENT_AT"."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "_", heading.casefold()).strip("_")


def find_header(top: Sequence[Row], known: Collection[str]) -> Row | None:
    """The first row with a known heading, unless that is only a value which its column repeats."""
    for row in top:
        for index, cell in enumerate(row.cells):
            if column_name(cell) not in known:
                continue
            alike = (each for each in top if each.cells[index : index + 1] == [cell])
            if row is top[0] or all(each.cells == row.cells for each in alike):
                return row
    return None


def guess_header(top: Sequence[Row]) -> Row:
    """With no known heading: the first row as wide as most, since a title is narrower."""
    usual = Counter(row.width for row in top).most_common(1)[0][0]
    return next(row for row in top if row.width >= usual)
