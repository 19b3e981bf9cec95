"""A small softmax regression, for weighing a few sources of evidence against each other."""

import numpy as np

from classifier.arrays import Floats, Ints, softmax


def fit_softmax(
    views: Floats,
    truth: Ints,
    weights: Floats,
    *,
    offsets: Floats,
    start: Floats,
    stiffness: float = 1.0,
    bias_stiffness: float = 1.0,
) -> tuple[Floats, Floats]:
    """Find the view weights and label biases under which the true labels are likeliest.

    A penalty pulls the weights towards `start` and the biases towards zero, so a few examples move
    them only a little. The loss is convex, and Newton's method settles in a few steps.

    Args:
        views: (views, examples, labels) Each view's log scores.
        truth: (examples,) The column of each true label.
        weights: (examples,) How much each example counts.
        offsets: (examples, labels) Log scores that are added as they are.
        start: (views,) The weights to believe in the absence of data.
        stiffness: How hard the penalty pulls on each view's weight.
        bias_stiffness: How hard it pulls on each bias.
    """
    size, examples, labels = views.shape
    flat = views.reshape(size, -1)
    home = np.concatenate([start, np.zeros(labels)])
    pull = np.concatenate([np.full(size, stiffness), np.full(labels, bias_stiffness)])
    right = (np.arange(examples), truth)

    def assess(point: Floats) -> tuple[float, Floats]:
        scores = (point[:size].astype(flat.dtype) @ flat).reshape(examples, labels) + point[size:]
        chances = softmax(scores + offsets)
        surprise = -weights @ np.log(chances[right] + 1e-300)
        return float(surprise + pull @ (point - home) ** 2 / 2), chances

    point = home
    loss, chances = assess(point)
    for _ in range(50):
        misses = chances.copy()
        misses[right] -= 1
        misses *= weights[:, None]
        slope = np.concatenate([flat @ misses.ravel().astype(flat.dtype), misses.sum(axis=0)])
        slope += pull * (point - home)
        step = np.linalg.solve(_curvature(views, chances, weights) + np.diag(pull), slope)
        if slope @ step < 1e-3:
            break
        for shrink in 0.5 ** np.arange(20):
            trial_loss, trial_chances = assess(point - shrink * step)
            if trial_loss < loss:
                point, loss, chances = point - shrink * step, trial_loss, trial_chances
                break
        else:
            break
    return point[:size], point[size:]


def _curvature(views: Floats, chances: Floats, weights: Floats) -> Floats:
    """The loss's second derivatives: the covariance of its inputs under the predicted chances."""
    size, examples, labels = views.shape
    total = np.zeros((size + labels, size + labels))
    step = max(1, 20_000 // labels)
    for start in range(0, examples, step):
        part = slice(start, start + step)
        mass = chances[part] * weights[part, None]
        centred = views[:, part] - np.einsum("vel,el->ve", views[:, part], chances[part])[..., None]
        weighted = centred * mass
        total[:size, :size] += weighted.reshape(size, -1) @ centred.reshape(size, -1).T
        total[:size, size:] += weighted.sum(axis=1)
        total[size:, size:] += np.diag(mass.sum(axis=0)) - mass.T @ chances[part]
    total[size:, :size] = total[:size, size:].T
    return total
