from typing import Any

from django.core.management import BaseCommand

from helpdesk.config.preparation import accept_secret_key


class Command(BaseCommand):
    help = "Carry on with a new secret key, when the old one is lost."

    def handle(self, **options: Any) -> None:
        accept_secret_key()
        self.stderr.write(
            "The new key is accepted. Enter each channel's settings again under Set-up → Channels, "
            "and give its provider the new webhook address.",
            self.style.SUCCESS,
        )
