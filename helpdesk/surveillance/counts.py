"""Reading the stored counts, and the messages behind them."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from functools import cached_property

import numpy as np
from django.db.models import Count, QuerySet, Sum
from django.utils import timezone
from numpy.typing import NDArray

from helpdesk.inbox.clinics import Directory, district_title, place_key
from helpdesk.inbox.models import Desk
from helpdesk.reports.listing import Listed
from helpdesk.reports.periods import days_between
from helpdesk.surveillance.detectors import LONGEST_MEMORY, Detector, Numbers, Verdicts
from helpdesk.surveillance.models import DailyCount, Reading

ALL = 0
"""As a place, all places together. As a syndrome, all who wrote."""

MOST_DAYS = 366
"""In one page or call."""
MOST_NAMES_IN_A_QUERY = 500


class Counts:
    """The counts of a range of days, with the earlier days that a detector needs to judge them.

    Places are numbered by their position in `places`. Each is a clinic with all its spellings, a
    typed place that is not in the list of clinics, or a district.
    """

    def __init__(self, since: date, until: date) -> None:
        self.days = days_between(since, until)
        self._history = days_between(since - timedelta(LONGEST_MEMORY - 1), until)
        everyone = self._rows(ALL, self._history)
        spellings = Counter(dict(everyone.values_list("place").annotate(Count("day"))))
        self._clinics = Directory()
        self.places, self._by_key = [""], {"": ALL}
        self._by_spelling: dict[str, set[int]] = {}
        self.district_of: dict[int, int] = {}
        for spelling, name in self._clinics.name_places(spellings).items():
            place = self._add_place(name)
            self._by_spelling[spelling] = {place}
            if district := self._clinics.district_of(spelling):
                self.district_of[place] = self._add_place(district_title(district))
                self._by_spelling[spelling].add(self.district_of[place])

    def each_place(self, *, by_district: bool = False) -> list[int]:
        """The clinics and other places, or else the districts, in alphabetical order."""
        districts = set(self.district_of.values())
        in_order = (place for key, place in sorted(self._by_key.items()) if key)
        return [place for place in in_order if (place in districts) == by_district]

    def find_place(self, name: str) -> int | None:
        return self._by_key.get(self._clinics.key_of(name))

    def daily(
        self, syndrome_id: int, places: Sequence[int], days: Sequence[date] = ()
    ) -> NDArray[np.intp]:
        """Mothers, as (places, days): all the days, unless a shorter run of them is given."""
        return self._grid(syndrome_id, places, days or self.days)

    def totals(self, syndrome_id: int, *, days: int | None = None) -> NDArray[np.intp]:
        """For each place, its daily counts added up over the range, or over the last `days`."""
        rows = self._rows(syndrome_id, self._history[-days:] if days else self.days)
        totals = np.zeros(len(self.places), np.intp)
        for name, mothers in rows.values_list("place").annotate(Sum("mothers")):
            for place in self._by_spelling.get(name, ()):  # It may have been counted just now.
                totals[place] += mothers
        return totals

    def judge(self, detector: Detector, syndrome_id: int, places: Sequence[int]) -> Verdicts:
        counts, volumes = (self._grid(each, places, self._history) for each in (syndrome_id, ALL))
        return self._judge(detector, counts, volumes)

    def judge_rest(
        self, detector: Detector, syndrome_id: int, whole: int, parts: Collection[int]
    ) -> Verdicts:
        """A district, or `ALL`, without these parts of it, as one series."""
        outermost = [place for place in parts if self.district_of.get(place) not in parts]
        places = [whole, *outermost]
        grids = (self._grid(each, places, self._history) for each in (syndrome_id, ALL))
        counts, volumes = ((grid[:1] - grid[1:].sum(axis=0)).clip(0) for grid in grids)
        return self._judge(detector, counts, volumes)

    def _add_place(self, name: str) -> int:
        place = self._by_key.setdefault(place_key(name), len(self.places))
        if place == len(self.places):
            self.places.append(name)
        return place

    def _judge(
        self, detector: Detector, counts: NDArray[np.intp], volumes: NDArray[np.intp]
    ) -> Verdicts:
        is_known = self._is_whole & (volumes.cumsum(axis=1) > 0)  # From a place's first message.

        def masked(values: NDArray[np.intp]) -> Numbers:
            return np.where(is_known, values, np.nan)

        return detector.judge(masked(counts), masked(volumes), days=len(self.days))

    @cached_property
    def _is_whole(self) -> NDArray[np.bool_]:
        """False for days when the desk was silent, or whose messages retention has thinned."""
        is_whole = self._grid(ALL, [ALL], self._history) > 0
        if kept := Desk.load().retention_days:
            is_whole &= [(timezone.localdate() - day).days < kept for day in self._history]
        return is_whole

    def _rows(self, syndrome_id: int, days: Sequence[date]) -> QuerySet[DailyCount]:
        in_range = DailyCount.objects.filter(day__range=(days[0], days[-1]))
        return in_range.filter(syndrome=syndrome_id or None)

    def _grid(
        self, syndrome_id: int, places: Sequence[int], days: Sequence[date]
    ) -> NDArray[np.intp]:
        row_of = {place: row for row, place in enumerate(places)}
        wanted = {
            name: found
            for name, counted_in in self._by_spelling.items()
            if (found := [row_of[place] for place in counted_in if place in row_of])
        }
        rows = self._rows(syndrome_id, days)
        if len(wanted) <= MOST_NAMES_IN_A_QUERY:
            rows = rows.filter(place__in=wanted)
        grid = np.zeros((len(places), len(days)), np.intp)
        column_of = {day.isoformat(): column for column, day in enumerate(days)}
        series = rows.values_list("place").annotate(dates=Listed("day"), counts=Listed("mothers"))
        for name, dates, mothers in series:
            columns = [column_of[day] for day in dates]
            for row in wanted.get(name, ()):
                grid[row, columns] += mothers
        return grid


def find_readings(*, since: date, until: date, syndrome_id: int, place: str) -> QuerySet[Reading]:
    """The messages that were counted. An empty `place` is all of them."""
    readings = Reading.objects.filter(day__range=(since, until), syndrome=syndrome_id)
    return readings.filter(place_key__in=Directory().keys_in(place)) if place else readings


def count_mothers(readings: QuerySet[Reading]) -> int:
    return readings.values("conversation_id").distinct().count()
