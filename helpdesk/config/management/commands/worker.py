from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from helpdesk.config import workers


class Command(BaseCommand):
    help = "Run one Celery worker, in a deployment that does not use serve."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "queue",
            choices=workers.POOLS,
            help="learning trains the model; outside talks to providers and runs long jobs",
        )
        parser.add_argument("--beat", action="store_true", help="also schedule the periodic tasks")
        parser.add_argument("--exit-with-parent", action="store_true", help=SUPPRESS)

    def handle(self, *, queue: str, beat: bool, exit_with_parent: bool, **options: Any) -> None:
        if exit_with_parent:
            workers.exit_with_parent()
        workers.run_worker(queue=queue, with_beat=beat)
