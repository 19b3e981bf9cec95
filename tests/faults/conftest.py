"""One desk on each database takes every fault in turn, and must get over each by itself."""

import pytest

from tests.faults.drill import Drill
from tests.support.services import Postgres, Redis

pytest.register_assert_rewrite("tests.faults.promises")


@pytest.fixture(scope="package")
def doomed_postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="package")
def doomed_redis():
    server = Redis()
    yield server
    server.crash()


@pytest.fixture(scope="package")
def embedded(tmp_path_factory):
    with Drill(tmp_path_factory.mktemp("faults") / "embedded").serving() as drill:
        yield drill


@pytest.fixture(scope="package")
def on_servers(tmp_path_factory, doomed_postgres, doomed_redis):
    services = {"DATABASE_URL": doomed_postgres.create_database(), "REDIS_URL": doomed_redis.url}
    with Drill(tmp_path_factory.mktemp("faults") / "servers", **services).serving() as drill:
        yield drill


@pytest.fixture(params=["embedded", "on_servers"])
def drill(request):
    drill = request.getfixturevalue(request.param)
    yield drill
    print(drill.log[-10_000:])  # Shown if the test failed.
