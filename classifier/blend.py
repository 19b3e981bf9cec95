"""Weigh the views of a text against each other.

Naive Bayes treats overlapping features as independent witnesses, so it is far too sure of itself.
The blend says how much to believe each view, and corrects for labels chosen too often.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from classifier.arrays import Floats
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
