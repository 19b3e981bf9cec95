"""Rows from Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from datetime import date
from itertools import islice
from typing import cast

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from helpdesk.inbox.files.sheets import TOP_ROWS, Row, TableError, find_header

MOST_UNZIPPED_MEGABYTES = 400
MOST_CELLS = 10_000_000
BLOCK = 2**20
FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]{0,99}?\br=["']([A-Z]{1,3})(\d{1,9})[^<>]{0,99}(?<!/)>""")
DAMAGED = "The file is not an xlsx workbook, or is damaged. Save it again as xlsx or CSV UTF-8."


def read_workbook_rows(data: bytes, known: Collection[str]) -> tuple[Iterator[Row], list[str]]:
    """The rows of the first visible sheet with a known heading, and notices about the choice."""
    try:
        _check_size(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        filled = [sheet for sheet in sheets if sheet.height]
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise TableError(DAMAGED) from None
    if not filled:
        return iter(()), []
    headed = (each for each in filled if find_header(list(islice(_rows(each), TOP_ROWS)), known))
    chosen = next(headed, filled[0])
    others = ", ".join(f"“{sheet.name}”" for sheet in filled if sheet is not chosen)
    notices = [f"Only the sheet “{chosen.name}” is read, not {others}."] if others else []
    return _rows(chosen), notices


def _check_size(data: bytes) -> None:
    """A small workbook can unzip to gigabytes, and one far-off cell makes a sheet as large."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise TableError(DAMAGED)
        if sum(part.file_size for part in archive.infolist()) > MOST_UNZIPPED_MEGABYTES * BLOCK:
            raise TableError(
                f"Unzipped, the workbook is over the limit of {MOST_UNZIPPED_MEGABYTES} MB. "
                "Split it, or save it as CSV UTF-8."
            )
        if sum(_count_cells(archive, part) for part in archive.infolist()) > MOST_CELLS:
            raise TableError(
                f"The workbook spans more than the limit of {MOST_CELLS:,} cells. "
                "Delete stray cells far from the table, or save it as CSV UTF-8."
            )


def _count_cells(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    """Reading a part to its end also proves that it is no larger than it claims."""
    letters, height, tail = {b""}, 0, b""
    with archive.open(part) as stream:
        while block := stream.read(BLOCK):
            if cells := FILLED_CELL.findall(tail + block):
                columns, rows = zip(*cells, strict=True)
                letters.update(columns)
                height = max(height, *map(int, set(rows)))
            tail = block[-300:]
    return height * max(
        sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1]))
        for column in letters
    )


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    rows = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(cast(Iterator[list[object]], rows), start=1):
        cells = list(map(_as_text, values))
        if any(map(str.strip, cells)):
            yield Row(number, cells)


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # A phone number, typed as a number.
    if isinstance(value, date):
        return value.isoformat()
    return value.value if isinstance(value, CellError) else str(value)
