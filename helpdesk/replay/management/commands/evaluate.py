from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import DatabaseError

from classifier.evaluation import evaluate
from helpdesk.imports.tables import read_table
from helpdesk.imports.terminal import (
    ReportCommand,
    encode_with_progress,
    stopping_plainly,
    usable_encoder,
)
from helpdesk.replay.evaluation import draw_evaluation, read_cases
from helpdesk.triage.meaning import encoders_folder
from helpdesk.triage.models import TriageState


class Command(ReportCommand):
    help = (
        "Train a fresh model on part of a labelled file and test it on the rest, beside two "
        "published baselines. Follows a split column (train, test) if there is one, and otherwise "
        "tests on a quarter of the rows. Stores nothing."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="A CSV, TSV or xlsx file.")
        parser.add_argument("--label", required=True, metavar="COLUMN", help="what to predict")
        parser.add_argument("--text", default="text", metavar="COLUMN", help="(default: text)")
        parser.add_argument(
            "--fact",
            action="append",
            default=[],
            dest="facts",
            metavar="COLUMN",
            help="a column of categories to use as further evidence; may be repeated",
        )
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="for the split")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON")
        parser.add_argument("--words-only", action="store_true", help="even if meaning is on")

    def handle(
        self,
        *,
        file: Path,
        label: str,
        text: str,
        facts: list[str],
        seed: int,
        as_json: bool,
        words_only: bool,
        **options: Any,
    ) -> None:
        with stopping_plainly():
            table = read_table(file, known=(text,))
            for notice in table.notices:
                self.notify(notice)
            train, test = read_cases(
                table, text=text, label=label, facts=facts, seed=seed, notify=self.notify
            )
            encoder = "" if words_only else usable_encoder(_find_encoder(), self.notify)
            vectors = encode_with_progress([case.text for case in (*train, *test)], encoder)
            train, test = (
                [replace(case, vector=vectors.get(case.text)) for case in cases]
                for cases in (train, test)
            )
            try:
                report = evaluate(train, test)
            except ValueError as error:
                raise CommandError(error) from None
            self.print_report(report, draw_evaluation, as_json=as_json)


def _find_encoder() -> str:
    """This command needs no desk, so it looks for one only where a model has been prepared."""
    try:
        return TriageState.load().encoder_in_use if any(encoders_folder().glob("*")) else ""
    except (DatabaseError, TriageState.DoesNotExist):
        return ""
