"""All that is learned from vectors: each label's sum of them, and the sum of their outer products.

A vector says what a text means, and comes from a sentence encoder of the caller's choice. Vectors
are rounded to integers, so learning is still addition, unlearning is subtraction, and both are
exact.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from classifier._storage.arrays import Floats, Hashes, Ints
from classifier._storage.cells import Cells, NotLearnedError
from classifier._storage.hashing import EXAMPLES, WORDS, families_of, hash_bytes, in_family
from classifier.counts import Counts, Label, Labels, Weights, read_targets
from classifier.features import Features

# The root mean square of a rounded vector's numbers. A byte holds five times as much.
TYPICAL_VALUE = 24
# Up to this many vectors are kept as they are, since the products of just one take megabytes.
MOST_LISTED = 1_000
# A float holds the summed products of this many vectors exactly, whatever their weights.
EXACT_ROWS = 256


def round_vectors(vectors: ArrayLike) -> NDArray[np.int8]:
    """(texts, size) Scale an encoder's vectors to one length, and round each number to a byte."""
    table = np.asarray(vectors, np.float64)
    if table.ndim != 2 or not table.shape[1] or not np.isfinite(table).all():
        raise ValueError("Pass a table of finite numbers, with a row for each text.")
    sizes = np.sqrt(np.mean(table**2, axis=1, keepdims=True))
    rounded: NDArray[np.int8] = (
        np.rint(TYPICAL_VALUE * table / (sizes + 1e-300)).clip(-127, 127).astype(np.int8)
    )
    return rounded


def average_vectors(*vectors: bytes) -> bytes:
    """One vector for what several texts say together."""
    mean = stack_vectors(list(vectors), len(vectors[0])).mean(axis=0, keepdims=True)
    return round_vectors(mean).tobytes()


def stack_vectors(vectors: list[bytes], size: int) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), size)


@dataclass
class Moments:
    """The weighted sums of vectors and of their outer products, by label.

    The products of all labels may be kept together, under None.
    """

    sums: dict[Label, Ints]
    products: dict[Label | None, Ints]

    def add(self, other: "Moments", sign: int) -> None:
        for key, total in other.products.items():
            self.products[key] = self.products.get(key, 0) + sign * total
        for label, total in other.sums.items():
            self.sums[label] = self.sums.get(label, 0) + sign * total


class Whitener:
    """Prepares vectors for comparing, so that what every text has in common counts for little.

    It takes away the mean of some learned vectors, and damps the directions in which they vary
    most. It keeps no link to them, so it stays as it is when they change.
    """

    def __init__(self, learned: "VectorSums") -> None:
        moments, examples = learned.moments(), learned.copies.examples.sum()
        self._mean = (np.sum([*moments.sums.values()], axis=0) / examples).astype(np.float32)
        covariance = sum(moments.products.values()) / examples
        covariance -= np.outer(self._mean, self._mean)
        # Shrunk far more than for classifying: full whitening would magnify mere noise.
        covariance += TYPICAL_VALUE**2 * np.eye(learned.size)
        self._matrix = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)

    def apply(self, vectors: list[bytes]) -> Floats:
        """(vectors, size) Rows of length one, whose products are their cosine similarities."""
        rows: Floats = (stack_vectors(vectors, len(self._mean)) - self._mean) @ self._matrix
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-20
        return rows


