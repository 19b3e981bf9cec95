"""Fit the blend on leave-one-out scores."""

import numpy as np

from classifier.arrays import Ints
from classifier.blend import Blend
from classifier.counts import Counts
from classifier.held_out import make_small_batches, read_held_out
from classifier.regression import fit_softmax
from classifier.views import DEFAULT_WEIGHTS, log_prior

# A few dozen numbers are settled long before these limits, which bound time and memory.
MAX_EXAMPLES = 10_000
MAX_SCORES = 500_000
STIFFNESS = 2.0


def fit_blend(counts: Counts, texts: list[str], truth: Ints, weights: Ints) -> Blend:
    """Return the blend under which these examples, each left out in turn, are best predicted."""
    labels = len(counts.labels)
    if labels < 2 or not texts:
        return Blend()
    limit = min(MAX_EXAMPLES, MAX_SCORES // labels)
    if len(texts) > limit:
        sample = np.random.default_rng(0).choice(len(texts), limit, replace=False)
        texts, truth, weights = [texts[i] for i in sample], truth[sample], weights[sample]

    views = np.empty((len(DEFAULT_WEIGHTS), len(texts), labels), np.float32)
    examples = np.empty((len(texts), labels))
    start = 0
    for batch in make_small_batches(texts, labels):
        part = slice(start, start + batch.size)
        views[:, part], examples[part] = read_held_out(counts, batch, keep_sizes=True)
        start += batch.size

    # A label's only text cannot be predicted without itself, so it has nothing to teach here.
    can_be_right = examples[np.arange(len(texts)), truth] > 0
    fitted, biases = fit_softmax(
        views,
        truth,
        np.where(can_be_right, weights, 0.0),
        offsets=log_prior(counts.examples * (examples > 0)),
        start=np.array(DEFAULT_WEIGHTS),
        stiffness=STIFFNESS,
    )
    return Blend(tuple(fitted.tolist()), tuple(zip(counts.labels, biases.tolist(), strict=True)))
