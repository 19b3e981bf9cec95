"""The last step of an erasure: clearing the copies that SQLite keeps of deleted rows.

`secure_delete` blanks a row where it lies. That leaves the log's older pages, and now and then a
stray copy in the gap of a page that the row once moved from. Only rewriting the file clears those.
"""

from django.db import connection

from helpdesk.inbox.models import Desk
from helpdesk.triage.models import TriageState

LARGEST_COMPACTED_BYTES = 50 * 2**20
"""Intake waits while the file is rewritten, so a larger one is left to `nursedesk compact`."""

LONGEST_WAIT_MILLISECONDS = 200
"""For readers to finish. Intake waits for this too, so it is better to try again later."""


def finish_erasures() -> None:
    """Once the model is purged, wipe the files. A later erasure keeps the job open."""
    erased_at = Desk.load().erased_at
    if not erased_at or TriageState.load().purge_due_at:
        return
    # The log first: behind a long reader, each try at compacting would add a whole copy to it.
    if empty_write_ahead_log() and (is_too_large_to_compact() or compact()):
        Desk.objects.filter(erased_at=erased_at).update(erased_at=None)


def is_too_large_to_compact() -> bool:
    if connection.vendor != "sqlite":
        return False
    in_use = _ask("page_count") - _ask("freelist_count")
    return in_use * _ask("page_size") > LARGEST_COMPACTED_BYTES


def compact() -> bool:
    """Rewrite the file from its living rows. Returns whether the old pages have all gone."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    return empty_write_ahead_log()


def empty_write_ahead_log() -> bool:
    """Returns whether it is now empty."""
    if connection.vendor != "sqlite":
        return True
    if connection.in_atomic_block:
        return False
    _ask("wal_checkpoint(PASSIVE)")  # Most of the work, and it holds nobody up.
    usual_wait = _ask("busy_timeout")
    _ask(f"busy_timeout = {LONGEST_WAIT_MILLISECONDS}")
    try:
        is_blocked = _ask("wal_checkpoint(TRUNCATE)")
    finally:
        _ask(f"busy_timeout = {usual_wait}")
    return not is_blocked


def _ask(pragma: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {pragma}")
        answer: int = cursor.fetchall()[0][0]
    return answer
