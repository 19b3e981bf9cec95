import json
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from helpdesk.imports.entries import Reader, refuse_problems
from helpdesk.imports.tables import read_table
from helpdesk.imports.terminal import (
    add_file_arguments,
    progress_bar,
    stopping_plainly,
    usable_encoder,
)
from helpdesk.triage.meaning import encode
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.prediction import predict

BATCH = 1_000


class Command(BaseCommand):
    help = "Assess the text in each row of a file, as one line of JSON. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_file_arguments(parser)

    @stopping_plainly()
    def handle(self, *, file: Path, column: list[tuple[str, str]], **options: Any) -> None:
        heading = dict(column).get("text", "text")
        reader = Reader(read_table(file, known=[heading]), {"text": heading})
        texts = reader.read_cells("text")
        refuse_problems(reader.problems)
        for notice in reader.notices:
            self.stderr.write(notice, self.style.WARNING)

        assessor = current_assessor()
        encoder = usable_encoder(assessor.encoder, partial(self.stderr.write, style_func=str))
        # On a terminal the results show the progress, and a bar would garble them.
        with progress_bar(hidden=self.stdout.isatty()) as bar:
            assessing = bar.add_task("Assessing", total=len(texts))
            for start in range(0, len(texts), BATCH):
                batch = texts[start : start + BATCH]
                predictions = predict(batch, assessor, encode(batch, encoder) if encoder else None)
                self.stdout.write("\n".join(map(json.dumps, predictions)))
                bar.advance(assessing, len(predictions))
