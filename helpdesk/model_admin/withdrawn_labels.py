"""Keeping withdrawn labels from holding a mother down the queue.

A waiting message whose label is set aside goes back to the label before it, or to none. Its
decision is marked, and is put back when the withdrawal ends. A label that raised a row stays, since
withdrawing must never lower a mother unseen.
"""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from django.db.models import Q

from helpdesk.background import enqueue_learning, one_at_a_time
from helpdesk.bulk import update_all
from helpdesk.inbox.labelling import DECIDED_FIELDS, apply_decision, standing_decisions
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Conversation, Decision, Message
from helpdesk.inbox.ranking import SCORED_FIELDS, assess_messages, rank_afresh, score_message
from helpdesk.inbox.rescoring import rerank
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import Scheme
from helpdesk.triage.withdrawals import withdrawn

SCHEMES = (Scheme.URGENCY, Scheme.TOPIC)
"""Choosing another topic lowers a message too, if the suggested one has a minimum urgency."""


class Withdrawn(NamedTuple):
    """A message's latest decision, and the last one before it that is not withdrawn."""

    latest: Decision
    earlier: Decision


@one_at_a_time
def follow_withdrawals() -> None:
    """Also run on a timer: a row can return to the queue, or rise once the model has unlearned."""
    is_withdrawn = withdrawn("made_by", "made_at")
    restored = Decision.objects.filter(is_set_aside=True).exclude(is_withdrawn)
    for pk in set(restored.values_list("message__conversation", flat=True)):
        _put_back(pk, is_withdrawn, current_assessor())
    labelled = Message.objects.filter(is_waiting=True).exclude(urgency=None, topic=None)
    in_queue = Decision.objects.filter(is_withdrawn, message__in=labelled)
    for pk in set(in_queue.values_list("message__conversation", flat=True)):
        _set_aside(pk, is_withdrawn, current_assessor())


def _set_aside(conversation_id: int, is_withdrawn: Q, assessor: Assessor) -> None:
    row = Conversation.objects.filter(pk=conversation_id).first()
    if row is None or not _choose(row, is_withdrawn, assessor):  # Most need no lock or write.
        return
    with locked_conversation(conversation_id) as conversation:
        for latest, earlier in _choose(conversation, is_withdrawn, assessor):
            Decision.objects.filter(pk=latest.pk).update(is_set_aside=True)
            _apply(earlier, assessor)
        if conversation.is_open:
            rerank(conversation, assessor)
        enqueue_learning()


def _put_back(conversation_id: int, is_withdrawn: Q, assessor: Assessor) -> None:
    with locked_conversation(conversation_id) as conversation:
        decisions = Decision.objects.filter(message__conversation=conversation).order_by("id")
        restored = list(decisions.filter(is_set_aside=True).exclude(is_withdrawn))
        for decision in restored:
            history = decisions.filter(message=decision.message_id, scheme=decision.scheme)
            if standing_decisions(history)[-1:] == [decision]:  # Otherwise a newer one stands.
                _apply(decision, assessor)
        decisions.filter(pk__in=[each.pk for each in restored]).update(is_set_aside=None)
        if conversation.is_open:
            rerank(conversation, assessor)
        enqueue_learning()


def _choose(conversation: Conversation, is_withdrawn: Q, assessor: Assessor) -> list[Withdrawn]:
    """All the row's withdrawn labels if it rises without them, and otherwise its Routine ones."""
    messages = conversation.messages.filter(is_waiting=True).order_by("id").in_bulk()
    found = list(_find_withdrawn(messages, is_withdrawn))
    if not found:
        return []
    for _, earlier in found:
        apply_decision(messages[earlier.message_id], earlier)
    trial = copy(conversation)
    rank_afresh([(trial, list(messages.values()))], assessor)
    if trial.band < conversation.band:
        return found
    routine = assessor.rules.urgencies[Band.ROUTINE].pk
    return [each for each in found if each.latest.label_id == routine]


def _find_withdrawn(messages: dict[int, Message], is_withdrawn: Q) -> Iterator[Withdrawn]:
    decisions = Decision.objects.filter(message__in=messages, scheme__in=SCHEMES).order_by("id")
    covered = set(decisions.filter(is_withdrawn).values_list("id", flat=True))
    latest, earlier = {}, {}
    for decision in standing_decisions(decisions):
        latest[decision.message_id, decision.scheme] = decision
        if decision.pk not in covered:
            earlier[decision.message_id, decision.scheme] = decision
    for (pk, scheme), decision in latest.items():
        fallback = earlier.get((pk, scheme)) or Decision(message_id=pk, scheme=scheme)
        # Compared with the message, as an undo may have put a label back since it was set aside.
        is_on_message = messages[pk].decided_label_id(scheme) != fallback.label_id
        if decision.pk in covered and (is_on_message or not decision.is_set_aside):
            yield Withdrawn(decision, fallback)


def _apply(decision: Decision, assessor: Assessor) -> None:
    message = Message.objects.get(pk=decision.message_id)
    if decision.label_id:
        decision.label = assessor.rules.follow_merges(decision.label_id)
    apply_decision(message, decision)
    score_message(message, assess_messages([message], assessor)[0], assessor.rules)
    update_all([message], (*DECIDED_FIELDS, *SCORED_FIELDS))
