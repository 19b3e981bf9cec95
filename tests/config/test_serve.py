import re
import signal
import socket
import sqlite3
import stat
from contextlib import closing
from unittest import mock

import httpx
import psutil
import pytest

from helpdesk.accounts.models import User
from helpdesk.config.management.commands import demo, serve
from tests.support.desk import has_ended, sign_in
from tests.support.services import find_free_port, wait_until


def teach(desk, text="the blue card is lost"):
    """Relabel a new message, and wait until a worker has learned from it."""
    api = desk.api()
    version = api.get("model/").json()["version"]
    message = api.post("messages/", json={"sender": "0820000001", "text": text}).json()
    api.patch(f"messages/{message['id']}/labels/", json={"urgency": "urgent"}).raise_for_status()
    return lambda: api.get("model/").json()["version"] > version


def test_first_run_makes_a_private_desk_and_offers_the_first_admin(new_desk):
    desk = new_desk().start()

    link = wait_until(lambda: re.search(r"http://\S+/welcome/\S+", desk.log))[0]

    assert "Create" in httpx.get(link, timeout=60, trust_env=False).text
    assert stat.S_IMODE(desk.folder.stat().st_mode) == 0o700
    assert len((desk.folder / "secret_key").read_text()) >= 50


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.smoke), signal.SIGKILL]
)
def test_nothing_outlives_the_server(running_desk, ending):
    wait_until(teach(running_desk))
    children = psutil.Process(running_desk.server.pid).children(recursive=True)
    assert len(children) == 2

    running_desk.server.send_signal(ending)

    assert running_desk.server.wait(30) == (-ending if ending == signal.SIGKILL else 0)
    wait_until(lambda: all(map(has_ended, children)))
    assert "Traceback" not in running_desk.log


def test_beat_keeps_sweeping_with_nobody_at_the_desk(running_desk):
    seen = set()

    def has_swept_twice():
        with closing(sqlite3.connect(running_desk.folder / "nursedesk.sqlite3")) as database:
            seen.update(database.execute("SELECT worker_seen_at FROM inbox_desk").fetchone())
        return len(seen - {None}) > 1

    assert wait_until(has_swept_twice)


def test_the_demo_is_filled_live_and_apart_from_the_real_desk(new_desk, page):
    desk = new_desk(DATABASE_URL=f"postgres://nurse@127.0.0.1:{find_free_port()}/real")
    desk.start("demo")
    password = wait_until(lambda: re.search(r"^  nurse +(\S+)$", desk.log, re.MULTILINE))[1]

    sign_in(page, desk.url, "nurse", password)

    def read(path):
        return page.request.get(f"{desk.url}/api/v1/{path}").json()

    assert read("queue/")["count"] > 10
    queue_at_first = read("queue/")
    wait_until(lambda: read("queue/") != queue_at_first)
    assert [path.name for path in desk.folder.iterdir()] == ["demo"]


def test_a_demo_from_an_older_version_gains_the_people_that_it_lacks(desk, settings, monkeypatch):
    settings.DEMO = True
    monkeypatch.setattr(demo, "_keep_sending", lambda: None)
    User.objects.get_or_create(username="nurse")

    printed = demo.Command().get_ready("http://127.0.0.1:8000")

    password = re.search(r"^  supervisor +(\S+)$", printed, re.MULTILINE)[1]
    assert User.objects.get(username="supervisor", role="supervisor").check_password(password)


def test_a_busy_port_is_named(stopped_desk):
    with socket.create_server(("127.0.0.1", stopped_desk.port)):
        result = stopped_desk.run("serve", "--port", stopped_desk.port, check=False)

    assert result.returncode == 1
    assert f"port {stopped_desk.port}" in result.stderr
    assert "--port" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_log_holds_no_search_and_no_secret_path(running_desk):
    running_desk.api().get("messages/", params={"q": "0821234567"})
    httpx.post(f"{running_desk.url}/hooks/meta/sesame/", timeout=60, trust_env=False)

    wait_until(lambda: "POST /hooks/..." in running_desk.log)

    assert "GET /api/v1/messages/ 200" in running_desk.log
    assert "0821234567" not in running_desk.log
    assert "sesame" not in running_desk.log


@pytest.mark.parametrize(("given", "answers_any"), [("", True), ("desk.lan", False)])
def test_listening_to_the_network_keeps_the_host_names_given(settings, given, answers_any):
    settings.GIVEN_HOSTS, settings.ALLOWED_HOSTS = given, given.split()

    serve._admit_other_machines(mock.Mock(getsockname=lambda: ("0.0.0.0", 8000)))

    assert ("*" in settings.ALLOWED_HOSTS) == answers_any
