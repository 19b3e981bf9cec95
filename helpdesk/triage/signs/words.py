"""Cut a text into words, and fold away what people type inconsistently."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from importlib.resources import files
from typing import Any, TypeVar

MAX_WORD_LENGTH = 40
CACHED_WORDS = 50_000
Found = TypeVar("Found")

MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
"""Accents, and the vowel signs of scripts such as Devanagari. Python's `\\w` leaves them out."""
# Accents, Hebrew and Arabic vowel points and the Indic nukta are as often left out as typed.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u065f\u0670\u093c\u09bc\u0a3c\u0abc\u0b3c]")
_CHANDRABINDU, _ANUSVARA = "\u0901", "\u0902"

# Marks, soft hyphens and zero-width characters sit inside a word without ending it.
_LETTERS = rf"[^\W\d_]++(?:[{MARKS}\u00ad\u200b-\u200d][^\W\d_]*+)*+"
_WORD = rf"{_LETTERS}(?:['’‘`´]{_LETTERS}|(?<=[nN])[ \"][tT]\b)*|\d+"
_WORD_OR_PAUSE = re.compile(rf"({_WORD})|([,;:،፣，])|([.!?…।॥؟۔።。！？])|\n")
list_words = re.compile(_WORD).findall
_STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")
_STRETCHED = re.compile(r"([a-z])\1\1+")


class Pause(IntEnum):
    """What separates a word from the one before."""

    NONE = 0
    COMMA = 1
    FULL_STOP = 2
    NEW_LINE = 3


_PAUSE_BY_GROUP = {2: Pause.COMMA, 3: Pause.FULL_STOP, None: Pause.NEW_LINE}


@dataclass(slots=True)
class Word:
    text: str
    span: tuple[int, int]
    pause: Pause


class WordCache(dict[str, Found]):
    """Unlike `lru_cache`, it can leave out long words at no cost to the look-up of the rest."""

    def __init__(self, look_up: Callable[[str], Found]) -> None:
        self.look_up = look_up

    def __missing__(self, typed: str) -> Found:
        found = self.look_up(typed)
        if len(self) >= CACHED_WORDS:
            self.clear()
        if len(typed) <= MAX_WORD_LENGTH:
            self[typed] = found
        return found


def fold(word: str) -> str:
    """Drop case, accents and apostrophes, and cut "bleeeeding" down to "bleeding"."""
    if not (word.isascii() and word.isalnum()):
        word = "".join(c for c in drop_accents(word) if c.isalnum() or c in MARKS)
    return _STRETCHED.sub(r"\1\1", word.casefold())


def tidy(text: str) -> str:
    """Even out what a spreadsheet or a keyboard changes unasked, so that equal entries compare."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_STRAIGHT_QUOTES).split())


def drop_accents(text: str) -> str:
    """Vowel signs stay, since they tell one word from another. Digits become 0 to 9."""
    # One at a time: normalising a whole text sorts its marks, in quadratic time.
    return text if text.isascii() else "".join(map(_simplify, text))


@lru_cache(maxsize=4096)
def _simplify(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    parts = unicodedata.normalize("NFKD", character).replace(_CHANDRABINDU, _ANUSVARA)
    return "".join(c for c in parts if not (c in MARKS and _OPTIONAL_MARK.match(c)))


def split_words(text: str) -> Iterator[tuple[str, tuple[int, int], Pause]]:
    """Yield each word as it was typed, with its span and the pause before it."""
    pause = none = Pause.NONE
    for found in _WORD_OR_PAUSE.finditer(text):
        if found.lastindex == 1:
            yield found[1], found.span(), pause
            pause = none
        else:
            pause = max(pause, _PAUSE_BY_GROUP[found.lastindex])


def read_word_lists(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))