class VectorSums:
    """The vectors of a model's examples. It holds nothing until it is given one.

    Attributes:
        size: How many numbers each vector has, or 0 while there are none.
        copies: How often each label came with each vector, and with each text that had a vector.
        is_by_label: Whether each label has its own products.
    """

    def __init__(self, is_by_label: bool = False) -> None:
        self.size, self.copies, self.is_by_label = 0, Counts(), is_by_label
        self._held: Counter[tuple[Label, bytes]] | Moments = Counter()

    @classmethod
    def count(
        cls, features: Features, labels: Labels, weights: Weights, is_by_label: bool
    ) -> "VectorSums":
        """Sum the vectors of those examples that have one."""
        sums, (places, vectors) = cls(is_by_label), features.given_vectors
        if not vectors:
            return sums
        names, columns, times = read_targets(len(features), labels, weights)
        used, columns = np.unique(columns[places], return_inverse=True)
        texts = np.concatenate([batch.fingerprints() for batch in features.batches])[places]
        cells = Cells.tally(
            [(hashes, columns, times[places]) for hashes in (texts, _hash(vectors))]
        )
        sums.size, sums.copies = len(vectors[0]), Counts(tuple(names[i] for i in used), cells)
        listed: Counter[tuple[Label, bytes]] = Counter()
        for column, vector, weight in zip(columns, vectors, times[places].tolist(), strict=True):
            listed[sums.copies.labels[column], vector] += weight
        sums._held = listed if len(listed) <= MOST_LISTED else sums._sum_up(listed)
        return sums

    def moments(self) -> Moments:
        return self._held if isinstance(self._held, Moments) else self._sum_up(self._held)

    def copies_of(self, vectors: list[bytes]) -> NDArray[Any]:
        """(vectors, labels of `copies`) The weight with which each vector was learned."""
        return self.copies.rows(_hash(vectors))

    def check_size(self, size: int) -> None:
        if size and self.size and size != self.size:
            raise ValueError(f"The model's vectors have {self.size} numbers, not {size}.")

    def check_alike(self, other: "VectorSums") -> None:
        self.check_size(other.size)
        if self.size and other.size and self.is_by_label != other.is_by_label:
            raise ValueError("One model's labels share a covariance, and the other's do not.")

    def check_none_left_behind(self, words: Counts, gone: "VectorSums", gone_words: Counts) -> None:
        """Refuse to unlearn a text without its vector, which could then never be removed."""
        if not self.size:
            return
        hashes = gone_words.table.cells().features()
        texts = hashes[families_of(hashes) == EXAMPLES]
        ours, our_vectors, theirs, their_vectors = (
            counts.rows_for(texts, gone_words.labels)
            for counts in (words, self.copies, gone_words, gone.copies)
        )
        if (ours - theirs < our_vectors - their_vectors).any():
            raise NotLearnedError("Unlearn an example with the vector that it was learned with.")

    def add(self, other: "VectorSums") -> None:
        if other.size:
            self.copies.add(other.copies)
            self.size, self.is_by_label = other.size, other.is_by_label
            self._apply(other, 1)

    def subtract(self, other: "VectorSums") -> None:
        if other.size:
            self.copies.subtract(other.copies)
            self._apply(other, -1)
            if not self.copies.labels:
                self.size, self._held = 0, Counter()

    def _apply(self, other: "VectorSums", sign: int) -> None:
        ours, theirs = self._held, other._held
        if isinstance(ours, Counter) and isinstance(theirs, Counter):
            listed = ours + theirs if sign > 0 else ours - theirs
            self._held = listed if len(listed) <= MOST_LISTED else self._sum_up(listed)
        else:
            self._held = self.moments()
            self._held.add(other.moments(), sign)

    def _sum_up(self, listed: Counter[tuple[Label, bytes]]) -> Moments:
        moments = Moments({}, {})
        groups: defaultdict[Label | None, list[tuple[Label, bytes]]] = defaultdict(list)
        for row in listed:
            groups[row[0] if self.is_by_label else None].append(row)
        for key, group in groups.items():
            products = moments.products[key] = np.zeros((self.size, self.size), np.int64)
            for start in range(0, len(group), EXACT_ROWS):
                rows = group[start : start + EXACT_ROWS]
                table = stack_vectors([vector for _, vector in rows], self.size)
                weighted = table * np.array([[listed[row]] for row in rows], np.int64)
                products += (weighted.T.astype(np.float64) @ table).astype(np.int64)
                for (label, _), numbers in zip(rows, weighted, strict=True):
                    moments.sums[label] = moments.sums.get(label, 0) + numbers
        return moments

    @property
    def _product_keys(self) -> tuple[Label | None, ...]:
        return self.copies.labels if self.is_by_label else (None,)

    def to_arrays(self) -> list[NDArray[Any]]:
        """What `from_arrays` needs, beside the attributes."""
        cells, labels, held = self.copies.table.cells(), self.copies.labels, self._held
        if isinstance(held, Moments):
            sums = np.array([held.sums[label] for label in labels])
            upper = np.triu_indices(self.size)
            triangles = np.array([held.products[key][upper] for key in self._product_keys])
            return [cells.keys, cells.counts, sums, triangles]
        columns = np.array([labels.index(label) for label, _ in held], np.int32)
        vectors = stack_vectors([vector for _, vector in held], self.size)
        return [cells.keys, cells.counts, columns, np.array([*held.values()], np.int32), vectors]

    @classmethod
    def from_arrays(
        cls, size: int, labels: list[Label], is_by_label: bool, arrays: list[NDArray[Any]]
    ) -> "VectorSums":
        sums, (keys, counts, *held) = cls(is_by_label), arrays
        sums.size, sums.copies = size, Counts(tuple(labels), Cells(keys.copy(), counts.copy()))
        if len(held) == 2:
            (totals, triangles), upper = held, np.triu_indices(size)
            sums._held = Moments(dict(zip(labels, totals.copy(), strict=True)), {})
            for key, triangle in zip(sums._product_keys, triangles, strict=True):
                products = sums._held.products[key] = np.empty((size, size), np.int64)
                products[upper] = products.T[upper] = triangle
        else:
            rows = zip(*held, strict=True)
            sums._held = Counter({(labels[c], row.tobytes()): int(w) for c, w, row in rows})
        return sums

    def __eq__(self, other: object) -> bool:
        """Compare what was learned, whatever the order it was learned in."""
        if not isinstance(other, VectorSums):
            return NotImplemented
        if not self.size or not other.size:
            return self.size == other.size
        ours, theirs = self.moments(), other.moments()
        return (
            (self.copies, self.is_by_label) == (other.copies, other.is_by_label)
            and all(np.array_equal(ours.sums[it], theirs.sums[it]) for it in self.copies.labels)
            and all(
                np.array_equal(ours.products[it], theirs.products[it]) for it in self._product_keys
            )
        )


def _hash(vectors: list[bytes]) -> Hashes:
    return in_family(WORDS, hash_bytes(vectors))
