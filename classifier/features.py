"""Turn texts into three families of features, with no rule that belongs to one language.

For "baby not feeding" they are:

- words: "baby", "not", "feeding";
- pairs of neighbours, by their first four letters: "^ baby", "baby not", "not feed", "feed $";
- fragments of 3 to 5 characters: " fe", "fee", "eedi", "ding " and so on. These carry
  misspellings, and the prefixes and suffixes of languages such as isiZulu.

A word or pair counts once in a text, however often it is repeated. Fragments belong to their word,
so a batch works them out once for each distinct word. That is where most of the speed comes from.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from classifier._storage import hashing
from classifier._storage.arrays import (
    Floats,
    Hashes,
    Ints,
    distinct_per_owner,
    expand_runs,
    sum_rows,
)

Texts: TypeAlias = Iterable[str]
Vectors: TypeAlias = Iterable[bytes | memoryview | NDArray[np.int8] | None]

BATCH_TEXTS = 2**18  # The most that `distinct_per_owner` can tell apart.
BATCH_CHARACTERS = 150_000
# A larger batch looks a feature up fewer times. `Features` keeps them all in memory anyway.
SHARED_BATCH_CHARACTERS = 400_000
# Word 0 of every batch stands between texts. No text holds it: control characters are dropped.
_EDGE = "\x01"
_PAIR_LETTERS = 4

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


def damp(features: Any) -> Any:
    """Scale a sum over so many features. They overlap, so twice as many say less than double."""
    return (features + 1.0) ** -0.5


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
        # The text of each place in `sequence` but the last. An edge belongs to the next text.
        self._owners = (self.sequence[:-1] == 0).cumsum() - 1
        self.word_hashes = np.array(hashing.hash_words(self.words), np.uint64)
        self.fragment_hashes = hashing.hash_fragments(self.words)
        self.fragment_lengths = hashing.count_fragments(self.words)
        self.fragment_starts = self.fragment_lengths.cumsum() - self.fragment_lengths
        self._stems = np.array(hashing.hash_words(self.words, _PAIR_LETTERS), np.uint64)

    @cached_property
    def index(self) -> tuple[Hashes, list[Ints], Ints]:
        """The distinct hashes, the place among them of each family's, and the text of each pair."""
        pair_texts, pairs = self.distinct_pairs()
        every = np.concatenate([self.word_hashes, pairs, self.fragment_hashes])
        hashes, places = np.unique(every, return_inverse=True)
        return hashes, np.split(places, [len(self.words), len(self.words) + len(pairs)]), pair_texts

    @property
    def hashes(self) -> Hashes:
        return self.index[0]

    def sum_by_text(self, weights: Floats) -> Floats:
        """(texts, labels) Add up each text's weights, given a row for each of `hashes`."""
        _, (word_rows, pair_rows, fragment_rows), pair_texts = self.index
        texts, words = self.distinct_words()
        word_counts = np.bincount(texts, minlength=self.size)
        pair_counts = np.bincount(pair_texts, minlength=self.size)
        fragment_counts = np.bincount(texts, self.fragment_lengths[words], self.size)
        by_word = sum_rows(weights, fragment_rows, self.fragment_lengths)
        sums: Floats = sum_rows(weights, word_rows[words], word_counts) * damp(word_counts)[:, None]
        sums += sum_rows(weights, pair_rows, pair_counts) * damp(pair_counts)[:, None]
        sums += sum_rows(by_word, words, word_counts) * damp(fragment_counts)[:, None]
        return sums

    def written_words(self) -> tuple[Ints, Ints]:
        """The text and number of each word in order, repeats included."""
        is_word = self.sequence[:-1] != 0
        return self._owners[is_word], self.sequence[:-1][is_word].astype(np.intp)

    def distinct_words(self) -> tuple[Ints, Ints]:
        return distinct_per_owner(*self.written_words())

    def written_pairs(self) -> Hashes:
        """The hash of each place in `sequence` with the next."""
        stems = self._stems.take(self.sequence)
        return hashing.hash_pair(stems[:-1], stems[1:])

    def distinct_pairs(self) -> tuple[Ints, Hashes]:
        """The text and hash of each pair. An empty text has none."""
        has_word = (self.sequence[:-1] | self.sequence[1:]) != 0
        return hashing.drop_repeated_pairs(self._owners[has_word], self.written_pairs()[has_word])

    def fragments_of(self, words: Ints) -> tuple[Ints, Hashes]:
        """The fragments of these words, each beside its word's position in the argument."""
        owners, places = expand_runs(self.fragment_starts[words], self.fragment_lengths[words])
        return owners, self.fragment_hashes.take(places)

    def fingerprints(self) -> Hashes:
        """(texts,) Equal for copies: texts with the same folded words in the same order."""
        edges = (self.sequence == 0).nonzero()[0]
        return hashing.hash_sequences(self.word_hashes.take(self.sequence), edges)


