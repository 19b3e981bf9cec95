"""Bayes' rule over vectors: each label is a Gaussian with its own mean, and all share a covariance.

A label's score is minus half the squared Mahalanobis distance from its mean. The covariance says
which directions vary within a label anyway, such as a text's language or length, and they count
for little. It is shrunk towards a sphere, since it has far more numbers than there are examples.

One mean suits a topic, but emergencies are of many kinds. So on request each label's covariance
also leans towards that of its own examples, which is regularised discriminant analysis.
"""

from functools import cached_property

import numpy as np

from classifier._storage.arrays import Floats, Mask
from classifier.counts import Label
from classifier.vectors import TYPICAL_VALUE, VectorSums, stack_vectors

# The sphere counts as this many examples. From 300 to 2,000 did about equally well.
SPHERE_EXAMPLES = 750
# The most of a label's own covariance that comes from its own examples. A rare label gets less.
OWN_SHARE = 0.1


class GaussianScorer:
    """The arithmetic for one state of the sums. None is done until a vector is scored."""

    def __init__(self, sums: VectorSums, labels: tuple[Label, ...]) -> None:
        self._sums, self._labels = sums, labels

    @property
    def has_learned(self) -> bool:
        return self._sums.size > 0

    def score(self, vectors: list[bytes]) -> Floats:
        """(vectors, labels) Log likelihoods, up to a constant for each vector."""
        table = self._stack(vectors)
        if self._sums.is_by_label:
            columns = [
                peak - np.square((table - mean).astype(np.float32) @ whitening).sum(axis=1) / 2
                for mean, whitening, peak in self._own_gaussians
            ]
            scores = np.column_stack(columns)
        else:
            slopes, offsets = self._discriminants
            scores = table @ slopes + offsets
        return self._in_model_order(scores, self._sums.copies.examples > 0)

    def score_left_out(self, vectors: list[bytes]) -> Floats:
        """The same, as though no copy of each vector had been learned.

        This is exact for a shared covariance. A label's own keeps its share, which hardly moves.
        """
        table, copies = self._stack(vectors), self._sums.copies_of(vectors)
        means, gaussians = self._fit()
        scores = [self._leave_out(table, copies, means, *each) for each in gaussians]
        if self._sums.is_by_label:
            scores = [each[:, [column]] for column, each in enumerate(scores)]
        return self._in_model_order(np.hstack(scores), copies < self._sums.copies.examples)

    def _leave_out(
        self, table: Floats, copies: Floats, means: Floats, scatter: Floats, weights: Floats
    ) -> Floats:
        """(vectors, labels) The scores under one covariance.

        Leaving copies out moves their label's mean away, and takes one outer product from the
        scatter. Woodbury's identity then gives the new distances without another inversion.
        """
        precision = np.linalg.inv(scatter)
        whitened, between = table @ precision, means @ precision @ means.T
        # The product of a vector's offsets from means i and j is half[i] + half[j] + between[i, j].
        half = (whitened * table).sum(axis=1, keepdims=True) / 2 - whitened @ means.T
        distances = 2 * half + between.diagonal()
        log_volumes = np.full((len(table), 1), np.linalg.slogdet(scatter)[1])

        sizes = self._sums.copies.examples
        stretch = sizes / np.maximum(sizes - copies, 1)
        removed = np.where(copies < sizes, copies * stretch * weights, 0)
        for row in np.flatnonzero(removed.any(axis=1)):
            own = removed[row].nonzero()[0]
            products = half[row, own, None] + half[row] + between[own]
            inner = np.diag(1 / removed[row, own]) - products[:, own]
            distances[row] += (products * np.linalg.solve(inner, products)).sum(axis=0)
            log_volumes[row] += np.linalg.slogdet(inner * removed[row, own])[1]
        left = (sizes - copies) @ weights[:, None] + SPHERE_EXAMPLES
        scores: Floats = len(scatter) * np.log(left) - log_volumes - distances * stretch**2 * left
        return scores / 2

    def _fit(self) -> tuple[Floats, list[tuple[Floats, Floats]]]:
        """The means, and each covariance's scatter beside what each label weighs in it.

        A scatter is a covariance times the weight of its examples, the sphere's included.
        """
        moments, copies = self._sums.moments(), self._sums.copies
        sums = np.array([moments.sums[label] for label in copies.labels], np.float64)
        sizes = copies.examples
        means = sums / sizes[:, None]
        shared = sum(moments.products.values()) - sums.T @ means
        sphere = SPHERE_EXAMPLES * TYPICAL_VALUE**2 * np.eye(self._sums.size)
        if not self._sums.is_by_label:
            return means, [(shared + sphere, np.ones(len(sums)))]
        gaussians = []
        for column, label in enumerate(copies.labels):
            own = moments.products[label] - np.outer(sums[column], means[column])
            share = OWN_SHARE * sizes[column] / (sizes[column] + SPHERE_EXAMPLES)
            extra = share * sizes.sum() / sizes[column]
            weights = 1 - share + extra * (np.arange(len(sums)) == column)
            gaussians.append(((1 - share) * shared + extra * own + sphere, weights))
        return means, gaussians

    def _covariance(self, scatter: Floats) -> Floats:
        return scatter / float(self._sums.copies.examples.sum() + SPHERE_EXAMPLES)

    @cached_property
    def _discriminants(self) -> tuple[Floats, Floats]:
        """With a shared covariance, scores are linear: (size, labels) slopes, (labels,) offsets."""
        means, [(scatter, _)] = self._fit()
        slopes = np.linalg.solve(self._covariance(scatter), means.T)
        return slopes, -(means * slopes.T).sum(axis=1) / 2

    @cached_property
    def _own_gaussians(self) -> list[tuple[Floats, Floats, float]]:
        """Each label's mean, the matrix that whitens offsets from it, and its score at the mean."""
        means, gaussians = self._fit()
        roots = (np.linalg.cholesky(self._covariance(scatter)) for scatter, _ in gaussians)
        return [
            (mean, np.linalg.inv(root).T.astype(np.float32), -np.log(root.diagonal()).sum())
            for mean, root in zip(means, roots, strict=True)
        ]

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
