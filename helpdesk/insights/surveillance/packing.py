"""How a day's messages and counts are stored. Stored days must be deleted if this changes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from helpdesk.insights.places import name_places, place_key

Rows = NDArray[np.void]

READING = np.dtype(
    [
        ("message", "<i8"),
        ("mother", "<i8"),  # Her conversation's id: a contact has exactly one.
        ("place", "<u4"),
        ("suggested", "<u4"),
        ("syndrome", "<u4"),
    ]
)
"""One for each message, with no text. 0 is no place, or no syndrome."""

TALLY = np.dtype([("place", "<u4"), ("syndrome", "<u4"), ("mothers", "<u4")])
"""One for each count that is not zero. 0 is all places, or all messages."""

ALL = 0


def number_places(typed: Sequence[str]) -> tuple[list[str], list[int]]:
    """Each place's commonest spelling, after "" for none, and the position of each one typed."""
    names = name_places(Counter(typed))
    positions = {key: position for position, key in enumerate(names)}
    return list(names.values()), [positions[place_key(name)] for name in typed]


def tally(readings: Rows) -> Rows:
    """Distinct mothers for each place and syndrome, and for all of either."""
    seen = {
        (in_place, with_syndrome, mother)
        for mother, place, syndrome in readings[["mother", "place", "syndrome"]].tolist()
        for in_place in (ALL, place)
        for with_syndrome in (ALL, syndrome)
    }
    mothers = Counter((place, syndrome) for place, syndrome, _ in seen)
    return np.array([(*cell, count) for cell, count in mothers.items()], TALLY)
