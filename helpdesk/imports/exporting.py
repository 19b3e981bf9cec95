"""Messages as a CSV file or a workbook that Excel opens safely, and that imports unchanged."""

import csv
import heapq
import io
import tempfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from itertools import islice
from operator import itemgetter
from typing import Any

import xlsxwriter
from django.db.models import Q, QuerySet
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.imports.layouts import FIELDS, REPLY_FIELDS
from helpdesk.imports.repeats import ADDRESS, make_reference
from helpdesk.inbox.models import Message, PastReply, Reply
from helpdesk.triage.models import Scheme
from helpdesk.ui.tables import BYTE_ORDER_MARK, guard_text

PAGE = 2_000
ROWS_PER_SHEET = 1_000_000  # Excel holds a few more.
BLOCK = 2**20
CONTENT_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv; charset=utf-8",
}

BLANKS = ("",) * (len(FIELDS) - FIELDS.index("language"))
"""A reply has no language, place or labels."""

Cells = Sequence[str | None]
Rows = Iterator[tuple[datetime, Cells]]
"""Oldest first, each with the cells of `FIELDS` and then of `REPLY_FIELDS`."""


def export_messages(
    *,
    admin: User | None,
    file_format: str = "csv",
    anonymous: bool = False,
    with_replies: bool = False,
    since: date | None = None,
    until: date | None = None,
) -> Iterator[bytes]:
    """Audits at once, then yields the file in parts. Both dates are included."""
    zone, bounds = timezone.get_default_timezone(), {}
    details = ["without senders" if anonymous else "with senders"]
    fields: Sequence[str] = FIELDS
    readers = [_read_messages]
    if with_replies:
        fields, readers = (*FIELDS, *REPLY_FIELDS), [*readers, _read_replies, _read_past_replies]
        details.append("with replies")
    if since and since > date.min:  # The ends of the calendar overflow in UTC.
        bounds["gte"] = datetime.combine(since, time.min, zone)
        details.append(f"from {since}")
    if until and until < date.max:
        bounds["lte"] = datetime.combine(until, time.max, zone)
        details.append(f"to {until}")
    audit.record(actor=admin, action="export messages", detail=", ".join(details))
    merged = heapq.merge(*(read(bounds, anonymous) for read in readers), key=itemgetter(0))
    rows = ([cell or "" for cell in cells[: len(fields)]] for _, cells in merged)
    return (_write_workbook if file_format == "xlsx" else _write_csv)(fields, rows)


def _read_messages(bounds: dict[str, datetime], anonymous: bool) -> Rows:
    # Only decided labels are read, so a suggestion can never come back as a decision.
    names = (
        *("received_at", "sent_at", ADDRESS, "external_id", "text", "language", "place"),
        *(f"{scheme}__slug" for scheme in Scheme.values),
    )
    for row in _read_in_order(Message.objects.all(), "written_at", bounds, names):
        at, pk, received_at, sent_at, sender, external_id, text, *rest = row
        if anonymous:  # A provider's id can hold the mother's number.
            sender = external_id = ""
        external_id = external_id.strip() or make_reference(pk, received_at)
        yield at, (sender, text, external_id, _local(sent_at or received_at), *rest, "in", "", "")


def _read_replies(bounds: dict[str, datetime], anonymous: bool) -> Rows:
    """With no id, since a provider's changes at each attempt. Import knows a reply by its time."""
    names = (ADDRESS, "text", "author__username", "status")
    for row in _read_in_order(Reply.objects.all(), "created_at", bounds, names):
        at, _, mother, text, author, status = row
        if anonymous:
            mother = author = ""
        yield at, (mother, text, "", _local(at), *BLANKS, "out", author, status)


def _read_past_replies(bounds: dict[str, datetime], anonymous: bool) -> Rows:
    names = (ADDRESS, "text", "external_id")
    for row in _read_in_order(PastReply.objects.all(), "created_at", bounds, names):
        at, pk, mother, text, external_id = row
        if anonymous:
            mother = external_id = ""
        external_id = external_id or make_reference(pk, at)
        yield at, (mother, text, external_id, _local(at), *BLANKS, "out", "", "")


def _read_in_order(
    records: QuerySet[Any], clock: str, bounds: dict[str, datetime], names: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    """Each record's time, id and named fields, a page at a time."""
    within = {f"{clock}__{end}": moment for end, moment in bounds.items()}
    rows = records.filter(**within).order_by(clock, "id").values_list(clock, "id", *names)
    after = Q()
    while page := list(rows.filter(after)[:PAGE]):
        yield from page
        last_time, last_id = page[-1][:2]
        after = Q(**{f"{clock}__gte": last_time}) & ~Q(**{clock: last_time}, id__lte=last_id)


def _local(moment: datetime) -> str:
    return moment.astimezone(timezone.get_default_timezone()).isoformat()


def _write_csv(fields: Sequence[str], rows: Iterator[list[str]]) -> Iterator[bytes]:
    yield f"{BYTE_ORDER_MARK}{','.join(fields)}\r\n".encode()
    while page := list(islice(rows, PAGE)):
        buffer = io.StringIO()
        csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(map(guard_text, row) for row in page)
        yield buffer.getvalue().encode()


def _write_workbook(fields: Sequence[str], rows: Iterator[list[str]]) -> Iterator[bytes]:
    """Every cell is text. It is built on disk, in a folder that goes however this ends."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(file, options) as book:
            sheet = _add_sheet(book, fields)
            for number, row in enumerate(rows):
                if number and not number % ROWS_PER_SHEET:
                    sheet = _add_sheet(book, fields)
                for column, cell in enumerate(row):
                    # Import takes a guarding apostrophe off, so one that was typed is doubled.
                    if cell := guard_text(cell) if cell.startswith("'") else cell:
                        write_text(sheet, number % ROWS_PER_SHEET + 1, column, cell)
        file.seek(0)
        yield from iter(lambda: file.read(BLOCK), b"")


def _add_sheet(book: xlsxwriter.Workbook, fields: Sequence[str]) -> xlsxwriter.worksheet.Worksheet:
    sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
    for column, field in enumerate(fields):
        sheet.set_column(column, column, 70 if field == "text" else 24, as_text)
    sheet.write_row(0, 0, fields)
    sheet.freeze_panes(1, 0)
    return sheet


def write_text(sheet: xlsxwriter.worksheet.Worksheet, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # The library would take it for markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
