"""The month as one workbook: a sheet for each section of the page, with numbers as numbers."""

import io
from collections.abc import Sequence

import xlsxwriter

from helpdesk.monthly.sections import Layout, Row
from helpdesk.ui.tables import COUNT, MINUTES, PERCENT, AtLeast

NUMBER_FORMATS = {COUNT: "#,##0", PERCENT: "0.0%", MINUTES: "#,##0.0"}
NAME_WIDTH, FIGURE_WIDTH = 46, 19
A4 = 9


def write_workbook(layout: Layout) -> bytes:
    file = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        _add_sheet(book, layout, "Summary", layout.headlines, [*layout.warnings, *layout.notes])
        for title, method, rows in layout.sections:
            _add_sheet(book, layout, title, rows, [method])
    return file.getvalue()


def _add_sheet(
    book: xlsxwriter.Workbook, layout: Layout, title: str, rows: Sequence[Row], notes: Sequence[str]
) -> None:
    sheet = book.add_worksheet(title)
    sheet.set_paper(A4)
    sheet.fit_to_pages(1, 0)
    sheet.set_column(0, 0, NAME_WIDTH)
    sheet.set_column(1, 2, FIGURE_WIDTH)
    sheet.freeze_panes(1, 0)
    heading = {"bold": True, "bottom": 1}
    sheet.write_string(0, 0, layout.title, book.add_format(heading))
    sheet.write_row(0, 1, layout.headings, book.add_format({**heading, "align": "right"}))

    for at, (name, values, unit, is_part) in enumerate(rows, start=1):
        name += " (minutes)" if unit is MINUTES else ""
        sheet.write_string(at, 0, name, book.add_format({"indent": int(is_part)}))
        for column, value in enumerate(values, start=1):
            caveat = f'" {unit.show_apart(value)[1]}"' if isinstance(value, AtLeast) else ""
            pattern = NUMBER_FORMATS[unit] + caveat
            style = book.add_format({"num_format": pattern, "align": "right"})
            sheet.write(at, column, float(value) if isinstance(value, AtLeast) else value, style)

    wrapped = book.add_format({"text_wrap": True, "valign": "top", "italic": True})
    for at, note in enumerate(notes, start=len(rows) + 2):
        sheet.merge_range(at, 0, at, 2, note, wrapped)
        # A merged cell does not grow with its text.
        sheet.set_row(at, 15 * (len(note) // (NAME_WIDTH + 2 * FIGURE_WIDTH) + 1))
