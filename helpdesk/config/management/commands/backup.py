import sqlite3
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from helpdesk.accounts import audit
from helpdesk.config.backups import write_backup


class Command(BaseCommand):
    help = "Save the whole embedded desk to one file. Safe while the desk is running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        if settings.POSTGRES:
            raise CommandError("This desk is on PostgreSQL: use pg_dump. See docs/operating.md.")
        try:
            write_backup(path=file)
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", None) or error
            raise CommandError(f"Cannot write {file}: {reason}.") from None
        audit.record(actor=None, action="make backup")
        self.stderr.write(f"Saved {file}. It holds patient data: keep it safe.", self.style.SUCCESS)
