"""Letting what a person has just pressed go ahead of the pages' own polls.

A process runs one thread at a time, so a conversation that is drawn among five polls takes six
times as long. Nobody is waiting on a poll, so it can wait a moment.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from helpdesk.accounts.access import is_background
from helpdesk.config.middleware import Handler

LONGEST_WAIT_SECONDS = 0.3
MOST_WAITING = 5
"""A poll that waits takes up one of the server's few threads. Any more go ahead at once."""


class PollsWait:
    """Middleware that holds a poll back while this process is drawing any other page or poll."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response
        self.running = self.waiting = 0
        self.changed = Condition()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if settings.SESSION_COOKIE_NAME not in request.COOKIES:
            return self.get_response(request)  # Messages arrive too steadily to wait for.
        with self._turn(can_wait=is_background(request)):
            return self.get_response(request)

    @contextmanager
    def _turn(self, *, can_wait: bool) -> Iterator[None]:
        with self.changed:
            if can_wait and self.waiting < MOST_WAITING:
                self.waiting += 1
                self.changed.wait_for(lambda: not self.running, LONGEST_WAIT_SECONDS)
                self.waiting -= 1
            self.running += 1
        try:
            yield
        finally:
            with self.changed:
                self.running -= 1
                self.changed.notify()
