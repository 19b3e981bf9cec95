"""Count the features of labelled texts. This is the whole of training."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from classifier.arrays import Hashes, Ints, sum_by_key
from classifier.cells import Cells
from classifier.counts import Counts
from classifier.examples import Answers
from classifier.features import Batch

# Some features, the column of the label that each came with, and how many times it counts.
Sightings: TypeAlias = tuple[Hashes, Ints, Ints]
Sighter: TypeAlias = Callable[[Batch, Ints, Ints], list[Sightings]]


def count_examples(batches: Iterable[Batch], answers: Answers, sight: Sighter) -> Counts:
    """Count what `sight` sees in each batch, and each example's fingerprint."""
    piles: list[Cells] = []
    start = 0
    for batch in batches:
        part = slice(start, start + batch.size)
        start += batch.size
        columns, weights = answers.columns[part], answers.weights[part]
        cells = tally([*sight(batch, columns, weights), (batch.fingerprints(), columns, weights)])
        # Joining only piles of like size, as a merge sort does, keeps the total work near linear.
        while piles and len(piles[-1]) < 2 * len(cells):
            cells = piles.pop().plus(cells)
        piles.append(cells)
    while len(piles) > 1:
        piles.append(piles.pop().plus(piles.pop()))
    return Counts(answers.labels, *piles)


def tally(sightings: list[Sightings]) -> Cells:
    keys = np.concatenate([hashes | columns.astype(np.uint64) for hashes, columns, _ in sightings])
    return Cells.checked(*sum_by_key(keys, np.concatenate([times for _, _, times in sightings])))


def sight_every_family(batch: Batch, columns: Ints, weights: Ints) -> list[Sightings]:
    """See words, pairs and fragments, as the default model does."""
    texts, words = batch.distinct_words()
    keys, times = sum_by_key(words << 16 | columns[texts], weights[texts])
    words, word_columns = keys >> 16, keys & 0xFFFF
    owners, fragments = batch.fragments_of(words)
    pair_texts, pairs = batch.distinct_pairs()
    return [
        (batch.word_hashes[words], word_columns, times),
        (pairs, columns[pair_texts], weights[pair_texts]),
        (fragments, word_columns[owners], times[owners]),
    ]
