"""Sharing a worker's threads, so that one slow server cannot take them all."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from threading import Lock


class Turns:
    def __init__(self, *, each: int) -> None:
        self.each = each
        self._taken: Counter[Hashable] = Counter()
        self._lock = Lock()

    @contextmanager
    def take(self, name: Hashable) -> Iterator[bool]:
        """Gives False at once, and never waits, if `name` has all its threads already."""
        with self._lock:
            is_free = self._taken[name] < self.each
            self._taken[name] += is_free
        try:
            yield is_free
        finally:
            with self._lock:
                self._taken[name] -= is_free
