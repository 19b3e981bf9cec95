import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from rich.console import Console

from classifier.evaluation import evaluate
from helpdesk.inbox.files.tables import read_table
from helpdesk.inbox.files.terminal import stopping_plainly
from helpdesk.insights.evaluation.drawing import draw_evaluation
from helpdesk.insights.evaluation.rows import read_cases


class Command(BaseCommand):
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

    def handle(
        self,
        *,
        file: Path,
        label: str,
        text: str,
        facts: list[str],
        seed: int,
        as_json: bool,
        **options: Any,
    ) -> None:
        with stopping_plainly():
            table = read_table(file, known=(text,))
            for notice in table.notices:
                self._notify(notice)
            train, test = read_cases(
                table, text=text, label=label, facts=facts, seed=seed, notify=self._notify
            )
            try:
                report = evaluate(train, test)
            except ValueError as error:
                raise CommandError(error) from None
            self.stdout.write(json.dumps(report, indent=2) if as_json else _draw(report))

    def _notify(self, notice: str) -> None:
        self.stderr.write(notice, style_func=str)


def _draw(report: dict[str, Any]) -> str:
    console = Console(highlight=False)
    with console.capture() as drawn:
        console.print(draw_evaluation(report))
    return drawn.get()
