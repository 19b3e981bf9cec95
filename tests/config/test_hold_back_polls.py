from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from helpdesk.config import polls
from tests.support.services import wait_until

PAGE = {"Cookie": "sessionid=any"}
POLL = PAGE | {"X-Background": "1"}


@pytest.fixture
def slow_page(rf, monkeypatch):
    """Gives a way to make a request, the middleware, and the event that lets the page end."""
    monkeypatch.setattr(polls, "LONGEST_WAIT_SECONDS", 60)
    may_end = Event()

    def view(request):
        if request.path == "/slow/":
            may_end.wait()
            raise RuntimeError("Even a page that fails ends its turn.")
        return "answered"

    def ask(headers, path="/"):
        return pool.submit(middleware, rf.get(path, headers=headers))

    middleware = polls.PollsWait(view)
    with ThreadPoolExecutor(10) as pool:
        ask(PAGE, "/slow/")
        wait_until(lambda: middleware.running)
        yield ask, middleware, may_end
        may_end.set()


def test_only_polls_wait_for_a_page_and_only_a_few_of_them(slow_page):
    ask, middleware, may_end = slow_page
    held = [ask(POLL) for _ in range(polls.MOST_WAITING)]
    wait_until(lambda: middleware.waiting == len(held))
    assert [ask(headers).result(10) for headers in (PAGE, POLL, {})] == ["answered"] * 3
    assert not any(poll.done() for poll in held)
    may_end.set()
    assert {poll.result(10) for poll in held} == {"answered"}


def test_a_poll_does_not_wait_long(slow_page, monkeypatch):
    ask, _, _ = slow_page
    monkeypatch.setattr(polls, "LONGEST_WAIT_SECONDS", 0.01)
    assert ask(POLL).result(10) == "answered"
