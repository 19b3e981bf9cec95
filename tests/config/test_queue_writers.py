from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import OperationalError, connection, transaction

from helpdesk.accounts import audit
from helpdesk.accounts.models import AuditEntry
from helpdesk.sqlite.base import write_lock

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="About SQLite's one writer"),
]


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)


def write_in_another_thread():
    def write():
        try:
            with transaction.atomic():
                audit.record(actor=None, action="write")
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        pool.submit(write).result()


def roll_back():
    raise ValueError


def fail_to_commit():
    AuditEntry.objects.create(actor_id=404, action="nobody's")


@pytest.mark.parametrize(
    "end", [lambda: None, roll_back, fail_to_commit, lambda: connection.close()]
)
def test_the_next_writer_has_its_turn_however_a_transaction_ends(end):
    with suppress(Exception), transaction.atomic():
        end()
    write_in_another_thread()
    assert AuditEntry.objects.get().action == "write"


@pytest.mark.parametrize(
    "hold", [transaction.atomic, lambda: write_lock(connection.settings_dict["NAME"], seconds=1)]
)
def test_a_writer_that_gives_up_holds_up_nobody(hold):
    with hold(), pytest.raises(OperationalError, match="locked"):
        write_in_another_thread()
    write_in_another_thread()
    assert AuditEntry.objects.count() == 1
