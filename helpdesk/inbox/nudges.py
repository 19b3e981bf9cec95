"""Telling Celery that there is work, without ever making a request wait for the broker.

A nudge carries nothing. The work itself is in the database, and beat sweeps up after a nudge
that is lost.
"""

import logging
from concurrent.futures import ThreadPoolExecutor

from celery import current_app
from django.db import transaction

logger = logging.getLogger(__name__)

_publisher = ThreadPoolExecutor(max_workers=1, thread_name_prefix="nudge")
_unsent: set[str] = set()


def nudge(task: str) -> None:
    """Run the named task soon after the current transaction commits."""

    def publish() -> None:
        _unsent.discard(task)
        try:
            current_app.send_task(task, retry=False)
        except Exception as error:
            logger.warning("The broker is out of reach (%s)", type(error).__name__)

    def enqueue() -> None:
        if task not in _unsent:
            _unsent.add(task)
            _publisher.submit(publish)

    transaction.on_commit(enqueue)


def nudge_learner() -> None:
    """Have pending examples learned and the queue rescored."""
    nudge("helpdesk.inbox.tasks.learn")
