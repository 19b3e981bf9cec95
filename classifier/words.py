"""Split a text into words, with no rule that belongs to one language."""

import re
import unicodedata

# `\w` leaves out combining marks, which would cut Devanagari or Yoruba words into pieces.
_MARKS = "".join(c for c in map(chr, range(0x300, 0xFE00)) if unicodedata.category(c)[0] == "M")
_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_APOSTROPHES = "'\u2019"
# A longer run is cut, so that a key held down cannot outweigh the rest of a message.
_LETTERS = rf"\w[\w{_MARKS}\u00ad\u200c\u200d]{{0,39}}"

# A run of letters and digits, or else one visible symbol: an emoji or a question mark is a word.
WORD = re.compile(
    rf"{_LETTERS}(?:[{_APOSTROPHES}]{_LETTERS})?|[^\s\x00-\x1f\x7f\ud800-\udfff{_INVISIBLE}]"
)
# What `WORD` matches in lower-case ASCII, at twice the speed.
_ASCII_WORD = re.compile(r"[a-z0-9_]{1,40}(?:'[a-z0-9_]{1,40})?|[!-~]")
_OPTIONAL = re.compile(rf"[\s\u0300-\u036f{_APOSTROPHES}{_INVISIBLE}]")


def fold(word: str) -> str:
    """Drop what people type inconsistently: case, styled letters, accents and apostrophes."""
    if word.isascii() and word.isalnum():
        return word.lower()
    return _OPTIONAL.sub("", unicodedata.normalize("NFKD", word).casefold()) or "'"


def split_words(text: str) -> list[str]:
    """Return the folded words of a text, one for each match of `WORD`."""
    if not text.isascii():
        return list(map(fold, WORD.findall(text)))
    words: list[str] = _ASCII_WORD.findall(text.lower())
    return [word.replace("'", "") or "'" for word in words] if "'" in text else words
