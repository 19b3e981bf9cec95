"""The forms for a language's pack. Each ends in a `PackChange`, which is previewed first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django import forms
from django.core import signing
from django.http import HttpRequest, QueryDict

from helpdesk.imports.packs import read_pack
from helpdesk.imports.tables import MOST_BYTES, TableError
from helpdesk.model_admin.forms import MOST_ROWS, LinesField
from helpdesk.stale_forms import EditForm
from helpdesk.triage import pack_editing
from helpdesk.triage.models import DangerSign, Language, Scheme
from helpdesk.triage.pack_editing import Entry, PackChange, Part
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs import PhraseError
from helpdesk.triage.signs.packs import WORD_LISTS
from helpdesk.triage.signs.words import tidy
from helpdesk.ui.forms import PlainSelect

NEW_MESSAGES = 3
CHARACTERS_PER_ROW = 70


class LanguageForm(forms.Form):
    code = forms.CharField(
        max_length=35,
        help_text="As your provider sends it, such as luo.",
        error_messages={"required": "Enter the language’s code."},
    )
    name = forms.CharField(
        max_length=60,
        help_text="Nurses see this, such as Dholuo.",
        error_messages={"required": "Enter the language’s name."},
    )


class PackForm(forms.Form):
    change: PackChange

    def __init__(self, *args: Any, language: Language, rules: Rules) -> None:
        super().__init__(*args)
        self.language, self.rules = language, rules

    def compare(self, was: Iterable[Entry], typed: dict[Entry, str]) -> None:
        """`typed` gives each entry's field, so that an error is shown beside it."""
        self.change = PackChange.between(self.language, self.rules, was, typed)
        for entry in self.change.added:
            try:
                pack_editing.check_entry(entry, self.rules)
            except PhraseError as error:
                self.add_error(typed[entry], f"{self.fields[typed[entry]].label}: {error}")
        if not self.errors:
            self.change.check()


class PhrasesForm(PackForm, EditForm):
    def __init__(self, data: QueryDict | None, *, language: Language, rules: Rules) -> None:
        super().__init__(data, language=language, rules=rules)
        self.was, self.parts = pack_editing.list_lines(language, rules), {}
        stored = defaultdict(list)
        for entry in self.was:
            stored[entry.part, entry.about].append(entry.text)
        for sign in rules.signs.values():
            for part in pack_editing.sign_parts(language.code):
                name, lines = _field_name(sign, part), stored[part, sign.slug]
                self.fields[name] = LinesField(label=f"{part} for “{sign}”")
                self.fields[name].widget.attrs.update(
                    rows=min(len(lines) + 2, MOST_ROWS), dir="auto"
                )
                self.initial[name], self.parts[name] = lines, (part, sign.slug)

    @property
    def signs(self) -> list[tuple[DangerSign, list[forms.BoundField], int, bool]]:
        """Each sign with its fields, how many phrases it has, and whether to show it open."""
        rows = []
        for sign in self.rules.signs.values():
            fields = [
                self[_field_name(sign, p)] for p in pack_editing.sign_parts(self.language.code)
            ]
            is_open = self.is_bound and any(
                field.errors or field.value().splitlines() != field.initial for field in fields
            )
            rows.append((sign, fields, len(fields[0].value().splitlines()), is_open))
        return rows

    def clean(self) -> None:
        if not self.errors:
            typed = {
                Entry(part, slug, tidy(line)): name
                for name, (part, slug) in self.parts.items()
                for line in self.cleaned_data[name]
            }
            self.compare(self.was, typed)


