import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from helpdesk.inbox import search_index, searching, tasks
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.models import Message
from helpdesk.inbox.notes_and_flags import add_note
from helpdesk.inbox.queue import QueueFilter
from helpdesk.inbox.replying import send_reply
from helpdesk.triage.model_cache import current_rules

pytestmark = pytest.mark.usefixtures("desk")
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="About SQLite's index")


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


def test_the_index_finds_just_what_reading_every_row_does(receive, nurse, index_words, monkeypatch):
    texts = [
        "Ngiyopha KAKHULU",
        'she said "no" (twice)',
        "pain AND fever",
        "Ṱhoho 🙏🙏🙏",
        "abc bcd",
    ]
    messages = [receive(text) for text in [*texts, "a*b ^c text:d 50%_", "", "ok"]]
    hers = {"conversation_id": messages[-1].conversation_id, "nurse": nurse}
    add_note(**hers, text="Phoned her aunt")
    send_reply(**hers, text="Take aspirin", seen=messages[-1].pk, key="1")
    found = ["OPHA khul", '"no"', "(twice)", "AND", "Ṱhoho", "🙏🙏🙏", "a*b", "text:d", "0%_", "ok"]
    found += ["aunt", "SPIRIN", "in fever", '"', "not yet"]
    absent = ["abcd", "pain OR aunt", "pai*", '"""', "NEAR(pain", "\0zzz", "x" * 500]
    index_words()
    receive("not yet indexed")
    by_reading = {words: searching.search(words) for words in found + absent}
    assert [words for words, ids in by_reading.items() if ids] == found

    monkeypatch.setattr(searching, "LATEST_ROWS", 0)
    assert {words: searching.search(words) for words in by_reading} == by_reading


@on_sqlite
def test_the_worker_indexes_whole_batches_which_narrow_a_search(receive, monkeypatch):
    monkeypatch.setattr(search_index, "ROWS_AT_ONCE", 2)
    ids = [receive(text).pk for text in ["porridge", "rice", "tea", "porridge", "milk"]]
    tasks.index_for_search()
    assert search_index.last_indexed(Message) == ids[3]
    read = Message.objects.filter(search_index.may_hold(Message, ["porridge"], through=ids[3]))
    assert {message.pk for message in read.all()} == {ids[0], ids[3]}

    search_index.empty_search_index()  # As an erasure might, in the middle of a search.
    assert {message.pk for message in read.all()} == set(ids[:4])


@on_sqlite
def test_a_search_scans_no_table(receive, index_words, monkeypatch):
    monkeypatch.setattr(searching, "LATEST_ROWS", 0)
    receive()
    index_words()
    with CaptureQueriesContext(connection) as queries:
        searching.search("nowhere")
    plans = [connection.cursor().execute(f"EXPLAIN QUERY PLAN {q['sql']}") for q in queries]
    scans = [
        step for plan in plans for *_, step in plan.fetchall() if step.startswith("SCAN inbox")
    ]
    assert scans
    assert all("VIRTUAL TABLE" in step or "contact_named" in step for step in scans), scans


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_the_index_outlasts_a_migration_that_remakes_the_table(receive, index_words, monkeypatch):
    monkeypatch.setattr(searching, "LATEST_ROWS", 0)
    before = receive("porridge")
    index_words()
    with connection.schema_editor() as editor:
        editor._remake_table(Message)
    after = receive("more porridge")
    index_words()
    assert searching.search("porridge") == {before.conversation_id, after.conversation_id}
    assert search_index.last_indexed(Message) == after.pk
