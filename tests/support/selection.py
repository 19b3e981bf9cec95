"""Decides which make target runs a test, from the fixtures that it uses."""

import pytest
from django.conf import settings

# These start other processes. Fixtures that are built on them count too.
SLOW_FIXTURES = {"browser", "new_desk", "each_desk", "own_postgres", "redis_server"}
DRILL_FIXTURES = {"drill", "embedded", "on_servers"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` and xdist read the marks.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if uses(item, DRILL_FIXTURES):
            item.add_marker(pytest.mark.xdist_group("drills"))
        if uses(item, SLOW_FIXTURES | DRILL_FIXTURES) and not item.get_closest_marker("smoke"):
            item.add_marker(pytest.mark.slow)
    if "downloads" not in config.option.markexpr:
        downloading = [item for item in items if item.get_closest_marker("downloads")]
        config.hook.pytest_deselected(items=downloading)
        items[:] = [item for item in items if item not in downloading]
    if settings.POSTGRES:
        # A test with no database, or with a real desk's own, would only run a second time.
        config.hook.pytest_deselected(items=[item for item in items if not uses_database(item)])
        items[:] = filter(uses_database, items)


def uses(item, fixtures):
    return not fixtures.isdisjoint(item.fixturenames)


def uses_database(item):
    return uses(item, {"db", "transactional_db"}) or bool(item.get_closest_marker("django_db"))
