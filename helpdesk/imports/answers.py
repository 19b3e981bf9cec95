"""The library of saved answers as a file, which imports again unchanged."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db import transaction

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.imports.entries import Problem, Reader, refuse_problems
from helpdesk.imports.tables import RowNumber, Table, TableError, parse_table
from helpdesk.inbox.models import Desk, SavedAnswer
from helpdesk.inbox.saved_answers import LOSS_TOPIC, unknown_placeholders
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Scheme
from helpdesk.triage.signs.words import fold
from helpdesk.ui.tables import BYTE_ORDER_MARK, guard

MOST_ANSWERS = 5_000
COLUMNS = ("title", "text", "language", "topic", "translation_of", "suits_baby_loss", "offered")
OTHER_NAMES = {"question": "title", "answer": "text", "lang": "language", "topics": "topic"}
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}


class Summary(NamedTuple):
    added: int
    changed: int
    unchanged: int
    notices: list[str]

    def __str__(self) -> str:
        return f"Answers: {self.added:,} added, {self.changed:,} changed, {self.unchanged:,} same."


@dataclass(eq=False)
class Row:
    """None stands for what the file does not say, which a stored answer keeps."""

    number: RowNumber
    title: str
    text: str
    language: str
    topic_ids: set[int] | None
    translation_of: str | None
    suits_baby_loss: bool | None
    is_active: bool | None


def import_answers(*, data: bytes, admin: User | None) -> Summary:
    """Add the file's answers, and update those with the same title and language.

    Raises `TableError`, and then stores nothing.
    """
    reader = AnswerReader(parse_table(data, known=("text", "answer"), most_rows=MOST_ANSWERS))
    rows = reader.read_rows()
    refuse_problems(reader.problems)
    with transaction.atomic():
        Desk.objects.select_for_update().get()  # Two imports must not add the same answer.
        stored = list(SavedAnswer.objects.order_by("id").prefetch_related("topics"))
        topics = {each.pk: {topic.pk for topic in each.topics.all()} for each in stored}
        before = {each.pk: (_details(each), topics[each.pk]) for each in stored}
        answers = _match(rows, stored)
        for row, answer in answers.items():
            _fill_in(answer, row)
        added = SavedAnswer.objects.bulk_create(each for each in answers.values() if not each.pk)
        refuse_problems(_link_translations(answers, [*stored, *added]))

        written = 0
        for row, answer in answers.items():
            topic_ids = topics.get(answer.pk, set()) if row.topic_ids is None else row.topic_ids
            if before.get(answer.pk) != (_details(answer), topic_ids):
                answer.save()
                if topic_ids != topics.get(answer.pk, set()):
                    answer.topics.set(topic_ids)
                written += 1
        summary = Summary(len(added), written - len(added), len(rows) - written, reader.notices)
        audit.record(actor=admin, action="import saved answers", detail=str(summary))
    return summary


def export_answers(*, admin: User | None) -> str:
    """CSV that Excel opens safely, with each answer followed by its translations."""
    audit.record(actor=admin, action="export saved answers")
    answers = SavedAnswer.objects.select_related("translation_of").prefetch_related("topics")

    def place(answer: SavedAnswer) -> tuple[object, ...]:
        original = answer.translation_of or answer
        family = (original.title.casefold(), original.language, original.text, original.pk)
        return (*family, answer != original, answer.language, answer.title, answer.text)

    file = io.StringIO()
    file.write(BYTE_ORDER_MARK)
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for answer in sorted(answers, key=place):
        cells = (
            *(answer.title, answer.text, answer.language),
            "; ".join(sorted(topic.slug for topic in answer.topics.all())),
            answer.translation_of.title if answer.translation_of else "",
            *("yes" if each else "no" for each in (answer.suits_baby_loss, answer.is_active)),
        )
        writer.writerow(map(guard, cells))
    return file.getvalue()


class AnswerReader(Reader):
    def __init__(self, table: Table) -> None:
        columns = {field: name for name, field in OTHER_NAMES.items() if name in table}
        super().__init__(table, columns | {field: field for field in COLUMNS if field in table})
        self.rules = current_rules()
        topics = [each for each in self.rules.labels.values() if each.scheme == Scheme.TOPIC]
        self.topics = {
            fold(getattr(topic, field)): self.rules.follow_merges(topic.pk)
            for field in ("name", "slug")  # A slug outranks another topic's name.
            for topic in topics
        }

    def read_rows(self) -> list[Row]:
        """Each answer once, however often the file repeats it."""
        for needed in ("title", "text"):
            self.table.column(self.columns.get(needed, needed))
        if not self.table:
            raise TableError("The file has a header, but no answers.")
        rows: dict[tuple[object, ...], Row] = {}
        for number, *cells in zip(
            self.table.row_numbers, *map(self.read_cells, COLUMNS), strict=True
        ):
            row = self._read_row(number, dict(zip(COLUMNS, cells, strict=True)))
            rows.setdefault((_key(row), row.text, row.translation_of), row)
        self._add_notices(list(rows.values()))
        return list(rows.values())

    def _read_row(self, number: RowNumber, cells: dict[str, str]) -> Row:
        row = Row(
            number=number,
            title=cells["title"],
            text=_plain_lines(cells["text"]),
            language=current_rules().language_code(cells["language"]) or "en",
            topic_ids=self._read_topics(number, cells["topic"]),
            translation_of=cells["translation_of"] if "translation_of" in self.columns else None,
            suits_baby_loss=self._read_yes_or_no(number, cells, "suits_baby_loss"),
            is_active=self._read_yes_or_no(number, cells, "offered"),
        )
        is_condolence = LOSS_TOPIC in (self.rules.labels[pk].slug for pk in row.topic_ids or ())
        if is_condolence and row.suits_baby_loss is None:  # Unmarked, it would never be offered.
            row.suits_baby_loss = True
        for field in ("title", "text"):
            longest = getattr(SavedAnswer, field).field.max_length
            if not getattr(row, field):
                self.problems.append(Problem(number, f"There is no {field}. Fill it in."))
            elif len(getattr(row, field)) > longest:
                text = f"The {field} is longer than the limit of {longest:,} characters."
                self.problems.append(Problem(number, text))
        return row

    def _read_topics(self, number: RowNumber, cell: str) -> set[int] | None:
        if "topic" not in self.columns:
            return None
        is_one = fold(cell) in self.topics  # A topic's name can hold a comma.
        names = [cell] if is_one else cell.replace(",", ";").replace("|", ";").split(";")
        for name in names:
            if fold(name) and fold(name) not in self.topics:
                known = ", ".join(each.slug for each in self.rules.choices(Scheme.TOPIC))
                text = f"There is no topic “{name.strip()[:60]}”. Add it, or use one of: {known}."
                self.problems.append(Problem(number, text))
        return {self.topics[fold(name)].pk for name in names if fold(name) in self.topics}

    def _read_yes_or_no(self, number: RowNumber, cells: dict[str, str], field: str) -> bool | None:
        cell = cells[field].lower()
        if cell and cell not in YES_OR_NO:
            self.problems.append(Problem(number, f"In {field}, write yes or no."))
        return YES_OR_NO.get(cell)

    def _add_notices(self, rows: Sequence[Row]) -> None:
        first = {_key(row): row for row in reversed(rows)}
        repeats = {*self.table.row_numbers}.difference(row.number for row in rows)
        self.note_rows("Repeated rows, which are read once", list(repeats))
        self.note_rows(
            "Rows with an earlier row's title and language, which are kept as separate answers",
            [row.number for row in rows if first[_key(row)] is not row],
        )
        if all(row.suits_baby_loss is None for row in rows):
            self.notices.append(
                "No new answer is offered after the loss of a baby until you mark it as suitable. "
                f"File condolences under {LOSS_TOPIC}, so that nobody else is offered them."
            )
        if unnamed := sorted({row.language for row in rows}.difference(current_rules().languages)):
            self.notices.append(
                "These are taken for language codes, and are offered first only to mothers with "
                f"the same code: {', '.join(unnamed[:10])}."
            )
        if unknown := sorted({each for row in rows for each in unknown_placeholders(row.text)}):
            self.notices.append(
                f"The desk cannot fill these in, so a nurse must: {', '.join(unknown[:10])}."
            )


def _match(rows: Sequence[Row], stored: Sequence[SavedAnswer]) -> dict[Row, SavedAnswer]:
    """Each row's stored answer, or an unsaved one. Of several alike, the same text goes first."""
    free = defaultdict(list)
    for answer in stored:
        free[_key(answer)].append(answer)
    matched = {}
    for needs_same_text in (True, False):
        for row in (each for each in rows if each not in matched):
            for answer in free[_key(row)]:
                if not needs_same_text or _plain_lines(answer.text) == row.text:
                    free[_key(row)].remove(answer)
                    matched[row] = answer
                    break
    return {row: matched.get(row) or SavedAnswer() for row in rows}


