"""Read a phrase as an admin typed it. docs/danger-signs.md describes the syntax."""

import re
from functools import lru_cache
from typing import NamedTuple

from helpdesk.triage.signs.packs import ANYWHERE, GROUPS
from helpdesk.triage.signs.words import MAX_WORD_LENGTH, fold, split_words, tidy

EXCEPT = "except: "
"""Starts a line, among a language's phrases, that is an exception in that language."""
MAX_PHRASE_LENGTH = 400
MAX_PHRASE_WORDS = 8
MIN_STEM_LENGTH = 3

Choice = frozenset[str]
"""The folded spellings that may fill one place in a phrase. A stem keeps its stars.
A word group keeps its brackets, since its words depend on the languages being read.
"""

_SPACED_SLASH = re.compile(r" ?/ ?")


class PhraseError(ValueError):
    """A phrase cannot be used. The message tells an admin how to mend it."""


class Term(NamedTuple):
    """One word of a phrase, or several that must stand side by side."""

    choices: tuple[Choice, ...]
    anywhere: bool = False
    part: int = 0
    """How many & signs come before it."""


def check_phrase(phrase: str) -> None:
    """Raise PhraseError unless this can be used as a phrase or an exception."""
    parse_phrase(phrase.removeprefix(EXCEPT))


def parse_phrase(phrase: str) -> tuple[Term, ...]:
    if len(phrase) > MAX_PHRASE_LENGTH:
        raise PhraseError(f"Keep a phrase to {MAX_PHRASE_LENGTH} characters. Use a second line.")
    terms: list[Term] = []
    for number, part in enumerate(_SPACED_SLASH.sub("/", tidy(phrase)).split("&")):
        terms += [term._replace(part=number) for term in _parse_part(part)]
    if sum(len(term.choices) for term in terms) > MAX_PHRASE_WORDS:
        raise PhraseError(f"Keep a phrase to {MAX_PHRASE_WORDS} words: the ones that matter.")
    return tuple(terms)


def _parse_part(part: str) -> list[Term]:
    if part.count('"') % 2:
        raise PhraseError("Close the quotation marks.")
    terms: list[Term] = []
    for index, words in enumerate(part.split('"')):
        if index % 2 == 0:
            terms += [Term(_parse_word(word), word in ANYWHERE) for word in words.split()]
        elif words.strip():
            terms.append(Term(sum(map(_parse_word, words.split()), ())))
    if not terms:
        raise PhraseError("Enter at least one word, and one on each side of any &.")
    return terms


def _parse_word(word: str) -> tuple[Choice, ...]:
    """A hyphen parts two words in a message, so "pre-eclampsia" is two, side by side."""
    if "-" in word and "/" in word:
        raise PhraseError(f"Put the words with a hyphen in “{word}” on a line of their own.")
    return tuple(map(_parse_choice, word.split("-")))


@lru_cache(maxsize=4096)
def _parse_choice(choice: str) -> Choice:
    return frozenset(map(_parse_alternative, choice.split("/")))


def _parse_alternative(written: str) -> str:
    if written.casefold() == "not":
        written = "[not]"
    if written.startswith("[") and written.endswith("]"):
        if written.casefold() in GROUPS:
            return written.casefold()
        raise PhraseError(f"There is no word group {written}. Choose from {', '.join(GROUPS)}.")
    if not written:
        raise PhraseError("Put a word on both sides of each / and each hyphen.")
    return parse_spelling(written)


def parse_spelling(written: str) -> str:
    """One word or stem, folded."""
    bare = written.removeprefix("*").removesuffix("*")
    if "*" in bare:
        raise PhraseError(f"Put * only at the start or the end of a word, not as in “{written}”.")
    folded = fold(bare)
    if bare != written and len(folded) < MIN_STEM_LENGTH:
        raise PhraseError(
            f"“{written}” would match too much. Give {MIN_STEM_LENGTH} letters or more."
        )
    if [typed for typed, _, _ in split_words(bare)] != [bare] or not folded:
        raise PhraseError(
            f"“{written}” is not one word. Remove punctuation, and put a space around numbers."
        )
    if len(folded) > MAX_WORD_LENGTH:
        raise PhraseError(f"Keep each word to {MAX_WORD_LENGTH} letters.")
    return written.replace(bare, folded)
