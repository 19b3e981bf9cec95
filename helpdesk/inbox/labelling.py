"""Labels that people set, confirm, withdraw and undo, and what the model learns from each."""

from collections.abc import Iterable, Mapping
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_learning
from helpdesk.bulk import update_all
from helpdesk.errors import RefusedError
from helpdesk.inbox import cases
from helpdesk.inbox.claims import require_not_lowered
from helpdesk.inbox.loading import find_decisions, load_message
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Action, Conversation, Decision, Message
from helpdesk.inbox.ranking import (
    GESTURE_KINDS,
    JOINER,
    LONGEST_JOINED_TEXT,
    SCORED_FIELDS,
    assess_as_written,
    assess_messages,
    score_message,
)
from helpdesk.inbox.rescoring import rerank
from helpdesk.inbox.second_looks import noting_if_lowered
from helpdesk.inbox.undo_log import undoable
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import CONFIRMED_WEIGHT, DESK_WEIGHT, Example, Label, Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.teaching import ExampleUpdate, teach
from helpdesk.triage.withdrawals import TAUGHT, withdrawn

Labels = Mapping[str, Label | None]
"""A label by scheme. None withdraws that scheme's decision."""

DECIDED_FIELDS = ("urgency_id", "topic_id", "syndrome_id", "urgency_by_id", "covers_through")
TOPIC_FLAGS = {"abuse": "may_be_unsafe", "baby-loss": "may_have_lost_baby"}
"""The flag that each of these topics raises, wherever a person chooses it."""

STILL_CURRENT = timedelta(days=1)
"""For this long after a mother leaves the queue, calling her urgent opens a case."""


def relabel_message(
    *, message_id: int, labels: Labels, nurse: User, seen: int | None = None, blind: bool = False
) -> Message:
    """Record a nurse's labels, re-rank the row at once, and have the model learn them.

    With `seen`, the urgency is a decision on the whole row up to that message. Without it,
    it is about this message alone. `blind` says that the nurse was not shown the suggestion.
    """
    assessor = current_assessor()
    conversation_id = Message.objects.values_list("conversation", flat=True).get(pk=message_id)
    with locked_conversation(conversation_id) as conversation:
        band_before = conversation.band
        if blind:
            message = record_labels(conversation, message_id, labels, nurse, assessor, blind=True)
        else:
            with undoable(conversation, nurse, Action.Kind.LABEL):
                message = decide(conversation, message_id, labels, nurse, assessor, seen)
        require_not_lowered(conversation, nurse, band_before)
        return message


def decide(
    conversation: Conversation,
    message_id: int,
    labels: Labels,
    nurse: User,
    assessor: Assessor,
    seen: int | None,
) -> Message:
    """Record labels chosen with the mother in view, and what follows from them for her."""
    with noting_if_lowered(conversation, nurse):
        message = record_labels(conversation, message_id, labels, nurse, assessor, seen)
        if (topic := labels.get(Scheme.TOPIC)) and topic.slug == "baby-loss":
            conversation.has_lost_baby, conversation.may_have_lost_baby = True, False
        if (urgency := labels.get(Scheme.URGENCY)) and _is_current(conversation, message):
            _move_case(conversation, message, nurse, assessor.rules.urgency_bands[urgency.pk])
            if conversation.is_open:
                rerank(conversation, assessor)
    return message


def record_labels(
    conversation: Conversation,
    message_id: int,
    labels: Labels,
    nurse: User,
    assessor: Assessor,
    seen: int | None = None,
    *,
    blind: bool = False,
) -> Message:
    """Record labels on a message, and open no case. The caller holds the conversation's lock."""
    message = load_message(conversation, message_id)
    decisions = []
    for scheme, label in labels.items():
        label_id = label.pk if label else None
        covers = None
        if seen and label and scheme == Scheme.URGENCY:
            covers = min(seen, conversation.last_message_id or 0)
        is_repeat = label_id == message.decided_label_id(scheme)
        if is_repeat and not blind and covers in (None, message.covers_through):
            continue
        band = conversation.band if covers else message.band
        kind = _kind(message, band, scheme, label_id, assessor.rules)
        decision = Decision(
            message=message,
            scheme=scheme,
            label_id=label_id,
            kind=Decision.Kind.BLIND if blind else kind,
            made_by=nurse,
            covers_through=covers,
        )
        decision.judged_ids = _judged_ids(conversation, decision, assessor)
        decisions.append(decision)
    Decision.objects.bulk_create(decisions)
    if decisions:
        made = ", ".join(f"{each.scheme} {each.get_kind_display().lower()}" for each in decisions)
        detail = f"Message {message.pk}: {made}"
        audit.record(actor=nurse, action="label message", target=conversation, detail=detail)
    _enact(conversation, message, decisions, assessor)
    if (topic := labels.get(Scheme.TOPIC)) and topic.slug in TOPIC_FLAGS and decisions:
        setattr(conversation, TOPIC_FLAGS[topic.slug], True)
    return message


