"""Whether the encoder understood a text. It gives any text a vector, in any language or in none.

To an encoder, a language that it never learned is nonsense. So each vector is placed on a line from
the mean vector of nonsense, at 0, to that of plain English, at 1. No list of languages is needed.
"""

from collections.abc import Callable, Sequence
from random import Random
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from classifier import Features
from helpdesk.triage.risk import is_long
from helpdesk.triage.starter.loading import starter_messages

GUESSED, UNDERSTOOD = 0.5, 0.7
"""Below the first, a vector says next to nothing about urgency. From the second, it says nearly as
much as in English."""

SAMPLE = 150
VOWELS, CONSONANTS = "aeiou", "bcdfghjklmnprstvwyz"
ETHIOPIC = "".join(map(chr, range(0x1200, 0x1240)))
BASELINES = 3


def measure_baselines(encode: Callable[[Sequence[str]], Sequence[bytes | None]]) -> bytes:
    """The mean vectors of some English messages, and of the same made into nonsense in two ways.

    One way can be pronounced. The other is in another script, which an encoder may have no letters
    for, and then puts somewhere else.
    """
    random = Random(0)
    short = [row["text"] for row in starter_messages(["en"]) if not is_long(row["text"])]
    english = random.sample(short, SAMPLE)

    def scramble(text: str, *swaps: tuple[str, str]) -> str:
        table: dict[int, int] = {}
        for old, new in swaps:
            table |= str.maketrans(old, "".join(random.sample(new, len(old))))
        return text.lower().translate(table)

    latin = [scramble(text, (VOWELS, VOWELS), (CONSONANTS, CONSONANTS)) for text in english]
    ethiopic = [scramble(text, (ascii_lowercase, ETHIOPIC)) for text in english]
    means = [
        np.mean([_numbers(vector) for vector in encode(texts) if vector], axis=0)
        for texts in (english, latin, ethiopic)
    ]
    return np.rint(means).astype(np.int8).tobytes()


def measure_understanding(features: Features, baselines: bytes) -> NDArray[np.float64]:
    """About 1 for a text that is read as well as English, and 0 for one with no vector."""
    if not baselines:
        return np.zeros(len(features))
    english, *others = _numbers(baselines).reshape(BASELINES, -1)
    nonsense = np.array(others)
    lines = english - nonsense
    lines /= np.square(lines).sum(axis=1, keepdims=True) + 1e-9
    understanding = np.zeros(len(features))
    for place, vector in zip(*features.given_vectors, strict=True):
        # An encoder takes emoji or figures alone for a language, but makes little of them.
        if any(map(str.isalpha, features.texts[place])):
            understanding[place] = ((_numbers(vector) - nonsense) * lines).sum(axis=1).min()
    return understanding


def _numbers(vector: bytes) -> NDArray[np.float64]:
    return np.frombuffer(vector, np.int8).astype(np.float64)
