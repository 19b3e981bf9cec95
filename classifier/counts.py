"""All that Naive Bayes learns: how often each feature came with each label.

Counts are integers, so learning is addition, unlearning is subtraction, and both are exact.
"""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from classifier._storage.arrays import Floats, Hashes, Ints, Mask, sum_by_key, sum_into_grid
from classifier._storage.cells import Cells, NotLearnedError, Occurrences, Table
from classifier._storage.hashing import EXAMPLES, FAMILIES, families_of
from classifier.features import Batch, Features, Texts, list_texts, make_batches

Label: TypeAlias = str | int
Labels: TypeAlias = Iterable[Label]
Weights: TypeAlias = Iterable[int] | None
FeatureLister: TypeAlias = Callable[[Batch, Ints, Ints], list[Occurrences]]

MAX_LABELS = 1_000
MAX_WEIGHT = 1_000_000


class Counts:
    """A table of counts, with the running totals that smoothing needs.

    Attributes:
        labels: The label of each column.
        totals: (families, labels) The sum of the counts in each family of features.
        vocabulary: (families,) The number of distinct features in each family.
    """

    def __init__(self, labels: tuple[Label, ...] = (), cells: Cells | None = None) -> None:
        _check_label_limit(labels)
        cells = cells or Cells()
        self.labels, self.table = labels, Table(cells)
        self.totals, self.vocabulary = cells.sums(len(labels))

    @property
    def examples(self) -> Ints:
        """(labels,) The summed weight of each label's examples."""
        return self.totals[EXAMPLES, :]

    def columns_of(self, labels: Sequence[Label]) -> Ints:
        """The column of each of these labels, which must all have been learned."""
        for label in labels:
            if label not in self.labels:
                raise NotLearnedError(f"Nothing was learned with the label {label!r}.")
        return np.array([self.labels.index(label) for label in labels], np.intp)

    def rows(self, hashes: Hashes) -> Floats:
        """(hashes, labels) The counts of these features, zeros included."""
        return sum_into_grid(*self.table.find(hashes), (len(hashes), len(self.labels)))

    def rows_for(self, hashes: Hashes, labels: Sequence[Label]) -> Floats:
        """The same with a column for each of these labels, whether or not it was learned."""
        columns = [self.labels.index(label) if label in self.labels else -1 for label in labels]
        return np.pad(self.rows(hashes), [(0, 0), (0, 1)])[:, columns]

    def are_known(self, hashes: Hashes, columns: Ints | None = None) -> Mask:
        """Which features were seen at all, or with the labels of these columns."""
        found = self.table.find(hashes)
        times = found.times if columns is None else found.times * np.isin(found.column, columns)
        return np.bincount(found.feature, times, len(hashes)) > 0

    def add(self, other: "Counts") -> None:
        if self.labels:
            self._apply(other, 1)
            return
        cells = other.table.cells()
        self.table = Table(Cells(cells.keys, cells.counts.copy()))  # Keys are never written to.
        self.labels = other.labels
        self.totals, self.vocabulary = other.totals.copy(), other.vocabulary.copy()

    def subtract(self, other: "Counts") -> None:
        self.columns_of(other.labels)
        self._apply(other, -1)
        if not self.examples.all():
            self.keep_labels([self.labels[column] for column in self.examples.nonzero()[0]])

    def keep_labels(self, labels: list[Label]) -> None:
        """Put the columns in this order. A label that is left out must have no examples."""
        if labels != list(self.labels):
            kept, moves = self.columns_of(labels), np.zeros(len(self.labels), np.intp)
            moves[kept] = np.arange(len(kept))
            self.table = Table(self.table.cells().moved(moves))
            self.labels, self.totals = tuple(labels), self.totals[:, kept]

    def _apply(self, other: "Counts", sign: int) -> None:
        labels = tuple(dict.fromkeys(self.labels + other.labels))
        _check_label_limit(labels)
        columns = np.array([labels.index(label) for label in other.labels], np.intp)
        cells = other.table.cells()
        if labels[: len(other.labels)] != other.labels:
            cells = cells.moved(columns)
        totals = np.zeros((FAMILIES, len(labels)), np.int64)
        totals[:, : len(self.labels)] = self.totals
        totals[:, columns] += sign * other.totals

        hashes = cells.features()
        before = self._count_known(hashes)
        self.table.add(Cells(cells.keys, sign * cells.counts))
        after = other.vocabulary if sign > 0 else self._count_known(hashes)
        self.labels, self.totals, self.vocabulary = labels, totals, self.vocabulary + after - before

    def _count_known(self, hashes: Hashes) -> Ints:
        """(families,) How many of these distinct features have been seen."""
        return np.bincount(families_of(hashes[self.are_known(hashes)]), minlength=FAMILIES)

    def __eq__(self, other: object) -> bool:
        """Compare what was learned, whatever the order it was learned in."""
        if not isinstance(other, Counts):
            return NotImplemented
        if set(self.labels) != set(other.labels):
            return False
        columns = self.columns_of(other.labels)
        ours, theirs = self.table.cells(), other.table.cells().moved(columns)
        return np.array_equal(ours.keys, theirs.keys) and np.array_equal(ours.counts, theirs.counts)


