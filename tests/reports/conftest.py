import csv
import io
from datetime import timedelta

import pytest

from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Wait
from helpdesk.triage.bands import Band


@pytest.fixture
def import_history(desk):
    def store(*moments, text="hello", **fields):
        incoming = [Incoming(text=text, sent_at=moment, **fields) for moment in moments]
        return [each.message for each in receive_messages(incoming=incoming, as_history=True)]

    return store


@pytest.fixture
def add_wait(import_history, nurse):
    """A finished wait in the past, of a mother of its own."""

    def add(started_at, minutes, **fields):
        [message] = import_history(started_at)
        return Wait.objects.create(
            conversation_id=message.conversation_id,
            started_at=started_at,
            ended_at=started_at + timedelta(minutes=minutes),
            **{"outcome": Wait.Outcome.REPLIED, "band": Band.URGENT, "nurse": nurse, **fields},
        )

    return add


@pytest.fixture
def download(client, admin, desk):
    """A report's CSV, as its rows by their first cell."""
    client.force_login(admin)

    def fetch(name, chart, **dates):
        response = client.get(f"/reports/{name}/", {"csv": chart, **dates})
        assert response["Content-Type"].startswith("text/csv")
        rows = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
        return {row[rows.fieldnames[0]]: row for row in rows}

    return fetch
