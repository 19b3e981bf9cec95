"""Array types, and the few operations on runs of an array that numpy lacks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Hashes: TypeAlias = NDArray[np.uint64]
Mask: TypeAlias = NDArray[np.bool_]


def expand_runs(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """List every position in some runs, beside the number of the run it belongs to.

    Starts [10, 20] and lengths [2, 1] give runs [0, 0, 1] and positions [10, 11, 20].
    """
    runs = np.arange(len(lengths)).repeat(lengths)
    positions = (starts + lengths - lengths.cumsum()).repeat(lengths)
    positions += np.arange(len(runs))
    return runs, positions


def mark_firsts(ordered: NDArray[Any]) -> Mask:
    """Mark the first of each run of equal values."""
    firsts = np.empty(len(ordered), dtype=np.bool_)
    firsts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=firsts[1:])
    return firsts


def sum_by_key(keys: NDArray[Any], amounts: Ints) -> tuple[NDArray[Any], Ints]:
    """Return the distinct keys in order, and the total amount of each."""
    order = keys.argsort()
    keys = keys[order]
    starts = mark_firsts(keys).nonzero()[0]
    return keys[starts], np.add.reduceat(amounts[order], starts, dtype=np.int64)


def sum_into_grid(
    rows: Ints, columns: Ints, amounts: NDArray[Any], shape: tuple[int, int]
) -> Floats:
    """Add each amount to its place in an array of zeros."""
    flat = np.bincount(rows * shape[1] + columns, amounts, shape[0] * shape[1])
    return flat.astype(np.float64, copy=False).reshape(shape)


def softmax(scores: Floats) -> Floats:
    """Turn each row of log scores into probabilities that add up to one."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True, initial=-1e300))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds
