"""Tell a sign that is happening from one that is past, or only asked or heard about.

In doubt a sign is happening. The approach is that of the ConText algorithm: a cue governs the
words near it, until a cue of the opposite kind. The cues are in context.toml and the packs.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache, cached_property
from itertools import accumulate

from helpdesk.triage.signs.packs import shipped_packs
from helpdesk.triage.signs.words import Pause, Word, drop_accents, read_word_lists

REACH = 12
"""How many words a cue can stand from a sign. Many mothers write with no punctuation."""
VERB_REACH = 5
"""The same for its verb, and for what follows the sign."""

STORY_REACH = 30
"""The same for a date elsewhere in a story that is plainly said to have ended well."""

_CUES = read_word_lists("context.toml")
_FAMILIES = {
    "dates": ("long_ago", "months_ago", "a_while_ago"),
    "well": ("well_now", "ended_well"),
    "moved_on": ("ended_well", "aftermath", "looking_ahead"),
    "current": ("present", "recent"),
    "asks": ("general", "condition"),
    "questions": ("general", "condition", "hearsay"),
}
"""Most sentences have no cue at all, and one search for a whole family shows it."""


class Context(StrEnum):
    PRESENT = "present"
    PAST = "past"
    """Years ago, or in another pregnancy."""
    OVER = "over"
    """More recent, and said to have ended."""
    GENERAL = "general"
    HEARSAY = "hearsay"


_AGES = {"long_ago": Context.PAST, "months_ago": Context.OVER, "a_while_ago": Context.OVER}


@cache
def _cue(name: str, codes: tuple[str, ...]) -> re.Pattern[str]:
    """Each match starts at the space before a word, which lets a search skip the rest."""
    names = _FAMILIES.get(name, (name,))
    tables = [_CUES, *(pack.context for code, pack in shipped_packs().items() if code in codes)]
    lines = (line for each in names for cues in tables for line in cues.get(each, "").splitlines())
    cues = drop_accents("|".join(dict.fromkeys(filter(None, lines))))
    # In January, a date in the last calendar year may be only days ago.
    years = "|".join(map(str, range(1980, datetime.now(UTC).year - 1)))
    cues = re.sub(r"\((?!\?)", "(?:", cues.replace("YEAR", f"({years})"))
    return re.compile(f" (?:{cues})(?:(?<= )|(?![^ ]))")


class ContextReader:
    """Answers for one message. Positions count words, and ranges leave out their end."""

    def __init__(self, words: Sequence[Word], codes: tuple[str, ...]) -> None:
        self._words, self._codes = words, codes
        self._text = "".join([f" {word.text}" for word in words])
        self._offsets = [0, *accumulate(len(word.text) + 1 for word in words)]

    def context_of(self, first: int, last: int) -> Context:
        """The context of the sign that runs from the word `first` to the word `last`."""
        sentence = self._around(first, last, self._sentence_starts)
        context = self._read_past(first, last, sentence) or self._read_question(
            first, last, sentence
        )
        return context if context and not self._is_happening else Context.PRESENT

    def _read_past(self, first: int, last: int, sentence: range) -> Context | None:
        if self._takes_in("history", first, last, sentence):
            return Context.PAST
        story = range(max(first - STORY_REACH, 0), last + STORY_REACH)
        if self._has("dates", story.start, story.stop):
            clause = self._around(first, last, self._clause_starts)
            is_past = self._is_past_tense(first, last, clause)
            if is_past and (context := self._read_date(first, last, clause, sentence, story)):
                return context
            if context := self._read_story(first, last, story):
                return context
        return Context.OVER if self._takes_in("over", first, last, sentence) else None

    def _is_past_tense(self, first: int, last: int, clause: range) -> bool:
        near = verb_from = max(first - VERB_REACH, clause.start)
        if self._has("along_with", max(first - 4, clause.start), first):
            verb_from = clause.start  # "Had a miscarriage in 2019 with heavy bleeding."
        elif earlier := self._find_end("dates", near, first):
            verb_from = earlier - 1  # In "had a caesarean in 2019 bleeding", that verb is spent.
        verbs = [found.start for found in self._find_all("past_tense", verb_from, last + 1)]
        if not verbs and not self._has("had", last + 1, min(last + 3, clause.stop)):
            return False
        # In "he is 4 and had fits as a baby", the nearer verb decides.
        had = self._find_end("plainly_past", near, first)
        start = had or min([near, *verbs[-1:]])
        return not (
            self._has("present", start, min(last + 3, clause.stop))
            or self._has("recent", min(near, start), min(last + VERB_REACH, clause.stop))
        )

    def _read_date(
        self, first: int, last: int, clause: range, sentence: range, story: range
    ) -> Context | None:
        """How long ago a sign in the past tense was. The nearer the time, the more must be said."""
        start = clause.start
        if start > sentence.start and self._is_only_a_date(sentence.start, start):
            start = sentence.start  # "In 2019, I bled."
        if self._has("long_ago", start, clause.stop):
            return Context.PAST
        if self._has("months_ago", last + 1, clause.stop):
            return Context.OVER
        if self._has("lately", sentence.start, clause.stop):
            return None
        if self._has("that_was_long_ago", last + 1, story.stop):
            return Context.PAST
        # "I delivered three weeks ago" dates the birth, and not what has happened since.
        since = self._find_end("birth_date", story.start, clause.stop) or story.start
        if self._has("a_while_ago", max(start, since), clause.stop):
            if self._has("someone_else", sentence.start, last):
                return Context.HEARSAY
            if self._has("well", 0, len(self._words)):
                return Context.OVER
        if self._has("dates", since, clause.stop) and self._has("ended_well", last, story.stop):
            return Context.OVER
        return None

    def _read_story(self, first: int, last: int, story: range) -> Context | None:
        """A date, nothing of the present from there to the sign, then word that life moved on.

        The tense is not asked for, as many write "in 2021 i bleed" or "my water burst".
        """
        if not self._has("moved_on", last + 1, story.stop):
            return None
        # "I delivered three weeks ago" dates the birth, and not what has happened since.
        since = self._find_end("birth_date", story.start, first) or story.start
        for cue, context in _AGES.items():
            for date in self._find_all(cue, since, last + 1 + VERB_REACH):
                start = min(date.stop, first) if date.start < first else max(first - VERB_REACH, 0)
                is_current = self._has("current", start, max(last + 3, date.start))
                if not (is_current or self._has("lately", start, last + REACH)):
                    return context
        return None

    def _takes_in(self, cue: str, first: int, last: int, sentence: range) -> bool:
        """Some wordings need no date: "a history of fits", "the fever has gone"."""
        for found in self._find_all(cue, max(first - 3, sentence.start), sentence.stop):
            if found.start <= last and first < found.stop:
                return not any(self._words[at].pause for at in found[1:])
        return False

    def _is_only_a_date(self, start: int, stop: int) -> bool:
        return stop - start <= VERB_REACH and not self._has("past_tense", start, stop)

    def _read_question(self, first: int, last: int, sentence: range) -> Context | None:
        if first == sentence.start or not self._has("questions", sentence.start, last + 4):
            return None
        clause = self._around(first, last, self._clause_starts)
        is_asked = self._is_only_asking and self._has("asks", sentence.start, first)
        if is_asked or self._is_general(first, last, clause, sentence):
            return Context.GENERAL
        opening = self._find_end("hearsay", clause.start, first)
        if opening is None or self._has("lately", opening, clause.stop):
            return None
        return None if self._has("not_hearsay", opening, last + 3) else Context.HEARSAY

    def _is_general(self, first: int, last: int, clause: range, sentence: range) -> bool:
        # Some cues look ahead, past the sign: "how long does (bleeding) last".
        opening = self._find_end("general", clause.start, clause.stop)
        if opening and opening > first:
            opening = self._find_end("general", clause.start, first)
        if opening is None:
            opening = self._find_end("condition", clause.start, first)
            if opening is None or self._has("ongoing", opening, last + 1):
                return False
        is_explaining = self._has("why", clause.start, first)
        if is_explaining and self._has("personal", last + 1, last + STORY_REACH):
            return False  # People ask what causes a thing when they have it.
        just_after = last + 1 + VERB_REACH
        return not (
            self._has("own", opening, last + 1)
            or self._has("lately", sentence.start, sentence.stop)
            or self._has("recent", opening, min(just_after, sentence.stop))
            or self._has("particular", opening, min(just_after, clause.stop))
        )

    @cached_property
    def _is_happening(self) -> bool:
        return self._has("happening", 0, len(self._words))

    @cached_property
    def _is_only_asking(self) -> bool:
        return self._has("only_asking", 0, len(self._words))

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return [at for at, word in enumerate(self._words) if word.pause >= Pause.FULL_STOP]

    @cached_property
    def _clause_starts(self) -> list[int]:
        joins = (cue.start for cue in self._find_all("clause_starts", 0, len(self._words)))
        return sorted({*joins, *(at for at, word in enumerate(self._words) if word.pause)})

    def _around(self, first: int, last: int, starts: Sequence[int]) -> range:
        """The sentence or clause in which the sign ends, as far as a cue can reach."""
        following = bisect_right(starts, last)
        start = starts[following - 1] if following else 0
        stop = starts[following] if following < len(starts) else len(self._words)
        return range(max(start, first - REACH), min(stop, last + 1 + REACH))

    def _has(self, cue: str, start: int, stop: int) -> bool:
        return _cue(cue, self._codes).search(self._text, *self._slice(start, stop)) is not None

    def _find_end(self, cue: str, start: int, stop: int) -> int | None:
        """The position of the word that follows the first such cue in the range."""
        return next((found.stop for found in self._find_all(cue, start, stop)), None)

    def _find_all(self, cue: str, start: int, stop: int) -> Iterator[range]:
        for found in _cue(cue, self._codes).finditer(self._text, *self._slice(start, stop)):
            yield range(*(bisect_left(self._offsets, edge) for edge in found.span()))

    def _slice(self, start: int, stop: int) -> tuple[int, int]:
        return self._offsets[start], self._offsets[min(stop, len(self._words))]
