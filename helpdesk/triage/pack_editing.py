"""A language's pack as one list of entries, and what admins do to it, on a page or in a file.

A change is entries to add and to remove. So a second click does nothing, and what a colleague
changed meanwhile stays. A refusal is a `ValidationError` worded for the admin.
"""

import copy
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from django.core.exceptions import ValidationError

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.triage import sign_editing
from helpdesk.triage.label_editing import changing_rules
from helpdesk.triage.models import DangerSign, Language, Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.short_replies import split_words
from helpdesk.triage.sign_editing import SignDraft
from helpdesk.triage.signs import PhraseError
from helpdesk.triage.signs.lexicon import LONGEST_KEYWORD, as_keyword
from helpdesk.triage.signs.packs import ENGLISH, GROUPS, SHORTHAND, WORD_LISTS
from helpdesk.triage.signs.phrases import EXCEPT, parse_phrase, parse_spelling
from helpdesk.triage.signs.words import tidy
from helpdesk.triage.starter.loading import language_messages
from helpdesk.triage.starter.upgrading import replace_examples

MOST_WORDS = 2_000
MOST_MESSAGES = 15_000
LONGEST_MESSAGE = 2_000
PROVIDERS_KEYWORDS = ("stop", "start")


class Part(StrEnum):
    PHRASE = "Danger phrase"
    SHORTHAND = "SMS shorthand"
    EXCEPTION = "Exception"
    WORD = "Word list"
    MESSAGE = "Starter message"


class Entry(NamedTuple):
    part: Part
    about: str
    """A sign's slug, or a word list's name. A message has neither."""
    text: str
    labels: tuple[str, ...] = ()
    """A message's slug in each scheme, which may be empty."""


def sign_parts(code: str) -> list[Part]:
    return [Part.PHRASE, *[Part.SHORTHAND] * (code == ENGLISH), Part.EXCEPTION]


def list_entries(language: Language, rules: Rules) -> list[Entry]:
    return [*list_lines(language, rules), *list_words(language), *list_messages(language)]


def list_lines(language: Language, rules: Rules) -> list[Entry]:
    return [
        _as_entry(sign.slug, kind, line)
        for sign in rules.signs.values()
        for kind in _kinds_of_line(language.code)
        for line in SignDraft.of(sign).lists.get(kind, ())
    ]


def list_words(language: Language) -> list[Entry]:
    words = language.pack.words
    return [Entry(Part.WORD, name, word) for name in WORD_LISTS for word in words.get(name, ())]


def list_messages(language: Language) -> list[Entry]:
    return [
        Entry(Part.MESSAGE, "", tidy(row["text"]), tuple(row[scheme] for scheme in Scheme))
        for row in language_messages(language)
    ]


def label_names(scheme: str, rules: Rules) -> dict[str, str]:
    """By slug. Retired labels come too, since a shipped message may have one."""
    labels = sorted(rules.labels.values(), key=lambda label: not label.is_retired)
    return {label.slug: label.name for label in labels if label.scheme == scheme}


def name_labels(entry: Entry, rules: Rules) -> list[str]:
    slugs = zip(Scheme.values, entry.labels, strict=True)
    return [label_names(scheme, rules).get(slug, slug) for scheme, slug in slugs]


def split_listed(name: str, typed: str) -> list[Entry]:
    """A word list as it is typed. Spaces do not part words, or "ga ke na" would be three."""
    for separator in "\n;،":
        typed = typed.replace(separator, ",")
    words = (tidy(word.casefold()) for word in typed.split(","))
    return [Entry(Part.WORD, name, word) for word in words if word]


def check_entry(entry: Entry, rules: Rules) -> None:
    """Raise PhraseError unless it can be added to a pack."""
    if entry.part is Part.WORD:
        _check_word(entry.about, entry.text, rules)
    elif entry.part is not Part.MESSAGE:
        parse_phrase(entry.text)
    elif len(entry.text) > LONGEST_MESSAGE:
        raise PhraseError(f"Keep a starter message to {LONGEST_MESSAGE:,} characters.")
    elif not any(entry.labels):
        raise PhraseError("Give the message an urgency, a topic or a syndrome.")
    elif "???" in entry.text and not any(map(str.isalpha, entry.text)):
        raise PhraseError("Its letters were lost in saving. Save the file as xlsx or CSV UTF-8.")


