"""One message, indexed by the phrase words it contains."""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise

from helpdesk.triage.signs.context import ContextReader
from helpdesk.triage.signs.negation import Negation, find_negation
from helpdesk.triage.signs.vocabulary import Vocabulary
from helpdesk.triage.signs.words import Pause, Word, split_words

MAX_SMALL_WORDS_BETWEEN = 3
_FULL_STOP_DISTANCE = 2
_QUESTION_STARTS = frozenset({("is", "it"), ("is", "this"), ("is", "that")})

Run = tuple[int, ...]
"""Choices that must be met side by side, by their numbers."""
Place = tuple[int, int]
"""The first and last word of a run, by their positions in the message."""


class Reading:
    def __init__(self, text: str, vocabulary: Vocabulary, sought: set[int]) -> None:
        self.lexicon = vocabulary.lexicon
        self.words: list[Word] = []
        self.positions: dict[int, list[int]] = defaultdict(list)
        """For each choice that is sought, the words that meet it."""
        self.distances: list[int] = []
        """How far each word is from the start. Crossing a full stop counts extra."""
        self._choices: list[tuple[int, ...]] = []
        self._places: dict[Run, list[Place]] = {}
        self._negations: dict[Place, Negation | None] = {}
        distance, none, full_stop = 0, Pause.NONE, Pause.FULL_STOP
        for typed, span, pause in split_words(text):
            for folded, choices in vocabulary.recognise(typed):
                if not sought.isdisjoint(choices):
                    for choice in sought.intersection(choices):
                        self.positions[choice].append(len(self.words))
                distance += 1 + _FULL_STOP_DISTANCE * (pause is full_stop)
                self.distances.append(distance)
                self.words.append(Word(folded, span, pause))
                self._choices.append(choices)
                pause = none

    @cached_property
    def contexts(self) -> ContextReader:
        return ContextReader(self.words, self.lexicon.codes)

    def find_run(self, run: Run) -> list[Place]:
        if run not in self._places:
            places = [(at, at) for at in self.positions[run[0]]]
            for choice in run[1:]:
                places = [
                    (first, following)
                    for first, last in places
                    if (following := self._find_next(choice, last))
                ]
            self._places[run] = places
        return self._places[run]

    def find_denial(self, place: Place, phrase: frozenset[int]) -> Place | None:
        """The words "not vomiting much" deny the phrase `vomiting much`, but not `vomiting`."""
        if place not in self._negations:
            self._negations[place] = find_negation(self.words, *place, self.lexicon)
        negation = self._negations[place]
        if negation is None:
            return None
        is_whole = negation.degree is None or not phrase.isdisjoint(self._choices[negation.degree])
        return negation.place if is_whole else None

    def is_one_thought(self, place: Place) -> bool:
        """False of "blood" then "test" in two messages, and of "blood is it the pills"."""
        words = self.words[place[0] + 1 : place[1] + 1]
        is_one_line = all(word.pause is not Pause.NEW_LINE for word in words)
        return is_one_line and _QUESTION_STARTS.isdisjoint(pairwise(word.text for word in words))

    def _find_next(self, choice: int, last: int) -> int | None:
        for at in range(last + 1, min(last + 2 + MAX_SMALL_WORDS_BETWEEN, len(self.words))):
            word = self.words[at]
            if word.pause is Pause.COMMA or word.pause is Pause.FULL_STOP:
                break
            if choice in self._choices[at]:
                return at
            if word.text not in self.lexicon["small_words"]:
                break
        return None
