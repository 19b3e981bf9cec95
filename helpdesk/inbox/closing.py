"""Ending a mother's wait, by a close or as part of a reply, and reopening it."""

from django.db.models import QuerySet
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox.cases import postpone_due_check
from helpdesk.inbox.claims import (
    escalated_to_another,
    give_to,
    require_no_escalation,
    require_up_to_date,
)
from helpdesk.inbox.events import record_event
from helpdesk.inbox.labelling import Labels, decide
from helpdesk.inbox.loading import last_wait, load_message
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Action, Conversation, Decision, Event, Message, Note, Wait
from helpdesk.inbox.ranking import clear_rank
from helpdesk.inbox.rescoring import rerank
from helpdesk.inbox.second_looks import note_if_unanswered
from helpdesk.inbox.undo_log import end_undo, undoable
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor, current_rules


def close_conversation(
    *,
    conversation_id: int,
    nurse: User,
    seen: int,
    reason: str = "",
    labels: Labels | None = None,
    lead_id: int | None = None,
) -> Conversation:
    """Take a mother off the queue without a reply. `labels` confirms what was on screen.

    An emergency that nobody has phoned needs a `reason`. Her case, if she has one, stays open.
    """
    assessor = current_assessor()
    with locked_conversation(conversation_id) as conversation:
        require_up_to_date(conversation, nurse, seen)
        if not conversation.is_open:
            last = last_wait(conversation)
            if last and last.nurse != nurse:
                raise RefusedError("closed", f"{last.nurse} has already dealt with her.")
            return conversation  # A double click.
        with undoable(conversation, nurse, Action.Kind.CLOSE):
            confirm_labels(conversation, labels, nurse, assessor, seen, lead_id)
            if not reason.strip() and needs_reason(conversation):
                raise RefusedError(
                    "needs_reason", "Say why you are closing an emergency with no reply or call."
                )
            needs_answer, lead_id = _is_live_emergency(conversation), conversation.lead_message_id
            wait = finish_without_reply(conversation, nurse)
            if needs_answer:
                note_if_unanswered(wait, lead_id, reason)
            record_event(conversation, Event.Kind.CLOSED, nurse, detail=reason)
        return conversation


def needs_reason(conversation: Conversation) -> bool:
    """Whether closing the row now would leave an emergency with neither a reply nor a call."""
    return _is_live_emergency(conversation) and not calls_in_wait(conversation).exists()


def _is_live_emergency(conversation: Conversation) -> bool:
    if not conversation.is_open or conversation.band != Band.EMERGENCY:
        return False
    # Thanks for a reply is an emergency only because of the mother's case, which stays open.
    texts = conversation.messages.filter(is_waiting=True).values_list("text", "question_band")
    is_plain_thanks = current_rules().short_replies.is_plain_thanks
    is_thanks = bool(texts) and all(
        is_plain_thanks(text) and asked is None for text, asked in texts
    )
    return not (conversation.raised_by and is_thanks)


def calls_in_wait(conversation: Conversation) -> QuerySet[Note]:
    since = conversation.waiting_since or timezone.now()
    return conversation.notes.filter(kind=Note.Kind.CALL, created_at__gte=since)


def reopen_conversation(*, conversation_id: int, nurse: User) -> Conversation:
    """Undo a close, with the mother's original wait. After an answer, a new wait starts now."""
    assessor = current_assessor()
    with locked_conversation(conversation_id) as conversation:
        if not conversation.is_open:
            last = last_wait(conversation)
            was_unanswered = last and last.outcome == Wait.Outcome.CLOSED
            return_to_queue(conversation, last if was_unanswered else None, assessor)
            record_event(conversation, Event.Kind.REOPENED, nurse)
        return conversation


