import gc
import os
import signal
import sys
import threading
import time
import warnings
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from celery.exceptions import SecurityWarning
from celery.worker import state
from django.core.management import BaseCommand

from helpdesk.config import beat
from helpdesk.config.celery import app

# Learning is one model's arithmetic, a task at a time. Sending mostly waits on other servers.
POOLS = {
    "learning": ["--pool=solo"],
    "outside": ["--pool=threads", "--concurrency=8"],
}
SECONDS_TO_FINISH = 10


class Command(BaseCommand):
    help = "Run one Celery worker, in a deployment that does not use serve."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "queue",
            choices=POOLS,
            help="learning trains the model; outside talks to providers and runs long jobs",
        )
        parser.add_argument(
            "--beat", dest="with_beat", action="store_true", help="also schedule the periodic tasks"
        )
        parser.add_argument("--exit-with-parent", action="store_true", help=SUPPRESS)

    def handle(
        self, *, queue: str, with_beat: bool, exit_with_parent: bool, **options: Any
    ) -> None:
        if exit_with_parent:
            _exit_with_parent()
        os.environ["CELERY_SKIP_CHECKS"] = "true"  # They load every page, which no task needs.
        # As root, Celery prints advice about an option that this command does not have.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        app.loader.import_default_modules()  # Before two threads can race to import them.
        gc.freeze()  # So that a collection in the middle of a rescore skips the code.
        os.nice(5)  # A busy desk is often rescoring or counting. Pages on this machine go first.
        if queue == "learning":
            # Above other processes' threshold, which a long queue's rescore would still cross.
            gc.set_threshold(250_000)
            beat.run_in_background(beat.Every(beat.HEARTBEAT_SECONDS, beat.report_if_busy))
        else:
            beat.keep_caches_fresh()
            beat.keep_refining()
        if with_beat:
            beat.run_in_background(beat.Every(1, beat.ClockWatch().check), *beat.periodic_tasks())
        flags = ["--without-gossip", "--without-mingle", "--without-heartbeat", *POOLS[queue]]
        app.start(["--quiet", "worker", f"--queues={queue}", f"--hostname={queue}@%h", *flags])


def _exit_with_parent() -> None:
    """Stop when standard input closes, which it does however the parent ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)  # Celery takes no more tasks.
        deadline = time.monotonic() + SECONDS_TO_FINISH
        while state.active_requests and time.monotonic() < deadline:
            time.sleep(0.05)
        os._exit(0)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()