class WordsForm(PackForm, EditForm):
    def __init__(
        self, data: QueryDict | None, *, language: Language, rules: Rules, section: str
    ) -> None:
        super().__init__(data, language=language, rules=rules)
        self.lists = {
            name.replace("[", "group_").rstrip("]"): name
            for name, each in WORD_LISTS.items()
            if each.section == section
        }
        words = language.pack.words
        for field, name in self.lists.items():
            self.initial[field] = listed = ", ".join(words.get(name, ()))
            rows = min(len(listed) // CHARACTERS_PER_ROW + 2, MOST_ROWS)
            self.fields[field] = forms.CharField(
                label=WORD_LISTS[name].title,
                help_text=f"{WORD_LISTS[name].meaning}.",
                required=False,
                widget=forms.Textarea({"rows": rows, "dir": "auto", "spellcheck": "false"}),
            )

    def clean(self) -> None:
        if not self.errors:
            typed = {
                entry: field
                for field, name in self.lists.items()
                for entry in pack_editing.split_listed(name, self.cleaned_data[field])
            }
            stored = pack_editing.list_words(self.language)
            self.compare([entry for entry in stored if entry.about in self.lists.values()], typed)


class MessagesForm(PackForm):
    """One page of starter messages, after a few empty rows. It carries the ones that it showed."""

    shown = forms.CharField(widget=forms.HiddenInput)

    def __init__(
        self, data: QueryDict | None, *, language: Language, rules: Rules, page: Sequence[Entry]
    ) -> None:
        super().__init__(data, language=language, rules=rules)
        self.was = page if data is None else _load_entries(data.get("shown", ""), language)[0]
        self.initial["shown"] = _dump_entries(language, self.was)
        blank = Entry(Part.MESSAGE, "", "", ("",) * len(Scheme))
        self.count = NEW_MESSAGES + len(self.was)
        for number, entry in enumerate([blank] * NEW_MESSAGES + list(self.was)):
            self.fields[f"text_{number}"] = forms.CharField(
                label="Message" if entry.text else "New message",
                required=False,
                initial=entry.text,
                widget=forms.Textarea({"rows": 2, "dir": "auto"}),
            )
            names = pack_editing.name_labels(entry, rules)
            for scheme, slug, name in zip(Scheme, entry.labels, names, strict=True):
                offered = {label.slug: label.name for label in rules.choices(scheme)}
                self.fields[f"{scheme}_{number}"] = forms.ChoiceField(
                    label=scheme.label,
                    required=False,
                    initial=slug,
                    choices={slug: name} | {"": "None"} | offered,
                    widget=PlainSelect,
                )

    @property
    def rows(self) -> list[list[forms.BoundField]]:
        return [[self[f"{name}_{n}"] for name in ("text", *Scheme)] for n in range(self.count)]

    def clean(self) -> None:
        if not self.errors:
            typed = {}
            for fields in self.rows:
                text, *slugs = (self.cleaned_data[field.name] for field in fields)
                if text:
                    typed[Entry(Part.MESSAGE, "", tidy(text), tuple(slugs))] = fields[0].name
            self.compare(self.was, typed)


class SheetForm(PackForm):
    """A browser cannot send a file twice, so the preview carries what was read from it."""

    file = forms.FileField(
        required=False,
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.xls"}),
        help_text="Excel or CSV, with the columns of the exported sheet.",
        error_messages={"empty": "The file is empty."},
    )

    def __init__(self, request: HttpRequest, *, language: Language, rules: Rules) -> None:
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        super().__init__(*sent, language=language, rules=rules)
        self.notices: list[str] = []

    @property
    def carried(self) -> str:
        return _dump_entries(self.language, self.change.added, self.change.removed)

    def clean(self) -> None:
        if self.errors:
            return
        if file := self.cleaned_data["file"]:
            try:
                data = file.read(MOST_BYTES + 1)
                self.change, self.notices = read_pack(data, self.language, self.rules)
            except TableError as error:
                raise forms.ValidationError(str(error).splitlines()) from None
        else:
            added, removed = _load_entries(self.data.get("carried", ""), self.language)
            self.change = PackChange(self.language, self.rules, added, removed)
            if not self.change:
                raise forms.ValidationError({"file": "Choose a file."})
        self.change.check()


def _field_name(sign: DangerSign, part: Part) -> str:
    return f"{part.name.lower()}_{sign.pk}"


def _dump_entries(language: Language, first: Sequence[Entry], second: Sequence[Entry] = ()) -> str:
    return signing.dumps([first, second], salt=f"pack {language.code}", compress=True)


def _load_entries(signed: str, language: Language) -> list[list[Entry]]:
    try:
        lists = signing.loads(signed, salt=f"pack {language.code}")
    except signing.BadSignature:
        return [[], []]
    return [
        [Entry(Part(part), about, text, tuple(labels)) for part, about, text, labels in entries]
        for entries in lists
    ]
