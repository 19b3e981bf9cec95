import itertools

import pytest

from helpdesk.inbox.replying import send_reply


@pytest.fixture
def screen(desk, client, supervisor):
    client.force_login(supervisor)
    return client


@pytest.fixture
def answer(desk, nurse):
    keys = itertools.count()

    def send(message, text="Please rest.", by=nurse, **options):
        hers = {"conversation_id": message.conversation_id, "seen": message.pk}
        return send_reply(**hers, nurse=by, text=text, key=str(next(keys)), **options)[0]

    return send
