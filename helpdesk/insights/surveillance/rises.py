"""Finding the days on which a syndrome stood above its usual range."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from helpdesk.insights.surveillance.adjusted import WEEK
from helpdesk.insights.surveillance.counts import Counts, find_readings
from helpdesk.insights.surveillance.packing import ALL
from helpdesk.insights.surveillance.verdicts import FEWEST_MOTHERS, Detector

PLACES_AT_ONCE = 200


class Rise(NamedTuple):
    syndrome_id: int
    place: str
    since: date
    until: date
    score: float
    reports: int
    usual_low: int
    usual_high: int

    @property
    def excess_a_day(self) -> float:
        usual = (self.usual_low + self.usual_high) / 2
        return (self.reports - usual) / ((self.until - self.since).days + 1)


def find_rises(counts: Counts, detector: Detector, syndrome_id: int) -> list[Rise]:
    """Oldest first. An overall rise that is mostly one place's is left to that place."""
    reach = len(counts.days) + WEEK - 1
    has_enough = counts.totals(syndrome_id, days=reach) >= FEWEST_MOTHERS
    places = [place for place in np.flatnonzero(has_enough).tolist() if place != ALL]
    # Places too small ever to raise an alert do not raise the bar for the others.
    watched = np.count_nonzero(np.delete(counts.totals(ALL, days=reach), ALL) >= FEWEST_MOTHERS)

    local: list[Rise] = []
    for start in range(0, len(places), PLACES_AT_ONCE):
        some = places[start : start + PLACES_AT_ONCE]
        local += _find(counts, detector, syndrome_id, some, detector.threshold(int(watched)))
    overall = [
        rise
        for rise in _find(counts, detector, syndrome_id, [ALL], detector.threshold(1))
        if not any(_explains(part, rise) for part in local)
    ]
    return sorted(local + overall, key=lambda rise: rise.until)


def _explains(part: Rise, whole: Rise) -> bool:
    overlaps = part.since <= whole.until and whole.since <= part.until
    return overlaps and part.excess_a_day >= whole.excess_a_day / 2


def _find(
    counts: Counts, detector: Detector, syndrome_id: int, places: list[int], threshold: float
) -> Iterator[Rise]:
    verdicts = counts.judge(detector, syndrome_id, places)
    for row, column in np.argwhere(verdicts.exceed(threshold)).tolist():
        until, place = counts.days[column], counts.places[places[row]]
        since = until - timedelta(int(verdicts.days[row, column]) - 1)
        figures = (verdicts.reports, verdicts.low, verdicts.high)
        # One mother who writes each day is in each day's count.
        readings = find_readings(since=since, until=until, syndrome_id=syndrome_id, place=place)
        if len(np.unique(readings["mother"])) >= FEWEST_MOTHERS:
            score, whole = verdicts.score[row, column], (int(each[row, column]) for each in figures)
            yield Rise(syndrome_id, place, since, until, float(score), *whole)
