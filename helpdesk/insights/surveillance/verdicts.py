"""What every detector is given and what it answers. Plain numpy, with no Django."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

FEWEST_MOTHERS = 5
"""No rise is an alert with fewer than this, however rare the syndrome."""


class Verdicts(NamedTuple):
    """Each array is (series, days judged). NaN stands for too little history."""

    score: Numbers
    day_low: Numbers
    day_high: Numbers
    # The rest describe the run of days, ending on the day judged, that scored highest.
    days: Numbers
    reports: Numbers
    low: Numbers
    high: Numbers

    def exceed(self, threshold: float) -> NDArray[np.bool_]:
        return (self.score > threshold) & (self.reports >= FEWEST_MOTHERS)


class Detector(NamedTuple):
    name: str
    days_needed: int
    """The day judged and those before it that are looked at."""
    judge_windows: Callable[[Numbers, Numbers], Verdicts]
    threshold: Callable[[int], float]
    """The score to exceed, given how many places are watched at once."""

    def judge(self, counts: Numbers, volumes: Numbers, *, days: int) -> Verdicts:
        """Judge each of the last `days` days, from that day and earlier ones alone.

        Both arrays are (series, days): mothers with the syndrome, and all mothers who wrote.
        NaN in both marks a day of which nothing is known.
        """
        length = days + self.days_needed - 1

        def windows(values: Numbers) -> Numbers:
            missing = max(length - values.shape[1], 0)
            padded = np.pad(values[:, -length:], ((0, 0), (missing, 0)), constant_values=np.nan)
            return sliding_window_view(padded, self.days_needed, axis=1)

        return self.judge_windows(windows(counts), windows(volumes))
