import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.config.carrying_forward import carry_forward, find_last_entry
from helpdesk.config.copying import open_sqlite
from helpdesk.delivery.identity import merge
from helpdesk.delivery.models import ErasedSender, ListingProgress, OutgoingWebhook
from helpdesk.delivery.outgoing_webhooks import save_endpoint
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.models import Channel, Contact, Conversation, Desk, Message, Reply
from helpdesk.inbox.notes_and_flags import set_flag
from helpdesk.privacy.erasing import erase_contact
from helpdesk.privacy.retention import erase_expired
from helpdesk.register.mothers import Registration, register_mothers
from helpdesk.triage.model_cache import current_assessor
from tests.config import restore_story as story

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("desk"),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="Copies SQLite's pages"),
]


@pytest.fixture
def back_up(tmp_path):
    def copy(name="backup"):
        audit.record(actor=None, action="make backup")
        with closing(sqlite3.connect(tmp_path / name)) as file:
            connection.connection.backup(file)
        return tmp_path / name

    return copy


@pytest.fixture
def restore(back_up):
    def put_back(backup, *, damage=""):
        replaced = back_up("replaced")
        with closing(sqlite3.connect(replaced)) as file:
            file.executescript(damage)
        with closing(sqlite3.connect(backup)) as file:
            file.backup(connection.connection)
        with open_sqlite(replaced, alias="old") as alias, transaction.atomic():
            return "\n".join(carry_forward(replaced=alias, last_entry=find_last_entry(backup)))

    return put_back


@pytest.mark.parametrize("times", [1, 2])
def test_a_restore_revives_nothing_however_often_it_is_done(back_up, restore, times):
    story.before_the_backup()
    backup = back_up()
    token, last_id = story.after_the_backup()

    notes = [restore(backup) for _ in range(times)]

    story.check_nothing_is_revived(token, last_id)
    assert "not in it: 2." in notes[0]
    assert Desk.load().erased_at


def test_only_messages_that_the_backup_lacks_are_counted_as_lost(back_up, restore, receive):
    # Version 0.1.0 did not audit a backup, so its messages can be newer than its last entry.
    Message.objects.filter(pk=receive().pk).update(received_at=timezone.now() + timedelta(hours=1))
    backup = back_up()
    receive()

    assert "not in it: 1." in restore(backup)


def test_going_back_too_far_and_then_forward_erases_nobody_else(back_up, restore):
    early = back_up("early")
    story.before_the_backup()
    backup = back_up()
    story.after_the_backup()

    restore(early)
    restore(backup)

    assert Contact.objects.count() == 3
    assert Contact.objects.get(address=story.STOPS).opted_out_at
    assert not Message.objects.filter(text="zibuqwathelo").exists()


def test_mothers_erased_by_retention_or_after_joining_stay_erased(back_up, restore, receive, admin):
    old, first, second, kept = (receive() for _ in range(4))
    backup = back_up()
    close_conversation(conversation_id=old.conversation_id, nurse=admin, seen=old.pk)
    long_ago = timezone.now() - timedelta(days=9)
    Conversation.objects.filter(pk=old.conversation_id).update(last_activity_at=long_ago)
    Message.objects.filter(pk=old.pk).update(written_at=long_ago)
    Desk.change(retention_days=1)
    assert erase_expired() == 1
    with transaction.atomic():
        merge(first.conversation, second.conversation, current_assessor())
    erase_contact(
        conversation_id=first.conversation_id, admin=admin, seen=second.pk, despite_waiting=True
    )

    restore(backup)

    assert list(Message.objects.all()) == [kept]


def test_a_registered_mother_who_was_joined_and_erased_stays_erased(
    back_up, restore, receive, admin
):
    message = receive()
    mothers = [Registration("+27820007001", "Thandi"), Registration("+27820007002", "Lerato")]
    thandi, _ = register_mothers(registrations=mothers, actor=admin)
    backup = back_up()
    with transaction.atomic():
        merge(message.conversation, thandi.conversation, current_assessor())
    erase_contact(
        conversation_id=message.conversation_id, admin=admin, seen=message.pk, despite_waiting=True
    )

    restore(backup)

    assert Contact.objects.get().name == "Lerato"


def test_a_reply_is_still_unsafe_for_mothers_whom_the_backup_knows_less_of(
    back_up, restore, receive, admin
):
    erased = receive("STOP", "+27820007001")
    backup = back_up()
    receive(sender="+27820007002")
    Conversation.objects.update(may_be_unsafe=True)
    erase_contact(
        conversation_id=erased.conversation_id, admin=admin, seen=erased.pk, despite_waiting=True
    )

    restore(backup)

    for number in ("+27820007001", "+27820007002"):
        receive(sender=number)
    flags = Conversation.objects.order_by("id").values_list(
        "may_be_unsafe", "contact__opted_out_at"
    )
    assert list(flags) == [(True, erased.received_at), (True, None)]


def test_damage_to_one_table_is_named_and_the_rest_is_carried(back_up, restore):
    story.before_the_backup()
    backup = back_up()
    story.after_the_backup()

    notes = restore(backup, damage="DROP TABLE inbox_reply")

    assert "check them by hand: which replies have gone." in notes
    assert set(Reply.objects.values_list("status", flat=True)) == {"held"}
    assert not Message.objects.filter(text="zibuqwathelo").exists()


def test_with_the_desk_lost_ids_jump_and_the_operator_is_told(back_up, receive):
    last_id, last_entry = receive().conversation_id, find_last_entry(back_up())

    with transaction.atomic():
        notes = carry_forward(replaced=None, last_entry=last_entry)

    assert "nothing done since the backup is known" in notes[0]
    assert receive().conversation_id > last_id + 1_000_000


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_restore_sends_no_webhook_again(back_up, restore, admin, is_readable):
    save_endpoint(url="http://127.0.0.1/never-called", admin=admin)
    story.write(story.STOPS, "STOP")
    backup = back_up()
    OutgoingWebhook.objects.update(status="delivered")
    pk = Conversation.objects.get().pk
    set_flag(conversation_id=pk, nurse=admin, flag="opted_out", raised=False)
    story.write(story.NEWCOMER, "STOP")

    restore(backup, damage="" if is_readable else "DELETE FROM accounts_auditentry")

    carried = [("contact.opted_out", "delivered"), ("contact.opted_in", "pending")]
    log = list(OutgoingWebhook.objects.order_by("id").values_list("type", "status"))
    assert log == (carried if is_readable else [("contact.opted_out", "failed")])


def test_what_an_erased_mother_wrote_afterwards_can_still_be_fetched(back_up, restore):
    ListingProgress.objects.create(channel=Channel.objects.create(name="SMS"))
    story.before_the_backup()
    backup = back_up()
    story.after_the_backup()
    wrote_again = timezone.now()
    restore(backup)
    assert ErasedSender.objects.latest("erased_until").erased_until < wrote_again


def test_a_loss_recorded_after_the_backup_is_not_forgotten(back_up, restore, nurse):
    pk = story.write(story.WAITS).conversation_id
    backup = back_up()
    set_flag(conversation_id=pk, nurse=nurse, flag="has_lost_baby", raised=True)
    restore(backup)
    assert Conversation.objects.get().has_lost_baby
