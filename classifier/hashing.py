"""Hash words and their fragments with array arithmetic, the same way in every process.

A feature's hash has its family in the top 2 bits, and leaves the low 16 free for a label's column.
"""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from classifier.arrays import Hashes, Ints

# Three families are evidence. WHOLE holds one fingerprint for each example, and is never scored.
WORDS, PAIRS, FRAGMENTS, WHOLE = range(4)
FAMILIES = 4
FAMILY_STARTS = np.arange(FAMILIES, dtype=np.uint64) << np.uint64(62)

_ODD = np.uint64(0x9E3779B97F4A7C15)
_SPACE = ord(" ")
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


class Spelling(NamedTuple):
    """The raw hashes of some words, before they are given a family."""

    words: Hashes  # (words,)
    stems: Hashes  # (words,) Of the first four letters.
    fragments: Hashes  # (fragments,) Word after word.
    starts: Ints  # (words,) Where each word's fragments begin.
    lengths: Ints  # (words,) How many it has.


def spell(words: list[str]) -> Spelling:
    """Hash words that hold no space, and every run of 3 to 5 characters in " word "."""
    # Three spaces apart, the five characters that open a word never reach the next word.
    codes = np.frombuffer(f" {'   '.join(words)}    ".encode("utf-32-le"), "<u4").astype(np.uint64)
    is_letter = codes != _SPACE
    windows = np.ndarray((len(codes) - 4, 5), np.uint64, codes, strides=(8, 8))
    letters = is_letter[1:].nonzero()[0]
    grid = windows[letters] @ _MULTIPLIERS
    grid ^= grid >> 32

    # Only a fragment's first and last characters may be padding.
    inside = np.ndarray((len(codes) - 3, 3), np.bool_, is_letter, offset=1, strides=(1, 1))
    fragments = grid[inside[letters]]
    sizes = np.fromiter(map(len, words), np.intp, len(words))
    lengths = np.maximum(3 * sizes - 3, 1)
    starts = lengths.cumsum() - lengths
    stems = grid[sizes.cumsum() - sizes, 2]
    return Spelling(np.add.reduceat(fragments, starts), stems, fragments, starts, lengths)


def combine(first: Hashes, second: Hashes) -> Hashes:
    """Hash two hashes, in a way that depends on their order."""
    mixed = first * _ODD + second
    mixed ^= mixed >> 32
    mixed *= _ODD
    return mixed


def hash_values(values: list[str]) -> Hashes:
    """Hash whole strings, one at a time."""
    encoded = (value.encode(errors="surrogatepass") for value in values)
    digests = b"".join(blake2b(value, digest_size=8).digest() for value in encoded)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def in_family(family: int, raw: Hashes) -> Hashes:
    hashes: Hashes = raw & np.uint64((1 << 62) - (1 << 16)) | FAMILY_STARTS[family]
    return hashes


def families_of(hashes: Hashes) -> Ints:
    return (hashes >> 62).view(np.int64)
