import logging
import secrets
import threading
import time

from django.conf import settings
from django.core.management import CommandError
from django.db import transaction

from helpdesk.accounts.models import Role, User
from helpdesk.accounts.users import add_user
from helpdesk.config.management.commands import serve
from helpdesk.demo.history import fill_demo
from helpdesk.demo.traffic import send_sample_message

logger = logging.getLogger(__name__)

PEOPLE = {
    "admin": ("Demo Admin", Role.ADMIN),
    "supervisor": ("Demo Supervisor", Role.SUPERVISOR),
    "nurse": ("Nurse One", Role.NURSE),
    "nurse2": ("Nurse Two", Role.NURSE),
}
SECONDS_BETWEEN_MESSAGES = 15


class Command(serve.Command):
    help = "Run a separate demo desk, with sample messages arriving."

    def get_ready(self, address: str) -> str:
        if not settings.DEMO:
            raise CommandError("Run the demo as `nursedesk demo`, which gives it its own folder.")
        if not User.objects.exists():
            self.stderr.write("Filling the demo with sample messages...", self.style.SUCCESS)
            _fill()
        _add_people()  # One may have been renamed, or be newer than this demo.
        sign_ins = "\n".join(f"  {name:<10}  {_renew_password(name)}" for name in PEOPLE)
        threading.Thread(target=_keep_sending, name="samples", daemon=True).start()
        return (
            f"\nThe Nursedesk demo is running at {address} (Ctrl-C stops it)\n\n"
            f"  username    password\n{sign_ins}\n\n"
            f"To start afresh, delete {settings.DATA_DIR}"
        )


@transaction.atomic
def _fill() -> None:
    _add_people()
    fill_demo()


def _add_people() -> None:
    for username, (name, role) in PEOPLE.items():
        if not User.objects.filter(username__iexact=username).exists():
            add_user(username=username, display_name=name, role=role)


def _renew_password(username: str) -> str:
    """Only hashes are kept, so each start makes passwords that it can print."""
    password = "-".join(secrets.token_hex(2) for _ in range(3))
    user = User.objects.get(username__iexact=username)
    user.set_password(password)
    user.save(update_fields=["password"])
    return password


def _keep_sending() -> None:
    while True:
        time.sleep(SECONDS_BETWEEN_MESSAGES)
        try:
            send_sample_message()
        except Exception:
            logger.exception("A sample message could not be sent")
