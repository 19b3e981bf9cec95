"""Ways to take a process away for a while."""

import signal
from contextlib import contextmanager


@contextmanager
def frozen(*processes):
    """A frozen server's port still accepts connections, and never answers."""
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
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
