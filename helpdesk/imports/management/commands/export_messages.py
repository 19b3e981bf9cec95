import io
import sys
from argparse import ArgumentParser
from datetime import date
from typing import Any

from django.core.management import BaseCommand, CommandError

from helpdesk.imports.exporting import export_messages
from helpdesk.imports.terminal import stopping_plainly


class Command(BaseCommand):
    help = "Write the messages, with the labels that people decided, to standard output as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--xlsx", action="store_true", help="Write an Excel workbook instead.")
        parser.add_argument("--anonymous", action="store_true", help="Leave out who wrote.")
        parser.add_argument(
            "--with-replies", action="store_true", help="Add the replies, and a direction column."
        )
        for option, meaning in (("--since", "The first day."), ("--until", "The last day.")):
            parser.add_argument(option, type=date.fromisoformat, metavar="YYYY-MM-DD", help=meaning)

    @stopping_plainly()
    def handle(self, *, xlsx: bool, **options: Any) -> None:
        if xlsx and self.stdout.isatty():
            raise CommandError("Send the workbook to a file, as in: > messages.xlsx")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        choices = {name: options[name] for name in ("anonymous", "with_replies", "since", "until")}
        for part in export_messages(admin=None, file_format="xlsx" if xlsx else "csv", **choices):
            if xlsx:
                sys.stdout.buffer.write(part)
            else:
                self.stdout.write(part.decode(), ending="")
