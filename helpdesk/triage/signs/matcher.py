"""Find which danger signs a text mentions, and in which words."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from helpdesk.triage.signs.context import Context
from helpdesk.triage.signs.lexicon import Lexicon, Packs
from helpdesk.triage.signs.packs import ENGLISH, SHORTHAND
from helpdesk.triage.signs.phrases import EXCEPT, Choice, Term, parse_phrase
from helpdesk.triage.signs.reading import Place, Reading, Run
from helpdesk.triage.signs.vocabulary import Vocabulary
from helpdesk.triage.signs.words import list_words

MAX_WORDS_BETWEEN = 5


@dataclass(frozen=True)
class SignRule:
    key: int | str
    phrases: Mapping[str, Sequence[str]]
    """By language code. Every phrase is tried on every message, since mothers mix languages."""
    exceptions: Sequence[str] = ()
    """Look-alikes, such as "blood test". Their words cannot count towards this sign."""


@dataclass(frozen=True)
class SignMatch:
    key: int | str
    spans: tuple[tuple[int, int], ...]
    """The (start, end) of the matching words in the original text, in order."""
    context: Context = Context.PRESENT
    """Past or general only if the words plainly say so, of every mention of the sign."""


class _Phrase(NamedTuple):
    sign: int
    order: int
    is_negative: bool
    """Whether it has a negation of its own, as "baby not moving" does."""
    near: tuple[Run, ...]
    anywhere: tuple[Run, ...]
    choices: frozenset[int]
    also: tuple["_Phrase", ...]
    """The parts after an &. Each must match too, anywhere in the message."""


_Filed = dict[int, dict[int, list[_Phrase]]]


class SignMatcher:
    """Built once for a set of rules, then shared by threads. A bad phrase raises PhraseError."""

    def __init__(self, rules: Iterable[SignRule], packs: Packs | None = None) -> None:
        """Phrases in a language that has no pack here are left out."""
        rules = list(rules)
        self._packs = packs = packs or Packs.shipped()
        self._order = {rule.key: place for place, rule in enumerate(rules)}
        self._shared = _PhraseIndex(rules, packs.shared)
        self._separate = {code: _PhraseIndex(rules, each) for code, each in packs.separate.items()}

    def find(self, text: str) -> list[SignMatch]:
        """One match for each sign that is mentioned and not denied, in the order of the rules."""
        typed = list_words(text)
        if not self._separate:
            return self._shared.find(text, typed, with_english=True)
        found: dict[int | str, SignMatch] = {}
        for index, words, with_english in self._choose_indexes(typed):
            for match in index.find(text, words, with_english=with_english):
                if match.key not in found or found[match.key].context is not Context.PRESENT:
                    found[match.key] = match
        return sorted(found.values(), key=lambda match: self._order[match.key])

    def remove_denied(self, text: str) -> str:
        """The text without its plain denials of signs, for a model that sees only words."""
        for index, _, with_english in self._choose_indexes(list_words(text)):
            text = index.remove_denied(text, with_english=with_english)
        return text

    def _choose_indexes(self, typed: list[str]) -> Iterator[tuple["_PhraseIndex", list[str], bool]]:
        """Each index, the words that may wake its phrases, and whether its English ones count.

        English phrases are read with the words of the language that the message shows. That
        language's ordinary words wake no other's phrases: Swahili "uwe" is not isiZulu "fell".
        """
        marked = self._packs.marked_in(typed)
        others = self._packs.without_ordinary(typed, marked)
        yield self._shared, others, not marked
        for code, index in self._separate.items():
            yield (index, typed, True) if code in marked else (index, others, False)


class _PhraseIndex:
    """The phrases of the languages that are read with one lexicon. English is always one."""

    def __init__(self, rules: Sequence[SignRule], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._keys = [rule.key for rule in rules]
        self._numbers: dict[Choice, int] = {}
        self._denials = {"[not]", *lexicon["negations"], *lexicon["negations_after"]}
        self._denying: dict[Choice, bool] = {}
        self._exceptions: list[list[_Phrase]] = []
        phrases: list[tuple[_Phrase, bool]] = []
        for sign, rule in enumerate(rules):
            exceptions = dict.fromkeys(rule.exceptions)
            for line, is_english in _list_lines(rule, lexicon.codes):
                if line.startswith(EXCEPT):
                    exceptions[line.removeprefix(EXCEPT)] = None
                else:
                    phrase = self._compile(parse_phrase(line), sign, len(phrases))
                    phrases.append((phrase, is_english))
            self._exceptions.append([self._compile(_parse_exception(e)) for e in exceptions])
        self._vocabulary = Vocabulary(list(self._numbers), lexicon)
        # A phrase is filed under its two least shared words, so common words wake few phrases.
        uses = Counter(choice for phrase, _ in phrases for choice in phrase.choices)
        common = lexicon["small_words"] | lexicon["joining_words"]
        for choice, number in self._numbers.items():
            if not common.isdisjoint(choice):
                uses[number] += len(phrases)  # Few phrases use "my", but most messages do.
        self._every: _Filed = {}
        self._not_english: _Filed = {}
        for phrase, is_english in phrases:
            rarest = sorted(phrase.choices, key=uses.__getitem__)[:2]
            for filed in [self._every] if is_english else [self._every, self._not_english]:
                filed.setdefault(rarest[0], {}).setdefault(rarest[-1], []).append(phrase)

    def find(self, text: str, typed: list[str], *, with_english: bool) -> list[SignMatch]:
        phrases, present = self._find_candidates(typed, with_english)
        if not phrases:
            return []  # Most messages end here, before their words are put in order.
        exceptions = {
            sign: [each for each in self._exceptions[sign] if each.choices <= present]
            for sign in {phrase.sign for phrase in phrases}
        }
        reading = self._read(text, chain(phrases, *exceptions.values()))
        matches = (
            _match_sign(self._keys[sign], reading, own, exceptions[sign])
            for sign, own in groupby(sorted(phrases), attrgetter("sign"))
        )
        return [match for match in matches if match]

    def remove_denied(self, text: str, *, with_english: bool) -> str:
        phrases, _ = self._find_candidates(list_words(text), with_english)
        if not phrases:
            return text
        reading = self._read(text, phrases)
        if any(word.text in self._lexicon["contrasts"] for word in reading.words):
            return text  # In "no bleeding but ...", the denial hints at what follows.
        denied = [
            denial
            for phrase in phrases
            if len(phrase.near) == 1 and not (phrase.is_negative or phrase.also)
            for place in reading.find_run(phrase.near[0])
            if (denial := reading.find_denial(place, phrase.choices))
        ]
        edges = [0, *(edge for span in _to_spans(reading, denied) for edge in span), len(text)]
        return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    def _read(self, text: str, phrases: Iterable[_Phrase]) -> Reading:
        sought = set[int]().union(*(phrase.choices for phrase in phrases))
        return Reading(text, self._vocabulary, sought)

    def _find_candidates(
        self, typed: list[str], with_english: bool
    ) -> tuple[list[_Phrase], set[int]]:
        """The phrases whose words are all among those typed, and the choices that they meet."""
        present = set[int]().union(*map(self._vocabulary.choices_met, typed))
        candidates, phrases = [], self._every if with_english else self._not_english
        for first in phrases.keys() & present:
            filed = phrases[first]
            for second in filed.keys() & present:
                for phrase in filed[second]:
                    if phrase.choices <= present:
                        candidates.append(phrase)
        return candidates, present

    def _compile(self, terms: Sequence[Term], sign: int = 0, order: int = 0) -> _Phrase:
        terms, *others = (list(part) for _, part in groupby(terms, attrgetter("part")))
        also = tuple(self._compile(part, sign, order) for part in others)
        near: list[Run] = []
        anywhere: list[Run] = []
        for term in terms:
            choices = map(self._lexicon.spell_out, term.choices)
            run = tuple(self._numbers.setdefault(each, len(self._numbers)) for each in choices)
            (anywhere if term.anywhere else near).append(run)
        return _Phrase(
            sign=sign,
            order=order,
            is_negative=any(self._is_denial(each) for term in terms for each in term.choices),
            near=tuple(near or anywhere),
            anywhere=tuple(anywhere),
            choices=frozenset(choice for run in near + anywhere for choice in run).union(
                *(part.choices for part in also)
            ),
            also=also,
        )

    def _is_denial(self, choice: Choice) -> bool:
        if choice not in self._denying:
            spellings = (each.strip("*") for each in choice | self._lexicon.spell_out(choice))
            self._denying[choice] = not self._denials.isdisjoint(spellings)
        return self._denying[choice]


def _list_lines(rule: SignRule, codes: Sequence[str]) -> Iterable[tuple[str, bool]]:
    """The sign's lines in these languages, each once, and whether only English has it."""
    lines: dict[str, bool] = {}
    for code in (*codes, SHORTHAND):
        for line in rule.phrases.get(code, ()):
            lines[line] = lines.get(line, True) and code in (ENGLISH, SHORTHAND)
    return lines.items()


