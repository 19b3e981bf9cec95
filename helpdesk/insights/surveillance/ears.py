"""EARS C1, C2 and C3, as Fricker, Hegler and Dunfee (2008) define them. They ignore volume."""

import numpy as np

from helpdesk.insights.surveillance.verdicts import Numbers, Verdicts

BASELINE_DAYS = 7
GAP_DAYS = 2
LEAST_DEVIATION = 1.0
"""Without a floor, one message after a week of none would be infinitely unusual."""


def c1(counts: Numbers, volumes: Numbers, *, floor: float = LEAST_DEVIATION) -> Verdicts:
    return _compare(counts, gap=0, floor=floor)


def c2(counts: Numbers, volumes: Numbers, *, floor: float = LEAST_DEVIATION) -> Verdicts:
    return _compare(counts, gap=GAP_DAYS, floor=floor)


def c3(counts: Numbers, volumes: Numbers, *, floor: float = LEAST_DEVIATION) -> Verdicts:
    *earlier, last = (
        _compare(counts[..., :end], gap=GAP_DAYS, floor=floor) for end in (-2, -1, None)
    )
    score = np.sum([np.maximum(day.score - 1, 0) for day in (*earlier, last)], axis=0)
    return last._replace(score=score)


def _compare(counts: Numbers, *, gap: int, floor: float) -> Verdicts:
    baseline, count = counts[..., -1 - gap - BASELINE_DAYS : -1 - gap], counts[..., -1]
    mean = baseline.mean(axis=-1)
    deviation = np.maximum(baseline.std(axis=-1, ddof=1), floor)
    low, high = np.ceil(np.maximum(mean - 2 * deviation, 0)), np.floor(mean + 2 * deviation)
    return Verdicts((count - mean) / deviation, low, high, np.ones_like(mean), count, low, high)