class OneText:
    """A batch's `hashes` and `sum_by_text` for a single text, which is how messages arrive.

    A batch shares work between texts. Skipping that bookkeeping makes one text three times as fast.
    """

    def __init__(self, text: str) -> None:
        written = split_words(text)
        words = set(written)
        stems = hashing.hash_words([_EDGE, *written, _EDGE] if written else [], _PAIR_LETTERS)
        pairs = set(map(hashing.hash_pair, stems, stems[1:]))
        fragments = hashing.hash_fragments(words)
        words_and_pairs = np.array([*hashing.hash_words(words), *pairs], np.uint64)
        self.hashes = np.concatenate((words_and_pairs, fragments))
        self.hashes.sort()
        lengths = len(words), len(pairs), len(fragments)
        self._factors = np.array([list(map(damp, lengths))], np.float32).repeat(lengths, axis=1)

    def sum_by_text(self, weights: Floats) -> Floats:
        sums: Floats = self._factors.dot(weights)
        return sums


class Features:
    """Texts whose features are worked out once, on first use, for any number of models.

    Attributes:
        vectors: Each text's vector as bytes, or None for a text that has none.
    """

    def __init__(self, texts: Iterable[str], vectors: Vectors | None = None) -> None:
        self.texts = list_texts(texts)
        self.vectors = _list_vectors(vectors, len(self.texts))

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def batches(self) -> list[Batch]:
        return list(make_batches(self.texts, SHARED_BATCH_CHARACTERS))

    @cached_property
    def only_text(self) -> OneText:
        return OneText(*self.texts)

    @property
    def given_vectors(self) -> tuple[list[int], list[bytes]]:
        """The positions of the texts that have a vector, and those vectors."""
        places = [place for place, vector in enumerate(self.vectors) if vector]
        return places, list(filter(None, self.vectors))

    def without_vectors(self) -> "Features":
        """The same texts, sharing whatever has been worked out so far."""
        plain = copy(self)
        plain.vectors = [None] * len(self)
        return plain

    def pick(self, places: Iterable[int]) -> "Features":
        places = list(places)
        return Features([self.texts[i] for i in places], [self.vectors[i] for i in places])


def featurise(texts: Texts, vectors: Vectors | None = None) -> Features:
    """Prepare texts to be passed to several models, which then share the work.

    `vectors` has one entry for each text: a row from `round_vectors`, its bytes, or None.
    """
    return texts if isinstance(texts, Features) and vectors is None else Features(texts, vectors)


def _list_vectors(vectors: Vectors | None, texts: int) -> list[bytes | None]:
    if vectors is None:
        return [None] * texts
    listed: list[bytes | None] = []
    for vector in vectors:
        is_row = isinstance(vector, np.ndarray) and vector.dtype == np.int8 and vector.ndim == 1
        if not (is_row or vector is None or isinstance(vector, bytes | memoryview)):
            raise TypeError("A vector must be a row from `round_vectors`, its bytes, or None.")
        listed.append(None if vector is None else bytes(vector) or None)
    if len(listed) != texts:
        raise ValueError(f"Got {texts} texts but {len(listed)} vectors.")
    if len(set(map(len, filter(None, listed)))) > 1:
        raise ValueError("The vectors must all be of one size.")
    return listed


def list_texts(texts: Texts) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("Pass a list of texts, not one string.")
    listed = list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise TypeError(f"A text must be a string, not {type(text).__name__}.")
    return listed


def make_batches(texts: Texts, characters: int = BATCH_CHARACTERS) -> Iterable[Batch]:
    """Featurise about so many characters at a time, which bounds the working memory."""
    if isinstance(texts, Features):
        return texts.batches
    return map(Batch, split_by_length(list_texts(texts), characters))


def split_by_length(
    texts: Sequence[str], characters: int = SHARED_BATCH_CHARACTERS
) -> Iterator[Sequence[str]]:
    """Cut a list into runs of about so many characters."""
    start = used = 0
    for end, text in enumerate(texts, start=1):
        used += len(text) + 1
        if used >= characters or end in (len(texts), start + BATCH_TEXTS):
            yield texts[start:end]
            start, used = end, 0
