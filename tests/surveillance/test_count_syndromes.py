from datetime import time

import pytest

from helpdesk.inbox.labelling import relabel_message, undo_decision
from helpdesk.inbox.models import Decision, Message
from helpdesk.model_admin.label_merging import merge_label
from helpdesk.privacy.erasing import erase_contact
from helpdesk.surveillance import counting
from helpdesk.surveillance.counts import Counts
from helpdesk.surveillance.models import CountedDay, DailyCount, Reading
from helpdesk.surveillance.watching import check_for_rises, count_older_days
from tests.desk_fixtures import find_label, labels
from tests.surveillance.conftest import counted, day

recent_and_old = pytest.mark.parametrize("ago", [1, 200])


def count_again(slug, ago, place=""):
    check_for_rises()
    count_older_days()
    return counted(slug, ago, place)


def test_a_mother_counts_once_a_day_wherever_she_writes_from(write):
    write(sender="+27820000001", mothers=3)
    write(sender="+27820000001", place="Soweto")
    write(place="")
    assert count_again("hemorrhagic", 1) == 2
    assert [counted("hemorrhagic", 1, place) for place in ("Umlazi", "Soweto")] == [1, 1]


def test_one_place_typed_in_two_cases_is_one_place(write):
    write(place="Port Edward", mothers=2)
    write(place="PORT  edward")
    write(place="Port Edward", ago=2)
    write(place="port edward", ago=3)
    assert count_again("hemorrhagic", 1, "port EDWARD") == 3
    assert Counts(day(3), day(1)).places == ["", "Port Edward"]


def test_days_end_at_the_programmes_midnight(write):
    write(ago=3, at=time(23, 59, 59))
    write(ago=2, at=time(0), mothers=2)
    assert (count_again("hemorrhagic", 3), counted("hemorrhagic", 2)) == (1, 2)


@recent_and_old
def test_a_late_message_counts_even_with_an_earlier_id(write, ago):
    late, _ = write(ago=ago, mothers=2)
    Message.objects.filter(pk=late.pk).delete()
    assert count_again("hemorrhagic", ago) == 1
    late.save(force_insert=True)
    assert count_again("hemorrhagic", ago) == 2


@recent_and_old
def test_a_relabel_and_its_undo_move_the_count(write, nurse, ago):
    message, _ = write(ago=ago, mothers=2)
    assert count_again("rash", ago) == 0
    relabel_message(message_id=message.pk, labels=labels(syndrome="rash"), nurse=nurse)
    assert (count_again("rash", ago), counted("hemorrhagic", ago)) == (1, 1)
    undo_decision(decision_id=Decision.objects.get().pk, nurse=nurse)
    assert (count_again("rash", ago), counted("hemorrhagic", ago)) == (0, 2)


def test_two_messages_that_swap_syndromes_are_noticed(write, nurse):
    messages = write(place="Umlazi") + write(place="Soweto")
    for slugs in (("rash", "respiratory"), ("respiratory", "rash")):
        for message, slug in zip(messages, slugs, strict=True):
            relabel_message(message_id=message.pk, labels=labels(syndrome=slug), nurse=nurse)
        assert count_again(slugs[0], 1, "Umlazi") == 1


@recent_and_old
def test_after_a_merge_a_mother_with_both_counts_once(write, admin, ago):
    messages = write(ago=ago, sender="+27820000001", mothers=2) + write(ago=ago)
    for message, slug in zip(messages, ("rash", "respiratory", "rash"), strict=True):
        relabel_message(message_id=message.pk, labels=labels(syndrome=slug), nurse=admin)
    assert count_again("respiratory", ago) == 1
    rash, respiratory = find_label("syndrome", "rash"), find_label("syndrome", "respiratory")
    merge_label(label_id=rash.pk, into_id=respiratory.pk, admin=admin)
    assert count_again("respiratory", ago) == 2


@recent_and_old
def test_erasure_takes_her_out_of_the_counts(write, admin, ago):
    messages = write(ago=ago, mothers=2)
    for left, message in zip((2, 1), messages, strict=True):
        assert count_again("hemorrhagic", ago) == left
        erase_contact(conversation_id=message.conversation_id, admin=admin, seen=message.pk)
    assert count_again("hemorrhagic", ago) == 0
    assert not any(model.objects.exists() for model in (CountedDay, DailyCount, Reading))


def test_an_unchanged_day_is_not_counted_again(write, nurse, catch_up):
    [message] = write()
    relabel_message(message_id=message.pk, labels=labels(syndrome="rash"), nurse=nurse)
    catch_up()
    check_for_rises()
    DailyCount.objects.update(mothers=99)
    relabel_message(message_id=message.pk, labels=labels(urgency="urgent"), nurse=nurse)
    catch_up()
    write(ago=2)
    assert count_again("rash", 1) == 99


@recent_and_old
def test_two_contacts_found_to_be_one_mother_count_once(write, ago):
    first, second = write(ago=ago, mothers=2)
    assert count_again("hemorrhagic", ago) == 2
    Message.objects.filter(pk=second.pk).update(conversation=first.conversation_id)
    assert count_again("hemorrhagic", ago) == 1


def test_a_count_that_was_interrupted_is_finished_next_time(write, nurse, monkeypatch):
    [message] = write()
    check_for_rises()
    relabel_message(message_id=message.pk, labels=labels(syndrome="rash"), nurse=nurse)
    with monkeypatch.context() as patch:
        patch.setattr(counting, "insert_rows", None)
        with pytest.raises(TypeError):
            check_for_rises()
    assert count_again("rash", 1) == 1


def test_days_follow_a_change_of_time_zone(write, settings):
    write(ago=3, at=time(0, 30))
    write(ago=4, at=time(0, 30))
    write(ago=5, at=time(12))
    check_for_rises()
    settings.TIME_ZONE = "UTC"
    assert [count_again("hemorrhagic", ago) for ago in (3, 4, 5)] == [0, 1, 2]