def undo_decision(*, decision_id: int, nurse: User) -> Message:
    """Put back whatever stood before a decision, if it is still the latest."""
    assessor = current_assessor()
    undone = Decision.objects.select_related("message").get(pk=decision_id)
    with locked_conversation(undone.message.conversation_id) as conversation:
        return revert_decision(conversation, undone, nurse, assessor)


def revert_decision(
    conversation: Conversation, undone: Decision, nurse: User, assessor: Assessor
) -> Message:
    """`undo_decision`, for a caller that already holds the conversation's lock."""
    message = load_message(conversation, undone.message_id)
    standing = standing_decisions(message.decisions.filter(scheme=undone.scheme).order_by("id"))
    if not standing or standing.pop() != undone:
        raise RefusedError("changed_since", "That label has changed since, so it was not undone.")
    restored = standing[-1] if standing else Decision(scheme=undone.scheme)
    if restored.label_id:
        restored.label = assessor.rules.follow_merges(restored.label_id)
    message.decisions.create(
        scheme=undone.scheme, label=restored.label, kind=Decision.Kind.UNDONE, made_by=nurse
    )
    detail = f"Message {message.pk}: {undone.scheme}"
    audit.record(actor=nurse, action="undo label", target=conversation, detail=detail)
    band_before = conversation.band
    _enact(conversation, message, [restored], assessor)
    require_not_lowered(conversation, nurse, band_before)
    if restored.pk:
        backdate_example(restored)
    return message


def standing_decisions(history: Iterable[Decision]) -> list[Decision]:
    """The decisions, oldest first, that no later undo has taken back."""
    standing: list[Decision] = []
    for decision in history:
        if decision.kind == Decision.Kind.UNDONE:
            key = (decision.message_id, decision.scheme)
            standing.remove(next(d for d in standing[::-1] if (d.message_id, d.scheme) == key))
        else:
            standing.append(decision)
    return standing


def apply_decision(message: Message, decision: Decision) -> None:
    """Set the message's `DECIDED_FIELDS`."""
    setattr(message, f"{decision.scheme}_id", decision.label_id)
    if decision.scheme == Scheme.URGENCY:
        message.urgency_by_id = decision.made_by_id if decision.label_id else None
        message.covers_through = decision.covers_through


def example_update(
    message: Message, decision: Decision, standing: Iterable[Decision] = ()
) -> ExampleUpdate:
    """What the model should learn from a decision: its label, for the text that was judged.

    A confirmation weighs less than a choice, unless a `standing` decision chose the same label.
    """
    text = _joined_text(decision.judged_ids) if decision.judged_ids else message.text
    kinds = {decision.kind, *(d.kind for d in standing if d.label_id == decision.label_id)}
    return ExampleUpdate(
        message.pk,
        decision.scheme,
        None if decision.judged_ids == [] else decision.label_id,
        text,
        message.language,
        decision.made_by_id,
        CONFIRMED_WEIGHT if kinds == {Decision.Kind.CONFIRMED} else DESK_WEIGHT,
        is_blind=Decision.Kind.BLIND in kinds or Decision.Kind.IMPORTED in kinds,
    )


def backdate_example(decision: Decision) -> None:
    """A label taught again, as by an undo, is as old and as withdrawn as its decision."""
    example = Example.objects.filter(source_id=decision.message_id, scheme=decision.scheme)
    example.update(taught_at=decision.made_at)
    example.filter(withdrawn(*TAUGHT)).update(is_withheld=True)


def _enact(
    conversation: Conversation, message: Message, decisions: list[Decision], assessor: Assessor
) -> None:
    if not decisions:
        return
    standing = standing_decisions(find_decisions([message.pk]))
    for decision in decisions:
        apply_decision(message, decision)
    teach(example_update(message, decision, standing) for decision in decisions)
    assessment = assess_as_written(conversation, message, assessor)
    score_message(message, assessment, assessor.rules)
    update_all([message], (*DECIDED_FIELDS, *SCORED_FIELDS))
    if message.is_waiting:
        rerank(conversation, assessor)
    enqueue_learning()


