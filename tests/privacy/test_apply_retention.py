from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from helpdesk.accounts.models import AuditEntry
from helpdesk.delivery.models import UnparsedWebhook
from helpdesk.imports.models import Import
from helpdesk.inbox import notes_and_flags, snoozing
from helpdesk.inbox.case_actions import record_outcome
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.kept_flags import count_kept_flags
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import ComplaintRecord, Contact, Conversation, KeptFlags
from helpdesk.inbox.replying import reply_warning
from helpdesk.privacy import retention
from helpdesk.privacy.retention import erase_expired, expired, set_retention
from helpdesk.supervision.complaints import mark_complaint
from helpdesk.supervision.team import set_cleared
from helpdesk.triage import upkeep
from helpdesk.triage.models import TriageState
from tests.desk_fixtures import labels
from tests.privacy import traces
from tests.privacy.traces import MARKS, NUMBER, WORD, import_history

pytestmark = pytest.mark.usefixtures("desk")


@pytest.fixture(autouse=True)
def thirty_days(desk, admin, monkeypatch):
    monkeypatch.setattr(retention, "PAUSE_SECONDS", 0)
    set_retention(days=30, admin=admin, confirmed=True)


@pytest.fixture
def let_pass(monkeypatch):
    def move_clock(**time):
        later = timezone.now() + timedelta(**time)
        monkeypatch.setattr(timezone, "now", lambda: later)

    return move_clock


@pytest.fixture
def close(nurse):
    return lambda pk: close_conversation(conversation_id=pk, nurse=nurse, seen=2**31)


def test_nothing_goes_while_it_is_off(admin):
    set_retention(days=None, admin=admin)
    import_history(5_000)
    assert erase_expired() == 0


def test_an_old_closed_conversation_goes_as_in_an_erasure(her, nurse, let_pass, catch_up):
    record_outcome(
        conversation_id=her.pk, nurse=nurse, seen=2**31, outcome="reached_care", note=WORD
    )
    her.second_looks.update(cleared_at=timezone.now())
    ComplaintRecord.objects.update(resolved_at=timezone.now())
    let_pass(days=29)
    assert erase_expired() == 0
    let_pass(days=2)
    assert erase_expired() == 1
    catch_up()
    # An unread call may be a new message of hers, so it is left to its own 30 days.
    assert traces.columns_that_hold(*MARKS) == {f"{UnparsedWebhook._meta.db_table}.body"}
    assert traces.versions_that_know(f"my {WORD} hurts") == []
    entry = AuditEntry.objects.get(action="erase expired conversations")
    assert (entry.actor, entry.detail) == (None, f"After 30 days: {her.pk}")


def test_a_waiting_or_snoozed_conversation_is_never_touched(receive, nurse, let_pass):
    receive()
    message, until = receive(), timezone.now() + timedelta(days=300)
    snoozing.snooze(
        conversation_id=message.conversation_id, nurse=nurse, seen=2**31, until=until, reason="Scan"
    )
    let_pass(days=200)
    assert (expired(1).count(), erase_expired()) == (0, 0)


@pytest.mark.parametrize(("text", "topic"), [("the nurse hit me", "feeding"), ("hi", "complaint")])
def test_a_complaint_stays_until_a_period_after_it_is_resolved(
    receive, nurse, admin, let_pass, screen, text, topic
):
    message = receive(text)
    chosen = labels(topic=topic, urgency="routine")
    relabel_message(message_id=message.pk, labels=chosen, nurse=nurse)
    close_conversation(conversation_id=message.conversation_id, nurse=nurse, seen=message.pk)
    let_pass(days=200)
    assert erase_expired() == 0
    screen.force_login(admin)
    assert "1 older conversation is kept" in screen.get(reverse("privacy")).text
    assert screen.get("/team/complaints/?since=2000-01-01").context["total"] == 1

    mark_complaint(message_id=message.pk, supervisor=admin, step="resolved")
    let_pass(days=29)
    assert erase_expired() == 0
    let_pass(days=2)
    assert erase_expired() == 1


def test_an_imported_complaint_stays_only_once_it_is_referred(admin):
    referred, _ = (import_history(90, text="the nurse hit me") for _ in range(2))
    mark_complaint(message_id=referred.pk, supervisor=admin, step="referred", note="The matron")
    assert (erase_expired(), Conversation.objects.get()) == (1, referred.conversation)


def test_a_referred_complaint_stays_whatever_its_topic_has_become(admin):
    message = import_history(90)
    mark_complaint(message_id=message.pk, supervisor=admin, step="referred", note="The matron")
    assert erase_expired() == 0


