"""Work out every feature's weights in advance, once a model has stood still for long enough.

Reading the counts afresh for each text costs nothing when the model changes. Folding the views
into one table makes a single text about twice as fast, but any change spoils the table. So a model
folds only after it has spent as long on single texts as folding takes.
"""

from collections.abc import Callable
from math import inf

import numpy as np

from classifier.arrays import Floats, Hashes
from classifier.counts import Counts
from classifier.hashing import WHOLE

MAX_BYTES = 8_000_000
# Folding this many features takes about as long as scoring one text without the table.
_FEATURES_PER_TEXT = 600
_FEATURES_AT_ONCE = 10_000


def price_folding(counts: Counts) -> float:
    """How many single texts to score before folding. A large model never folds."""
    features = int(counts.vocabulary[:WHOLE].sum())
    if features * (8 + 4 * len(counts.labels)) > MAX_BYTES:
        return inf
    return 1 + features / _FEATURES_PER_TEXT


class FoldedWeights:
    def __init__(self, counts: Counts, weigh: Callable[[Hashes], Floats]) -> None:
        known = counts.table.cells().features()[: counts.vocabulary[:WHOLE].sum()]
        # A last row, above every hash and weighing nothing, answers for unknown features.
        self._hashes = np.append(known, ~np.uint64(0))
        self._weights = np.zeros((len(self._hashes), len(counts.labels)), np.float32)
        for start in range(0, len(known), _FEATURES_AT_ONCE):
            part = known[start : start + _FEATURES_AT_ONCE]
            self._weights[start : start + len(part)] = weigh(part)

    def look_up(self, hashes: Hashes) -> Floats:
        """(hashes, labels) The weights of these features."""
        rows = self._hashes.searchsorted(hashes)
        rows[self._hashes.take(rows) != hashes] = -1
        return self._weights.take(rows, axis=0)