def confirm_labels(
    conversation: Conversation,
    labels: Labels | None,
    nurse: User,
    assessor: Assessor,
    seen: int,
    lead_id: int | None,
) -> None:
    """Confirm the labels on screen, for the lead message only, so "hello" is not called urgent.

    `lead_id` is given by a page, whose labels are only the suggestions that it was drawn with.
    """
    is_from_page, lead_id = bool(lead_id), lead_id or conversation.lead_message_id
    if not labels or not lead_id or conversation.is_check:
        return
    is_about_row = lead_id == conversation.lead_message_id
    message, rules = load_message(conversation, lead_id), assessor.rules
    # Merely replying is not the nurse's word that a baby has died, or that "yes" is an emergency.
    unmeant = set()
    topic = rules.labels.get(message.shown_topic_id or 0)
    if topic and (topic.slug == "baby-loss" or conversation.raised_by):
        unmeant.add(topic)
    if conversation.raised_by and conversation.band != Band.REVIEW:
        unmeant.add(rules.urgencies[Band(conversation.band)])
    if is_from_page:  # A colleague, or the model, may have raised her since.
        band = conversation.band if is_about_row else message.band
        unmeant.update(label for lower, label in rules.urgencies.items() if lower > band)
    meant = {scheme: label for scheme, label in labels.items() if label not in unmeant}
    decide(conversation, lead_id, meant, nurse, assessor, seen if is_about_row else None)


def finish_wait(conversation: Conversation, nurse: User, outcome: str) -> Wait:
    now = timezone.now()
    wait = conversation.waits.create(
        started_at=conversation.waiting_since or now,
        ended_at=now,
        outcome=outcome,
        band=conversation.band,
        topic_id=conversation.topic_id,
        language=conversation.contact.language,
        place=conversation.contact.place,
        nurse=nurse,
        is_check=conversation.is_check,
        is_follow_up=conversation.is_follow_up,
    )
    end_undo(conversation)
    postpone_due_check(conversation)
    conversation.messages.filter(is_waiting=True).update(is_waiting=False, wait=wait)
    leave_queue(conversation)
    conversation.last_activity_at = now
    if not escalated_to_another(conversation, nurse):
        conversation.escalated_to = None
    return wait


def leave_queue(conversation: Conversation) -> None:
    """Close a row on which nothing waits any longer."""
    clear_rank(conversation)
    give_to(conversation, None)
    conversation.status, conversation.has_reply_trouble = Conversation.Status.CLOSED, False
    conversation.snoozed_until = conversation.alerted_at = conversation.paged_at = None


def finish_without_reply(conversation: Conversation, nurse: User) -> Wait:
    require_no_escalation(conversation, nurse)
    was_phoned = calls_in_wait(conversation).filter(reached_her=True).exists()
    outcome = Wait.Outcome.PHONED if was_phoned else Wait.Outcome.CLOSED
    return finish_wait(conversation, nurse, outcome)


def return_to_queue(conversation: Conversation, wait: Wait | None, assessor: Assessor) -> None:
    """Take back a finished wait as if it had never ended, or with none, start a new one."""
    end_undo(conversation)
    if not (wait and take_back_wait(conversation, wait)) and not conversation.is_open:
        _wait_again(conversation)
    conversation.status, conversation.snoozed_until = Conversation.Status.WAITING, None
    rerank(conversation, assessor)


def take_back_wait(conversation: Conversation, wait: Wait) -> bool:
    """Returns False if nothing is left of the wait to take back."""
    if wait.is_check and conversation.case_band is not None:
        conversation.check_due_at = wait.started_at
    elif not _bring_back(conversation, conversation.messages.filter(wait=wait)):
        return False
    wait.delete()
    return True


def uncover(messages: QuerySet[Message]) -> None:
    """Clear `covers_through`, so these messages' labels do not apply to older ones that return."""
    Decision.objects.filter(message__in=messages).update(covers_through=None)  # For an undo.
    messages.update(covers_through=None)


def _bring_back(conversation: Conversation, messages: QuerySet[Message], **values: object) -> int:
    """Make finished messages wait again. Returns how many there were."""
    waiting = conversation.messages.filter(is_waiting=True)
    if oldest := waiting.order_by("id").first():
        uncover(waiting | messages.filter(pk__gt=oldest.pk))
    # Their signs are no news, so they must not raise again a flag that a nurse has cleared.
    signs = messages.values_list("signs", flat=True)
    conversation.signs = sorted(set(conversation.signs).union(*signs))
    return messages.update(is_waiting=True, wait=None, **values)


def _wait_again(conversation: Conversation) -> None:
    """All the messages that were last answered together come back, so the row keeps its band."""
    messages = conversation.messages
    if (newest := messages.order_by("is_history", "-id").first()) is None:
        raise RefusedError("never_wrote", "She has not written, so there is nothing to reopen.")
    last = messages.filter(wait=newest.wait_id) if newest.wait_id else messages.filter(pk=newest.pk)
    _bring_back(conversation, last, reopened_at=timezone.now())
    conversation.last_message_id = newest.pk
