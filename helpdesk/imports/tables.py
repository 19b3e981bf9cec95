"""Reading a CSV file or a workbook, as people really save one, into columns of text.

Nothing here knows what the columns mean, so every kind of import starts from `parse_table`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from helpdesk.imports.readers import (
    TOO_MANY_CELLS,
    TOP_ROWS,
    Row,
    TableError,
    column_name,
    find_header,
    guess_header,
    read_sheets,
    read_text_rows,
)
from helpdesk.imports.workbooks import MOST_CELLS
from helpdesk.wording import count_of

__all__ = ["RowNumber", "Table", "TableError", "column_name", "parse_table", "read_table"]

MOST_MEGABYTES = 100
MOST_BYTES = MOST_MEGABYTES * 2**20
MOST_ROWS = 500_000
MOST_COLUMNS = 200
TOO_LARGE = f"The file is larger than the limit of {MOST_MEGABYTES} MB. Split it into several."

GARBLED_MARK = "\ufeff".encode().decode("cp1252")
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls


class RowNumber(NamedTuple):
    """Where a row is, for errors. These sort in the file's order."""

    rows_before_sheet: int
    number: int
    sheet: str
    """Empty unless several sheets are read."""

    def __str__(self) -> str:
        return f"{self.number} of “{self.sheet}”" if self.sheet else str(self.number)


@dataclass
class Table:
    columns: dict[str, list[str]] = field(default_factory=dict)
    """Each column's cells, under its `column_name`."""
    row_numbers: list[RowNumber] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What was left out, for the person to check."""
    sheets: dict[str, bool] = field(default_factory=dict)
    """A workbook's filled sheets, and whether each was read."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, heading: str) -> bool:
        return column_name(heading) in self.columns

    def column(self, heading: str) -> Sequence[str]:
        if heading not in self:
            found = ", ".join(name[:40] for name in self.columns)
            raise TableError(f"The file has no column “{heading}”. Its columns are: {found}.")
        return self.columns[column_name(heading)]


def read_table(
    path: Path | str, *, known: Iterable[str] = ("text",), most_rows: int | None = None
) -> Table:
    return parse_table(read_file(path), known=known, most_rows=most_rows)


def read_file(path: Path | str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(MOST_BYTES + 1)
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error.strerror}.") from None


def parse_table(
    data: bytes,
    *,
    known: Iterable[str] = ("text",),
    sheets: Collection[str] = (),
    most_rows: int | None = None,
) -> Table:
    """Raises `TableError`. The kind of file is told from its content, never from its name.

    The header is the first row with one of the `known` headings, of which the usual one comes
    first. With no `sheets` named, the first sheet with such a header is read, and all like it.
    """
    if len(data) > MOST_BYTES:
        raise TableError(TOO_LARGE)
    names, table = [column_name(heading) for heading in known], Table()
    most_rows = most_rows or MOST_ROWS
    if not data.startswith(WORKBOOK_MARKS):
        _add_rows(table, read_text_rows(data, names, table.notices), names, most_rows)
        return table

    workbook = read_sheets(data)
    chosen = _choose_sheets(workbook, names, sheets)
    table.sheets = {name: name in chosen for name in workbook}
    if len(workbook) > 1:
        left_out = [name for name in workbook if name not in chosen]
        table.notices.append(
            f"Sheets read: {_quote(chosen)}." + (f" Left out: {_quote(left_out)}." * bool(left_out))
        )
    for name in chosen:
        _add_rows(table, iter(workbook.pop(name)), names, most_rows, name if chosen[1:] else "")
    return table


def _choose_sheets(
    workbook: dict[str, list[Row]], known: Sequence[str], named: Collection[str]
) -> list[str]:
    if not workbook:
        raise TableError("The file is empty.")
    if missing := [name for name in named if name not in workbook]:
        raise TableError(f"There is no sheet {_quote(missing)}. There are: {_quote(workbook)}.")
    if named:
        return [name for name in workbook if name in named]
    headings = {
        name: set(map(column_name, header.cells)) - {""}
        for name, rows in workbook.items()
        if (header := find_header(rows[:TOP_ROWS], known))
    }
    if not headings:
        return list(workbook)[:1]
    # A monthly log gains and loses the odd column over the years.
    first = next(iter(headings.values()))
    return [name for name, own in headings.items() if len(own & first) > len(own | first) / 2]


def _add_rows(
    table: Table, rows: Iterator[Row], known: Sequence[str], most_rows: int, sheet: str = ""
) -> None:
    top = list(islice(rows, TOP_ROWS))
    if not top:
        raise TableError("The file is empty.")
    if top[0].cells[0].startswith(GARBLED_MARK):
        raise TableError(
            "The file was opened in the wrong encoding and saved, which garbles accents and emoji. "
            "Open the original as Unicode (UTF-8), and save it again."
        )
    header = find_header(top, known) or guess_header(top)
    if header is not top[0] and not table:
        table.notices.append(f"The header is in row {header.number}. What is above it is left out.")
    # In a text file, a cell beyond the last heading has slipped there after a stray separator.
    width = len(header.cells) if table.sheets else header.width
    if width > MOST_COLUMNS:
        raise TableError(f"The file has more than the limit of {MOST_COLUMNS} columns.")
    names = [column_name(cell) for cell in header.cells[:width]]
    needed = next((index + 1 for index, name in enumerate(names) if name in known), 0)

    start, grid, short = len(table), [], []
    shared = lru_cache(50_000)(str)  # Dates, languages and places repeat, so each is kept once.
    for row in chain(top[top.index(header) + 1 :], rows):
        if len(row.cells) < needed or (len(row.cells) > width and row.width > width):
            raise TableError(
                f"The header has {count_of(width, 'cell')}, but row {row.number} has {row.width}. "
                'Put quotes (") around any text that holds a separator or a line break.'
            )
        if width > 1 and row.cells == header.cells:
            continue  # Several files were joined into one.
        if len(table) == most_rows:
            raise TableError(f"The file has more than the limit of {most_rows:,} rows. Split it.")
        if len(table) * width > MOST_CELLS:
            raise TableError(TOO_MANY_CELLS)
        table.row_numbers.append(RowNumber(start, row.number, sheet))
        grid.append(tuple(map(shared, row.cells)))
        if len(row.cells) < width:
            short.append(row.number)
    if short:
        table.notices.append(
            f"Rows with fewer cells than the header: {len(short):,}, from row {short[0]}."
        )

    for index, name in enumerate(names):
        if name and name in names[:index]:
            raise TableError(f"Row {header.number} has two columns named “{name}”. Rename one.")
        cells = [row[index] if index < len(row) else "" for row in grid]
        if name or any(cells):
            table.columns.setdefault(name or f"column_{index + 1}", [""] * start).extend(cells)
        if len(table) * len(table.columns) > MOST_CELLS:
            raise TableError(TOO_MANY_CELLS)
    for cells in table.columns.values():
        cells += [""] * (len(table) - len(cells))


def _quote(names: Iterable[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)
