"""Which misspellings to forgive. The shorter a word, the more real words lie one slip away."""

import re
from collections.abc import Iterator

_VOWELS = "aeiou"
_DOUBLED = re.compile(r"(.)\1")


def without_one_letter(word: str) -> list[str]:
    """The word with each letter but the first left out in turn."""
    return [word[:at] + word[at + 1 :] for at in range(1, len(word))]


def is_slip(typed: str, meant: str) -> bool:
    """Whether one forgivable slip turns `meant` into `typed`.

    The first letter must be right. So must a last vowel, which in nine of the eleven languages
    is all that parts "moves" from "does not move".
    """
    if len(meant) < 5 or typed[0] != meant[0]:
        return False
    if _DOUBLED.sub(r"\1", typed) == _DOUBLED.sub(r"\1", meant):
        return True
    if meant[-1] in _VOWELS and typed[-1] in _VOWELS and typed[-1] != meant[-1]:
        return False
    at = next((i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), None)
    if at is None:
        return len(meant) >= 7
    if typed[at:] == meant[at + 1 :]:
        return len(meant) >= 7 or meant[at] in _VOWELS + "h"
    if typed[at + 1 :] == meant[at:]:
        return len(meant) >= 6
    if typed[at + 1 :] == meant[at + 1 :]:
        both_vowels = typed[at] in _VOWELS and meant[at] in _VOWELS
        return len(meant) >= (6 if both_vowels else 8)
    return typed[at:] == meant[at + 1 : at + 2] + meant[at] + meant[at + 2 :]


def misspell_stem(stem: str) -> Iterator[str]:
    """Yield the slips forgiven inside a stem: a lost h, and in a long one any lost or swapped letter."""
    if len(stem) >= 7:
        yield from (stem[:at] + stem[at + 1 :] for at in range(1, len(stem) - 1) if stem[at] == "h")
    if len(stem) >= 8:
        yield from without_one_letter(stem)[:-1]
        for at in range(1, len(stem) - 2):
            yield stem[:at] + stem[at + 1] + stem[at] + stem[at + 2 :]
