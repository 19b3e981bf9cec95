import shutil
from datetime import timedelta

import pytest
from django.utils import timezone

from helpdesk.inbox import refining
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Conversation, JoinedVector, Message, MessageVector, SavedAnswer
from helpdesk.inbox.refining import Refiner
from helpdesk.inbox.rescoring import rescore_queue
from helpdesk.inbox.vectors import answer_vectors
from helpdesk.privacy.erasing import erase_contact
from helpdesk.privacy.exporting import describe_contact
from helpdesk.surveillance import counting
from helpdesk.triage import meaning
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor, current_rules, model_status
from helpdesk.triage.models import Example, ModelVersion, TriageState
from tests.desk_fixtures import THANKS, labels
from tests.meaning.conftest import FIRST_HALF, SECOND_HALF, UNWELL, WELL, StandInEncoder, run

MOTHER = "+27820009999"


@pytest.fixture(autouse=True)
def any_delay_is_prompt(monkeypatch):
    monkeypatch.setattr(refining, "COUNTS_AS_ARRIVAL", timedelta(minutes=10))


def band_of(message):
    return Conversation.objects.get(pk=message.conversation_id).band


def erase(message, admin):
    erase_contact(
        conversation_id=message.conversation_id, admin=admin, seen=10**9, despite_waiting=True
    )


def test_a_message_is_ranked_by_words_and_then_refined(refiner, receive):
    unwell, well = receive(UNWELL), receive(WELL)
    assert band_of(unwell) == band_of(well) == Band.REVIEW
    refiner.refine_new()
    assert (band_of(unwell), band_of(well)) == (Band.URGENT, Band.ROUTINE)


def test_a_refined_row_stays_so_in_processes_with_no_encoder(refiner, receive, nurse, catch_up):
    message = receive(UNWELL)
    refiner.refine_new()
    meaning.unload_encoder()
    shutil.rmtree(meaning.encoders_folder())

    relabel_message(message_id=message.pk, labels=labels(topic="feeding"), nurse=nurse)
    assert band_of(message) == Band.URGENT
    catch_up()
    rescore_queue(current_assessor())
    assert band_of(message) == Band.URGENT


def test_refining_never_overrules_a_nurse(refiner, receive, nurse):
    message = receive(UNWELL)
    relabel_message(message_id=message.pk, labels=labels(urgency="routine"), nurse=nurse)
    refiner.refine_new()
    assert band_of(message) == Band.ROUTINE


def test_messages_are_read_together_and_a_third_does_not_undo_that(refiner, receive, catch_up):
    message = receive(FIRST_HALF, MOTHER)
    refiner.refine_new()
    receive(SECOND_HALF, MOTHER)
    refiner.refine_new()
    assert band_of(message) == Band.URGENT
    assert set(Message.objects.values_list("joined_band", flat=True)) == {Band.URGENT}

    receive(THANKS, MOTHER)
    catch_up()
    assert band_of(message) == Band.URGENT


def test_a_joined_text_that_a_label_changes_is_read_again(refiner, receive, nurse):
    first, *_ = [receive(text, MOTHER) for text in (THANKS, FIRST_HALF, SECOND_HALF)]
    refiner.refine_new()
    relabel_message(message_id=first.pk, labels=labels(urgency="routine"), nurse=nurse)
    assert band_of(first) == Band.ROUTINE
    refiner.catch_up()
    assert band_of(first) == Band.URGENT


@pytest.mark.parametrize("came_first", [None, "time", "a claim", "a label"])
def test_accuracy_counts_the_suggestion_that_a_nurse_could_first_see(
    refiner, receive, nurse, came_first
):
    message, hour = receive(UNWELL), timedelta(hours=1)
    if came_first == "time":
        Message.objects.update(received_at=timezone.now() - hour)
    elif came_first == "a claim":
        Conversation.objects.update(owner=nurse, claimed_until=timezone.now() + hour)
    elif came_first == "a label":
        relabel_message(message_id=message.pk, labels=labels(topic="feeding"), nurse=nurse)
    refiner.refine_new()
    message.refresh_from_db()
    assert message.band == Band.URGENT
    assert message.arrival_band == (Band.REVIEW if came_first else Band.URGENT)


def test_a_live_message_goes_before_a_backlog(refiner, receive, monkeypatch):
    monkeypatch.setattr(refining, "NEW_AT_ONCE", 1)
    live, imported = receive(UNWELL), receive(UNWELL)
    Message.objects.filter(pk=imported.pk).update(import_id=1)
    refiner.refine_new()
    assert (band_of(live), band_of(imported)) == (Band.URGENT, Band.REVIEW)
    refiner.catch_up()
    assert band_of(imported) == Band.URGENT


