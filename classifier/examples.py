"""Check the labels and weights that a caller passes."""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from classifier.arrays import Ints
from classifier.counts import Label

MAX_WEIGHT = 1_000_000


class Answers(NamedTuple):
    """The label and weight of each example."""

    labels: tuple[Label, ...]  # Distinct, in order of first appearance.
    columns: Ints  # (examples,) Positions in `labels`.
    weights: Ints  # (examples,)


def read_answers(
    size: int, labels: Iterable[Label], weights: Iterable[int] | None = None
) -> Answers:
    """Number the labels of `size` examples, refusing anything that cannot be counted exactly."""
    if isinstance(labels, str):
        raise TypeError("Pass a list of labels, not one string.")
    numbers: dict[Label, int] = {}
    columns = [numbers.setdefault(label, len(numbers)) for label in labels]
    if len(columns) != size:
        raise ValueError(f"Got {size} texts but {len(columns)} labels.")
    distinct = tuple(map(_plain_label, numbers))
    return Answers(distinct, np.array(columns, np.intp), _read_weights(size, weights))


def _plain_label(label: object) -> Label:
    """Unwrap numpy scalars and enum members, so that a label is the same after saving."""
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, bool):
        return label
    if isinstance(label, Integral):
        return int(label)
    raise TypeError(f"A label must be a string or an integer, not {label!r}.")


def _read_weights(size: int, weights: Iterable[int] | None) -> Ints:
    if weights is None:
        return np.ones(size, np.int64)
    array = np.array(list(weights))
    if array.shape != (size,):
        raise ValueError(f"Got {size} texts but {array.size} weights.")
    if size and (array.dtype.kind not in "iu" or array.min() < 1 or array.max() > MAX_WEIGHT):
        raise ValueError(f"Weights must be whole numbers from 1 to {MAX_WEIGHT:,}.")
    return array.astype(np.int64)
