"""From a file's rows to its messages: who the mother is in each, and which way it went."""

import mimetypes
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache

from django.utils import timezone

from helpdesk.imports.entries import NO_LABELS, Entry, Problem, Reader
from helpdesk.imports.layouts import Layout, read_direction
from helpdesk.imports.tables import RowNumber
from helpdesk.inbox.models import Message, Reply

QUOTED_ID = "quoted-in-a-reply"
"""The id of a mother's message that a file shows only beside its reply, with a rough time."""

TOTAL = re.compile(r"\W*(?:(?:grand|sub|daily|weekly|monthly)\W?)?totals?\b.{0,30}", re.IGNORECASE)
SHORT_CODE = re.compile(r"\d{3,6}")
FEWEST_CORRESPONDENTS = 3
DAYS_IN = {"year": 365, "month": 30, "week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440}
LENGTH_OF_TIME = re.compile(rf"\b(\d{{1,2}})\s({'|'.join(DAYS_IN)})")
MEDIA_KINDS = ("image", "audio", "voice", "video", "document", "location", "sticker", "reaction")


def read_messages(reader: Reader, layout: Layout) -> list[Entry]:
    """Problems and notices go to the `reader`."""
    entries = reader.read_entries()
    _add_details(reader, entries)
    _set_directions(reader, entries, layout)
    if "question" in reader.columns:
        entries += _split_off_questions(reader, entries)

    totals = _find_totals(reader)
    reader.note_rows("Rows that look like a total, and are left out", list(totals))
    unaddressed = [entry.row for entry in entries if entry.is_outgoing and not entry.sender]
    reader.note_rows("Outgoing rows that name no mother, and are left out", unaddressed)
    reader.problems = [problem for problem in reader.problems if problem.row not in totals]
    unsent = _find_unsent(reader)
    reader.note_rows("Replies that were held or failed, and are left out", list(unsent))
    left_out = totals | unsent
    entries = [e for e in entries if e.row not in left_out and (e.sender or not e.is_outgoing)]

    reader.note_rows(
        "Rows with no sender",
        [entry.row for entry in entries if not entry.sender],
        "Each becomes a mother of its own, and no reply can reach her.",
    )
    now = timezone.now()
    reader.note_rows(
        "Rows dated in the future",
        [entry.row for entry in entries if entry.sent_at and entry.sent_at > now],
        "Check the time zone, and the order of day and month. They count as written now.",
    )
    return entries


def _add_details(reader: Reader, entries: Sequence[Entry]) -> None:
    columns = map(reader.read_cells, ("name", "attachment", "media_type"))
    for entry, name, attachment, media_type in zip(entries, *columns, strict=True):
        entry.name, entry.attachment = name, attachment
        if media_type in MEDIA_KINDS:
            entry.kind = media_type
        elif attachment:
            entry.kind = _guess_kind(attachment)


def _guess_kind(attachment: str) -> str:
    """From a link, which may follow its type, as in "image/jpeg:https://…"."""
    if attachment.startswith("geo:"):
        return Message.Kind.LOCATION
    content_type = mimetypes.guess_type(attachment.partition("?")[0][-20:])[0] or attachment
    kind = content_type.partition("/")[0]
    return kind if kind in MEDIA_KINDS else Message.Kind.DOCUMENT


def _set_directions(reader: Reader, entries: Sequence[Entry], layout: Layout) -> None:
    recipients = reader.read_senders("recipient")
    if "direction" in reader.columns:
        outgoing = _read_directions(reader)
    else:
        outgoing = _infer_directions([entry.sender for entry in entries], recipients, layout)
    written = reader.table.columns.get(reader.columns.get("sender", ""), [""] * len(entries))
    for entry, is_outgoing, recipient, cell, scheme in zip(
        entries, outgoing, recipients, written, reader.read_cells("scheme"), strict=True
    ):
        entry.is_outgoing, entry.our_number = is_outgoing, recipient
        entry.is_whatsapp = (scheme or cell).lower().startswith("whatsapp")
        if is_outgoing:
            entry.labels = NO_LABELS
            if "recipient" in reader.columns:
                entry.sender = recipient


def _read_directions(reader: Reader) -> list[bool]:
    """A blank is taken for a mother's, since a message that is wrongly outgoing goes unread."""
    cells, read = reader.read_cells("direction"), cache(read_direction)
    reader.problems += (
        Problem(row, f"“{cell[:40]}” is not a direction. Write in or out.")
        for row, cell in zip(reader.table.row_numbers, cells, strict=True)
        if cell and read(cell) is None
    )
    return [bool(read(cell)) for cell in cells]


def _infer_directions(
    senders: Sequence[str], recipients: Sequence[str], layout: Layout
) -> list[bool]:
    """With only From and To: the service is a short code, or the one party to every row."""
    pairs = set(zip(senders, recipients, strict=True))
    ours = {sender for sender, _ in pairs if SHORT_CODE.fullmatch(sender)}
    if layout.has_named_senders:
        ours |= {sender for sender, _ in pairs if not sender.startswith("+")}
    parties = {party for pair in pairs for party in pair}
    if len(parties) > FEWEST_CORRESPONDENTS:
        ours |= {party for party in next(iter(pairs)) if party and all(party in p for p in pairs)}
    # Mothers may be numbered 1001, 1002 and so on, and all write to the service's long number.
    if len(ours) > len(parties - ours) and not layout.has_named_senders:
        return [False] * len(senders)
    return [
        sender in ours and recipient.startswith("+") and recipient not in ours
        for sender, recipient in zip(senders, recipients, strict=True)
    ]


def _split_off_questions(reader: Reader, replies: Sequence[Entry]) -> list[Entry]:
    """Each row is a reply beside the mother's message, which comes again if it got two."""
    questions = []
    asked: dict[tuple[str, str], list[datetime | None]] = defaultdict(list)
    for reply, text, delay in zip(
        replies, reader.read_cells("question"), reader.read_cells("delay"), strict=True
    ):
        waited = timedelta(sum(int(n) * DAYS_IN[unit] for n, unit in LENGTH_OF_TIME.findall(delay)))
        sent_at = reply.sent_at and reply.sent_at - max(waited, timedelta(seconds=1))
        # The delay is rounded down to two units, such as "1 week, 2 days".
        margin = max(waited / 4, timedelta(minutes=2))
        earlier = asked[reply.sender, text]
        if not any(sent_at and each and abs(sent_at - each) <= margin for each in earlier[-20:]):
            earlier.append(sent_at)
            questions.append(
                Entry(reply.row, reply.sender, text, QUOTED_ID, sent_at, labels=reply.labels)
            )
            questions[-1].language, questions[-1].place = reply.language, reply.place
        reply.is_outgoing, reply.labels = True, NO_LABELS
    return questions


def _find_unsent(reader: Reader) -> set[RowNumber]:
    """The desk's own export has these. In her thread they would seem to have reached her."""
    statuses = zip(
        reader.table.row_numbers, reader.table.columns.get("reply_status", ()), strict=False
    )
    return {row for row, status in statuses if status in (Reply.Status.HELD, Reply.Status.FAILED)}


def _find_totals(reader: Reader) -> set[RowNumber]:
    """Rows that begin with "Total". In the text column, only a sheet's last row can be one."""
    rows, totals = reader.table.row_numbers, set()
    last_rows = set({row.sheet: row for row in rows}.values())
    columns = list(reader.table.columns.values())
    texts = reader.table.column(reader.columns.get("text", "text"))
    for index, row in enumerate(rows):
        first = next((cells for cells in columns if cells[index].strip()), texts)
        if TOTAL.fullmatch(first[index]):
            is_bare = not re.search(r"[^\W\d]", re.sub("(?i).*totals?", "", first[index]))
            if first is not texts or (is_bare and row in last_rows):
                totals.add(row)
    return totals
