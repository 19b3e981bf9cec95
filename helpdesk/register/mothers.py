"""Registering mothers, from the API or a file. A detail that is not given stays as it was."""

import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import cache, partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.bulk import update_all
from helpdesk.delivery.models import Alias
from helpdesk.imports.dates import read_dates
from helpdesk.imports.entries import Problem, Reader, refuse_problems
from helpdesk.imports.models import ContactChange
from helpdesk.imports.tables import Table, TableError, parse_table
from helpdesk.inbox.clinics import place_recent_messages
from helpdesk.inbox.commits import retry_races
from helpdesk.inbox.intake import find_addresses, insert_conversations
from helpdesk.inbox.models import Contact, Conversation
from helpdesk.inbox.models.conversations import PREGNANCY
from helpdesk.inbox.rescoring import rescore_mothers
from helpdesk.triage.model_cache import current_rules

HEADINGS = {
    "sender": (
        *("sender", "phone", "phone_number", "mobile", "mobile_number", "cell", "cell_number"),
        *("cellphone", "msisdn", "urn:tel", "urn:whatsapp", "whatsapp", "number"),
    ),
    "name": ("name", "full_name", "first_name"),
    "surname": ("surname", "last_name"),
    "language": ("language", "lang"),
    "place": ("facility", "clinic", "facility_name", "clinic_name", "place"),
    "due_date": ("due_date", "due_on", "edd", "expected_delivery_date"),
    "baby_born_on": ("baby_born_on", "baby_dob", "baby_birth_date", "baby's_date_of_birth"),
}
"""The columns that each field may come from, the likeliest first."""

DETAILS = ("name", "language", "place", "due_on", "baby_born_on")
LONGEST_NAME = 150
FIRST_YEAR = 2000
NEXT_PREGNANCY = timedelta(weeks=24)
"""A due date this long after a birth is another baby's, however early the first one came."""

MOST_ROWS = 1_200_000
BATCH_ROWS = 2_000
PAUSE_SECONDS = 0.1
"""Between transactions. SQLite has one writer, and one that waits looks again this often."""
PHONE_NUMBER = re.compile(r"\+\d{10,15}")


class Registration(NamedTuple):
    """A mother's address and details, cleaned."""

    sender: str
    name: str = ""
    language: str = ""
    place: str = ""
    due_on: date | None = None
    baby_born_on: date | None = None


class Registered(NamedTuple):
    conversation: Conversation
    is_new: bool
    has_changed: bool


class Totals(NamedTuple):
    added: int
    updated: int
    unchanged: int

    def __str__(self) -> str:
        return (
            f"Mothers added: {self.added:,}. Updated: {self.updated:,}. "
            f"Already up to date: {self.unchanged:,}."
        )


def date_problem(field: str, day: date) -> str:
    """Why this cannot be a `due_date` or a `baby_born_on`, or nothing if it can."""
    if day.year < FIRST_YEAR:
        return f"{day} is too long ago."
    if field == "baby_born_on":
        return f"{day} is still to come." if day > timezone.localdate() else ""
    return f"{day} is more than 40 weeks away." if day > timezone.localdate() + PREGNANCY else ""


def register_mothers(*, registrations: Sequence[Registration], actor: User) -> list[Registered]:
    """Add or update mothers, all or none. Returns a result for each registration, in order."""

    def store() -> list[Registered]:
        results = _store(registrations)
        target = results[0].conversation if len(results) == 1 else None
        detail = f"Mothers: {len(results):,}"
        audit.record(actor=actor, action="register mothers", target=target, detail=detail)
        return results

    return retry_races(store)


class RegisterFile:
    """A file of mothers with every row checked. Making one raises `TableError` if any is bad."""

    def __init__(self, data: bytes, *, most_rows: int = MOST_ROWS) -> None:
        table = parse_table(data, known=HEADINGS["sender"], most_rows=most_rows)
        self.rows = len(table)
        self._reader = reader = Reader(table, match_headings(table, HEADINGS))
        self._columns = (
            self._read_senders(),
            self._read_names(),
            self._read_languages(),
            list(map(cache(one_line), reader.read_cells("place"))),
            self._read_dates("due_date"),
            self._read_dates("baby_born_on"),
        )
        refuse_problems(reader.problems)
        self.notices = reader.notices
        del self._reader  # The table is several times the size of what was read from it.

    def __iter__(self) -> Iterator[Registration]:
        return map(Registration, *self._columns)

    def _read_senders(self) -> list[str]:
        reader = self._reader
        senders, seen, repeats, others = reader.read_senders(), set(), [], []
        for row, sender in zip(reader.table.row_numbers, senders, strict=True):
            if not sender or sender.casefold().startswith(("total", "grand total")):
                text = "There is no phone number. Fill it in, or delete the row."
                reader.problems.append(Problem(row, text))
            elif sender in seen:
                repeats.append(row)
            elif not PHONE_NUMBER.fullmatch(sender):
                others.append(row)
            seen.add(sender)
        reader.note_rows("Rows that repeat a number", repeats, "The later details stand.")
        reader.note_rows("Rows with no whole phone number", others, "Each is kept as an id.")
        return senders

    def _read_names(self) -> list[str]:
        reader = self._reader
        parts = zip(reader.read_cells("name"), reader.read_cells("surname"), strict=True)
        names = [one_line(f"{first} {last}" if last else first) for first, last in parts]
        reader.problems += (
            Problem(row, f"The name is longer than the limit of {LONGEST_NAME} characters.")
            for row, name in zip(reader.table.row_numbers, names, strict=True)
            if len(name) > LONGEST_NAME
        )
        return names

    def _read_languages(self) -> list[str]:
        codes = list(map(cache(read_language), self._reader.read_cells("language")))
        if unknown := sorted(set(codes) - {"", *current_rules().languages}):
            named = ", ".join(unknown[:10])
            self._reader.notices.append(f"Languages that the desk does not know: {named}.")
        return codes

    def _read_dates(self, field: str) -> list[date | None]:
        """Each different cell is read once, since a million mothers share a few hundred days."""
        reader = self._reader
        cells = reader.read_cells(field)
        texts = list(dict.fromkeys(cells))
        dates = read_dates(texts)
        days = {text: at and at.date() for text, at in zip(texts, dates.values, strict=True)}
        faults = {text: date_problem(field, day) for text, day in days.items() if day}
        faults |= {texts[at]: text.replace(" 14:30", "") for at, text in dates.problems.items()}
        reader.problems += (
            Problem(row, f"In {reader.columns[field]}, {faults[cell]}")
            for row, cell in zip(reader.table.row_numbers, cells, strict=True)
            if faults.get(cell)
        )
        if dates.notice:
            reader.notices.append(f"In {reader.columns[field]}: {dates.notice}")
        return [days[cell] for cell in cells]


