"""Fit the blend, by a small softmax regression on leave-one-out scores.

A model flatters the examples that it learned, so each is scored as though it had been left out.
"""

from dataclasses import replace

import numpy as np

from classifier._storage.arrays import Floats, Ints, below_best, softmax
from classifier.blend import (
    DEFAULT_MEANING_WEIGHT,
    DEFAULT_WEIGHTS,
    LEAST_SHARPNESS,
    MOST_SHARPNESS,
    NO_WORDS,
    Blend,
)
from classifier.counts import Counts
from classifier.features import Features
from classifier.gaussian import GaussianScorer
from classifier.weightings import log_prior, make_small_batches, score_left_out

# A few dozen numbers are settled long before these limits, which bound time and memory.
MAX_EXAMPLES = 10_000
MAX_SCORES = 500_000
# How hard the fit is held to the defaults. It matters for the first few hundred examples.
PENALTY = 1.0
FEW_EXAMPLES = 1_000
SHARPNESS_PENALTY = 20.0
LEAST_SCALE = 0.1
WORD_INPUTS = len(DEFAULT_WEIGHTS)


def fit_blend(
    counts: Counts, gaussian: GaussianScorer, texts: Features, truth: Ints, weights: Ints
) -> Blend:
    """Return the blend under which these examples, each left out in turn, are best predicted.

    It reads words alone. Those examples that have a vector also fit the two blends inside it.
    """
    labels = len(counts.labels)
    if labels < 2 or not texts:
        return Blend()
    sample = pick_sample(len(texts), labels)
    texts, truth, weights = texts.pick(sample), truth[sample], weights[sample]

    inputs = np.empty((WORD_INPUTS, len(texts), labels), np.float32)
    examples = np.empty((len(texts), labels))
    start = 0
    for batch in make_small_batches(texts.texts, labels):
        part = slice(start, start + batch.size)
        inputs[:, part], examples[part] = score_left_out(counts, batch, keep_sizes=True)
        start += batch.size

    # A label's only text cannot be predicted without itself, so it has nothing to teach here.
    votes = np.where(examples[np.arange(len(texts)), truth] > 0, weights, 0.0)
    priors = log_prior(counts.examples * (examples > 0))
    blend = _fit(counts, inputs, truth, votes, priors)
    places, vectors = texts.given_vectors
    if not vectors or not gaussian.has_learned:
        return blend
    # At its default weight, so that the penalties hold it about as hard as they hold the words.
    meaning = (DEFAULT_MEANING_WEIGHT * gaussian.score_left_out(vectors)).astype(np.float32)[None]
    inputs = np.concatenate([inputs[:, places], meaning])
    truth, votes, priors = truth[places], votes[places], priors[places]
    alone, biases = fit_softmax(meaning, truth, votes, offsets=priors, start=np.ones(1))
    return replace(
        blend,
        with_meaning=_fit(counts, inputs, truth, votes, priors),
        without_words=Blend(
            NO_WORDS,
            tuple(zip(counts.labels, biases.tolist(), strict=True)),
            meaning_weight=DEFAULT_MEANING_WEIGHT * max(alone.item(), 0),
        ),
    )


def _fit(counts: Counts, inputs: Floats, truth: Ints, votes: Floats, priors: Floats) -> Blend:
    """The inputs are the weightings' scores, and then the Gaussian's if there are vectors."""
    fitted, biases = _fit_weights(inputs, truth, votes, priors)
    scores = np.tensordot(fitted.astype(np.float32), inputs, 1) + priors + biases
    return Blend(
        tuple(fitted[:WORD_INPUTS].tolist()),
        tuple(zip(counts.labels, biases.tolist(), strict=True)),
        _fit_sharpness(scores, truth, votes),
        DEFAULT_MEANING_WEIGHT * fitted[WORD_INPUTS:].sum().item(),
    )


