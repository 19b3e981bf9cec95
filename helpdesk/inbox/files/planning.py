"""Checking a whole file before any of it is stored."""

from dataclasses import dataclass
from heapq import nsmallest
from operator import attrgetter
from typing import Any

from django.utils import timezone

from helpdesk.inbox.files.columns import FIELDS, Columns
from helpdesk.inbox.files.entries import Entry, Problem, Reader, refuse_problems
from helpdesk.inbox.files.label_names import LabelNames, UnknownLabel
from helpdesk.inbox.files.repeats import mark_repeats
from helpdesk.inbox.files.tables import Table
from helpdesk.triage.serving import current_rules

SAMPLE_ROWS = 5
LONGEST_SAMPLE = 300
MOST_SHOWN = 200


@dataclass(frozen=True)
class Plan:
    rows: int
    entries: list[Entry]
    """Oldest first if all are dated, so that a thread reads in order."""
    problems: list[Problem]
    unknown_labels: list[UnknownLabel]
    notices: list[str]

    @property
    def new(self) -> int:
        return sum(not entry.stored_id for entry in self.entries)

    def require_sound(self, *, create_labels: bool) -> None:
        """Raises a `TableError` that names the bad rows."""
        named = {problem.row for problem in self.problems}
        unknown = [
            Problem(row, f"There is no {scheme} “{name}”.")
            for scheme, name, row in self.unknown_labels
            if not create_labels and row not in named
        ]
        refuse_problems([*self.problems, *unknown])

    def preview(self) -> dict[str, Any]:
        """For the admin to check, as JSON."""
        return {
            "new": self.new,
            "repeats": self.rows - self.new,
            "notices": self.notices,
            "problem_count": len(self.problems),
            "problems": sorted(self.problems)[:MOST_SHOWN],
            "unknown_labels": self.unknown_labels[:MOST_SHOWN],
            "sample": list(map(_describe, nsmallest(SAMPLE_ROWS, self.entries, attrgetter("row")))),
        }


def plan_import(table: Table, columns: Columns) -> Plan:
    reader = Reader(table, columns)
    entries = reader.read_entries()
    names = LabelNames(current_rules())
    unknown = names.list_unknown(entries)
    entries = mark_repeats(entries)
    if all(entry.sent_at for entry in entries):
        entries.sort(key=lambda entry: entry.sent_at.timestamp() if entry.sent_at else 0)
    if overruled := names.list_overruled(entries):
        reader.notices.append(
            f"Rows whose label differs from the desk's: {len(overruled):,}, from row "
            f"{min(overruled)}. The desk's labels stay. Change them in the conversation."
        )
    problems = reader.problems + names.explain_uncreatable(unknown)
    return Plan(len(table), entries, problems, unknown, reader.notices)


def _describe(entry: Entry) -> dict[str, Any]:
    sent = f"{timezone.localtime(entry.sent_at):%-d %b %Y, %H:%M}" if entry.sent_at else ""
    cells = (entry.sender, entry.text, entry.external_id, sent, entry.language, entry.place)
    shortened = (cell[:LONGEST_SAMPLE] for cell in (*cells, *entry.labels))
    return {"row": entry.row, **dict(zip(FIELDS, shortened, strict=True))}
