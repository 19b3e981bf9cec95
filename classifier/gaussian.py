"""Bayes' rule over vectors: each label is a Gaussian with its own mean, and all share a covariance.

A label's score is minus half the squared Mahalanobis distance from its mean. The covariance says
which directions vary within a label anyway, such as a text's language or length, and they count
for little. It is shrunk towards a sphere, since it has far more numbers than there are examples.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from classifier._storage.arrays import Floats, Mask
from classifier.counts import Label
from classifier.vectors import TYPICAL_VALUE, VectorSums, stack_vectors

# The sphere counts as this many examples. From 300 to 2,000 did about equally well.
SPHERE_EXAMPLES = 750


class _Fit(NamedTuple):
    means: Floats  # (labels, size)
    scatter: Floats  # (size, size) The covariance times `examples`.
    examples: float


class GaussianScorer:
    """The arithmetic for one state of the sums. None is done until a vector is scored."""

    def __init__(self, sums: VectorSums, labels: tuple[Label, ...]) -> None:
        self._sums, self._labels = sums, labels

    @property
    def has_learned(self) -> bool:
        return self._sums.size > 0

    def score(self, vectors: list[bytes]) -> Floats:
        """(vectors, labels) Log likelihoods, up to a constant for each vector."""
        directions, offsets = self._discriminants
        scores = self._stack(vectors) @ directions + offsets
        return self._in_model_order(scores * self._fit.examples, self._sums.copies.examples > 0)

    def score_left_out(self, vectors: list[bytes]) -> Floats:
        """The same, as though no copy of each vector had been learned.

        Leaving copies out moves their label's mean away, and takes one outer product from the
        scatter. Woodbury's identity then gives the new distances without another inversion.
        """
        means, scatter, examples = self._fit
        table = self._stack(vectors)
        whitened = np.linalg.solve(scatter, table.T).T
        to_means, between = whitened @ means.T, means @ self._discriminants[0]
        # The product of a vector's offsets from means i and j is half[i] + half[j] + between[i, j].
        half = (whitened * table).sum(axis=1, keepdims=True) / 2 - to_means
        distances = 2 * half + between.diagonal()

        copies, sizes = self._sums.copies_of(vectors), self._sums.copies.examples
        stretch = sizes / np.maximum(sizes - copies, 1)
        removed = np.where(copies < sizes, copies * stretch, 0)
        for row in removed.any(axis=1).nonzero()[0]:
            own = removed[row].nonzero()[0]
            products = half[row, own, None] + half[row] + between[own]
            inner = np.diag(1 / removed[row, own]) - products[:, own]
            distances[row] += (products * np.linalg.solve(inner, products)).sum(axis=0)
        left = examples - copies.sum(axis=1, keepdims=True)
        return self._in_model_order(-distances * stretch**2 * left / 2, copies < sizes)

    @cached_property
    def _fit(self) -> _Fit:
        moments, copies = self._sums.moments(), self._sums.copies
        sums = np.array([moments.sums[label] for label in copies.labels], np.float64)
        means, examples = sums / copies.examples[:, None], float(copies.examples.sum())
        scatter = moments.products - sums.T @ means
        scatter[np.diag_indices(self._sums.size)] += SPHERE_EXAMPLES * TYPICAL_VALUE**2
        return _Fit(means, scatter, examples + SPHERE_EXAMPLES)

    @cached_property
    def _discriminants(self) -> tuple[Floats, Floats]:
        """With a shared covariance, scores are linear: (size, labels) slopes, (labels,) offsets."""
        means, scatter, _ = self._fit
        directions = np.linalg.solve(scatter, means.T)
        return directions, -(means * directions.T).sum(axis=1) / 2

    def _stack(self, vectors: list[bytes]) -> Floats:
        self._sums.check_size(len(vectors[0]))
        return stack_vectors(vectors, self._sums.size).astype(np.float64)

    def _in_model_order(self, scores: Floats, has_mean: Mask) -> Floats:
        """Centre each row on zero, which is also the score of a label that has no vectors."""
        has_mean = np.broadcast_to(has_mean, scores.shape)
        total = (scores * has_mean).sum(axis=1, keepdims=True)
        centred = (scores - total / np.maximum(has_mean.sum(axis=1, keepdims=True), 1)) * has_mean
        ordered = np.zeros((len(scores), len(self._labels)))
        ordered[:, [self._labels.index(label) for label in self._sums.copies.labels]] = centred
        return ordered
