"""Turn texts into hashed features: words, pairs of words, and fragments of words."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise
from zlib import crc32

import numpy as np

from classifier.arrays import Hashes, Ints
from classifier.words import split_words

FEATURES_VERSION = 0
WORDS, PAIRS, FRAGMENTS, WHOLE = range(4)
FAMILIES = 4
FAMILY_SHIFT = 62
HASH_MASK = (1 << 62) - (1 << 16)


def _hash(family: int, text: str) -> int:
    digest = blake2b(text.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") & HASH_MASK | family << FAMILY_SHIFT


def hash_word(word: str) -> list[int]:
    padded = f" {word} ".encode()
    grams = {crc32(padded[i : i + n]) for n in (3, 4, 5) for i in range(len(padded) - n + 1)}
    return [_hash(WORDS, word), *(g << 16 | FRAGMENTS << FAMILY_SHIFT for g in grams)]


@dataclass(frozen=True)
class Features:
    texts: list[str]
    rows: Ints
    hashes: Hashes
    fingerprints: Hashes

    def __len__(self) -> int:
        return len(self.texts)


def featurise(texts: Iterable[str], plain: bool = False) -> Features:
    texts = list(texts)
    rows: list[int] = []
    hashes: list[int] = []
    prints = []
    for row, text in enumerate(texts):
        words = split_words(text)
        found: Iterable[int] = [_hash(WORDS, w) for w in words]
        if not plain:
            found = {h for w in set(words) for h in hash_word(w)}
            found |= {_hash(PAIRS, f"{a} {b}") for a, b in pairwise(words)}
        hashes += found
        rows += [row] * (len(hashes) - len(rows))
        prints.append(_hash(WHOLE, " ".join(words)))
    return Features(
        texts, np.array(rows, np.intp), np.array(hashes, np.uint64), np.array(prints, np.uint64)
    )