def test_a_worker_that_starts_late_refines_what_it_missed(stand_in, receive):
    run("meaning", "on")
    message, worker = receive(UNWELL), Refiner()
    worker.check_encoder()
    worker.catch_up()
    assert band_of(message) == Band.URGENT


def test_a_label_is_learned_once_with_its_messages_vector(refiner, receive, nurse, catch_up):
    message = receive(UNWELL)
    refiner.refine_new()
    relabel_message(message_id=message.pk, labels=labels(urgency="urgent"), nurse=nurse)
    catch_up()
    example = Example.objects.get(source_id=message.pk)
    assert (example.vector, example.is_pending) == (message.vector.numbers, False)


def test_an_edited_answer_gets_a_new_vector(refiner):
    answer = SavedAnswer.objects.first()
    before = answer_vectors(refiner.encoder)[answer.pk]
    answer.text = "Please come to the clinic."
    answer.save()
    assert answer.pk not in answer_vectors(refiner.encoder)
    refiner.catch_up()
    assert answer_vectors(refiner.encoder)[answer.pk] != before


def test_her_vectors_are_exported_and_erased(refiner, receive, nurse, admin, catch_up):
    message, _ = receive(UNWELL, MOTHER), receive(WELL, MOTHER)
    refiner.refine_new()
    export = describe_contact(Conversation.objects.get(), current_rules())
    numbers = meaning.load_encoder(refiner.encoder).encode([UNWELL])[0]
    assert export["messages"][0]["meaning"].split() == list(map(str, numbers))
    assert export["meaning_of_messages_together"]

    relabel_message(message_id=message.pk, labels=labels(urgency="urgent"), nurse=nurse)
    catch_up()
    erase(message, admin)
    catch_up()
    assert not MessageVector.objects.exists()
    assert not JoinedVector.objects.exists()
    assert not Example.objects.filter(vector=numbers.tobytes()).exists()
    assert not ModelVersion.objects.filter(is_snapshot=False).exists()


def test_a_mother_erased_while_being_read_leaves_no_vector(refiner, receive, admin, monkeypatch):
    message, _ = receive(UNWELL, MOTHER), receive(WELL, MOTHER)
    encode = StandInEncoder.encode

    def erase_first(self, texts):
        if Message.objects.exists():
            erase(message, admin)
        return encode(self, texts)

    monkeypatch.setattr(StandInEncoder, "encode", erase_first)
    refiner.refine_new()
    assert not MessageVector.objects.exists()
    assert not JoinedVector.objects.exists()


def test_without_its_encoder_the_desk_goes_on_and_says_so(refiner, receive, client, admin, nurse):
    assert model_status()["meaning"]["status"] == "on"
    meaning.unload_encoder()
    shutil.rmtree(meaning.encoders_folder())
    message = receive(UNWELL)
    refiner.refine_new()
    assert band_of(message) == Band.REVIEW
    assert model_status()["meaning"]["status"] == "failed"
    for person, is_told in ((admin, True), (nurse, False)):
        client.force_login(person)
        assert ("Run: nursedesk meaning on" in client.get("/", follow=True).text) == is_told

    run("meaning", "on")
    assert band_of(message) == Band.URGENT


def test_one_host_with_the_encoder_is_enough(refiner):
    meaning.unload_encoder()
    shutil.rmtree(meaning.encoders_folder())
    Refiner().check_encoder()
    assert model_status()["meaning"]["status"] == "on"
    TriageState.change(encoder_seen_at=timezone.now() - meaning.LONGEST_SILENCE)
    assert "not on this machine" in model_status()["meaning"]["problem"]


def test_early_warning_waits_until_every_day_can_be_read_alike(refiner, receive, monkeypatch):
    monkeypatch.setattr(counting, "BATCHES_PER_ROUND", 1)
    for _ in range(refining.OLDER_AT_ONCE + 1):
        receive(WELL)
    assert [counting.encode_since(timezone.localdate()) for _ in range(2)] == [False, True]
    readers = [counting.take_reader(with_meaning=each) for each in (False, True)]
    assert readers[0].stamp != readers[1].stamp


def test_with_meaning_off_the_worker_asks_nothing(desk, django_assert_num_queries):
    worker = Refiner()
    worker.check_encoder()
    with django_assert_num_queries(0):
        worker.refine_new()
        worker.catch_up()
