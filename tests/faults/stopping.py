"""Ways to take a process away for a while."""

import signal
from contextlib import contextmanager

import psutil

from tests.support.services import wait_until

STILL = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)


@contextmanager
def frozen(*processes):
    """A frozen server's port still accepts connections, and never answers."""
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        # On a busy machine, its other threads run on until the one that got the signal has a turn.
        watched = [psutil.Process(process.pid) for process in processes]
        wait_until(lambda: all(each.status() in STILL for each in watched))
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


@contextmanager
def killed(server):
    server.crash()
    try:
        yield
    finally:
        server.start()
