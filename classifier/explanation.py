"""What a model can say besides probabilities: why, how familiar a text is, and what it doubts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classifier._storage import hashing
from classifier._storage.arrays import Floats, Ints
from classifier.counts import Counts, Label
from classifier.features import WORD, Batch, split_words

# Numbers, punctuation and emoji belong to no language. They decide only when there is nothing else.
_WITHOUT_LETTERS = 0.001


@dataclass(frozen=True)
class WordWeight:
    """A word as it was written, `text[start:end]`, and its push for (+) or against each label."""

    word: str
    start: int
    end: int
    weights: dict[Label, float]


@dataclass(frozen=True)
class Explanation:
    """The words of a text, in order. Their weights and the baseline add up to the scores."""

    words: tuple[WordWeight, ...]
    baseline: dict[Label, float]

    @classmethod
    def build(
        cls, text: str, labels: tuple[Label, ...], weights: Floats, baseline: Floats
    ) -> "Explanation":
        """Pair a text's words with their weights, (words, labels).

        Only differences between labels matter to a probability, so each row is centred on zero.
        """
        rows = np.vstack([baseline, weights])
        rows -= rows.sum(axis=1, keepdims=True) / max(len(labels), 1)
        base, *by_word = (dict(zip(labels, row, strict=True)) for row in rows.tolist())
        matches = zip(WORD.finditer(text), by_word, strict=True)
        return cls(tuple(WordWeight(match[0], *match.span(), row) for match, row in matches), base)

    def __iter__(self) -> Iterator[WordWeight]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def scores(self) -> dict[Label, float]:
        """The log score of each label. Their softmax is what `predict_proba` returns."""
        return {
            label: baseline + sum(word.weights[label] for word in self.words)
            for label, baseline in self.baseline.items()
        }


class Disagreement(NamedTuple):
    """An example whose label the rest of the data contradicts."""

    position: int
    label: Label
    suggested: Label
    label_probability: float
    suggested_probability: float


def measure_familiarity(counts: Counts, batch: Batch, columns: Ints | None) -> Floats:
    """(texts,) The average familiarity of each text's words, by length. An empty text has none.

    A known word scores 1, and any other the square of the share of its fragments that are known.
    A misspelt word keeps most of its fragments. A foreign one has about half by chance, which
    squaring marks down.
    """
    hashes, (word_rows, _, fragment_rows), _ = batch.index
    known = counts.are_known(hashes, columns)
    is_word_known, known = known[word_rows], known[fragment_rows]
    shares = np.add.reduceat(known, batch.fragment_starts, dtype=np.intp) / batch.fragment_lengths
    by_word = np.maximum(shares**2, is_word_known)
    lengths = np.array([len(w) if w[0].isalpha() else _WITHOUT_LETTERS for w in batch.words])
    texts, words = batch.distinct_words()
    seen = np.bincount(texts, (by_word * lengths)[words], batch.size)
    return seen / np.maximum(np.bincount(texts, lengths[words], batch.size), _WITHOUT_LETTERS)


def measure_one_familiarity(counts: Counts, text: str) -> float:
    """The same for a single text, several times as fast: only unknown words need fragments."""
    words = list(dict.fromkeys(split_words(text)))
    lengths = {word: len(word) if word[0].isalpha() else _WITHOUT_LETTERS for word in words}
    are_known = counts.are_known(np.array(hashing.hash_words(words), np.uint64)).tolist()
    unknown = [word for word, is_known in zip(words, are_known, strict=True) if not is_known]
    seen = total = sum(lengths.values())
    if unknown:
        sizes = hashing.count_fragments(unknown)
        known = counts.are_known(hashing.hash_fragments(unknown))
        shares = np.add.reduceat(known, sizes.cumsum() - sizes, dtype=np.intp) / sizes
        by_word = dict(zip(unknown, (shares**2).tolist(), strict=True))
        seen = sum(length * by_word.get(word, 1) for word, length in lengths.items())
    return seen / max(total, _WITHOUT_LETTERS)
