from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from django.core.management import BaseCommand, CommandError

from helpdesk.imports.importing import ClaimLostError, import_now
from helpdesk.imports.labels import LabelNames, match_key
from helpdesk.imports.layouts import guess_columns, match_columns
from helpdesk.imports.models import Import
from helpdesk.imports.planning import Plan, open_table, plan_import
from helpdesk.imports.tables import Table, read_file
from helpdesk.imports.terminal import add_file_arguments, progress_bar, stopping_plainly
from helpdesk.inbox.meaning import encode_new_examples
from helpdesk.inbox.models import Channel
from helpdesk.inbox.rescoring import retrainer
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Scheme
from helpdesk.wording import count_of

MOST_NAMED = 30


class Command(BaseCommand):
    help = (
        "Import messages from a CSV, TSV, xlsx or xls file. The exports of RapidPro, CasePro, "
        "Twilio, Turn, Glific and Africa's Talking need no options. In any other file only a text "
        "column is required; the others are sender, external_id, sent_at, direction, language, "
        "place, urgency, topic and syndrome."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_file_arguments(parser)
        for option, meaning in (
            ("--history", "Keep the messages out of the queue, and send nothing."),
            ("--dry-run", "Check the file, and store nothing."),
            ("--create-labels", "Create the topics and syndromes that the desk does not have."),
        ):
            parser.add_argument(option, action="store_true", help=meaning)
        for option, value, meaning in (
            ("--sheet", "NAME", "Read only this sheet."),
            (
                "--label",
                "NAME=LABEL",
                "Read a name as one of the desk's labels, as in High=urgent.",
            ),
        ):
            parser.add_argument(
                option,
                action="append",
                default=[],
                metavar=value,
                help=f"{meaning} May be repeated.",
            )
        parser.add_argument("--time-zone", type=_read_zone, help="Of times that name no zone.")
        parser.add_argument("--channel", metavar="NAME", help="The one that carries the replies.")

    @stopping_plainly()
    def handle(self, *, file: Path, history: bool, dry_run: bool, **options: Any) -> None:
        data = read_file(file)
        job = Import(
            file_name=file.name,
            as_history=history,
            create_labels=options["create_labels"],
            columns=dict(options["column"]),
            sheets=options["sheet"],
            time_zone=options["time_zone"] or "",
            label_matches=_read_matches(options["label"]),
            channel=None if history else _find_channel(options["channel"]),
        )
        table = open_table(data, job)
        self.choose_columns(table, job)
        plan = plan_import(table, job)
        del table
        self.give_notices(plan, job)
        plan.require_sound(create_labels=job.create_labels)
        where = "as history" if history else "to the queue"
        if dry_run:
            repeats = plan.rows + plan.outgoing_rows - plan.new - plan.new_outgoing
            self.stdout.write(
                f"Would add {plan.new:,} of {count_of(plan.rows, 'message')} {where}"
                f"{_and_outgoing(plan.new_outgoing, plan.outgoing_rows)}. "
                f"Already here: {repeats:,}. Nothing was stored."
            )
            return

        with progress_bar() as bar:
            storing = bar.add_task("Importing", total=plan.rows + plan.outgoing_rows)
            try:
                import_now(
                    job=job,
                    data=data,
                    plan=plan,
                    progress=lambda n: bar.update(storing, completed=n),
                )
            except ClaimLostError:
                raise CommandError(
                    "This import was cancelled, or a worker has taken it over."
                ) from None
            except KeyboardInterrupt:
                self.stderr.write("Cancelled. What was stored is taken out again.")
                raise
            del data, plan
            if job.labels_added:
                encode_new_examples(bar)
                learning = bar.add_task("Learning", total=job.labels_added)
                retrainer.catch_up()
                bar.update(learning, completed=job.labels_added)
        self.stdout.write(
            f"Added {job.added:,} of {count_of(job.rows, 'message')} {where}"
            f"{_and_outgoing(job.outgoing_added, job.outgoing_rows)}. "
            f"Already here: {job.repeats:,}. Labels added: {job.labels_added:,}."
        )
        self.warn(f"To take it back: nursedesk undo_import {job.pk}")

    def choose_columns(self, table: Table, job: Import) -> None:
        """A one-way file whose text column is sure is taken at its word, and guesses are advice."""
        sure, guessed, chosen = match_columns(table), guess_columns(table), job.columns
        is_two_way = bool({"direction", "recipient"} & (guessed | chosen).keys())
        found = guessed if is_two_way or "text" not in sure | chosen else sure
        columns = {f: name for f, name in found.items() if name not in chosen.values()} | chosen
        job.columns = {field: name for field, name in columns.items() if name}
        for field, name in guessed.items():
            if field not in columns and name not in columns.values():
                self.warn(f"To take the {field} from “{name}”, add --column {field}={name}.")
            elif columns.get(field) == name and field not in sure | chosen:
                self.warn(f"The {field} is taken from “{name}”.")

    def give_notices(self, plan: Plan, job: Import) -> None:
        if plan.layout.name:
            self.warn(f"Read as an export from {plan.layout.name}.")
        for notice in plan.notices:
            self.warn(notice)
        for scheme in Scheme.values if not plan.problems else ():
            names = [f"“{each.name[:60]}”" for each in plan.unknown_labels if each.scheme == scheme]
            advice = "To match one to the desk's, add --label NAME=LABEL."
            if scheme != Scheme.URGENCY:
                left_out = "They are left out. " if scheme == plan.optional_scheme else ""
                advice = f"{left_out}To create them, add --create-labels. {advice}"
                advice = "" if job.create_labels else advice
            if names:
                self.warn(f"New to the desk as {scheme}: {', '.join(names[:MOST_NAMED])}. {advice}")
        if not job.as_history and not job.channel:
            self.warn("With no --channel, replies to these wait in the outbox for a gateway.")

    def warn(self, notice: str) -> None:
        self.stderr.write(notice.strip(), self.style.WARNING)


def _read_zone(name: str) -> str:
    if name not in available_timezones():
        raise ArgumentTypeError("name a time zone, such as UTC or Africa/Nairobi")
    return name


def _read_matches(choices: list[str]) -> dict[str, str]:
    """The label shows which scheme is meant. With none, the name is left out of all three."""
    names, matches = LabelNames(current_rules()), {}
    for choice in choices:
        name, sign, wanted = choice.rpartition("=")
        found = {scheme: names.find(scheme, wanted) for scheme in Scheme.values}
        if not sign or (wanted and not any(found.values())):
            raise CommandError(f"In --label {choice}, write NAME=LABEL, with one of the desk's.")
        for scheme, label in found.items():
            if label or not wanted:
                matches[match_key(scheme, name)] = label.slug if label else ""
    return matches


def _find_channel(name: str | None) -> Channel | None:
    channels = {channel.name: channel for channel in Channel.objects.filter(is_active=True)}
    if name and name not in channels:
        raise CommandError(f"There is no channel “{name}”. There are: {', '.join(channels) or 0}.")
    return channels.get(name or "")


def _and_outgoing(added: int, rows: int) -> str:
    return f", and {added:,} of {rows:,} from the service to their threads" if rows else ""
