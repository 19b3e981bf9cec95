"""Reading two parts of a report at once. The database does the work, so it can use two cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from django.db import close_old_connections, connection

from helpdesk.background import ConcurrencyLimit

First = TypeVar("First")
Second = TypeVar("Second")

# One thread, which keeps its connection: a new one would take PostgreSQL as long as it saves.
_helper = ThreadPoolExecutor(max_workers=1, thread_name_prefix="report")
_turns = ConcurrencyLimit(each=1)


def side_by_side(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """Both results. They are read in turn if the helper is busy, or would miss a transaction."""
    with _turns.take(_helper) as is_free:
        if connection.in_atomic_block or not is_free:
            return first(), second()
        later = _helper.submit(copy_context().run, _read, second)
        return first(), later.result()


def _read(read: Callable[[], Second]) -> Second:
    close_old_connections()  # As before a request.
    return read()
