"""Recognise a typed word as one that some phrase asks for, even if it is misspelt.

The shorter a word, the more real words lie one typo away, so the fewer typos are forgiven.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from helpdesk.triage.signs.lexicon import Lexicon
from helpdesk.triage.signs.phrases import MIN_STEM_LENGTH, Choice
from helpdesk.triage.signs.words import MAX_WORD_LENGTH, WordCache, fold

_UNMISTAKABLE_LENGTH = 8
"""A word this long is recognised even inside another: "stillbleedingtoday"."""
_VOWELS = "aeiou"
_OFTEN_LOST = _VOWELS + "h"
_DOUBLED = re.compile(r"(.)\1")


class Recognised(NamedTuple):
    """A folded word, and the numbers of the choices it satisfies."""

    text: str
    choices: tuple[int, ...]


class Vocabulary:
    """Every spelling in a set of phrases, indexed so that a word's cost does not grow with them."""

    def __init__(self, choices: Sequence[Choice], lexicon: Lexicon) -> None:
        self.lexicon, joining = lexicon, lexicon["joining_words"]
        self._prefixes = {
            prefix + link
            for prefix in ("", *lexicon["prefixes"])
            for link in ("", *lexicon["prefix_links"])
        }
        self._longest_prefix = max(map(len, self._prefixes))
        self._denying_prefixes = tuple(lexicon["denying_prefixes"])
        self._choices: dict[str, list[int]] = defaultdict(list)
        for number, choice in enumerate(choices):
            for spelling in choice:
                self._choices[spelling].append(number)
        self._whole = {spelling for spelling in self._choices if "*" not in spelling}
        self._known = self._whole | joining | lexicon["small_words"] | lexicon["negations"]
        self._pieces = {word for word in self._whole if len(word) > 2} | joining
        self._piece_starts = {word[:end] for word in self._pieces for end in range(len(word) + 1)}
        self._near: dict[str, list[str]] = defaultdict(list)
        self._after_prefix: dict[str, list[str]] = defaultdict(list)
        self._stems: dict[str, list[str]] = defaultdict(list)
        self._stem_lengths: dict[str, set[int]] = defaultdict(set)
        for spelling in self._choices:
            self._index(spelling)
        self.recognise = WordCache(self._recognise).__getitem__
        """Gives one item, or several if the mother left out the spaces between words."""
        self.choices_met = WordCache(self._list_choices).__getitem__

    def _index(self, spelling: str) -> None:
        bare = spelling.strip("*")
        if bare != spelling:
            for stem in (bare, *misspell_stem(bare)):
                self._index_stem(stem, spelling)
            return
        if len(bare) >= _UNMISTAKABLE_LENGTH:
            self._index_stem(bare, spelling)
        if len(bare) >= 4:
            self._after_prefix[bare].append(spelling)
        if len(bare) >= 5:
            for near in {bare, *without_one_letter(bare)}:
                self._near[near].append(spelling)
            if bare[0] in "iu":  # A prefix swallows a noun's first vowel: igazi, negazi.
                self._after_prefix[bare[1:]].append(spelling)

    def _index_stem(self, stem: str, spelling: str) -> None:
        self._stems[stem].append(spelling)
        self._stem_lengths[stem[:MIN_STEM_LENGTH]].add(len(stem))

    def _list_choices(self, typed: str) -> tuple[int, ...]:
        return tuple(number for word in self.recognise(typed) for number in word.choices)

    def _recognise(self, typed: str) -> tuple[Recognised, ...]:
        word = fold(typed)
        if word in self.lexicon["ordinary_words"]:
            return (self._describe(word, {word}),)
        spellings = {word, *self._find_stems(word)}
        if word in self._known or len(word) > 4 * MAX_WORD_LENGTH:
            return (self._describe(word, spellings),)
        guesses = {*self._undo_prefix(word), *self._undo_typo(word)}
        pieces = [word] if guesses else self._undo_joining(word)
        if len(pieces) == 1:
            return (self._describe(word, spellings | guesses),)
        found = [{piece, *self._find_stems(piece)} for piece in pieces]
        found[-1] |= spellings.difference(*found)  # Cutting a word up must not lose a stem.
        return tuple(map(self._describe, pieces, found))

    def _describe(self, word: str, spellings: set[str]) -> Recognised:
        numbers = {number for each in spellings for number in self._choices.get(each, ())}
        return Recognised(word, tuple(numbers))

    def _find_stems(self, word: str) -> Iterator[str]:
        unknown = word not in self._known
        is_denied = word.startswith(self._denying_prefixes)  # As "anginamfiva" is: no fever.
        starts = 1 if is_denied else len(word) - MIN_STEM_LENGTH + 1
        for start in range(starts):
            for length in self._stem_lengths.get(word[start : start + MIN_STEM_LENGTH], ()):
                end = start + length
                for spelling in self._stems.get(word[start:end], ()):
                    if spelling in self._whole:
                        if unknown:
                            yield spelling
                    elif (start == 0 or spelling[0] == "*") and (
                        end >= len(word) or spelling[-1] == "*"
                    ):
                        yield spelling

    def _undo_prefix(self, word: str) -> Iterator[str]:
        for end in range(1, min(len(word), self._longest_prefix + 1)):
            if word[:end] in self._prefixes:
                yield from self._after_prefix.get(word[end:], ())

    def _undo_typo(self, word: str) -> Iterator[str]:
        for near in (word, *without_one_letter(word)):
            for meant in self._near.get(near, ()):
                if is_typo(word, meant):
                    yield meant

    def _undo_joining(self, word: str) -> list[str]:
        """Cut "babynotmoving" into the fewest known words, or leave it whole."""
        best: dict[int, list[str]] = {0: []}
        for start in range(len(word)):
            if start not in best:
                continue
            for end in range(start + 1, len(word) + 1):
                piece = word[start:end]
                if piece not in self._piece_starts:
                    break
                if piece in self._pieces and (
                    end not in best or len(best[start]) + 1 < len(best[end])
                ):
                    best[end] = [*best[start], piece]
        pieces = best.get(len(word), [])
        # Almost any word can be cut into crumbs: "onions" is not "on i ons".
        is_convincing = any(len(piece) > 3 for piece in pieces) and len(word) > 2 * len(pieces) + 1
        return pieces if is_convincing else [word]