def _parse_exception(line: str) -> list[Term]:
    """Its words stand side by side, as if in quotation marks, up to any &."""
    terms = parse_phrase(line)
    run = Term(tuple(choice for term in terms if not term.part for choice in term.choices))
    return [run, *(term for term in terms if term.part)]


def _match_sign(
    key: int | str, reading: Reading, phrases: Iterable[_Phrase], exceptions: Sequence[_Phrase]
) -> SignMatch | None:
    """The first mention of one sign as happening, or failing that its first mention."""
    match, excepted = None, None
    for phrase in phrases:
        if not all(map(reading.find_run, phrase.near)):
            continue
        if excepted is None:
            excepted = _find_excepted(reading, exceptions)
        parts = [_find_mention(reading, part, excepted) for part in (phrase, *phrase.also)]
        if not all(places for places, _ in parts):
            continue
        context = next((each for _, each in parts if each is not Context.PRESENT), Context.PRESENT)
        if match is None or context is Context.PRESENT:
            spans = _to_spans(reading, [place for places, _ in parts for place in places])
            match = SignMatch(key, spans, context)
        if context is Context.PRESENT:
            break
    return match


def _find_excepted(reading: Reading, exceptions: Iterable[_Phrase]) -> set[int]:
    """The positions of the words that cannot count towards a sign."""
    return {
        at
        for exception in exceptions
        if all(any(_find_phrase(reading, part, set())) for part in exception.also)
        for first, last in reading.find_run(exception.near[0])
        if reading.is_one_thought((first, last))
        for at in range(first, last + 1)
    }