def import_mothers(
    *, file: RegisterFile, admin: User | None, progress: Callable[[int], object] = int
) -> Totals:
    """Commits in batches, so that messages keep arriving. One cut short can be run again."""
    audit.record(actor=admin, action="import mothers", detail=f"Rows: {file.rows:,}")
    rows, done, added, updated = iter(file), 0, 0, 0
    while batch := list(islice(rows, BATCH_ROWS)):
        if done and connection.vendor == "sqlite":
            time.sleep(PAUSE_SECONDS)
        results = retry_races(partial(_store, batch))
        added += sum(each.is_new for each in results)
        updated += sum(each.has_changed and not each.is_new for each in results)
        done += len(batch)
        progress(done)
    return Totals(added, updated, done - added - updated)


def one_line(text: str) -> str:
    """With accents stored in one way, so that a search finds a name however it was saved."""
    tidied = " ".join(unicodedata.normalize("NFC", text).split())
    return text if tidied == text else tidied  # A million names are not held twice.


def read_language(typed: str) -> str:
    return current_rules().language_code(typed)[:35]  # Lowering can lengthen it.


def match_headings(table: Table, headings: dict[str, tuple[str, ...]]) -> dict[str, str]:
    """The file's column for each field that it has. The first field is required."""
    found = {name.replace("’", "'"): name for name in table.columns}
    columns = {
        field: found[name]
        for field, names in headings.items()
        for name in reversed(names)
        if name in found
    }
    if (required := next(iter(headings))) not in columns:
        table.column(required)  # Raises, naming the columns that there are.
    if not table:
        raise TableError("The file has no rows under its header.")
    return columns


def _store(registrations: Sequence[Registration]) -> list[Registered]:
    """Call inside `retry_races`, since a mother may write for the first time meanwhile."""
    senders, today = [each.sender for each in registrations], timezone.localdate()
    provider_ids = Alias.objects.filter(address__in=senders, held_until=None)
    addresses = dict(provider_ids.values_list("address", "contact__address"))
    conversations = find_addresses([addresses.get(each) or each for each in senders])

    results, details = [], attrgetter(*DETAILS, "language_lead")
    new, edited, moved, waiting = [], set(), set(), set()
    for registration, conversation in zip(registrations, conversations, strict=True):
        contact = conversation.contact
        is_new = not (contact.pk or contact.registered_on)
        was, place = details(contact), contact.place
        _apply(registration, contact)
        has_changed = details(contact) != was
        results.append(Registered(conversation, is_new, has_changed))
        if is_new:
            conversation.last_activity_at = None
            new.append(conversation)
        elif contact.pk and (has_changed or contact.registered_on != today):
            edited.add(contact)
            if contact.place != place:
                moved.add(conversation)
            if has_changed and conversation.is_open:
                waiting.add(contact.pk)
        contact.registered_on = today

    _keep_through_undo(registrations, conversations)
    insert_conversations(new)
    update_all(list(edited), (*DETAILS, "language_lead", "registered_on"))
    place_recent_messages(moved)
    rescore_mothers(waiting)
    return results


def _keep_through_undo(
    registrations: Sequence[Registration], conversations: Sequence[Conversation]
) -> None:
    """Undoing an import of messages must not take back a detail that the register gave too."""
    given: defaultdict[int, set[str]] = defaultdict(set)
    for registration, conversation in zip(registrations, conversations, strict=True):
        if conversation.contact.pk:
            given[conversation.contact.pk].update(f for f in DETAILS if getattr(registration, f))
            if registration.language:
                given[conversation.contact.pk].add("language_lead")
    changes = ContactChange.objects.filter(contact__in=given)
    overtaken = [each for each in changes if given[each.contact_id] & each.fields.keys()]
    for change in overtaken:
        for field in given[change.contact_id]:
            change.fields.pop(field, None)
    update_all(overtaken, ("fields",))


def _apply(registration: Registration, contact: Contact) -> None:
    for field in DETAILS:
        if value := getattr(registration, field):
            setattr(contact, field, value)
    if registration.language:
        contact.state_language(registration.language)
    due_on, born_on = registration.due_on, contact.baby_born_on
    if due_on and born_on and due_on - born_on > NEXT_PREGNANCY:
        contact.baby_born_on = None
