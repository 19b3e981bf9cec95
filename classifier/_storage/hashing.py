"""Hash features, the same way in every process.

A feature's hash has its family in the top 2 bits, and leaves the low 16 free for a label's column.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import TypeVar
from zlib import crc32

import numpy as np

from classifier._storage.arrays import Hashes, Ints, distinct_per_owner, expand_runs

# Raise this when any text's hashes change. Saved models are then refused, and rebuilt.
FEATURES_VERSION = 3

# Three families are evidence. EXAMPLES holds a fingerprint of each example, and is never scored.
WORDS, PAIRS, FRAGMENTS, EXAMPLES = range(4)
FAMILIES = 4
FAMILY_STARTS = np.arange(FAMILIES, dtype=np.uint64) << np.uint64(62)

# Python's integers are quicker for one text, and arrays for many. Both give the same hashes.
Raw = TypeVar("Raw", int, Hashes)

_BODY = np.uint64((1 << 62) - (1 << 16))
_PAIR_FAMILY = PAIRS << 62
_ODD = 0x9E3779B97F4A7C15
_SPACE = np.uint64(ord(" "))
# Five characters times this matrix are the hashes of their first three, four and five.
_MULTIPLIERS = np.array(
    [
        [0xD1B54A32D192ED03, 0xA0761D6478BD642F, 0xBF58476D1CE4E5B9],
        [0xAEF17502108EF2D9, 0xE7037ED1A0B428DB, 0x94D049BB133111EB],
        [0xDB4F0B9175AE2165, 0x8EBC6AF09C88C6E3, 0xFF51AFD7ED558CCD],
        [0, 0x589965CC75374CC3, 0xC4CEB9FE1A85EC53],
        [0, 0, 0xC2B2AE3D27D4EB4F],
    ],
    np.uint64,
)


def hash_words(words: Iterable[str], letters: int | None = None) -> list[int]:
    """Hash each word, or only its first few letters."""
    return [crc32(word[:letters].encode()) << 16 for word in words]


def hash_pair(first: Raw, second: Raw) -> Raw:
    return first * 16_381 + second + _PAIR_FAMILY


def hash_fragments(words: Iterable[str]) -> Hashes:
    """Hash every run of 3 to 5 characters in " word ", word after word. Words hold no spaces."""
    codes = np.frombuffer(f" {'  '.join(words)}   ".encode("utf-32-le"), "<u4").astype(np.uint64)
    places = len(codes) - 4
    windows = np.ndarray((places, 5), np.uint64, codes, strides=(8, 8))
    # Only a fragment's first and last characters may be spaces.
    is_letter = np.ndarray((3, places), np.bool_, codes != _SPACE, offset=1, strides=(1, 1))
    return in_family(
        FRAGMENTS, (windows @ _MULTIPLIERS).compress((is_letter & is_letter[0]).ravel("F"))
    )


def count_fragments(words: list[str]) -> Ints:
    """How many hashes `hash_fragments` gives for each word."""
    return np.maximum(3 * np.fromiter(map(len, words), np.intp, len(words)) - 3, 1)


def drop_repeated_pairs(owners: Ints, pairs: Hashes) -> tuple[Ints, Hashes]:
    owners, bodies = distinct_per_owner(owners, ((pairs & _BODY) >> 16).view(np.int64))
    return owners, in_family(PAIRS, (bodies << 16).view(np.uint64))


def hash_sequences(words: Hashes, edges: Ints) -> Hashes:
    """Hash each run of words between two edges. The order of the words matters."""
    places = expand_runs(np.zeros(len(edges) - 1, np.intp), np.diff(edges))[1]
    parts: Hashes = words[:-1] << 16 | places.view(np.uint64)
    for _ in range(2):  # Spread every bit over the whole hash, so that different sums differ.
        parts *= _ODD
        parts ^= parts >> 32
    return in_family(EXAMPLES, np.add.reduceat(parts, edges[:-1]))


def hash_values(values: list[str]) -> Hashes:
    """Hash whole strings, one at a time."""
    return hash_bytes(value.encode(errors="surrogatepass") for value in values)


def hash_bytes(values: Iterable[bytes]) -> Hashes:
    digests = b"".join(blake2b(value, digest_size=8).digest() for value in values)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def in_family(family: int, raw: Hashes) -> Hashes:
    return raw & _BODY | np.uint64(family << 62)


def families_of(hashes: Hashes) -> Ints:
    return (hashes >> 62).view(np.int64)
