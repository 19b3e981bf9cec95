"""Single messages that arrive together share one scoring pass and one commit.

Most of a message's cost is the same for one as for ten. Nobody waits for company: a message
that finds the way clear goes alone, and those that pile up behind it go next, together.
"""

import threading
from collections import defaultdict, deque
from concurrent.futures import Future

from helpdesk.accounts.models import User
from helpdesk.inbox.intake import Incoming, Received, receive_messages

_waiting: deque[tuple[User, Incoming, Future[Received]]] = deque()
_turn = threading.Lock()


def receive_message(*, incoming: Incoming, posted_by: User) -> Received:
    """Returns once it is committed, perhaps by another request. Call it outside a transaction."""
    outcome: Future[Received] = Future()
    _waiting.append((posted_by, incoming, outcome))
    with _turn:
        if not outcome.done():
            _receive_all_waiting()
    return outcome.result()


def _receive_all_waiting() -> None:
    by_poster = defaultdict(list)
    while _waiting:
        poster, incoming, outcome = _waiting.popleft()
        by_poster[poster].append((incoming, outcome))
    for poster, group in by_poster.items():
        try:
            received = receive_messages(incoming=[each for each, _ in group], posted_by=poster)
        except Exception as error:
            for _, outcome in group:
                outcome.set_exception(error)
        else:
            for (_, outcome), result in zip(group, received, strict=True):
                outcome.set_result(result)