def _check_label_limit(labels: tuple[Label, ...]) -> None:
    if len(labels) > MAX_LABELS:
        raise ValueError(f"A model holds up to {MAX_LABELS:,} labels, not {len(labels):,}.")


class Targets(NamedTuple):
    """The label and weight of each example."""

    labels: tuple[Label, ...]  # Distinct, in order of first appearance.
    columns: Ints  # (examples,) Positions in `labels`.
    weights: Ints  # (examples,)


def read_targets(size: int, labels: Labels, weights: Weights = None) -> Targets:
    """Number the labels of `size` examples, refusing anything that cannot be counted exactly."""
    if isinstance(labels, str):
        raise TypeError("Pass a list of labels, not one string.")
    numbers: dict[Label, int] = {}
    columns = [numbers.setdefault(label, len(numbers)) for label in labels]
    if len(columns) != size:
        raise ValueError(f"Got {size} texts but {len(columns)} labels.")
    distinct = tuple(map(_plain_label, numbers))
    times = np.ones(size, np.int64) if weights is None else np.array(list(weights))
    if times.shape != (size,):
        raise ValueError(f"Got {size} texts but {times.size} weights.")
    if size and (times.dtype.kind not in "iu" or times.min() < 1 or times.max() > MAX_WEIGHT):
        raise ValueError(f"Weights must be whole numbers from 1 to {MAX_WEIGHT:,}.")
    return Targets(distinct, np.array(columns, np.intp), times.astype(np.int64))


def _plain_label(label: object) -> Label:
    """Unwrap numpy scalars and enum members, so that a label is the same after saving."""
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, Integral):
        return int(label)
    raise TypeError(f"A label must be a string or an integer, not {label!r}.")


def count_texts(texts: Texts, labels: Labels, weights: Weights, lister: FeatureLister) -> Counts:
    """All of training: count the features that `lister` gives, and each text's fingerprint."""
    texts = texts if isinstance(texts, Features) else list_texts(texts)
    targets = read_targets(len(texts), labels, weights)
    piles: list[Cells] = []
    start = 0
    for batch in make_batches(texts):
        part = slice(start, start + batch.size)
        start += batch.size
        learned = targets.columns[part], targets.weights[part]
        cells = Cells.tally([*lister(batch, *learned), (batch.fingerprints(), *learned)])
        # Joining only piles of like size, as a merge sort does, keeps the total work near linear.
        while piles and len(piles[-1]) < 2 * len(cells):
            cells = piles.pop().plus(cells)
        piles.append(cells)
    while len(piles) > 1:
        piles.append(piles.pop().plus(piles.pop()))
    return Counts(targets.labels, *piles)


def list_all_features(batch: Batch, columns: Ints, weights: Ints) -> list[Occurrences]:
    """List words, pairs and fragments, as the default model counts them."""
    texts, words = batch.distinct_words()
    # A word's fragments are listed once for each label, not for each text.
    stride = columns.max() + 1
    keys, times = sum_by_key(words * stride + columns[texts], weights[texts])
    words, word_columns = np.divmod(keys, stride)
    owners, fragments = batch.fragments_of(words)
    pair_texts, pairs = batch.distinct_pairs()
    return [
        (batch.word_hashes[words], word_columns, times),
        (pairs, columns[pair_texts], weights[pair_texts]),
        (fragments, word_columns[owners], times[owners]),
    ]
