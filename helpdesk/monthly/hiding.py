"""Hiding a place's small counts, which could point to one mother."""

from collections.abc import Mapping

FEWEST = 5
FEWEST_TO_BLUR = 200
"""Out of this many, a whole percent is too coarse to tell one more from two."""
HIDDEN = "(hidden)"
"""The key under which a table's hidden rows are added up."""

Parts = dict[str, int | None]
"""A table's rows, largest first. Read one with `find_part`."""


def is_small(count: int) -> bool:
    return 0 < count < FEWEST


def hide_count(count: int) -> int | None:
    return None if is_small(count) else count


def list_parts(counts: Mapping[str, int]) -> dict[str, int]:
    return {key: n for key, n in sorted(counts.items(), key=lambda row: (-row[1], row[0])) if n}


def hide_parts(counts: Mapping[str, int]) -> Parts:
    """Pool the small rows, and the next smallest until the pool is not small itself.

    The total less the rows that are shown then gives only the pool, which is never a single row.
    Hidden rows are not named, so they cannot be told from those with none.
    """
    shown, pool = list_parts(counts), 0
    while shown and (is_small(pool) or is_small(min(shown.values()))):
        pool += shown.popitem()[1]
    return {**shown, HIDDEN: hide_count(pool)} if pool else {**shown}


def blur_share(share: float, *, out_of: int) -> float | None:
    """To a whole percent, though only all is 100%. None if even that could reveal a small count."""
    if out_of < FEWEST_TO_BLUR:
        return None
    return share if share == 1 else min(round(share, 2), 0.99)


def find_part(parts: Parts, key: str) -> int | None:
    return parts.get(key, None if HIDDEN in parts else 0)
