"""Django's SQLite backend, made to queue its writers, and to checkpoint only while none can write.

A writer that finds the database locked sleeps for longer and longer, up to 0.1 s, while newcomers
overtake it. So the threads of one process wait in line, and only the first asks SQLite.

Before 3.51.3, a checkpoint that overlaps another connection's commit can corrupt the database
(https://sqlite.org/wal.html#walresetbug), and most systems ship an older SQLite. Its automatic
checkpoints take no write lock, so they are turned off and made here instead.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

LONGEST_LOG_BYTES = 8 * 2**20
"""The log's file is cut back to this when it starts again, so a longer one is due a checkpoint."""

PAUSE_SECONDS = 0.15
"""Between the transactions of a long job. Another process's writer looks again every 0.1 s."""

_turns: dict[str, Lock] = {}


class DatabaseWrapper(base.DatabaseWrapper):
    _turn: "Lock | None" = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        connection: sqlite3.Connection = super().get_new_connection(conn_params)
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute(f"PRAGMA journal_size_limit = {LONGEST_LOG_BYTES}")
        return connection

    def commit(self) -> None:
        super().commit()
        checkpoint_if_due(Path(self.settings_dict["NAME"]))
        self._end_turn()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._end_turn()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._end_turn()

    def _start_transaction_under_autocommit(self) -> None:
        turn = _turns.setdefault(str(self.settings_dict["NAME"]), Lock())
        if not turn.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self._turn = turn
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

    def _end_turn(self) -> None:
        if turn := self._turn:
            self._turn = None
            turn.release()


def checkpoint_if_due(database: Path) -> None:
    """Never waits or fails: the commit has succeeded, and the next one will try again."""
    with suppress(OSError, sqlite3.Error):
        if log_size(database) > LONGEST_LOG_BYTES:
            with write_lock(database, seconds=0):
                checkpoint(database)


def log_size(database: Path) -> int:
    return Path(f"{database}-wal").stat().st_size


@contextmanager
def write_lock(database: Path, *, seconds: float) -> Iterator[sqlite3.Connection]:
    """A connection of its own, in a write transaction that is rolled back unless committed."""
    with closing(sqlite3.connect(database, timeout=seconds, isolation_level=None)) as connection:
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute("BEGIN IMMEDIATE")
        yield connection


def checkpoint(database: Path) -> bool:
    """Copy the log into the file, inside `write_lock`. A reader of older pages makes it False."""
    with closing(sqlite3.connect(database)) as connection:
        is_busy, pages, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    return bool(not is_busy and pages == copied)
