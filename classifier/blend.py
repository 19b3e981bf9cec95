"""Weigh the views of a text against each other.

Naive Bayes treats overlapping features as independent witnesses, so it is far too sure of itself.
The blend says how much to believe each view, and corrects for labels chosen too often.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any, TypeVar

import numpy as np

from classifier.arrays import Floats
from classifier.counts import Label
from classifier.views import DEFAULT_WEIGHTS

Confidence = TypeVar("Confidence", float, Floats)


# Within these limits, more evidence for one of two labels always makes it likelier.
LEAST_SHARPNESS, MOST_SHARPNESS = 0.5, 2.5


@dataclass(frozen=True)
class Blend:
    """The few numbers that turn counts into probabilities that can be believed.

    Attributes:
        weights: One for each view of each family.
        biases: Added to each label's score. A label that is not listed has none.
        sharpness: What multiplies the scores of a text that is a pure guess, and of one that is a
            certainty. Even when blended, Naive Bayes doubts too much at one end and too little at
            the other.
    """

    weights: tuple[float, ...] = DEFAULT_WEIGHTS
    biases: tuple[tuple[Label, float], ...] = ()
    sharpness: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        if len(self.weights) != len(DEFAULT_WEIGHTS):
            raise ValueError(f"A blend has {len(DEFAULT_WEIGHTS)} weights.")
        if not all(map(isfinite, [*self.weights, *dict(self.biases).values()])):
            raise ValueError("A blend's weights and biases must be finite.")
        if not all(LEAST_SHARPNESS <= value <= MOST_SHARPNESS for value in self.sharpness):
            raise ValueError(f"Sharpness must be from {LEAST_SHARPNESS} to {MOST_SHARPNESS}.")

    def biases_of(self, labels: tuple[Label, ...]) -> Floats:
        biases = dict(self.biases)
        return np.array([biases.get(label, 0.0) for label in labels])

    def sharpness_at(self, confidence: Confidence) -> Confidence:
        """The factor for scores whose likeliest label has this probability."""
        guess, certainty = self.sharpness
        return guess + (certainty - guess) * confidence

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data. Biases are pairs, since JSON would turn integer keys to text."""
        return {
            "weights": list(self.weights),
            "biases": [list(pair) for pair in self.biases],
            "sharpness": list(self.sharpness),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Blend":
        """Read what `to_dict` returned, or raise `ValueError`."""
        try:
            biases = tuple((label, float(bias)) for label, bias in data["biases"])
            guess, certainty = map(float, data["sharpness"])
            return cls(tuple(map(float, data["weights"])), biases, (guess, certainty))
        except (KeyError, TypeError) as error:
            raise ValueError("A blend needs lists of weights, biases and sharpness.") from error
