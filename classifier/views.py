"""Five ways to read the same counts. The default model blends them, family by family.

Each view gives a feature a weight for each label, and a text's score is the sum over its features.
Four of the views are zero wherever the count is zero, so only the table's few filled cells are ever
visited. With `n` for a cell's count and `total` for the feature's count under all labels:

multinomial
    The textbook's log P(feature | label) is log(n + a) - log(size + a * vocabulary). Up to a
    constant, the first term is log(1 + n / a). Here `n` is first scaled as though every label had
    equally many features, and the result is multiplied by the feature's focus, so that a word
    found under one label outweighs a word found under all.
complement
    Evidence against all the other labels: -log(total - n + 1), up to a constant. Every label is
    judged on nearly all the data, which steadies the rare ones.
centroid
    The square root of the share of a label's examples that hold the feature.
vote
    The share of the feature's sightings that came with the label: P(label | feature).
size
    The textbook's second term, -log(size), once for each known feature: a label with more text has
    seen more features by chance.
"""

from typing import NamedTuple, overload

import numpy as np

from classifier.arrays import Floats, Ints, Mask
from classifier.cells import Found
from classifier.hashing import WHOLE

VIEWS = ("multinomial", "complement", "centroid", "vote", "size")

# What to believe before there is data to fit on: the views of words, of pairs, then of fragments.
DEFAULT_WEIGHTS = (
    *(0.4, 0.3, 0.5, 0.0, 0.2),
    *(0.4, 0.0, 1.0, 0.5, 0.2),
    *(0.1, 0.0, 1.5, 0.5, 0.1),
)

SMOOTHING = 0.2
# Every label is taken to have this many more examples, or a label's first would be taken as law.
PADDING = 1.0
# The prior gives every label this share of an average label's examples, so a new one can win.
HEAD_START = 0.1
# A log score that gives a probability of zero, without the trouble of infinities.
RULED_OUT = -1e9


class Sizes(NamedTuple):
    """How much each label has learned. Each array is (..., families, labels)."""

    balance: Floats  # What would scale its counts to those of an average label.
    per_example: Floats  # One over the number of its examples.

    @classmethod
    def measure(cls, totals: Ints | Floats) -> "Sizes":
        """Read `Counts.totals`, or a stack of them. A label with no examples is not averaged in."""
        features, examples = totals[..., :WHOLE, :], totals[..., WHOLE:, :]
        everything = features.sum(axis=-1, keepdims=True) + 1
        padding = PADDING * everything / np.maximum(examples.sum(axis=-1, keepdims=True), 1)
        average = everything / np.maximum((examples > 0).sum(axis=-1, keepdims=True), 1)
        balance = (average + padding) / (features + padding)
        per_example = np.broadcast_to(1 / (examples + PADDING), balance.shape)
        return cls(balance.astype(np.float32), per_example.astype(np.float32))

    @property
    def size_view(self) -> Floats:
        return np.log(self.balance)


def read_cells(found: Found, features: int, sizes: Sizes, places: Ints) -> tuple[Floats, Mask]:
    """Read cells through the first four views.

    Args:
        found: The cells of some features.
        features: How many features were asked for.
        sizes: The labels' sizes.
        places: (cells,) Where each cell's label is in the flattened arrays of `sizes`.

    Returns:
        (4, cells) Each view's weight, and (features,) which features are known.
    """
    n = found.times.astype(np.float32)
    balanced = n * sizes.balance.take(places)

    def sum_by_feature(values: Floats) -> Floats:
        return np.bincount(found.feature, values, features).astype(np.float32)

    totals = sum_by_feature(n)
    # 1 if a single label holds the feature, and 1 / sqrt(labels) if all hold it equally.
    focus = np.sqrt(sum_by_feature(balanced * balanced)) / (sum_by_feature(balanced) + 1e-20)
    total = totals.take(found.feature)

    views = np.empty((4, len(n)), np.float32)
    np.multiply(np.log(1 + balanced / SMOOTHING), focus.take(found.feature), out=views[0])
    np.log((total + 1) / (total - n + 1), out=views[1])
    np.sqrt(n * sizes.per_example.take(places), out=views[2])
    np.divide(n, total + 2, out=views[3])
    return views, totals > 0


@overload
def damp(features: int) -> float: ...
@overload
def damp(features: Ints | Floats) -> Floats: ...
def damp(features: int | Ints | Floats) -> float | Floats:
    """Scale a sum over so many features. They overlap, so twice as many say less than double."""
    return (features + 1.0) ** -0.5


def log_prior(examples: Ints | Floats) -> Floats:
    """The labels' log frequencies, up to a constant. A label with no examples is ruled out."""
    present = examples > 0
    average = examples.sum(axis=-1, keepdims=True) / np.maximum(present.sum(-1, keepdims=True), 1)
    prior: Floats = np.where(present, np.log(examples + HEAD_START * average + 0.5), RULED_OUT)
    return prior
