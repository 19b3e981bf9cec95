"""The last step of an erasure: clearing the copies that SQLite keeps of deleted rows.

`secure_delete` blanks a row where it lies. But the write-ahead log holds older pages, and when
SQLite repacks a page it leaves the bytes of the rows that it moved in the page's unused middle.
VACUUM would clear those, but stops all writing for as long as it takes to copy the database.
So the unused middle of every page is blanked in the file itself, a few megabytes at a time.
The layout of a page is fixed by https://sqlite.org/fileformat.html#b_tree_pages.
"""

import os
import sqlite3
import struct
from functools import cache
from pathlib import Path
from time import sleep

from django.db import connection, transaction

from helpdesk.background import one_at_a_time
from helpdesk.inbox.models import Desk
from helpdesk.sqlite.base import PAUSE_SECONDS, checkpoint, log_size, write_lock
from helpdesk.triage.models import TriageState

PAGES_AT_ONCE = 2_000
LOCK_WAIT_SECONDS = 20
TRIES = 10
"""At a step that a reader is in the way of. After that, the worker's next round starts again."""

HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By a page's first byte, for the four kinds of page that hold rows or index entries."""
MOST_PAGES = 2**25
"""Other pages start with a page number, whose first byte is 0 or 1 in a file no larger."""


@one_at_a_time
def finish_erasures() -> None:
    if Desk.load().erased_at and not TriageState.load().purge_due_at:
        wipe()


def wipe() -> bool:
    """Clear every fragment of a deleted row. Returns False if a long read was in the way."""
    if connection.in_atomic_block and connection.vendor == "sqlite":
        return False  # The caller holds the write lock.
    before = TriageState.load()
    # Twice, because a write meanwhile can move a page into the part that is already done.
    if connection.vendor == "sqlite" and not (_blank_file() and _blank_file() and empty_log()):
        return False
    _close_erasures(before)
    return True


def empty_log() -> bool:
    """Have the write-ahead log start again, in a file that holds none of its older pages."""
    if connection.vendor != "sqlite":
        return True
    if connection.in_atomic_block:
        return False
    for _ in range(TRIES):
        with write_lock(_database(), seconds=LOCK_WAIT_SECONDS) as writer:
            if checkpoint(_database()):
                # The first transaction to begin after a whole checkpoint restarts the log.
                writer.rollback()
                writer.execute("PRAGMA journal_size_limit = 0")
                _commit_a_change(writer)
                if log_size(_database()) < 2 * _pragma(writer, "page_size"):
                    return True
        sleep(PAUSE_SECONDS)
    return False


def _blank_file() -> bool:
    first = 1  # Page 0 holds only the schema.
    while first * _page_size() < _database().stat().st_size:
        for _ in range(TRIES):
            is_done = _blank_pages(first)
            sleep(PAUSE_SECONDS)
            if is_done:
                break
        else:
            return False
        first += PAGES_AT_ONCE
    return True


def _blank_pages(first: int) -> bool:
    """With the write lock held and the log all copied, nothing else can change the file."""
    with write_lock(_database(), seconds=LOCK_WAIT_SECONDS) as writer:
        if _pragma(writer, "auto_vacuum") or _pragma(writer, "page_count") >= MOST_PAGES:
            raise RuntimeError("A database with auto_vacuum, or over 128 GB, cannot be wiped.")
        if not checkpoint(_database()):
            return False
        file, size = _open_for_good(_database()), _pragma(writer, "page_size")
        for number in range(first, first + PAGES_AT_ONCE):
            unused = _find_unused_bytes(os.pread(file, size, number * size))
            if unused:
                os.pwrite(file, bytes(len(unused)), number * size + unused.start)
        os.fsync(file)
        _commit_a_change(writer)  # Other connections then drop the pages that they have cached.
    return True


def _find_unused_bytes(page: bytes) -> range:
    """Those between a page's cell pointers and its cells, unless they are blank already."""
    if not page or page[0] not in HEADER_BYTES:
        return range(0)
    cells, end = struct.unpack_from(">HH", page, 3)
    start, end = HEADER_BYTES[page[0]] + 2 * cells, min(end or 2**16, len(page))
    return range(start, end) if page.count(0, start, end) < end - start else range(0)


@cache
def _open_for_good(database: Path) -> int:
    """Never closed: closing any descriptor of a file drops all of this process's locks on it."""
    return os.open(database, os.O_RDWR)


def _commit_a_change(writer: sqlite3.Connection) -> None:
    writer.execute("PRAGMA user_version = 0")
    writer.commit()


def _database() -> Path:
    return Path(connection.settings_dict["NAME"])


def _page_size() -> int:
    connection.ensure_connection()
    return _pragma(connection.connection, "page_size")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


@transaction.atomic
def _close_erasures(before: TriageState) -> None:
    """Unless one was unfinished, or came meanwhile and so asked for a purge or moved the stamp."""
    unchanged = TriageState.objects.filter(rules_stamp=before.rules_stamp, purge_due_at=None)
    if not before.purge_due_at and unchanged.select_for_update().exists():
        Desk.change(erased_at=None)
