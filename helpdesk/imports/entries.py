"""From a table's cells to clean values, with everything that is wrong with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, tzinfo
from functools import cache
from typing import NamedTuple

from helpdesk.imports.dates import read_clock, read_dates
from helpdesk.imports.layouts import REPLY_FIELDS, Columns
from helpdesk.imports.tables import RowNumber, Table, TableError
from helpdesk.inbox.cleaning import LONGEST_TEXT, clean_sender, clean_text
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Scheme
from helpdesk.ui.tables import unguard

TEXT_FIELDS = ("text", "question")
LONGEST = {
    **dict.fromkeys(TEXT_FIELDS, LONGEST_TEXT),
    **dict.fromkeys(("sender", "recipient", "contact_id", "external_id"), 255),
    "language": 35,
    "place": 150,
}
MOST_NAMED = 20
NO_LABELS = ("",) * len(Scheme)

WHOLE_NUMBER = re.compile(r"(\d{7,})[.,]0+")
SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?E\+?(\d\d)", re.IGNORECASE)
NOBODY = re.compile(
    r"[\W_0]*|(?:tel|whatsapp):\W*|x{3,}|\W*(?:n\W?a|nan|nil|none|null|blank|empty|missing|tb[acd]"
    r"|unk(?:nown)?|anon(?:ymous)?|private|hidden|withheld|restricted|unavailable|same|ditto"
    r"|walk.?in|not?|didn\W?t|without)(?:\s\D*|\W*)",
    re.IGNORECASE,
)


class Problem(NamedTuple):
    row: RowNumber
    text: str

    def __str__(self) -> str:
        return f"Row {self.row}: {self.text}"


@dataclass(slots=True)
class Entry:
    """A message in a file, cleaned."""

    row: RowNumber
    sender: str
    """The mother, whichever way the message went."""
    text: str
    external_id: str = ""
    sent_at: datetime | None = None
    language: str = ""
    place: str = ""
    labels: tuple[str, ...] = NO_LABELS
    """As written, one cell for each scheme."""

    is_outgoing: bool = False
    name: str = ""
    kind: str = "text"
    attachment: str = ""
    is_whatsapp: bool = False
    our_number: str = ""

    key: str = ""
    """Equal whenever this message is read from a file, and for no other message."""
    stored_id: int | None = None
    """The message that it repeats, if the desk has it."""


class Reader:
    """Reads columns, and gathers their problems and notices."""

    def __init__(self, table: Table, columns: Columns, zone: tzinfo | None = None) -> None:
        self.table, self.columns, self.zone = table, columns, zone
        self.problems: list[Problem] = []
        self.notices = list(table.notices)
        known = {*columns.values(), *(REPLY_FIELDS if "direction" in columns else ())}
        if ignored := [name[:40] for name in table.columns if name not in known]:
            self.notices.append(f"These columns are ignored: {', '.join(ignored)}.")

    def read_entries(self) -> list[Entry]:
        """One for each row, in the file's order."""
        texts = self.read_cells("text")
        shared_labels = cache(tuple)
        entries = list(
            map(
                Entry,
                self.table.row_numbers,
                self.read_senders(),
                texts,
                self.read_cells("external_id"),
                self.read_times(),
                map(cache(current_rules().language_code), self.read_cells("language")),
                self.read_cells("place"),
                map(shared_labels, zip(*map(self.read_cells, Scheme.values), strict=True)),
            )
        )
        for entry, contact_id, scheme in zip(
            entries, self.read_cells("contact_id"), self.read_cells("scheme"), strict=True
        ):
            # An id on Telegram or Facebook can look like a phone number.
            if contact_id and (not entry.sender or scheme.lower() not in ("", "tel", "whatsapp")):
                entry.sender = contact_id
        # An empty message from someone may have been a photo, and a nurse should see it.
        self.problems += (
            Problem(entry.row, "There is no text and no sender. Fill it in, or delete the row.")
            for entry in entries
            if not (entry.text.strip() or entry.sender or entry.external_id)
        )
        self.note_rows("Rows with no text", [e.row for e in entries if not e.text.strip()])
        return entries

    def read_cells(self, field: str) -> Sequence[str]:
        """Blanks, if the file has no column for the field."""
        if field != "text" and field not in self.columns:
            return [""] * len(self.table)
        cells = [unguard(clean_text(c)) for c in self.table.column(self.columns.get(field, field))]
        if field not in TEXT_FIELDS:
            cells = [cell.strip() for cell in cells]
        if longest := LONGEST.get(field):
            self.problems += (
                Problem(row, f"The {field} is longer than the limit of {longest:,} characters.")
                for row, cell in zip(self.table.row_numbers, cells, strict=True)
                if len(cell) > longest
            )
        return cells

    def read_senders(self, field: str = "sender") -> list[str]:
        """Phone numbers in E.164, other ids as they are, and nothing for a word like "unknown"."""
        senders, clean = [], cache(self.clean_sender)
        for row, cell in zip(self.table.row_numbers, self.read_cells(field), strict=True):
            if whole := WHOLE_NUMBER.fullmatch(cell):
                cell = whole[1]
            elif short := SCIENTIFIC.fullmatch(cell):
                digits = short[1] + (short[2] or "")
                if len(digits) == int(short[3]) + 1:
                    cell = digits
                else:  # Guessing the rest would file a mother's words under another's number.
                    text = (
                        f"A spreadsheet has shortened the {field} to {cell}. "
                        "Format that column as text in the original, and save it again."
                    )
                    self.problems.append(Problem(row, text))
            senders.append(clean(cell))
        return senders

    def clean_sender(self, cell: str) -> str:
        if cell.startswith(("[", "{")):  # A database's list of one.
            cell = cell.strip("[]{}\"'")
        return "" if NOBODY.fullmatch(cell[:255]) else clean_sender(cell)

    def read_times(self) -> list[datetime | None]:
        clocks = self.read_cells("sent_time") if "sent_at" in self.columns else ()
        dates = read_dates(self.read_days(), self.zone)
        self.problems += (
            Problem(self.table.row_numbers[index], f"In {self.columns['sent_at']}, {text}")
            for index, text in dates.problems.items()
        )
        if dates.notice:
            self.notices.append(dates.notice)
        read = cache(read_clock)
        for index, cell in enumerate(clocks):
            if cell and (day := dates.values[index]):
                clock: time | None = read(cell)
                if clock is None:
                    text = f"“{cell[:40]}” is not a time. Write it like 14:30."
                    self.problems.append(Problem(self.table.row_numbers[index], text))
                else:
                    dates.values[index] = datetime.combine(day, clock, clock.tzinfo or day.tzinfo)
        return dates.values

    def read_days(self) -> Sequence[str]:
        """A log that is kept by hand has each date once, on that day's first row."""
        cells, rows = list(self.read_cells("sent_at")), self.table.row_numbers
        is_daily = self.columns.get("sent_at") == "date" and not any(":" in c for c in cells)
        if not (is_daily or "sent_time" in self.columns):
            return cells
        filled = []
        for index in range(1, len(cells)):
            is_blank = cells[index] in ("", '"') and rows[index].sheet == rows[index - 1].sheet
            if is_blank and cells[index - 1]:
                cells[index] = cells[index - 1]
                filled.append(rows[index])
        self.note_rows("Rows with a blank date, which take the one above", filled)
        return cells

    def note_rows(self, what: str, rows: Sequence[RowNumber], advice: str = "") -> None:
        if rows:
            self.notices.append(f"{what}: {len(rows):,}, from row {min(rows)}. {advice}".strip())


def refuse_problems(problems: Sequence[Problem]) -> None:
    if problems:
        lines = [str(problem) for problem in sorted(problems)[:MOST_NAMED]]
        if len(problems) > MOST_NAMED:
            lines.append(f"And {len(problems) - MOST_NAMED:,} more.")
        raise TableError("\n".join(["The file cannot be used as it is.", *lines]))
