from datetime import timedelta

import pytest
from django.utils import timezone

from helpdesk.inbox import rescoring, tasks
from helpdesk.inbox.intake import Incoming, IntakeBatch
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Conversation, Message
from helpdesk.inbox.ranking import RANKED_FIELDS, score_threads
from helpdesk.inbox.rescoring import rescore_queue
from helpdesk.inbox.snoozing import snooze, wake
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import DangerSign, Example
from helpdesk.triage.rules import Rules, announce_rule_change
from tests.desk_fixtures import EMERGENCY, ROUTINE, THANKS, URGENT, labels

pytestmark = pytest.mark.usefixtures("desk")


def add_a_sign():
    DangerSign.objects.create(
        slug="zorbex", name="Zorbex", minimum_band=Band.EMERGENCY, phrases={"en": ["zorbex"]}
    )
    announce_rule_change()


@pytest.mark.parametrize("model_moves_too", [False, True])
def test_a_message_scored_before_a_change_and_stored_after_it_is_rescored(
    receive, nurse, catch_up, django_capture_on_commit_callbacks, model_moves_too
):
    other = receive(THANKS)
    batch = IntakeBatch([Incoming(sender="her", text=f"{ROUTINE} zorbex")])
    add_a_sign()
    catch_up()

    with django_capture_on_commit_callbacks(execute=True):
        [(message, _)] = batch.store()
    assert message.band != Band.EMERGENCY
    if model_moves_too:
        relabel_message(message_id=other.pk, labels=labels(urgency="routine"), nurse=nurse)
    catch_up()

    assert Conversation.objects.get(pk=message.conversation_id).band == Band.EMERGENCY


def test_a_new_mother_leaves_the_worker_nothing_to_do(receive, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        receive(URGENT)
    assert Conversation.objects.get().is_settled


def test_keeping_signs_gives_the_same_queue_as_matching_again(receive, nurse, catch_up):
    messages = [receive(text) for text in (ROUTINE, THANKS, URGENT, EMERGENCY, "", ROUTINE)]
    for text in (THANKS, ROUTINE):
        receive(text, "writes twice")
    catch_up()
    relabel_message(message_id=messages[0].pk, labels=labels(urgency="urgent"), nurse=nurse)
    catch_up()
    rows = Conversation.objects.order_by("id").values(*RANKED_FIELDS)
    kept = list(rows.all())
    rescore_queue(current_assessor())
    assert list(rows.all()) == kept
    assert any(row["signs"] for row in kept)


def test_signs_that_could_not_be_matched_are_tried_again(receive, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(Rules, "find_signs", None)
        assert receive(EMERGENCY).band == Band.REVIEW
    rescore_queue(current_assessor(), keep_signs=True)
    assert Message.objects.get().signs


def test_a_row_woken_during_a_rescore_still_gets_the_new_signs(
    receive, nurse, catch_up, monkeypatch
):
    receive(THANKS)
    message = receive(f"{ROUTINE} zorbex")
    her, until = message.conversation_id, timezone.now() + timedelta(hours=1)
    snooze(conversation_id=her, nurse=nurse, seen=message.pk, until=until, reason="Later")
    catch_up()
    add_a_sign()

    def wake_meanwhile(*arguments, **options):
        monkeypatch.setattr(rescoring, "score_threads", score_threads)
        wake(conversation_id=her, nurse=nurse)
        score_threads(*arguments, **options)

    monkeypatch.setattr(rescoring, "score_threads", wake_meanwhile)
    catch_up()
    assert Conversation.objects.get(pk=her).band == Band.EMERGENCY


def test_labels_that_outpace_the_rounds_wait_for_the_sweep(receive, nurse, monkeypatch):
    def relabel():
        relabel_message(message_id=receive().pk, labels=labels(urgency="urgent"), nurse=nurse)

    def count_pending():
        return Example.objects.filter(is_pending=True).count()

    monkeypatch.setattr(tasks, "retrainer", rescoring.Retrainer())
    with monkeypatch.context() as during_round:
        during_round.setattr(rescoring, "take_snapshots", relabel)
        tasks.learn()
    tasks.learn()
    assert count_pending() == 1

    tasks.sweep()
    assert count_pending() == 0
    relabel()
    tasks.learn()
    assert count_pending() == 0
