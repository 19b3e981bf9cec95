"""A language's pack as one sheet, for a clinician and a speaker to check and correct."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping

import xlsxwriter

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.imports.entries import Problem, Reader, refuse_problems
from helpdesk.imports.exporting import write_text
from helpdesk.imports.tables import RowNumber, Table, TableError, parse_table
from helpdesk.triage import pack_editing
from helpdesk.triage.models import Language, Scheme
from helpdesk.triage.pack_editing import Entry, PackChange, Part
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs import PhraseError, shipped_signs
from helpdesk.triage.signs.packs import ENGLISH, WORD_LISTS
from helpdesk.triage.signs.words import fold, tidy
from helpdesk.triage.starter.loading import starter_labels

MOST_ROWS = 30_000
WORDS_PER_ROW = 25
WIDTHS = {
    "Language": 12,
    "Part": 16,
    "About": 30,
    "Text": 70,
    "Urgency": 12,
    "Topic": 16,
    "Syndrome": 20,
    "Notes": 60,
}
HELP = "Help"
INSTRUCTIONS = (
    "Correct the Text, add rows and delete rows. Then an admin imports this sheet under Set-up → "
    "Languages, and sees what would change. Write what you like under Notes: it is not imported.",
    "A danger phrase lifts a message that has all its words, near each other and in any order. "
    "Any one phrase is enough. An exception is a look-alike that must not count, as “blood test”.",
    "In a phrase, face/hands is either word. vomit* has any ending, and *gazi any beginning. "
    'Words "in quotation marks" stand side by side. [baby] is any word of that group below. '
    "Parts joined by & can be anywhere in the message.",
    "A word list has commas between its words. A starter message teaches the model, so give it "
    "the urgency that a nurse would. Make messages up: never copy a mother's.",
    "A sign or a list that has no row at all is left as it is. To empty one, keep a row with no "
    "Text. The pack that comes with Nursedesk is model-written, and nobody has checked it.",
)


def export_pack(*, language: Language, rules: Rules, admin: User | None) -> bytes:
    """A workbook, since a spreadsheet that saves CSV can lose a script's letters."""
    audit.record(
        actor=admin, action="export language pack", target=language, detail=f"“{language}”"
    )
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Pack")
        as_text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        for column, width in enumerate(WIDTHS.values()):
            sheet.set_column(column, column, width, as_text)
        sheet.write_row(0, 0, WIDTHS, book.add_format({"bold": True}))
        rows = list(list_rows(language, rules))
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row):
                if cell:
                    write_text(sheet, number, column, cell)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(WIDTHS) - 1)
    return file.getvalue()


def list_rows(language: Language, rules: Rules) -> Iterator[tuple[str, ...]]:
    """A sign or a list with nothing in it has an empty row, so a new pack's sheet is a form."""
    found = defaultdict(list)
    for entry in pack_editing.list_entries(language, rules):
        found[entry.part, entry.about].append(entry)

    def row(part: str, about: str, text: str, note: str = "") -> tuple[str, ...]:
        return (language.name, part, about, text, "", "", "", note)

    yield from (row(HELP, "", text) for text in INSTRUCTIONS)
    for sign in rules.signs.values():
        note = f"At least {rules.band_name(sign.minimum_band)}."
        if language.code != ENGLISH and (english := sign.phrases.get(ENGLISH)):
            note += f" One of the English phrases: {english[0]}"
        phrases = [entry.text for entry in found[Part.PHRASE, sign.slug]]
        for place, text in enumerate(phrases or [""]):
            yield row(Part.PHRASE, sign.name, text, "" if place else note)
        for part in (Part.SHORTHAND, Part.EXCEPTION):
            yield from (row(part, sign.name, entry.text) for entry in found[part, sign.slug])
    for name, (_, title, meaning) in WORD_LISTS.items():
        words = [entry.text for entry in found[Part.WORD, name]]
        for start in range(0, len(words) or 1, WORDS_PER_ROW):
            text = ", ".join(words[start : start + WORDS_PER_ROW])
            yield row(Part.WORD, title, text, "" if start else f"{meaning}.")
    for entry in found[Part.MESSAGE, ""] or [Entry(Part.MESSAGE, "", "", ("", "", ""))]:
        labels = pack_editing.name_labels(entry, rules)
        yield (language.name, Part.MESSAGE, "", entry.text, *labels, "")


