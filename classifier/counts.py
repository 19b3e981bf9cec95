"""All that Naive Bayes learns: how often each feature came with each label.

Counts are integers, so learning is addition, unlearning is subtraction, and both are exact.
"""

from typing import TypeAlias

import numpy as np

from classifier.arrays import Floats, Hashes, Ints, Mask, sum_into_grid
from classifier.cells import COLUMN_MASK, STRETCH, Cells, Table
from classifier.errors import NotLearnedError
from classifier.hashing import FAMILIES, FAMILY_STARTS, WHOLE, families_of

Label: TypeAlias = str | int
MAX_LABELS = 1_000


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
        self.labels = labels
        self.table = Table(cells)
        self.totals = np.zeros((FAMILIES, len(labels)), np.int64)
        self.vocabulary = np.zeros(FAMILIES, np.int64)
        # Each part holds whole features of one family, and is small enough to spare memory.
        cuts = np.append(FAMILY_STARTS[1:], cells.keys[STRETCH::STRETCH] & ~COLUMN_MASK)
        for part in filter(None, cells.cut(np.sort(cuts))):
            family = families_of(part.keys[:1]).item()
            self.totals[family] += np.bincount(part.columns, part.counts, len(labels)).astype(
                np.int64
            )
            self.vocabulary[family] += len(part.features())

    @property
    def examples(self) -> Ints:
        """(labels,) The summed weight of each label's examples."""
        examples: Ints = self.totals[WHOLE]
        return examples

    def columns_of(self, labels: tuple[Label, ...]) -> Ints:
        """The column of each of these labels, which must all have been learned."""
        for label in labels:
            if label not in self.labels:
                raise NotLearnedError(f"Nothing was learned with the label {label!r}.")
        return np.array([self.labels.index(label) for label in labels], np.intp)

    def rows(self, hashes: Hashes) -> Floats:
        """(hashes, labels) The counts of these features, zeros included."""
        return sum_into_grid(*self.table.find(hashes), (len(hashes), len(self.labels)))

    def are_known(self, hashes: Hashes) -> Mask:
        found = self.table.find(hashes)
        return np.bincount(found.feature, found.times, len(hashes)) > 0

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
            self._drop_unused_labels()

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

    def _drop_unused_labels(self) -> None:
        used = self.examples > 0
        self.table = Table(self.table.cells().moved(used.cumsum() - 1))
        self.labels = tuple(label for label, kept in zip(self.labels, used, strict=True) if kept)
        self.totals = self.totals[:, used]

    def __eq__(self, other: object) -> bool:
        """Compare what was learned, whatever the order it was learned in."""
        if not isinstance(other, Counts):
            return NotImplemented
        if set(self.labels) != set(other.labels):
            return False
        columns = self.columns_of(other.labels)
        ours, theirs = self.table.cells(), other.table.cells().moved(columns)
        return np.array_equal(ours.keys, theirs.keys) and np.array_equal(ours.counts, theirs.counts)

    __hash__ = None  # type: ignore[assignment]


def _check_label_limit(labels: tuple[Label, ...]) -> None:
    if len(labels) > MAX_LABELS:
        raise ValueError(f"A model holds up to {MAX_LABELS:,} labels, not {len(labels):,}.")