def _judged_ids(
    conversation: Conversation, decision: Decision, assessor: Assessor
) -> list[int] | None:
    """`Decision.judged_ids`, worked out before the decision changes the row."""
    message = decision.message
    if decision.covers_through:
        # "Baby is not" and "moving" are an emergency together, and neither is an example of one.
        may_be_joined = conversation.waiting_count > 1 and not conversation.raised_by
        ids = _undecided_ids(conversation, decision.covers_through) if may_be_joined else []
        if len(ids) > 1:
            together = assess_as_written(conversation, message, assessor, _joined_text(ids))
            if together.band < message.band:
                return ids
        # A nurse who changes such a decision on the row is still judging the same messages.
        history = find_decisions([message.pk])
        earlier = standing_decisions(each for each in history if each.scheme == decision.scheme)
        if earlier and (joined := earlier[-1].judged_ids):
            return list(joined)
    return [] if _needs_context(conversation, decision, assessor) else None


def _undecided_ids(conversation: Conversation, seen: int) -> list[int]:
    """The messages in the row's `undecided_text`, less any that the nurse has not seen."""
    waiting = conversation.messages.filter(is_waiting=True)
    covered = waiting.aggregate(last=Max("covers_through", default=0))["last"]
    undecided = waiting.filter(urgency=None, pk__gt=covered, pk__lte=seen).order_by("-id")
    ids, length = [], 0
    for pk, text in undecided.exclude(kind__in=GESTURE_KINDS).values_list("id", "text"):
        if text.strip() and length < LONGEST_JOINED_TEXT:
            ids.append(pk)
            length += len(text)
    return sorted(ids)


def _joined_text(message_ids: list[int]) -> str:
    parts = Message.objects.filter(pk__in=message_ids).order_by("id")
    return JOINER.join(parts.values_list("text", flat=True))[-LONGEST_JOINED_TEXT:]


def _needs_context(conversation: Conversation, decision: Decision, assessor: Assessor) -> bool:
    """Whether a label is true only because of the case or the question, and so must not teach."""
    message = decision.message
    if message.question_band is not None:
        return True
    band = assessor.rules.urgency_bands.get(decision.label_id or 0, Band.ROUTINE)
    if not message.is_follow_up or band == Band.ROUTINE:
        return False
    own_band = assess_messages([message], assessor)[0].band
    is_from_case = conversation.case_band is not None and conversation.case_band <= band < own_band
    return is_from_case or len(message.text.split()) <= 3


def _is_current(conversation: Conversation, message: Message) -> bool:
    """Whether the message is about how the mother is now, and not part of her past."""
    if message.is_waiting:
        return True
    active_at = conversation.last_activity_at
    is_recent = active_at is not None and timezone.now() - active_at < STILL_CURRENT
    if not message.wait_id or not (is_recent or conversation.case_band is not None):
        return False
    latest = conversation.messages.filter(pk=conversation.last_message_id or 0)
    return latest.filter(wait=message.wait_id).exists()


def _move_case(conversation: Conversation, message: Message, nurse: User, band: int) -> None:
    """Emergency or Urgent opens, raises or lowers the case. Only an outcome ends it."""
    if band != Band.ROUTINE:
        case = cases.follow(conversation, nurse, band, message.pk)
        if case.band != band and not _has_unjudged(conversation, message):
            cases.set_band(conversation, case, nurse, band)
    if message.is_waiting:
        cases.postpone_due_check(conversation)


def _has_unjudged(conversation: Conversation, message: Message) -> bool:
    later = conversation.messages.filter(is_waiting=True, pk__gt=message.covers_through or 0)
    return later.exclude(pk=message.pk).exists()


def _kind(message: Message, band: int, scheme: str, label_id: int | None, rules: Rules) -> str:
    if label_id is None:
        return Decision.Kind.WITHDRAWN
    if scheme == Scheme.URGENCY:
        was_shown = rules.urgency_bands[label_id] == band
    else:
        was_shown = label_id == getattr(message, f"shown_{scheme}_id")
    return Decision.Kind.CONFIRMED if was_shown else Decision.Kind.CHANGED