def pick_sample(examples: int, labels: int) -> Ints:
    """The positions of the examples to fit on: all of them, or the same random few each time."""
    limit = min(MAX_EXAMPLES, MAX_SCORES // labels)
    if examples <= limit:
        return np.arange(examples)
    return np.random.default_rng(0).choice(examples, limit, replace=False)


def _fit_weights(
    inputs: Floats, truth: Ints, votes: Floats, priors: Floats
) -> tuple[Floats, Floats]:
    """Fit the default weights' overall scale, and then each weight around that.

    In a single step, a few examples would lower the scale by setting weightings against each
    other, and the model would rank texts worse than with no fit at all.
    """
    defaults = np.array(DEFAULT_WEIGHTS, np.float32)
    words, meaning = np.split(inputs, [WORD_INPUTS])
    together = np.concatenate([np.tensordot(defaults, words, 1)[None], meaning])
    fitted, _ = fit_softmax(together, truth, votes, offsets=priors, start=np.ones(len(together)))
    scale = max(fitted.item(0), LEAST_SCALE)
    penalty = PENALTY * (1 + FEW_EXAMPLES / len(truth)) / scale**2
    start = np.append(scale * np.array(DEFAULT_WEIGHTS), fitted[1:].clip(0))
    return fit_softmax(inputs, truth, votes, offsets=priors, start=start, penalty=penalty)


def _fit_sharpness(scores: Floats, truth: Ints, votes: Floats) -> tuple[float, float]:
    confidence = softmax(scores).max(axis=1, keepdims=True)
    gaps = np.maximum(below_best(scores), -100)
    fitted, _ = fit_softmax(
        np.stack([gaps * (1 - confidence), gaps * confidence]),
        truth,
        votes,
        offsets=np.zeros_like(gaps),
        start=np.ones(2),
        penalty=SHARPNESS_PENALTY,
        bias_penalty=1e12,
    )
    guess, certainty = fitted.clip(LEAST_SHARPNESS, MOST_SHARPNESS).tolist()
    return guess, certainty


def fit_softmax(
    inputs: Floats,
    truth: Ints,
    weights: Floats,
    *,
    offsets: Floats,
    start: Floats,
    penalty: float = 1.0,
    bias_penalty: float = 1.0,
) -> tuple[Floats, Floats]:
    """Find the inputs' weights and label biases under which the true labels are likeliest.

    A penalty pulls the weights towards `start` and the biases towards zero, so a few examples move
    them only a little. The loss is convex, and Newton's method settles in a few steps.

    Args:
        inputs: (inputs, examples, labels) Each input's log scores.
        truth: (examples,) The column of each true label.
        weights: (examples,) How much each example counts.
        offsets: (examples, labels) Log scores that are added as they are.
        start: (inputs,) The weights to believe in the absence of data.
        penalty: How hard the penalty pulls on each input's weight.
        bias_penalty: How hard it pulls on each bias.
    """
    size, examples, labels = inputs.shape
    flat = inputs.reshape(size, -1)
    centre = np.concatenate([start, np.zeros(labels)])
    pull = np.concatenate([np.full(size, penalty), np.full(labels, bias_penalty)])
    right = (np.arange(examples), truth)

    def loss_at(point: Floats) -> tuple[float, Floats]:
        scores = (point[:size].astype(flat.dtype) @ flat).reshape(examples, labels) + point[size:]
        chances = softmax(scores + offsets)
        log_loss = -weights @ np.log(chances[right] + 1e-300)
        return float(log_loss + pull @ (point - centre) ** 2 / 2), chances

    point = centre
    loss, chances = loss_at(point)
    for _ in range(50):
        misses = chances.copy()
        misses[right] -= 1
        misses *= weights[:, None]
        gradient = np.concatenate([flat @ misses.ravel().astype(flat.dtype), misses.sum(axis=0)])
        gradient += pull * (point - centre)
        step = np.linalg.solve(_hessian(inputs, chances, weights) + np.diag(pull), gradient)
        if gradient @ step < 1e-3:
            break
        for shrink in 0.5 ** np.arange(20):
            trial_loss, trial_chances = loss_at(point - shrink * step)
            if trial_loss < loss:
                point, loss, chances = point - shrink * step, trial_loss, trial_chances
                break
        else:
            break
    return point[:size], point[size:]


def _hessian(inputs: Floats, chances: Floats, weights: Floats) -> Floats:
    """The loss's second derivatives: the covariance of its inputs under the predicted chances."""
    size, examples, labels = inputs.shape
    total = np.zeros((size + labels, size + labels))
    step = max(1, 20_000 // labels)
    for start in range(0, examples, step):
        part = slice(start, start + step)
        mass = chances[part] * weights[part, None]
        means = np.einsum("vel,el->ve", inputs[:, part], chances[part])
        centred = inputs[:, part] - means[..., None]
        weighted = centred * mass
        total[:size, :size] += weighted.reshape(size, -1) @ centred.reshape(size, -1).T
        total[:size, size:] += weighted.sum(axis=1)
        total[size:, size:] += np.diag(mass.sum(axis=0)) - mass.T @ chances[part]
    total[size:, :size] = total[:size, size:].T
    return total
