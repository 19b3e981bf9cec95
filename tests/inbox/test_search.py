import pytest
from django.db import connection

from helpdesk.inbox import searching
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.models import Message
from helpdesk.inbox.queue import QueueFilter
from helpdesk.triage.model_cache import current_rules

pytestmark = pytest.mark.usefixtures("desk")


def test_search_finds_words_and_numbers_in_closed_conversations_too(receive, nurse):
    message = receive("Where is 100% of the PORRIDGE", "082 000 1001")
    receive("other words")
    close_conversation(
        conversation_id=message.conversation_id, nurse=nurse, seen=message.pk, reason="Seen"
    )
    for words in ["porridge where", "100%", "0820001001", "+27 82 000 1001"]:
        assert list(QueueFilter(search=words).apply(current_rules(), nurse)) == [
            message.conversation
        ]
    assert not QueueFilter(search="_%").apply(current_rules(), nurse).exists()


@pytest.mark.parametrize("latest", [0, 2, 5, 100])
def test_search_gives_the_newest_matches_whether_waiting_or_closed(
    receive, nurse, monkeypatch, latest
):
    monkeypatch.setattr(searching, "LATEST_ROWS", latest)
    monkeypatch.setattr(searching, "MOST_MATCHES", 4)
    messages = [receive(text) for text in ["ngiyopha", "thank you"] * 6]
    for message in messages[::4]:
        close_conversation(
            conversation_id=message.conversation_id, nurse=nurse, seen=message.pk, reason="Seen"
        )
    assert searching.search("OPHA") == {message.conversation_id for message in messages[4::2]}


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL has the index.")
def test_the_word_index_fits_the_query_that_django_writes():
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
    matching = Message.objects.filter(text__icontains="porridge", is_waiting=False)
    assert "Index Cond: (upper(text)" in matching.explain()
