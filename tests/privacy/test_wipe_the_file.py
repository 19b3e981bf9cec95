import random
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from helpdesk.inbox import searching
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Conversation, Desk, Message
from helpdesk.inbox.notes_and_flags import add_note
from helpdesk.inbox.replying import send_reply
from helpdesk.inbox.rescoring import retrainer
from helpdesk.privacy import erasing, wiping
from helpdesk.privacy.retention import erase_expired
from helpdesk.privacy.tasks import wipe_erased
from helpdesk.sqlite import base
from tests.privacy.traces import MARKS, USER_ID, marks_on_disk, sweep

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("desk"),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="About SQLite's files"),
]


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(wiping, "PAGES_AT_ONCE", 100)
    monkeypatch.setattr(wiping, "sleep", lambda seconds: None)


def erase_rows_that_have_moved():
    """Returns marks of theirs, some of which are still in the file."""
    chance, marks = random.Random(1), []
    for turn in range(10):  # Few rows leave a copy, and which do depends on their exact sizes.
        texts = [f"mark{turn}{number:04} {'x' * chance.randrange(200)}" for number in range(1_000)]
        receive_messages(incoming=[Incoming(text=text) for text in texts], as_history=True)
        Message.objects.update(place="y" * (20 + 10 * turn))  # Rows that grow are moved.
        gone = chance.sample(texts, 700)
        erasing.delete_conversations(Conversation.objects.filter(messages__text__in=gone))
        marks += [text[:9] for text in gone]
        assert wiping.empty_log()
        if marks_on_disk(*marks):
            return marks
    pytest.fail("secure_delete alone left nothing, so this proves nothing")


def test_her_words_leave_the_database_file_and_its_log(her, erase):
    assert marks_on_disk(*MARKS) == set(MARKS)
    erase(her)
    assert marks_on_disk(USER_ID) == set()  # Even with the worker down.
    sweep()
    assert marks_on_disk(*MARKS) == set()


@pytest.mark.parametrize("by_retention", [False, True])
def test_her_letters_leave_the_search_index(
    receive, erase, nurse, index_words, monkeypatch, by_retention
):
    # The index holds three letters at a time, so each of these is stored whole.
    message, note, reply = marks = ("龍鳳龜", "ሀለሐ", "ωψξ")
    hers = receive(message)
    about_her = {"conversation_id": hers.conversation_id, "nurse": nurse}
    add_note(**about_her, text=note)
    send_reply(**about_her, text=reply, seen=hers.pk, key="1")
    another = receive("porridge")
    index_words()
    for table, mark in zip(("message", "note", "reply"), marks, strict=True):
        blocks = connection.cursor().execute(f"SELECT block FROM inbox_{table}_words_data")
        assert any(mark.encode() in block for (block,) in blocks.fetchall())

    if by_retention:
        Conversation.objects.update(case_band=None)
        Desk.change(retention_days=1)
        later = timezone.now() + timedelta(days=2)
        monkeypatch.setattr(timezone, "now", lambda: later)
        assert erase_expired() == 1
    else:
        erase(hers.conversation)
    monkeypatch.setattr(searching, "LATEST_ROWS", 0)
    assert searching.search("porridge") == {another.conversation_id}
    index_words()
    retrainer.catch_up()
    wipe_erased()
    assert marks_on_disk(*marks) == set()


def test_the_wipe_is_tried_again_after_a_long_read(her, erase):
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM inbox_message")
        erase(her)
        sweep()
        assert Desk.load().erased_at
    sweep()
    assert (Desk.load().erased_at, marks_on_disk(*MARKS)) == (None, set())


@pytest.mark.slow
def test_copies_left_by_rows_that_moved_go_too():
    marks = erase_rows_that_have_moved()
    sweep()
    assert marks_on_disk(*marks) == set()


@pytest.mark.slow
def test_messages_arrive_between_the_steps_and_the_file_stays_sound(receive, monkeypatch):
    marks, arrived = erase_rows_that_have_moved(), []
    kept = list(Message.objects.order_by("id").values_list("text", flat=True))

    def write_meanwhile(seconds):
        arrived.append(receive(f"meanwhile {len(arrived)}").text)
        Message.objects.update(language=str(len(arrived) % 2))  # Writes back its cached pages.

    monkeypatch.setattr(wiping, "sleep", write_meanwhile)
    call_command("compact")

    assert (Desk.load().erased_at, marks_on_disk(*marks)) == (None, set())
    assert len(arrived) > 4
    assert list(Message.objects.order_by("id").values_list("text", flat=True)) == kept + arrived
    assert connection.cursor().execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("is_purged_meanwhile", [False, True])
def test_an_erasure_during_a_wipe_gets_one_of_its_own(
    receive, erase, catch_up, monkeypatch, is_purged_meanwhile
):
    first, second = receive(), receive()

    def erase_meanwhile(seconds):
        monkeypatch.setattr(wiping, "sleep", lambda seconds: None)
        erase(second.conversation)
        if is_purged_meanwhile:
            catch_up()

    erase(first.conversation)
    monkeypatch.setattr(wiping, "sleep", erase_meanwhile)
    sweep()
    assert not Message.objects.exists()
    assert Desk.load().erased_at


def test_the_log_is_checkpointed_only_while_nobody_else_can_write(receive, monkeypatch):
    checkpoint, attempts = base.checkpoint, []

    def try_to_write(database):
        with pytest.raises(sqlite3.OperationalError), base.write_lock(database, seconds=0):
            pass
        attempts.append(checkpoint(database))

    monkeypatch.setattr(base, "checkpoint", try_to_write)
    monkeypatch.setattr(base, "LONGEST_LOG_BYTES", 0)
    receive()

    assert set(attempts) == {True}
    assert connection.cursor().execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
