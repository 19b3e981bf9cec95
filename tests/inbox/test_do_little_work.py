"""The quick ways of reading and writing give what the ORM's own would."""

import re

import pytest
from django.contrib.sessions.backends.db import SessionStore as DjangosStore
from django.db import connection
from django.test.utils import CaptureQueriesContext

from helpdesk.accounts.sessions import SessionStore
from helpdesk.bulk import update_changed
from helpdesk.inbox.loading import load_message
from helpdesk.inbox.models import Message
from tests.desk_fixtures import ROUTINE, THANKS, URGENT

pytestmark = pytest.mark.usefixtures("desk")


def test_only_the_columns_that_changed_are_written(receive):
    moved, still = receive(ROUTINE), receive(THANKS)
    changes = [(each, (each.band, each.risk)) for each in (moved, still)]
    moved.risk = 0.123
    with CaptureQueriesContext(connection) as queries:
        update_changed(changes, ("band", "risk"))
    [query] = queries
    assert '"band"' not in query["sql"]
    assert dict(Message.objects.values_list("id", "risk")) == {
        moved.pk: 0.123,
        still.pk: still.risk,
    }


def test_another_mothers_message_is_not_loaded(receive):
    hers, other = receive(ROUTINE, "her"), receive(THANKS, "other")
    assert load_message(hers.conversation, hers.pk).text == ROUTINE
    with pytest.raises(Message.DoesNotExist):
        load_message(hers.conversation, other.pk)


def test_a_session_from_before_an_upgrade_still_opens():
    old = DjangosStore()
    old["active_at"] = 1
    old.save()
    assert SessionStore(old.session_key)["active_at"] == 1


def test_a_cached_form_carries_what_was_seen_of_this_mother(client, nurse, receive):
    client.force_login(nurse)
    for message in (receive(URGENT, "her"), receive(URGENT, "other")):
        page = client.get(message.conversation.get_absolute_url()).text
        assert re.findall(r'value="(\d+)"[^>]* id="snooze-seen"', page) == [str(message.pk)]
