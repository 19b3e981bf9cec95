from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from helpdesk.imports.terminal import progress_bar
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.meaning import encode_new_examples
from helpdesk.inbox.rescoring import retrainer
from helpdesk.triage.language_editing import add_language
from helpdesk.triage.models import DangerSign
from helpdesk.triage.signs import shipped_packs


class Command(BaseCommand):
    help = "Add a language, with its pack of danger phrases and starter messages if one ships."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("code", metavar="CODE", help="Such as sw, pcm or hi.")
        parser.add_argument("--name", default="", help="What nurses see, such as Dholuo.")

    def handle(self, *, code: str, name: str, **options: Any) -> None:
        signed_off = DangerSign.objects.exclude(signed_off_at=None)
        before = signed_off.count()
        try:
            language = add_language(code=code, name=clean_text(name), admin=None)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        with progress_bar() as bar:
            encode_new_examples(bar)
        retrainer.catch_up()  # Commands such as `triage` run with no worker.
        self.stdout.write(f"{language} ({language.code}) is on.")
        if language.code in shipped_packs():
            self.stdout.write("Its pack is model-written: no clinician or speaker has checked it.")
        else:
            self.stdout.write("No pack ships for it. Write its words under Set-up → Languages.")
        if lapsed := before - signed_off.count():
            self.stdout.write(f"Its phrases ended the sign-off of {lapsed} of the danger signs.")
