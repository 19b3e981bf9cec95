"""Weigh the views of a text against each other, and fit those weights.

Naive Bayes treats overlapping features as independent witnesses, so it is far too sure of itself.
The blend is a tiny softmax regression that learns how much to believe each view.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from classifier.arrays import Floats, Ints, softmax
from classifier.counts import Label
from classifier.views import DEFAULT_WEIGHTS


@dataclass(frozen=True)
class Blend:
    """One weight for each view, and a bias for each label. A label not listed has no bias."""

    weights: tuple[float, ...] = DEFAULT_WEIGHTS
    biases: tuple[tuple[Label, float], ...] = ()

    def __post_init__(self) -> None:
        if len(self.weights) != len(DEFAULT_WEIGHTS):
            raise ValueError(
                f"A blend has {len(DEFAULT_WEIGHTS)} weights, not {len(self.weights)}."
            )
        if not all(map(isfinite, [*self.weights, *dict(self.biases).values()])):
            raise ValueError("A blend's weights and biases must be finite.")

    def biases_of(self, labels: tuple[Label, ...]) -> Floats:
        biases = dict(self.biases)
        return np.array([biases.get(label, 0.0) for label in labels])

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data. Biases are pairs, since JSON would turn integer keys to text."""
        return {"weights": list(self.weights), "biases": [list(pair) for pair in self.biases]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Blend":
        try:
            biases = tuple((label, float(bias)) for label, bias in data["biases"])
            return cls(tuple(map(float, data["weights"])), biases)
        except (KeyError, TypeError) as error:
            raise ValueError("A blend needs a list of weights and a list of biases.") from error


def fit_softmax(
    views: Floats, truth: Ints, weights: Floats, *, start: Floats, stiffness: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """Find the view weights and label biases under which the true labels are likeliest.

    A penalty pulls the weights towards `start` and the biases towards zero, so a few examples move
    them only a little. The loss is convex, and Newton's method settles in a few steps.

    Args:
        views: (views, examples, labels) Each view's log scores.
        truth: (examples,) The column of each true label.
        weights: (examples,) How much each example counts.
        start: (views,) The weights to believe in the absence of data.
        stiffness: How hard the penalty pulls on each view's weight.
    """
    size, examples, labels = views.shape
    flat = views.reshape(size, -1)
    home = np.concatenate([start, np.zeros(labels)])
    pull = np.concatenate([np.broadcast_to(stiffness, size), np.ones(labels)])
    right = (np.arange(examples), truth)

    def assess(point: Floats) -> tuple[float, Floats]:
        scores = (point[:size].astype(flat.dtype) @ flat).reshape(examples, labels) + point[size:]
        chances = softmax(scores)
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
