"""Rows from CSV and TSV files, however a spreadsheet saved them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

import charset_normalizer

from helpdesk.inbox.files.sheets import TOP_ROWS, Row, TableError, find_header

SEPARATORS = (",", ";", "\t", "|")
NO_SEPARATOR = "\uffff"  # Not a character, so a one-column file keeps its commas.
STATED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
TOP_CHARACTERS = 1_000_000


def read_text_rows(data: bytes, known: Collection[str]) -> Iterator[Row]:
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise TableError("The file is not text or an Excel workbook. Save it as CSV UTF-8 or xlsx.")
    text = str(decoded).removesuffix("\x1a")
    if stated := STATED_SEPARATOR.match(text):
        return _split(text[stated.end() :], stated[1])
    return _split(text, _find_separator(text[:TOP_CHARACTERS], known))


def _find_separator(text: str, known: Collection[str]) -> str:
    """The header decides, because mothers' texts are full of commas and semicolons."""
    tops = {separator: _top(text, separator) for separator in (NO_SEPARATOR, *SEPARATORS)}
    headers = {
        separator: (-header.number, len(header.cells))
        for separator, top in tops.items()
        if (header := find_header(top, known))
    }
    if headers:
        return max(headers, key=headers.__getitem__)
    return max(tops, key=lambda separator: _evenness(tops[separator]))


def _top(text: str, separator: str) -> list[Row]:
    top = []
    with suppress(TableError):  # It is reported when the whole file is read.
        for row in islice(_split(text, separator, strict=False), TOP_ROWS):
            top.append(row)
    return top


def _evenness(top: list[Row]) -> int:
    """How many rows split into the usual number of cells, if most do and that is several."""
    for width, count in Counter(len(row.cells) for row in top).most_common(1):
        if width > 1 and count > len(top) / 2:
            return count
    return 0


def _split(text: str, separator: str, *, strict: bool = True) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    # People type a space after a comma, which would hide the quote that opens the next cell.
    is_spaced = separator != NO_SEPARATOR
    reader = csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=is_spaced)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            if any(map(str.strip, cells)):
                yield Row(number, cells)
    except csv.Error as error:
        is_long = "field limit" in str(error)
        raise TableError(
            f"Row {number + 1} has a cell that "
            + (f"is over {csv.field_size_limit():,} characters long, or " if is_long else "")
            + 'opens with a quote (") and does not end with one. Put quotes around the whole '
            + 'cell, and double any inside it ("").'
        ) from None
