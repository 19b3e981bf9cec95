from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from helpdesk.config import locks
from helpdesk.encoder import DEFAULT_MODEL, EncoderError
from helpdesk.imports.terminal import progress_bar
from helpdesk.inbox.meaning import prepare_encoder, turn_off, turn_on
from helpdesk.triage.meaning import meaning_status


class Command(BaseCommand):
    help = (
        "Have the model read meaning as well as words, or stop it. Needs the meaning extra. "
        "It can be run while the desk is serving, and no message leaves this machine."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("choice", choices=("on", "off"))
        parser.add_argument(
            "--model",
            metavar="NAME_OR_FOLDER",
            help=f"a Sentence Transformers model (default: the desk's own, or {DEFAULT_MODEL})",
        )

    def handle(self, *, choice: str, model: str | None, **options: Any) -> None:
        if model and choice == "off":
            raise CommandError("--model goes with “meaning on”.")
        try:
            with locks.hold(locks.SWITCHING_MEANING, wait=False):
                self.stdout.write(self._turn_on(model) if choice == "on" else self._turn_off())
        except BlockingIOError:
            raise CommandError("Another “nursedesk meaning” is running. Let it end.") from None
        except EncoderError as error:
            raise CommandError(error) from None
        except KeyboardInterrupt:
            self.stderr.write("Stopped. The desk works meanwhile, and the same command resumes.")
            raise

    def _turn_on(self, model: str | None) -> str:
        self.stderr.write("Preparing the model...", style_func=str)
        encoder = prepare_encoder(model)  # The download draws its own bars.
        with progress_bar() as bar:
            turn_on(encoder=encoder, bar=bar)
        return f"Meaning is on, with {meaning_status()['model']}."

    def _turn_off(self) -> str:
        with progress_bar() as bar:
            turn_off(bar=bar)
        return "Meaning is off. The model reads words alone, and the vectors are deleted."
