"""Fills and starts each product.

The peer runs under gunicorn with two workers. So does Nursedesk on PostgreSQL, and on SQLite it
runs as `serve`. Its Celery workers are running throughout.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
import venv
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from benchmarks.web.client import WEBHOOK_SECRET, Client
from tests.support.services import find_free_port

PEER_SITE = Path(__file__).parent / "peer_site"
SIGN_EVERYONE_IN = """
from django.test import Client
from helpdesk.accounts.models import User
from helpdesk.accounts.authentication import issue_token
for user in User.objects.order_by("id"):
    client = Client()
    client.force_login(user)
    print(issue_token(user=user, name="Benchmark"), client.cookies["sessionid"].value)
"""
# Each checkout runs its own copy of that script, since modules move between versions.
RUN_OWN_SIGN_IN = "from benchmarks.web.servers import SIGN_EVERYONE_IN as script; exec(script)"
COUNT_MESSAGES = "from helpdesk.inbox.models import Message; print(Message.objects.count())"
ADD_CHANNEL = f"""
from benchmarks.webhooks import add_channel
settings = dict(webhook_secret={WEBHOOK_SECRET!r})
print(add_channel(kind="turn", name="Benchmark", settings=settings).hook_path)
"""


@dataclass(frozen=True)
class Workshop:
    """Where the data lives: a folder and, if given, a PostgreSQL server and a Redis."""

    folder: Path
    postgres: str | None
    redis: str | None
    texts: Path | None
    checkout: Path | None = None  # Another copy of Nursedesk to run, in place of this one.

    @property
    def python(self) -> object:
        return self.checkout / ".venv/bin/python" if self.checkout else sys.executable

    def fill(self, stored: int, waiting: int) -> Path:
        """A filled desk is kept for the next run."""
        name = f"{'postgres' if self.postgres else 'sqlite'}_{stored}_{waiting}"
        filled = self.folder / (f"{name}_beside" if self.checkout else name)
        if not (filled / "ready").exists():
            shutil.rmtree(filled, ignore_errors=True)
            sizes = [f"--stored={stored}", f"--waiting={waiting}"]
            texts = [f"--texts={self.texts}"] if self.texts else []
            command = [self.python, "-m", "benchmarks.big_desk", *sizes, *texts]
            environment = self._environment(filled, filled.name)
            subprocess.run(
                command, env=environment, cwd=self.checkout, check=True, stdout=sys.stderr
            )
            (filled / "ready").touch()
        return filled

    @contextmanager
    def nursedesk(self, stored: int, waiting: int) -> Iterator["Desk"]:
        filled = self.fill(stored, waiting)
        name, copy = filled.name, self.folder / f"{filled.name}_copy"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(filled, copy)
        environment = self._environment(copy, copy.name, template=name)
        os.sync()  # Or the desk's first commits would wait for the copy to reach the disk.
        try:
            with ExitStack() as running:
                yield Desk(self, environment, running, self.folder / f"{name}.log")
        finally:
            shutil.rmtree(copy)

    @contextmanager
    def peer(self, texts: Sequence[str]) -> Iterator[Client]:
        """It has a package named `helpdesk` too, so it needs an environment of its own."""
        python = self.folder / "peer-venv/bin/python"
        if not python.exists():
            venv.create(python.parent.parent, with_pip=True)
            install = ["-m", "pip", "install", "-qr", PEER_SITE / "requirements.txt"]
            subprocess.run([python, *install], check=True)
        file = self.folder / f"peer-{uuid.uuid4().hex}.sqlite3"
        environment = {
            "DJANGO_SETTINGS_MODULE": "peer_settings",
            "DATABASE_URL": self._new_database("peer") if self.postgres else f"sqlite:///{file}",
        }
        filled = subprocess.check_output(
            [python, "fill.py"], input=json.dumps(texts), text=True, cwd=PEER_SITE, env=environment
        )
        client = Client(find_free_port(), *filled.split())
        command = gunicorn(python, client, "django.core.wsgi:get_wsgi_application()")
        with running_process(command, environment, self.folder / "peer.log", PEER_SITE):
            wait_for(client, "/tickets/")
            yield client
        file.unlink(missing_ok=True)

    def _environment(self, folder: Path, database: str, template: str = "template1") -> dict:
        environment = {**os.environ, "NURSEDESK_DATA_DIR": str(folder)}
        environment.pop("DATABASE_URL", None)
        environment.pop("REDIS_URL", None)
        if self.postgres:
            environment |= {
                "DATABASE_URL": self._new_database(database, template),
                "REDIS_URL": f"{self.redis}/{1 if self.checkout else 0}",
                "NURSEDESK_SECRET_KEY": "only-for-benchmarks-" * 3,
            }
        return environment

    def _new_database(self, name: str, template: str = "template1") -> str:
        with psycopg.connect(f"{self.postgres}/postgres", autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS benchmark_{name}")
            source = template if template == "template1" else f"benchmark_{template}"
            connection.execute(f"CREATE DATABASE benchmark_{name} TEMPLATE {source}")
        return f"{self.postgres}/benchmark_{name}"


class Desk:
    def __init__(
        self, workshop: Workshop, environment: dict, running: ExitStack, log: Path
    ) -> None:
        self.nursedesk = [workshop.python, "-m", "helpdesk.config"]
        self.checkout = workshop.checkout
        self.environment, self.running, self.log = environment, running, log
        port = find_free_port()
        self.run("migrate")  # The desk may have been filled by older code.
        signed_in = self.run("shell", "--no-imports", "-c", RUN_OWN_SIGN_IN).splitlines()
        self.admin, *self.nurses = [Client(port, *line.split()) for line in signed_in]
        if "DATABASE_URL" in environment:
            self._start(gunicorn(workshop.python, self.admin, "-cpython:helpdesk.config.gunicorn"))
            self._start([*self.nursedesk, "worker", "learning", "--beat"])
            self._start([*self.nursedesk, "worker", "outside"])
        else:
            self._start([*self.nursedesk, "serve", f"--port={port}"])
        wait_for(self.admin, "/")
        wait_until_quiet(seconds=120)  # After an upgrade, the workers relearn and rescore.

    def run(self, *command: object) -> str:
        arguments = [*self.nursedesk, *map(str, command)]
        with self.log.open("a") as log:
            return subprocess.check_output(
                arguments, env=self.environment, cwd=self.checkout, text=True, stderr=log
            )

    def count_messages(self) -> int:
        """`--stored` is only roughly met: the simulated weekdays are busier than weekends."""
        return int(self.run("shell", "--no-imports", "-c", COUNT_MESSAGES))

    def add_channel(self) -> str:
        """Returns its webhook's path. It has no token, so nothing is ever sent on it."""
        return self.run("shell", "--no-imports", "-c", ADD_CHANNEL).strip()

    def _start(self, command: list) -> None:
        self.running.enter_context(
            running_process(command, self.environment, self.log, self.checkout)
        )


def gunicorn(python: object, client: Client, application: str) -> list:
    options = ["--workers=2", "--timeout=120", f"--bind=127.0.0.1:{client.port}"]
    return [python, "-m", "gunicorn", *options, "--no-control-socket", application]


@contextmanager
def running_process(
    command: list, environment: dict, log: Path, folder: Path | None = None
) -> Iterator[None]:
    with log.open("a") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=folder, stdout=output, stderr=output
        )
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def wait_for(client: Client, path: str) -> None:
    for _ in range(600):
        try:
            client.page(path)
        except ConnectionError:
            time.sleep(0.1)
        else:
            return
    raise TimeoutError("A server did not start. See the logs in the benchmark's folder.")


def wait_until_quiet(seconds: int = 22) -> None:
    """So that one measure's background work is not charged to the next."""
    for _ in range(2 * seconds):
        before = used_by_servers()
        time.sleep(0.5)
        if used_by_servers() - before < 0.1:
            return


def used_by_servers() -> float:
    """Seconds of CPU, of the processes that this one started."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total