@dataclass(frozen=True)
class PackChange:
    """Entries to add and to remove, and the pack and signs as they would then be."""

    language: Language
    rules: Rules
    added: Sequence[Entry]
    removed: Sequence[Entry]

    @classmethod
    def between(
        cls, language: Language, rules: Rules, was: Iterable[Entry], now: Iterable[Entry]
    ) -> "PackChange":
        old, new = dict.fromkeys(was), dict.fromkeys(now)
        added, removed = [e for e in new if e not in old], [e for e in old if e not in new]
        return cls(language, rules, added, removed)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)

    @property
    def edition(self) -> str:
        """A page sends it back, to say which change it showed and which sign-offs it warned of."""
        shown = (self.added, self.removed, [sign.pk for sign in self.lapsing])
        return hashlib.sha256(repr(shown).encode()).hexdigest()

    @cached_property
    def drafts(self) -> dict[int, SignDraft]:
        """Each sign whose lines change, by id."""
        slugs = {entry.about for entry in self._changed if entry.part in sign_parts(ENGLISH)}
        return {pk: self._draft(s) for pk, s in self.rules.signs.items() if s.slug in slugs}

    @cached_property
    def changed_language(self) -> Language:
        language = copy.deepcopy(self.language)
        for entries, is_kept in ((self.removed, False), (self.added, True)):
            for _, name, word, _ in _only(Part.WORD, entries):
                changes = language.word_changes.setdefault(name, {})
                changes[word] = is_kept
                if is_kept == (word in language.shipped.words.get(name, ())):
                    del changes[word]  # It is as it ships, so a later pack may change it.
        if texts := {entry.text for entry in _only(Part.MESSAGE, self._changed)}:
            labels: dict[str, list[list[str]]] = {text: [] for text in sorted(texts)}
            for entry in self._messages:
                labels.get(entry.text, []).append(list(entry.labels))
            language.message_changes.update(labels)
        return language

    @property
    def affects_signs(self) -> bool:
        return bool(self.drafts or self._sections - {"keywords", "replies"})

    @cached_property
    def lapsing(self) -> list[DangerSign]:
        """The signed-off signs for which this changes what fires."""
        names = {entry.about for entry in _only(Part.WORD, self._changed)}
        affects_all = not self._sections.isdisjoint({"denials", "spelling"})
        return [
            sign
            for pk, sign in self.rules.signs.items()
            if sign.signed_off_at and (affects_all or pk in self.drafts or names & _groups_in(sign))
        ]

    def check(self) -> None:
        """Refuse what could not be saved."""
        for entry in self.added:
            try:
                check_entry(entry, self.rules)
            except PhraseError as error:
                raise ValidationError(f"“{entry.text[:60]}”: {error}") from None
        for pk, draft in self.drafts.items():
            try:
                sign_editing.check_draft(draft, sign_id=pk)
            except ValidationError as error:
                raise ValidationError(
                    [f"{draft.name}: {each}" for each in error.messages]
                ) from None
        self._check_lists()
        if _only(Part.MESSAGE, self.added) and len(self._messages) > MOST_MESSAGES:
            raise ValidationError(f"A pack can have {MOST_MESSAGES:,} starter messages.")

    def _check_lists(self) -> None:
        words = self.changed_language.pack.words
        for name, listed in words.items():
            if len(listed) > MOST_WORDS:
                raise ValidationError(f"{WORD_LISTS[name].title}: keep to {MOST_WORDS:,} words.")
        for word in PROVIDERS_KEYWORDS if self.language.code == ENGLISH else ():
            if word not in words[word]:
                raise ValidationError(f"Keep “{word}”, since providers act on it too.")
        others = (
            pack.words for code, pack in self.rules.packs.items() if code != self.language.code
        )
        stop, start = set[str](), set[str]()
        for each in (words, *others):
            stop.update(map(as_keyword, each.get("stop", ())))
            start.update(map(as_keyword, each.get("start", ())))
        if both := stop & start:
            raise ValidationError(f"“{min(both)}” cannot opt a mother both out and in.")

    @property
    def _changed(self) -> list[Entry]:
        return [*self.added, *self.removed]

    @property
    def _sections(self) -> set[str]:
        return {WORD_LISTS[entry.about].section for entry in _only(Part.WORD, self._changed)}

    @cached_property
    def _messages(self) -> list[Entry]:
        removed = set(self.removed)
        entries = dict.fromkeys([*list_messages(self.language), *_only(Part.MESSAGE, self.added)])
        return [entry for entry in entries if entry not in removed]

    def _draft(self, sign: DangerSign) -> SignDraft:
        draft, code, removed = SignDraft.of(sign), self.language.code, set(self.removed)
        lists = {kind: list(lines) for kind, lines in draft.lists.items()}
        for kind in _kinds_of_line(code):
            lines = lists.get(kind, ())
            lists[kind] = [
                each for each in lines if _as_entry(sign.slug, kind, each) not in removed
            ]
        for entry in self.added:
            if entry.about == sign.slug and entry.part in sign_parts(code):
                kind, line = _as_line(entry, code)
                if line not in lists[kind]:
                    lists[kind].append(line)
        del lists[sign_editing.STAGE_LINE]
        exceptions = lists.pop("exception")
        return replace(draft, exceptions=exceptions, phrases={c: x for c, x in lists.items() if x})


