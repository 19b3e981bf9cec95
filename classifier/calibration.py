"""Fit the blend on leave-one-out scores."""

import numpy as np

from classifier.arrays import Floats, Ints, softmax
from classifier.blend import LEAST_SHARPNESS, MOST_SHARPNESS, Blend
from classifier.counts import Counts
from classifier.held_out import make_small_batches, read_held_out
from classifier.regression import fit_softmax
from classifier.views import DEFAULT_WEIGHTS, log_prior

# A few dozen numbers are settled long before these limits, which bound time and memory.
MAX_EXAMPLES = 10_000
MAX_SCORES = 500_000
# How hard the fit is held to the defaults. It matters for the first few hundred examples.
STIFFNESS = 1.0
FEW_EXAMPLES = 1_000
SHARPNESS_STIFFNESS = 20.0
LEAST_VOLUME = 0.1


def fit_blend(counts: Counts, texts: list[str], truth: Ints, weights: Ints) -> Blend:
    """Return the blend under which these examples, each left out in turn, are best predicted."""
    labels = len(counts.labels)
    if labels < 2 or not texts:
        return Blend()
    sample = pick_sample(len(texts), labels)
    texts, truth, weights = [texts[i] for i in sample], truth[sample], weights[sample]

    views = np.empty((len(DEFAULT_WEIGHTS), len(texts), labels), np.float32)
    examples = np.empty((len(texts), labels))
    start = 0
    for batch in make_small_batches(texts, labels):
        part = slice(start, start + batch.size)
        views[:, part], examples[part] = read_held_out(counts, batch, keep_sizes=True)
        start += batch.size

    # A label's only text cannot be predicted without itself, so it has nothing to teach here.
    votes = np.where(examples[np.arange(len(texts)), truth] > 0, weights, 0.0)
    priors = log_prior(counts.examples * (examples > 0))
    fitted, biases = _fit_weights(views, truth, votes, priors)
    scores = np.tensordot(fitted.astype(np.float32), views, 1) + priors + biases
    return Blend(
        tuple(fitted.tolist()),
        tuple(zip(counts.labels, biases.tolist(), strict=True)),
        _fit_sharpness(scores, truth, votes),
    )


def pick_sample(examples: int, labels: int) -> Ints:
    """The positions of the examples to fit on: all of them, or the same random few each time."""
    limit = min(MAX_EXAMPLES, MAX_SCORES // labels)
    if examples <= limit:
        return np.arange(examples)
    return np.random.default_rng(0).choice(examples, limit, replace=False)


def _fit_weights(
    views: Floats, truth: Ints, votes: Floats, priors: Floats
) -> tuple[Floats, Floats]:
    """Fit the default weights' overall volume, and then each weight around that.

    In a single step, a few examples would turn the volume down by setting views against each other,
    and the model would rank texts worse than with no fit at all.
    """
    defaults = np.array(DEFAULT_WEIGHTS, np.float32)
    together = np.tensordot(defaults, views, 1)[None]
    fitted, _ = fit_softmax(together, truth, votes, offsets=priors, start=np.ones(1))
    volume = max(fitted.item(), LEAST_VOLUME)
    stiffness = STIFFNESS * (1 + FEW_EXAMPLES / len(truth)) / volume**2
    start = volume * np.array(DEFAULT_WEIGHTS)
    return fit_softmax(views, truth, votes, offsets=priors, start=start, stiffness=stiffness)


def _fit_sharpness(scores: Floats, truth: Ints, votes: Floats) -> tuple[float, float]:
    confidence = softmax(scores).max(axis=1, keepdims=True)
    gaps = np.maximum(scores - scores.max(axis=1, keepdims=True), -100)
    fitted, _ = fit_softmax(
        np.stack([gaps * (1 - confidence), gaps * confidence]),
        truth,
        votes,
        offsets=np.zeros_like(gaps),
        start=np.ones(2),
        stiffness=SHARPNESS_STIFFNESS,
        bias_stiffness=1e12,
    )
    guess, certainty = fitted.clip(LEAST_SHARPNESS, MOST_SHARPNESS).tolist()
    return guess, certainty