def test_a_second_look_stays_until_it_is_cleared(admin):
    look = import_history(90).conversation.second_looks.create(kind="died")
    assert erase_expired() == 0
    set_cleared(look_id=look.pk, supervisor=admin, cleared=True)
    assert erase_expired() == 1


def test_history_is_as_old_as_the_last_thing_written_in_it(nurse):
    old = import_history(31)
    import_history(29)
    import_history(90, "wrote again")
    import_history(3, "wrote again")
    notes_and_flags.add_note(
        conversation_id=import_history(90).conversation_id, nurse=nurse, text="Rang"
    )
    assert list(expired(30)) == [old.conversation]
    assert (erase_expired(), Conversation.objects.count()) == (1, 3)


def test_it_waits_for_an_import_to_end():
    import_history(90)
    Import.objects.create(size=1, as_history=True, status=Import.Status.IMPORTING)
    assert erase_expired() == 0


@pytest.mark.parametrize("change", ["she writes", "turned off"])
def test_a_run_heeds_what_happens_during_it(receive, admin, monkeypatch, change):
    import_history(90)
    import_history(90, "her")
    monkeypatch.setattr(retention, "MOST_MESSAGES", 1)
    delete = retention.delete_conversations

    def delete_then_change(*arguments, **options):
        delete(*arguments, **options)
        receive(sender="her") if change == "she writes" else set_retention(days=None, admin=admin)

    monkeypatch.setattr(retention, "delete_conversations", delete_then_change)
    assert (erase_expired(), Contact.objects.get().address) == (1, "her")


@pytest.mark.parametrize("is_killed", [False, True])
def test_many_transactions_share_one_purge(nurse, catch_up, monkeypatch, let_pass, is_killed):
    for _ in range(4):
        message = import_history(90, text=WORD)
        relabel_message(message_id=message.pk, labels=labels(urgency="urgent"), nurse=nurse)
    catch_up()
    snapshots, snapshot = [], upkeep._snapshot
    monkeypatch.setattr(
        upkeep, "_snapshot", lambda *each: snapshots.append(each[0]) or snapshot(*each)
    )
    monkeypatch.setattr(retention, "MOST_MESSAGES", 1)
    monkeypatch.setattr(retention.time, "sleep", lambda _: catch_up())
    if is_killed:
        monkeypatch.setattr(retention, "start_forgetting", lambda: let_pass(minutes=11))

    assert erase_expired() == 4
    catch_up()
    assert snapshots.count("urgency") == 1
    assert (traces.versions_that_know(WORD), TriageState.load().purge_due_at) == ([], None)


@pytest.mark.parametrize("way", ["api", "number", "id"])
def test_an_opt_out_outlives_her_conversation(channel, receive, close, let_pass, way):
    stop = traces.write_by_channel(channel, "STOP")
    close(stop.conversation_id)
    let_pass(days=31)
    assert erase_expired() == 1
    assert traces.columns_that_hold(*MARKS) == set()

    assert not reply_warning(receive().conversation)
    if way == "api":
        message = receive(sender=NUMBER)
    else:
        message = traces.write_by_channel(channel, "hi", NUMBER if way == "number" else "")
    again = Conversation.objects.get(pk=message.conversation_id)
    assert again.contact.opted_out_at == stop.received_at
    assert reply_warning(again) == "She has opted out of messages."


@pytest.mark.parametrize("way", ["api", "channel"])
def test_nurses_are_still_warned_that_a_reply_may_be_unsafe(channel, receive, way):
    import_history(90, NUMBER)
    Conversation.objects.update(may_be_unsafe=True, has_lost_baby=True)
    assert erase_expired() == 1
    assert traces.columns_that_hold(*MARKS) == set()

    assert not receive().conversation.may_be_unsafe
    message = receive(sender=NUMBER) if way == "api" else traces.write_by_channel(channel, "hi")
    her = Conversation.objects.get(pk=message.conversation_id)
    assert (her.may_be_unsafe, her.has_lost_baby, her.contact.opted_out_at) == (True, False, None)


def test_she_can_opt_back_in_after_an_erasure(receive, erase):
    erase(receive("STOP", NUMBER).conversation)
    receive("START", NUMBER, sent_at=timezone.now())
    assert (Contact.objects.get().opted_out_at, KeptFlags.objects.count()) == (None, 0)


def test_admins_are_told_of_opt_outs_that_a_new_secret_key_hides(receive, erase, settings):
    erase(receive("STOP").conversation)
    assert count_kept_flags() == (1, 0)
    settings.SECRET_KEY = "another key"
    assert count_kept_flags() == (1, 1)
