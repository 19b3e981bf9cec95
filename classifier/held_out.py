"""Read each text as though it had never been learned.

A model flatters the examples it was trained on, so their scores cannot calibrate it. Most models
need retraining to get honest ones. Counts need only a subtraction: take the text's own features
back out of the cells it is about to read. The table knows, by the text's fingerprint, how many
copies of it were learned under each label, and all of them are left out together.
"""

from collections.abc import Iterator

import numpy as np

from classifier.arrays import Floats, Hashes, Ints, sum_by_key, sum_into_grid
from classifier.cells import Found
from classifier.counts import Counts
from classifier.features import Batch, make_batches
from classifier.hashing import FAMILIES, WHOLE, number_distinct
from classifier.views import VIEWS, Sizes, damp, read_cells


def make_small_batches(texts: list[str], labels: int) -> Iterator[Batch]:
    """No two texts see the same counts, so nothing is shared, and a batch must fit the cache."""
    return make_batches(texts, 100_000 // (labels + 3))


def read_held_out(
    counts: Counts, batch: Batch, *, keep_sizes: bool = False
) -> tuple[Floats, Floats]:
    """Return the views (families * views, texts, labels) and the examples left (texts, labels).

    Leaving a text out shrinks its own label and no other. A fit would find that clue in the size
    view and learn to cheat with it, so fitting asks to `keep_sizes` for that view.
    """
    shape = (batch.size, len(counts.labels))
    copies = counts.rows(batch.fingerprints())
    families = list(_list_features(batch))
    lengths = np.ones((batch.size, FAMILIES))
    for family, (texts, _, _, times) in enumerate(families):
        lengths[:, family] = np.bincount(texts, times, batch.size)
    totals = counts.totals - lengths[:, :, None] * copies[:, None, :]
    sizes = Sizes.measure(totals)
    size_view = (Sizes.measure(counts.totals) if keep_sizes else sizes).size_view

    views = np.empty((WHOLE, len(VIEWS), *shape), np.float32)
    for family, (texts, distinct, which, times) in enumerate(families):
        use, column, count = counts.table.find(distinct[which])
        text, repeats = texts.take(use), times.take(use)
        left = np.maximum(count - repeats * copies.take(text * shape[1] + column), 0)
        places = (text * WHOLE + family) * shape[1] + column
        cells, known = read_cells(Found(use, column, left), len(texts), sizes, places)
        for view, weights in enumerate(cells):
            views[family, view] = sum_into_grid(text, column, weights * repeats, shape)
        known_features = np.bincount(texts, known * times, batch.size)
        views[family, -1] = known_features[:, None] * size_view[..., family, :]
        views[family] *= damp(lengths[:, family, None])
    return views.reshape(WHOLE * len(VIEWS), *shape), totals[:, WHOLE]


def _list_features(batch: Batch) -> Iterator[tuple[Ints, Hashes, Ints, Ints]]:
    """For each family: which text holds which of the distinct hashes, and how many times."""
    texts, words = batch.distinct_words()
    owners, fragments = batch.fragments_of(words)
    for holders, hashes in (
        (texts, batch.word_hashes[words]),
        batch.distinct_pairs(),
        (texts[owners], fragments),
    ):
        distinct, which = number_distinct(hashes)
        keys, times = sum_by_key(which << 32 | holders, np.ones_like(which))
        yield keys & 0xFFFFFFFF, distinct, keys >> 32, times