def without_one_letter(word: str) -> list[str]:
    """The word with each letter but the first left out in turn."""
    return [word[:at] + word[at + 1 :] for at in range(1, len(word))]


def is_typo(typed: str, meant: str) -> bool:
    """Whether one forgivable typo turns `meant` into `typed`. The first letter must be right."""
    if len(meant) < 5 or typed[0] != meant[0]:
        return False
    if _DOUBLED.sub(r"\1", typed) == _DOUBLED.sub(r"\1", meant):
        return True
    if meant[-1] in "aiou":
        # Bantu languages end words so. Their words lie close together, and one changed
        # letter can be all that parts "moves" from "does not move".
        return typed in misspell_stem(meant)
    at = next((i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), None)
    if at is None:
        return len(meant) >= 7
    if typed[at:] == meant[at + 1 :]:
        return len(meant) >= 7 or meant[at] in _OFTEN_LOST
    if typed[at + 1 :] == meant[at:]:
        return len(meant) >= 7
    if typed[at + 1 :] == meant[at + 1 :]:
        both_vowels = typed[at] in _VOWELS and meant[at] in _VOWELS
        return len(meant) >= (7 if both_vowels else 8)
    return typed[at:] == _swap(meant, at)[at:]


def misspell_stem(stem: str) -> Iterator[str]:
    """Yield the stem with an inner vowel or h lost, or two inner letters swapped."""
    if len(stem) < 7:
        return
    for at in range(1, len(stem) - 1):
        if stem[at] in _OFTEN_LOST:
            yield stem[:at] + stem[at + 1 :]
        if at < len(stem) - 2:
            yield _swap(stem, at)


def _swap(word: str, at: int) -> str:
    return word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :]
