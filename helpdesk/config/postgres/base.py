"""Django's PostgreSQL backend, made to give up on a server that has stopped answering.

A frozen server's kernel still acknowledges every packet, and the server cannot enforce its own
timeouts, so only a clock on this side can end the wait. psycopg documents no such timeout, so
`Connection.wait` is overridden and pyproject.toml pins its version.
"""

import time
from contextlib import suppress
from typing import Any, ClassVar

import psycopg
from django.db.backends.postgresql import base
from psycopg.errors import ConnectionTimeout, _WaitTimeout
from psycopg.postgres import types
from psycopg.pq import Format

from helpdesk.config.errors import query_timeout

SECONDS_BETWEEN_TRIES = 3
TIME_LOADER = psycopg.adapters.get_loader(types["timestamptz"].oid, Format.TEXT)
# Each end gives up on a host that has left the network after half a minute, not two hours.
CLIENT_KEEPALIVES: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# Until the server gives up on a lost host, it keeps the locks which that host held.
SERVER_KEEPALIVES = (
    "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)


class Connection(psycopg.Connection[Any]):
    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Every exchange with the server comes through here, a commit included."""
        timeout = timeout or query_timeout.get()
        try:
            return super().wait(gen, interval, timeout)
        except _WaitTimeout:
            with suppress(psycopg.Error):  # If it is only waiting for a lock, it can still hear.
                self.cancel_safe(timeout=1)
            self.close()
            raise psycopg.OperationalError(f"no answer in {timeout} seconds") from None


class DatabaseWrapper(base.DatabaseWrapper):
    next_try_at: ClassVar[float] = 0

    def get_new_connection(self, conn_params: dict[str, Any]) -> Connection:
        """After a timeout, fails at once for a while, so that waiting requests cannot pile up."""
        if time.monotonic() < DatabaseWrapper.next_try_at:
            raise psycopg.OperationalError("no answer a moment ago")
        try:
            return Connection.connect(**CLIENT_KEEPALIVES | conn_params)
        except ConnectionTimeout:
            DatabaseWrapper.next_try_at = time.monotonic() + SECONDS_BETWEEN_TRIES
            raise

    def create_cursor(self, name: str | None = None) -> Any:
        """Sessions are in UTC, so psycopg's loader gives the same times as Django's, far sooner."""
        cursor = super().create_cursor(name)
        cursor.adapters.register_loader("timestamptz", TIME_LOADER)
        return cursor

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self.connection.execute(SERVER_KEEPALIVES)
        # Compiling a report's query takes longer than it saves, and is done again at every run.
        self.connection.execute("SET jit = off")
