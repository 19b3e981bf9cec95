"""What the file commands share: their arguments, progress bar and way of stopping."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.management import CommandError
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from helpdesk.inbox.files.columns import FIELDS
from helpdesk.inbox.files.tables import TableError, column_name


def add_file_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="A CSV, TSV or xlsx file.")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        type=_read_column_choice,
        metavar="FIELD=HEADING",
        help="Take a field from a column with another name, as in text=Message. May be repeated.",
    )


def _read_column_choice(choice: str) -> tuple[str, str]:
    field, _, heading = map(column_name, choice.partition("="))
    if field not in FIELDS or not heading:
        raise ArgumentTypeError(f"write FIELD=HEADING, with a field among: {', '.join(FIELDS)}")
    return field, heading


def progress_bar(*, hidden: bool = False) -> Progress:
    """On standard error. Results on standard output pass by it untouched."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False, disable=hidden)


@contextmanager
def stopping_plainly() -> Iterator[None]:
    """No traceback for a bad file, or for a reader such as `head` that has seen enough."""
    try:
        yield
        sys.stdout.flush()
    except TableError as error:
        raise CommandError(error) from None
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
