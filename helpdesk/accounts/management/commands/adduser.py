import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import transaction

from helpdesk.accounts.authentication import issue_token
from helpdesk.accounts.models import Role
from helpdesk.accounts.users import add_user


class Command(BaseCommand):
    help = "Add a person or a gateway. Asks for a password, or reads it from a pipe."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", metavar="NAME", help="what they type to sign in")
        parser.add_argument("--role", choices=Role.values, required=True)
        parser.add_argument("--name", default="", help="their name as colleagues see it")
        parser.add_argument("--email", default="", help="for alerts and forgotten passwords")
        parser.add_argument(
            "--token",
            action="store_true",
            help="ask for no password, and print an API token (a gateway always gets one)",
        )

    def handle(
        self, *, username: str, role: str, name: str, email: str, token: bool, **options: Any
    ) -> None:
        wants_token = token or role == Role.GATEWAY
        password = None if wants_token else _ask_for_password()
        try:
            with transaction.atomic():
                user = add_user(
                    username=username, role=role, password=password, display_name=name, email=email
                )
                secret = issue_token(user=user, name="First token") if wants_token else None
        except ValidationError as error:
            reasons = " ".join(dict.fromkeys(error.messages))
            raise CommandError(f"Could not add {username}. {reasons}") from None
        self.stderr.write(f"Added the {role} {user.username}.", self.style.SUCCESS)
        if secret:
            self.stdout.write(secret)


def _ask_for_password() -> str:
    if not sys.stdin.isatty():
        if password := sys.stdin.readline().rstrip("\r\n"):
            return password
        raise CommandError("Give a password on standard input, or use --token.")
    password = getpass("Password: ")
    if password != getpass("The same again: "):
        raise CommandError("The two passwords differ.")
    return password