def _fill_in(answer: SavedAnswer, row: Row) -> None:
    for field in ("title", "text", "language", "suits_baby_loss", "is_active"):
        if (value := getattr(row, field)) is not None:
            setattr(answer, field, value)


def _link_translations(
    answers: dict[Row, SavedAnswer], library: Sequence[SavedAnswer]
) -> list[Problem]:
    """Set each row's original: the one that it names, or else the one that shares its title."""
    for row, answer in answers.items():
        if row.translation_of is not None:
            answer.translation_of = None
    translated = {answer for row, answer in answers.items() if row.translation_of}
    has_translations = {each.translation_of_id for each in library}
    originals: dict[str, SavedAnswer] = {}
    for each in sorted(
        library, key=lambda each: (each.pk not in has_translations, each.language != "en")
    ):
        if not each.translation_of_id and each not in translated:
            originals.setdefault(_title_key(each.title), each)

    problems = []
    for row, answer in answers.items():
        original = originals.get(_title_key(row.translation_of or row.title))
        if row.translation_of is None:
            is_free = not answer.translation_of_id and answer.pk not in has_translations
            if is_free and original and original.language != answer.language:
                answer.translation_of = original
        elif not row.translation_of:  # Of two originals with one title, rows mean the one above.
            originals[_title_key(row.title)] = answer
        elif original is None:
            text = f"In translation_of, no original answer has the title “{row.translation_of}”."
            problems.append(Problem(row.number, text))
        elif answer.pk in has_translations:
            text = "This answer has translations of its own. Leave its translation_of empty."
            problems.append(Problem(row.number, text))
        else:
            answer.translation_of = original
    return problems


def _details(answer: SavedAnswer) -> tuple[object, ...]:
    flags = (answer.suits_baby_loss, answer.is_active)
    return answer.title, _plain_lines(answer.text), answer.translation_of_id, *flags


def _key(answer: Row | SavedAnswer) -> tuple[str, str]:
    return _title_key(answer.title), current_rules().language_code(answer.language)


def _title_key(title: str) -> str:
    """The same, whatever a spreadsheet has done to its spaces and apostrophes."""
    return " ".join(title.casefold().replace("’", "'").split())


def _plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
