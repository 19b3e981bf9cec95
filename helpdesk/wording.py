"""Counts in words, for text that is not made by a template."""


def count_of(count: int, noun: str) -> str:
    """For a noun whose plural ends in "s": "1 row", "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
