"""Long jobs that beat may ask for again while the last is still running."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

Result = TypeVar("Result")


def one_at_a_time(chore: Callable[[], Result]) -> Callable[[], Result | None]:
    """Skip a call while another thread is in it. That spares waste: other processes still run."""
    running = threading.Lock()

    @wraps(chore)
    def run() -> Result | None:
        if not running.acquire(blocking=False):
            return None
        try:
            return chore()
        finally:
            running.release()

    return run
