"""Turn texts into three families of features.

For "baby not feeding" they are:

- words: "baby", "not", "feeding";
- pairs of neighbours, by their first four letters: "^ baby", "baby not", "not feed", "feed $";
- fragments of 3 to 5 characters: " fe", "fee", "eedi", "ding " and so on. These carry
  misspellings, and the prefixes and suffixes of languages such as isiZulu.

A word or pair counts once in a text, however often it is repeated. Fragments belong to their word,
so a batch works them out once for each distinct word. That is where most of the speed comes from.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from classifier.arrays import Hashes, Ints, Mask, expand_runs, mark_firsts
from classifier.hashing import (
    PAIRS,
    WHOLE,
    count_fragments,
    hash_fragments,
    hash_pair,
    hash_stems,
    hash_words,
    in_family,
    number_distinct,
    scramble,
)
from classifier.words import split_words

# Raise this when any text's hashes change. Saved models are then refused, and rebuilt.
FEATURES_VERSION = 3

BATCH_CHARACTERS = 150_000
# A larger batch looks a feature up fewer times. `Features` keeps them all in memory anyway.
SHARED_BATCH_CHARACTERS = 400_000
# Word 0 of every batch stands between texts. No text holds it: control characters are dropped.
_EDGE = "\x01"
_LOW_BITS = np.uint64((1 << 46) - 1)


class Uses(NamedTuple):
    """Which text uses what, text after text."""

    texts: Ints
    items: Ints


class Lookups(NamedTuple):
    """All that scoring needs of a batch, whichever model does it."""

    uses: Uses  # Of words, once for each text.
    pair_texts: Ints
    words: tuple[Hashes, Ints]  # Each of these three as `number_distinct` gives it.
    pairs: tuple[Hashes, Ints]
    fragments: tuple[Hashes, Ints]


class Batch:
    """The features of some texts.

    Attributes:
        words: The distinct words, after the edge marker.
        sequence: Every word of every text as its number, with 0 before, between and after texts.
        word_hashes: (words,)
        fragment_hashes: The fragments of each word in turn.
        fragment_starts, fragment_lengths: (words,) Each word's run of `fragment_hashes`.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        written = [_EDGE]
        self.size = 0
        for text in texts:
            written += split_words(text)
            written.append(_EDGE)
            self.size += 1
        self.sequence = np.fromiter(map(numbers.__getitem__, written), np.int32, len(written))
        self.words = list(numbers)
        self.word_hashes = np.array(hash_words(self.words), np.uint64)
        self.fragment_hashes = hash_fragments(self.words)
        self.fragment_lengths = count_fragments(self.words)
        self.fragment_starts = self.fragment_lengths.cumsum() - self.fragment_lengths
        self._stems = np.array(hash_stems(self.words), np.uint64)

    @cached_property
    def lookups(self) -> Lookups:
        pair_texts, pairs = self.distinct_pairs()
        numbered = map(number_distinct, (self.word_hashes, pairs, self.fragment_hashes))
        return Lookups(self.distinct_words(), pair_texts, *numbered)

    def owners(self) -> Ints:
        """The text of each place in `sequence` but the last. An edge belongs to the next text."""
        owners: Ints = (self.sequence[:-1] == 0).cumsum() - 1
        return owners

    def written_words(self) -> Uses:
        """Each text's words in order, repeats included."""
        is_word = self.sequence[:-1] != 0
        return Uses(self.owners()[is_word], self.sequence[:-1][is_word].astype(np.intp))

    def distinct_words(self) -> Uses:
        texts, words = self.written_words()
        keys = texts << 32 | words
        keys.sort()
        keys = keys[mark_firsts(keys)]
        return Uses(keys >> 32, keys & 0xFFFFFFFF)

    def written_pairs(self) -> Hashes:
        """The hash of each place in `sequence` with the next."""
        stems = self._stems.take(self.sequence)
        return hash_pair(stems[:-1], stems[1:])

    def distinct_pairs(self) -> tuple[Ints, Hashes]:
        """The text and hash of each pair. An empty text has none."""
        keys = self.owners().view(np.uint64) << 46 | self.written_pairs() >> 16 & _LOW_BITS
        keys = keys[(self.sequence[:-1] | self.sequence[1:]) != 0]
        keys.sort()
        keys = keys[mark_firsts(keys)]
        return (keys >> 46).view(np.int64), in_family(PAIRS, keys << 16)

    def fragments_of(self, words: Ints) -> tuple[Ints, Hashes]:
        """The fragments of these words, each beside its word's position in the argument."""
        owners, places = expand_runs(self.fragment_starts[words], self.fragment_lengths[words])
        return owners, self.fragment_hashes.take(places)

    def fingerprints(self) -> Hashes:
        """(texts,) Equal for texts with the same folded words in the same order: for copies."""
        edges = (self.sequence == 0).nonzero()[0]
        _, places = expand_runs(np.zeros(self.size, np.intp), edges[1:] - edges[:-1])
        parts = scramble(self.word_hashes.take(self.sequence[:-1]) << 16 | places.view(np.uint64))
        return in_family(WHOLE, np.add.reduceat(parts, edges[:-1]))

    def is_symbol(self) -> Mask:
        """(words,) True for punctuation, emoji and the edge marker."""
        return np.array([not word[0].isalnum() for word in self.words])


class Features:
    """Texts whose features are worked out once, on first use, for any number of models."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list_texts(texts)

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def batches(self) -> tuple[Batch, ...]:
        return tuple(make_batches(self.texts, SHARED_BATCH_CHARACTERS))

    @cached_property
    def alone(self) -> tuple[Hashes, tuple[int, int, int]]:
        """The only text's hashes in order, and how many are words, pairs and fragments.

        One text has nothing to share, so it skips a batch's bookkeeping.
        """
        (text,) = self.texts
        written = split_words(text)
        distinct = set(written)
        stems = hash_stems([_EDGE, *written, _EDGE] if written else [])
        pairs = set(map(hash_pair, stems, stems[1:]))
        fragments = hash_fragments(distinct)
        hashes = np.concatenate((np.array([*hash_words(distinct), *pairs], np.uint64), fragments))
        hashes.sort()
        return hashes, (len(distinct), len(pairs), len(fragments))


def featurise(texts: Iterable[str] | Features) -> Features:
    """Prepare texts to be passed to several models, which then share the work."""
    return texts if isinstance(texts, Features) else Features(texts)


def list_texts(texts: Iterable[str] | Features) -> list[str]:
    if isinstance(texts, Features):
        return texts.texts
    if isinstance(texts, str):
        raise TypeError("Pass a list of texts, not one string.")
    listed = list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise TypeError(f"A text must be a string, not {type(text).__name__}.")
    return listed


def make_batches(texts: list[str], characters: int = BATCH_CHARACTERS) -> Iterator[Batch]:
    """Featurise about so many characters at a time, which bounds the working memory."""
    return map(Batch, split_by_length(texts, characters))


def split_by_length(
    texts: Sequence[str], characters: int = SHARED_BATCH_CHARACTERS
) -> Iterator[Sequence[str]]:
    """Cut a list into runs of about so many characters."""
    start = used = 0
    for end, text in enumerate(texts, start=1):
        used += len(text) + 1
        if used >= characters or end == len(texts):
            yield texts[start:end]
            start, used = end, 0