@changing_rules()
def change_pack(
    *, code: str, added: Sequence[Entry], removed: Sequence[Entry], admin: User | None
) -> None:
    """Each sign is edited as on its own page. The learner then follows, and rescores the queue."""
    change = PackChange(Language.objects.get(code=code), Rules.load(), added, removed)
    change.check()
    for pk, draft in change.drafts.items():
        seen = SignDraft.of(change.rules.signs[pk]).edition
        sign_editing.edit_sign(sign_id=pk, draft=draft, seen=seen, admin=admin)
    was, now = change.language, change.changed_language
    if (was.pack, was.message_changes) == (now.pack, now.message_changes):
        return
    for sign in change.lapsing:
        sign_editing.withdraw_sign_off(sign_id=sign.pk, admin=admin, action="lapse sign-off")
    now.save()
    if now.message_changes != was.message_changes:
        replace_examples(code)
    detail = "\n".join([f"“{now}”", *_describe("added", added), *_describe("removed", removed)])
    audit.record(actor=admin, action="edit language pack", target=now, detail=detail)


def _check_word(name: str, word: str, rules: Rules) -> None:
    section = WORD_LISTS[name].section
    if section == "keywords":
        _check_keyword(word, rules)
    elif " " in word:
        raise PhraseError(f"Put commas between the words in “{word[:60]}”, or write them as one.")
    elif section == "replies":
        if len(split_words(word)) != 1:
            raise PhraseError(f"“{word[:60]}” is not one word or emoji. Remove punctuation.")
    elif "*" in parse_spelling(word) and name not in (*GROUPS, "markers"):
        raise PhraseError(f"Write “{word}” in full, with no *.")


def _check_keyword(word: str, rules: Rules) -> None:
    """A mother who only answers a nurse, or asks for help, must never be opted out by it."""
    if not any(map(str.isalnum, as_keyword(word))):
        raise PhraseError(f"Use a word or a few, of {LONGEST_KEYWORD} characters at most.")
    if matches := rules.find_signs(word):
        raise PhraseError(f"“{word}” is a phrase of “{rules.signs[int(matches[0].key)]}”.")
    answers = rules.packs.every
    if any(" ".join(split_words(word)) in answers[name] for name in ("yes", "no", "thanks")):
        raise PhraseError(f"“{word}” is a yes, a no or a thank-you. Choose another word.")


def _kinds_of_line(code: str) -> tuple[str, ...]:
    """Which of a sign's lists belong to the language. The sign's own exceptions are English."""
    return (ENGLISH, SHORTHAND, "exception") if code == ENGLISH else (code,)


def _as_entry(slug: str, kind: str, line: str) -> Entry:
    if kind == "exception" or line.startswith(EXCEPT):
        return Entry(Part.EXCEPTION, slug, tidy(line.removeprefix(EXCEPT)))
    return Entry(Part.SHORTHAND if kind == SHORTHAND else Part.PHRASE, slug, tidy(line))


def _as_line(entry: Entry, code: str) -> tuple[str, str]:
    if entry.part is not Part.EXCEPTION:
        return SHORTHAND if entry.part is Part.SHORTHAND else code, entry.text
    return ("exception", entry.text) if code == ENGLISH else (code, EXCEPT + entry.text)


def _groups_in(sign: DangerSign) -> set[str]:
    lines = (line for lines in (*sign.phrases.values(), sign.exceptions) for line in lines)
    terms = (term for line in lines for term in parse_phrase(line.removeprefix(EXCEPT)))
    return {each for term in terms for choice in term.choices for each in choice & GROUPS.keys()}


def _only(part: Part, entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.part is part]


def _describe(verb: str, entries: Sequence[Entry]) -> Iterator[str]:
    """Messages are only counted: the audit log is never erased, and one may be a mother's."""
    words = defaultdict(list)
    for entry in _only(Part.WORD, entries):
        words[WORD_LISTS[entry.about].title].append(entry.text)
    yield from (f"{verb} {title}: {', '.join(listed)}" for title, listed in words.items())
    if count := len(_only(Part.MESSAGE, entries)):
        yield f"{verb} starter messages: {count}"
