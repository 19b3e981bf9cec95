from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError

from helpdesk.imports.tables import read_table
from helpdesk.imports.terminal import (
    ReportCommand,
    add_file_arguments,
    encode_with_progress,
    stopping_plainly,
    usable_encoder,
)
from helpdesk.replay.history import Meanings, read_history
from helpdesk.replay.simulation import draw_report, replay
from helpdesk.triage.models import TriageState
from helpdesk.triage.rules import Rules
from helpdesk.wording import count_of

MOST_CAPACITY = 1_000_000


class Command(ReportCommand):
    help = (
        "Show how long a labelled file's messages would wait, against arrival order. "
        "Trains a fresh model on part of the file, replays the rest, and stores nothing. "
        "The file needs text and urgency, and may have sent_at, sender and split."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_file_arguments(parser)
        parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON")
        parser.add_argument("--words-only", action="store_true", help="even if meaning is on")
        parser.add_argument(
            "--with-starter",
            action="store_true",
            help="add the starter examples and the desk's danger signs",
        )
        parser.add_argument(
            "--capacity",
            type=int,
            metavar="N",
            help="conversations the nurses can answer in a day (default: enough for 95%% load)",
        )
        parser.add_argument(
            "--miss-cost",
            type=int,
            metavar="N",
            help="false alarms that one missed urgent message is worth (default: the desk's)",
        )
        parser.add_argument(
            "--seed", type=int, default=0, metavar="N", help="for whatever is drawn at random"
        )

    def handle(
        self,
        *,
        file: Path,
        column: list[tuple[str, str]],
        as_json: bool,
        words_only: bool,
        with_starter: bool,
        capacity: int | None,
        miss_cost: int | None,
        seed: int,
        **options: Any,
    ) -> None:
        if capacity is not None and not 1 <= capacity <= MOST_CAPACITY:
            raise CommandError(f"--capacity must be from 1 to {MOST_CAPACITY:,}.")
        if seed < 0:
            raise CommandError("--seed must be 0 or more.")
        rules = _load_rules(miss_cost)
        with stopping_plainly():
            columns = dict(column)
            table = read_table(file, known=(columns.get("text", "text"),))
            history = read_history(table, columns, rules, seed=seed, notify=self.notify)

        encoder = "" if words_only else TriageState.load().encoder_in_use
        encoder = usable_encoder(encoder, self.notify)
        texts = [each.text for each in (*history.to_learn, *history.to_replay)]
        with stopping_plainly():
            meanings = Meanings(encoder, encode_with_progress(texts, encoder))

        self.notify(f"Learning {count_of(len(history.to_learn), 'row')}, then replaying the rest…")
        report = replay(
            history,
            rules,
            with_starter=with_starter,
            seed=seed,
            capacity=capacity,
            meanings=meanings,
        )
        self.print_report(report, draw_report, as_json=as_json)


def _load_rules(miss_cost: int | None) -> Rules:
    """A copy of its own, so that a trial cost reaches nothing else."""
    rules = Rules.load()
    if miss_cost is not None:
        rules.policy.miss_cost = miss_cost
        try:
            rules.policy.clean_fields()
        except ValidationError as error:
            raise CommandError(f"--miss-cost: {' '.join(error.messages)}") from None
    return rules
