"""How much of a text a model has seen before."""

import numpy as np

from classifier.arrays import Floats, Mask
from classifier.counts import Counts
from classifier.features import Batch

# Numbers, punctuation and emoji belong to no language. They decide only when there is nothing else.
_WITHOUT_LETTERS = 0.001


def measure_familiarity(counts: Counts, batch: Batch) -> Floats:
    """(texts,) The average familiarity of each text's words, by length. An empty text has none.

    A known word scores 1, and any other the square of the share of its fragments that are known.
    A misspelt word keeps most of its fragments. A foreign one has about half by chance, which
    squaring marks down.
    """
    is_word_known, known = _are_known(counts, batch)
    shares = np.add.reduceat(known, batch.fragment_starts, dtype=np.intp) / batch.fragment_lengths
    by_word = np.maximum(shares**2, is_word_known)
    lengths = np.array([len(w) if w[0].isalpha() else _WITHOUT_LETTERS for w in batch.words])
    texts, words = batch.distinct_words()
    seen = np.bincount(texts, (by_word * lengths)[words], batch.size)
    return seen / np.maximum(np.bincount(texts, lengths[words], batch.size), _WITHOUT_LETTERS)


def _are_known(counts: Counts, batch: Batch) -> tuple[Mask, Mask]:
    """Which words, and which fragments. In order and without repeats, many are quicker found."""
    if batch.size == 1:
        known = counts.are_known(np.append(batch.word_hashes, batch.fragment_hashes))
        return known[: len(batch.words)], known[len(batch.words) :]
    (words, word_places), (fragments, places) = batch.lookups.words, batch.lookups.fragments
    return counts.are_known(words)[word_places], counts.are_known(fragments)[places]
