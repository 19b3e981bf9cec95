"""Choose a label when some mistakes cost more than others."""

import numpy as np
from numpy.typing import ArrayLike

from classifier.arrays import Ints


def least_cost(probabilities: ArrayLike, costs: ArrayLike) -> Ints:
    """Return, for each row of probabilities, the choice with the lowest expected cost.

    If a missed urgent message costs as much as nine false alarms, "urgent" is the cheaper choice
    from a probability of one in ten. A tie goes to the earlier choice.

    Args:
        probabilities: (texts, labels), or (labels,) for one text.
        costs: (labels, choices) `costs[truth][choice]` is the price of that choice.
    """
    chances, prices = np.asarray(probabilities, float), np.asarray(costs, float)
    if prices.ndim != 2 or chances.shape[-1:] != prices.shape[:1]:
        raise ValueError("Costs need one row for each label and one column for each choice.")
    if not (np.isfinite(prices).all() and np.isfinite(chances).all()):
        raise ValueError("Costs and probabilities must be finite.")
    choices: Ints = (chances @ prices).argmin(axis=-1)
    return choices
