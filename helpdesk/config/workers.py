"""Runs Celery workers, and keeps those of `serve` alive for exactly as long as it runs."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
import warnings

from celery.beat import Service
from celery.exceptions import SecurityWarning
from celery.worker import state

from helpdesk.config.celery import app

logger = logging.getLogger(__name__)

# Learning is one model's arithmetic, a task at a time. Sending mostly waits on other servers.
POOLS = {
    "learning": ["--pool=solo"],
    "outside": ["--pool=threads", "--concurrency=8"],
}
SECONDS_TO_FINISH = 10
SECONDS_BETWEEN_STARTS = 3


def run_worker(*, queue: str, with_beat: bool) -> None:
    os.environ["CELERY_SKIP_CHECKS"] = "true"  # They load every page, which no task needs.
    # As root, Celery prints advice about an option that this command does not have.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    if queue == "learning":
        os.nice(5)  # On a busy desk it is always rescoring. Pages on the same machine go first.
    if with_beat:
        app.loader.import_default_modules()  # Before two threads can race to import them.
        threading.Thread(target=_run_beat, name="beat", daemon=True).start()
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", *POOLS[queue]]
    app.start(["--quiet", "worker", f"--queues={queue}", f"--hostname={queue}@%h", *options])


def _run_beat() -> None:
    try:
        Service(app, scheduler_cls=app.conf.beat_scheduler).start()
    except Exception:
        # A worker without its beat looks alive but sweeps nothing, so it is better restarted.
        logger.exception("Beat has failed")
        os.kill(os.getpid(), signal.SIGTERM)


def exit_with_parent() -> None:
    """Stop when standard input closes, which it does however the parent ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)  # Celery takes no more tasks.
        deadline = time.monotonic() + SECONDS_TO_FINISH
        while state.active_requests and time.monotonic() < deadline:
            time.sleep(0.05)
        os._exit(0)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()


class ChildWorker:
    """A `nursedesk worker` process that belongs to this one."""

    def __init__(self, queue: str, *options: str) -> None:
        self.queue = queue
        self.options = options
        self._start()

    def _start(self) -> None:
        command = ["worker", self.queue, "--exit-with-parent", *self.options]
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            # -P: a folder named `helpdesk` in the working directory is not this program.
            [sys.executable, "-P", "-m", "helpdesk.config", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C reaches only the parent, which lets a task finish.
        )

    def restart_if_dead(self) -> None:
        if self.process.poll() is None:
            return
        if time.monotonic() - self.started_at >= SECONDS_BETWEEN_STARTS:
            logger.warning("The %s worker stopped. Starting it again.", self.queue)
            self.stop()
            self._start()

    def stop(self) -> None:
        try:
            self.process.communicate(timeout=SECONDS_TO_FINISH + 2)  # Closes its standard input.
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