def read_pack(data: bytes, language: Language, rules: Rules) -> tuple[PackChange, list[str]]:
    """What importing the file would change, and notices about it. Raises `TableError`."""
    reader = PackReader(parse_table(data, known=("part",), most_rows=MOST_ROWS), language, rules)
    rows = reader.read_rows()
    stored = pack_editing.list_entries(language, rules)
    was = [entry for entry in stored if _subject(entry) in reader.named]
    change = PackChange.between(language, rules, was, rows)
    for entry in change.added:
        try:
            pack_editing.check_entry(entry, rules)
        except PhraseError as error:
            reader.problems.append(Problem(rows[entry], str(error)))
    refuse_problems(reader.problems)
    if kept := set(map(_subject, stored)) - reader.named:
        reader.notices.append(
            f"Signs and lists that the file has no row for, which stay as they are: {len(kept)}."
        )
    return change, reader.notices


class PackReader(Reader):
    def __init__(self, table: Table, language: Language, rules: Rules) -> None:
        names = [heading.lower() for heading in WIDTHS]
        super().__init__(table, {name: name for name in names if name in table})
        self.language, self.rules = language, rules
        self.named: set[tuple[str, str]] = set()
        """The subjects that the file has a row for, which it therefore replaces."""
        parts = (*pack_editing.sign_parts(language.code), Part.WORD, Part.MESSAGE)
        self.parts = {fold(part): part for part in parts}
        self.lists = {fold(each.title): name for name, each in WORD_LISTS.items()}
        # The file may come from a desk that still has a sign's shipped name.
        slugs = {sign.slug for sign in rules.signs.values()}
        self.signs = {fold(s.name): s.slug for s in shipped_signs([]) if s.slug in slugs}
        self.signs |= {fold(sign.name): sign.slug for sign in rules.signs.values()}
        shipped = starter_labels()
        self.labels = {
            scheme: {fold(label.slug): label.slug for label in shipped if label.scheme == scheme}
            | {
                fold(spelling): slug
                for slug, name in pack_editing.label_names(scheme, rules).items()
                for spelling in (name, slug)
            }
            for scheme in Scheme.values
        }

    def read_rows(self) -> dict[Entry, RowNumber]:
        for needed in ("part", "about", "text"):
            self.table.column(needed)
        if not self.table:
            raise TableError("The file has a header, but no rows.")
        for typed in set(self.read_cells("language")) - {"", self.language.name}:
            if self.rules.language_code(typed) != self.language.code:
                raise TableError(f"This file is for “{typed}”, and not for {self.language}.")
        found: dict[Entry, RowNumber] = {}
        columns = map(self.read_cells, ("part", "about", "text", *Scheme.values))
        for number, part, about, text, *labels in zip(
            self.table.row_numbers, *columns, strict=True
        ):
            if fold(part) == fold(HELP) or not (part or about or text.strip()):
                continue
            try:
                for entry in self._read_row(part, about, text, labels):
                    found.setdefault(entry, number)
            except PhraseError as error:
                self.problems.append(Problem(number, str(error)))
        return found

    def _read_row(self, typed: str, about: str, text: str, labels: list[str]) -> list[Entry]:
        if (part := self.parts.get(fold(typed))) is None:
            raise PhraseError(f"Under Part, write one of: {', '.join(self.parts.values())}.")
        if part is Part.MESSAGE:
            slugs = tuple(
                cell and _look_up(cell, self.labels[scheme], scheme)
                for scheme, cell in zip(Scheme.values, labels, strict=True)
            )
            self.named.add((part, ""))
            return [Entry(part, "", tidy(text), slugs)] if text.strip() else []
        if part is Part.WORD:
            name = _look_up(about, self.lists, "word list")
            self.named.add((part, name))
            return pack_editing.split_listed(name, text)
        slug = _look_up(about, self.signs, "danger sign")
        self.named.add((Part.PHRASE, slug))
        return [Entry(part, slug, tidy(line)) for line in text.splitlines() if line.strip()]


def _subject(entry: Entry) -> tuple[str, str]:
    """A sign with all its lines, a word list, or the starter messages."""
    return entry.part if entry.part in (Part.WORD, Part.MESSAGE) else Part.PHRASE, entry.about


def _look_up(cell: str, known: Mapping[str, str], what: str) -> str:
    if not cell:
        raise PhraseError(f"Under About, name the {what}.")
    if fold(cell) not in known:
        raise PhraseError(f"The desk has no {what} “{cell[:80]}”.")
    return known[fold(cell)]
