"""What the commands that read files share: arguments, progress, reports and a way of stopping."""

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from django.core.management import BaseCommand, CommandError
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from helpdesk.encoder import EncoderError
from helpdesk.imports.layouts import CHOSEN_FIELDS
from helpdesk.imports.tables import TableError, column_name
from helpdesk.triage.meaning import encode, load_encoder

TEXTS_AT_ONCE = 500


def add_file_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="A CSV, TSV, xlsx or xls file.")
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
    if field not in CHOSEN_FIELDS or "=" not in choice or (field == "text" and not heading):
        fields = ", ".join(CHOSEN_FIELDS)
        raise ArgumentTypeError(f"write FIELD=HEADING, with a field among: {fields}")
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
    except (EncoderError, TableError) as error:
        raise CommandError(error) from None
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def usable_encoder(encoder: str, notify: Callable[[str], None]) -> str:
    """The desk's encoder, now loaded. If it fails, a command says so and carries on by words."""
    try:
        if encoder:
            notify(f"Reading meaning with {load_encoder(encoder, for_command=True).name}.")
    except EncoderError as error:
        notify(f"Reading words alone. {error}")
        return ""
    return encoder


def encode_with_progress(texts: Sequence[str], encoder: str) -> dict[str, bytes]:
    """Each text's vector. There are none without an encoder."""
    distinct, vectors = sorted(set(texts), key=len) if encoder else [], dict[str, bytes]()
    with progress_bar(hidden=not distinct) as bar:
        reading = bar.add_task("Reading", total=len(distinct))
        for start in range(0, len(distinct), TEXTS_AT_ONCE):
            batch = distinct[start : start + TEXTS_AT_ONCE]
            vectors.update(zip(batch, encode(batch, encoder), strict=True))
            bar.advance(reading, len(batch))
    return vectors


Report = TypeVar("Report")


class ReportCommand(BaseCommand):
    """Its report goes to standard output, and its notices to standard error."""

    def notify(self, notice: str) -> None:
        self.stderr.write(notice, style_func=str)

    def print_report(
        self, report: Report, draw: Callable[[Report], RenderableType], *, as_json: bool
    ) -> None:
        if as_json:
            self.stdout.write(json.dumps(report, indent=2))
            return
        console = Console(highlight=False)
        with console.capture() as drawn:
            console.print(draw(report))
        self.stdout.write(drawn.get())