def _find_mention(
    reading: Reading, phrase: _Phrase, excepted: set[int]
) -> tuple[list[Place], Context]:
    found: tuple[list[Place], Context] = ([], Context.PRESENT)
    for places in _find_phrase(reading, phrase, excepted):
        context = reading.contexts.context_of(places[0][0], max(last for _, last in places))
        if not found[0] or context is Context.PRESENT:
            subjects = [_find_nearest(reading.find_run(run), places[0]) for run in phrase.anywhere]
            found = (places + subjects, context)
        if context is Context.PRESENT:
            break
    return found


def _find_phrase(reading: Reading, phrase: _Phrase, excepted: set[int]) -> Iterator[list[Place]]:
    options = []
    for run in phrase.near:
        places = [
            place
            for place in reading.find_run(run)
            if excepted.isdisjoint(place)
            and (phrase.is_negative or not reading.find_denial(place, phrase.choices))
        ]
        if not places:
            return
        options.append(places)
    for anchor in min(options, key=len):
        chosen = sorted(_find_nearest(places, anchor) for places in options)
        if _are_close(reading, chosen):
            yield chosen


def _find_nearest(places: Sequence[Place], anchor: Place) -> Place:
    at = bisect_left(places, anchor)
    return min(places[max(at - 1, 0) : at + 1], key=lambda place: abs(place[0] - anchor[0]))


def _are_close(reading: Reading, places: Sequence[Place]) -> bool:
    return all(
        reading.distances[after[0]] - reading.distances[before[1]] <= MAX_WORDS_BETWEEN + 1
        for before, after in pairwise(places)
    )


def _to_spans(reading: Reading, places: Iterable[Place]) -> tuple[tuple[int, int], ...]:
    """Join neighbouring words into one span, though never across two messages."""
    spans: list[tuple[int, int]] = []
    previous = None
    for at in sorted({at for first, last in places for at in range(first, last + 1)}):
        word = reading.words[at]
        start, end = word.span
        if spans and (start < spans[-1][1] or (previous == at - 1 and not word.pause)):
            start = spans.pop()[0]
        spans.append((start, end))
        previous = at
    return tuple(spans)
