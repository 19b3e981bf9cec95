"""Which languages' words a message is read with.

One language's "no" is another's "is", so a pack's words are kept to its own phrases. They count
for English phrases too, but only in a message that has one of the pack's markers.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache

from helpdesk.triage.signs.packs import (
    ENGLISH,
    GROUPS,
    WORD_LISTS,
    Pack,
    default_codes,
    listing_order,
    shipped_packs,
)
from helpdesk.triage.signs.words import MAX_WORD_LENGTH, WordCache, drop_accents, fold, list_words

LONGEST_KEYWORD = 60


class Lexicon(dict[str, frozenset[str]]):
    """The word lists of some packs, put together and folded."""

    def __init__(self, packs: Sequence[Pack]) -> None:
        self.codes = tuple(pack.code for pack in packs)
        for name, word_list in WORD_LISTS.items():
            tidy = as_keyword if word_list.section == "keywords" else _fold_listed
            self[name] = frozenset(tidy(w) for pack in packs for w in pack.words.get(name, ()))
        self.spell_out = cache(self._spell_out)
        """Gives these spellings, with each word group replaced by its words."""

    def _spell_out(self, spellings: Iterable[str]) -> frozenset[str]:
        return frozenset().union(*(self[each] if each in GROUPS else (each,) for each in spellings))


class Packs(dict[str, Pack]):
    """The languages that a desk reads, by code."""

    def __init__(self, packs: Iterable[Pack]) -> None:
        super().__init__((pack.code, pack) for pack in sorted(packs, key=listing_order))
        self._marked_by = WordCache(self._find_marked).__getitem__

    @classmethod
    def shipped(cls, *added: str) -> "Packs":
        """The default packs and these others, as they ship."""
        return cls(shipped_packs()[code] for code in (*default_codes(), *added))

    @cached_property
    def shared(self) -> Lexicon:
        """The words that count in every message."""
        return Lexicon([pack for pack in self.values() if pack.is_read_with_english])

    @cached_property
    def separate(self) -> dict[str, Lexicon]:
        """Each other language's words, with those of English."""
        return {
            code: Lexicon([self[ENGLISH], pack])
            for code, pack in self.items()
            if not pack.is_read_with_english
        }

    @cached_property
    def every(self) -> Lexicon:
        """All the words, for messages such as "asante" that are too short to show a language."""
        return Lexicon(list(self.values())) if self.separate else self.shared

    def marked_in(self, words: Iterable[str]) -> set[str]:
        """Which of the separate languages have a marker among these typed words."""
        return set[str]().union(*map(self._marked_by, words)) if self._markers else set()

    def without_ordinary(self, words: list[str], codes: Iterable[str]) -> list[str]:
        """These typed words, less those that are ordinary in these separate languages."""
        for code in codes:
            ordinary = self.separate[code]["ordinary_words"]
            words = [word for word in words if fold(word) not in ordinary]
        return words

    def codes_for(self, text: str) -> tuple[str, ...]:
        """The languages whose words count in this text."""
        return (*self.shared.codes, *sorted(self.marked_in(list_words(text))))

    @cached_property
    def _markers(self) -> dict[str, re.Pattern[str]]:
        return {
            code: compile_words(lexicon["markers"])
            for code, lexicon in self.separate.items()
            if lexicon["markers"]
        }

    def _find_marked(self, typed: str) -> tuple[str, ...]:
        word = fold(typed[:MAX_WORD_LENGTH])
        return tuple(code for code, markers in self._markers.items() if markers.fullmatch(word))


@lru_cache(maxsize=32)
def compile_words(words: frozenset[str]) -> re.Pattern[str]:
    """A pattern for any of these folded words, in which a star stands for any letters."""
    return re.compile("|".join(re.escape(word).replace(r"\*", ".*") for word in sorted(words)))


def as_keyword(text: str) -> str:
    """A whole message as it is compared with the opt-out words. "Stop?" is not "stop"."""
    text = text.strip(" \t\r\n.!।")
    return " ".join(drop_accents(text).casefold().split()) if len(text) <= LONGEST_KEYWORD else ""


def _fold_listed(word: str) -> str:
    """A stem keeps its stars, and an emoji loses its skin tone."""
    bare = word.strip("*")
    return word.replace(bare, fold(bare) or bare[:1])
