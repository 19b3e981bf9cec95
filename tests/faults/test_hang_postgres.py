"""A PostgreSQL that is still there, and gives no answer."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.faults.drill import Drill
from tests.faults.promises import assert_promises_kept
from tests.faults.stopping import frozen
from tests.support.services import wait_until

PATIENCE = 2
WAITING_FOR_A_LOCK = "SELECT pid FROM pg_locks WHERE NOT granted AND locktype = 'relation'"


@pytest.fixture(scope="module")
def drill(tmp_path_factory, doomed_postgres, doomed_redis):
    environment = {
        "DATABASE_URL": f"{doomed_postgres.create_database()}?connect_timeout={PATIENCE}",
        "REDIS_URL": doomed_redis.url.removesuffix("/0") + "/1",
        "NURSEDESK_DATABASE_WAIT_SECONDS": str(PATIENCE),
    }
    with Drill(tmp_path_factory.mktemp("faults") / "hung", **environment).serving() as drill:
        yield drill


def test_callers_are_told_to_try_again_while_postgres_is_frozen(drill, doomed_postgres):
    server, everyone = psutil.Process(doomed_postgres.process.pid), drill.everyone()
    with drill.traffic.flowing() as traffic, frozen(server), frozen(*server.children()):
        traffic.wait_for_setbacks(2)
        with ThreadPoolExecutor(3) as pool:
            answers = list(pool.map(drill.screen.get, ["/", "/healthz", "/api/v1/queue/"]))

    assert [answer.status_code for answer in answers] == [503, 503, 503]
    assert {response.headers["Retry-After"] for response in traffic.setbacks} == {"5"}
    assert "OperationalError: no answer" in drill.log
    assert_promises_kept(drill)
    assert drill.everyone() == everyone


def test_a_request_gives_up_on_a_lock_that_a_command_waits_out(drill):
    with closing(drill.connect()) as database:
        database.execute("BEGIN; LOCK accounts_apitoken")
        assert drill.traffic.client.get("/api/v1/queue/").status_code == 503
        wait_until(lambda: not drill.sql(WAITING_FOR_A_LOCK))  # Nothing is left on the server.

        command = drill.spawn("adduser", "patient", "--role", "gateway")
        wait_until(lambda: drill.sql(WAITING_FOR_A_LOCK))
        time.sleep(PATIENCE + 1)

    assert command.wait(60) == 0
    assert drill.traffic.client.get("/api/v1/queue/").is_success
