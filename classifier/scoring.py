"""Score texts with the blended views."""

from math import exp

import numpy as np

from classifier.arrays import Floats, Hashes, softmax, sum_rows
from classifier.blend import Blend
from classifier.counting import sight_every_family
from classifier.counts import Counts
from classifier.features import Batch, Features
from classifier.folding import FoldedWeights, price_folding
from classifier.hashing import WHOLE, families_of
from classifier.held_out import read_held_out
from classifier.views import VIEWS, Sizes, damp, log_prior, read_cells


class BlendedScorer:
    """The default model's arithmetic, for one state of its counts and blend.

    Making one takes time in proportion to the labels, never the features, so a model that has just
    learned something predicts as fast as one that has not.
    """

    sight = staticmethod(sight_every_family)

    def __init__(self, counts: Counts, blend: Blend) -> None:
        self._counts = counts
        self._blend = blend
        self._sizes = Sizes.measure(counts.totals)
        self._weights = np.array(blend.weights, np.float32).reshape(-1, len(VIEWS))
        self._cell_weights = np.ascontiguousarray(self._weights[:, :-1])
        # A row for each family, and a last row of zeros for unknown features.
        self._size_weights = np.zeros((WHOLE + 1, len(counts.labels)), np.float32)
        self._size_weights[:WHOLE] = self._weights[:, -1:] * self._sizes.size_view
        self._biases = blend.biases_of(counts.labels)
        self._folded: FoldedWeights | None = None
        self._until_folding = price_folding(counts)
        self._baseline = log_prior(counts.examples) + self._biases

    def score(self, batch: Batch) -> Floats:
        """(texts, labels) Log scores. Fragments add up to words, and words and pairs to texts."""
        (texts, words), pair_texts, *families = batch.lookups
        word_counts = np.bincount(texts, minlength=batch.size)
        pair_counts = np.bincount(pair_texts, minlength=batch.size)
        fragment_counts = np.bincount(texts, batch.fragment_lengths[words], batch.size)

        (table, rows), pairs, fragments = ((self._weigh(each), rows) for each, rows in families)
        sums = sum_rows(table, rows[words], word_counts) * damp(word_counts)[:, None]
        sums += sum_rows(*pairs, pair_counts) * damp(pair_counts)[:, None]
        by_word = sum_rows(*fragments, batch.fragment_lengths)
        sums += sum_rows(by_word, words, word_counts) * damp(fragment_counts)[:, None]
        return self._sharpen(sums + self._baseline)

    def score_alone(self, features: Features) -> Floats:
        """(labels,) The log scores of a single text."""
        hashes, lengths = features.alone
        self._until_folding -= 1
        if self._until_folding < 0 and self._folded is None:
            self._folded = FoldedWeights(self._counts, self._weigh)
        weights = self._weigh(hashes) if self._folded is None else self._folded.look_up(hashes)
        factors = np.array([damp(length) for length in lengths], np.float32).repeat(lengths)
        scores: Floats = factors.dot(weights) + self._baseline
        return scores * self._sharpness_of(scores)

    def score_held_out(self, batch: Batch) -> Floats:
        """(texts, labels) The scores that each text would get had no copy of it been learned."""
        views, examples = read_held_out(self._counts, batch)
        sums = np.tensordot(self._weights.ravel(), views, 1)
        return self._sharpen(sums + log_prior(examples) + self._biases)

    def explain(self, batch: Batch) -> tuple[Floats, Floats]:
        """The parts of the only text's scores: (written words, labels), and (labels,) the rest."""
        weights = self._weigh_words(batch)
        sharpness = self._sharpness_of(weights.sum(axis=0) + self._baseline)
        return weights * sharpness, self._baseline * sharpness

    def _sharpen(self, scores: Floats) -> Floats:
        confidence = softmax(scores).max(axis=1, keepdims=True, initial=0)
        sharpened: Floats = scores * self._blend.sharpness_at(confidence)
        return sharpened

    def _sharpness_of(self, scores: Floats) -> float:
        """The factor that `_sharpen` applies, without the cost of arrays for a single text."""
        listed = scores.tolist()
        best = max(listed, default=0.0)
        return self._blend.sharpness_at(1 / (sum([exp(score - best) for score in listed]) or 1))

    def _weigh_words(self, batch: Batch) -> Floats:
        """(written words, labels) Each word's part in the score of a batch's only text.

        A word takes its own weight, its fragments', and half of each pair that it is in (all of a
        pair with the text's edge). What is written twice is counted once, so the repeats share it.
        """
        words = batch.sequence[1:-1]
        if not len(words):
            return np.zeros((0, len(self._baseline)))
        fragments = self._weigh(batch.fragment_hashes)
        by_word = np.add.reduceat(fragments, batch.fragment_starts, dtype=np.float64)
        by_word *= damp(batch.fragment_lengths[1:].sum())
        by_word += self._weigh(batch.word_hashes) * damp(len(batch.words) - 1)
        pairs, places, repeats = np.unique(
            batch.written_pairs(), return_inverse=True, return_counts=True
        )
        halves = (self._weigh(pairs) * damp(len(pairs)) / repeats[:, None])[places] / 2
        halves[[0, -1]] *= 2
        weights: Floats = (
            by_word[words] / np.bincount(words)[words, None] + halves[:-1] + halves[1:]
        )
        return weights

    def _weigh(self, hashes: Hashes) -> Floats:
        """(hashes, labels) The blended weight of each feature. An unknown one weighs nothing."""
        found = self._counts.table.find(hashes)
        families, labels = families_of(hashes), len(self._baseline)
        family = families.take(found.feature)
        views, known = read_cells(found, len(hashes), self._sizes, family * labels + found.column)
        blended = (self._cell_weights @ views).take(family * len(family) + np.arange(len(family)))
        weights = self._size_weights.take(np.where(known, families, WHOLE), axis=0)
        weights.ravel()[found.feature * labels + found.column] += blended
        return weights
