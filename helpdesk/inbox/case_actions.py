"""What a nurse does with an open case, and the checks that bring a silent mother back."""

from contextlib import suppress
from datetime import datetime

from django.db.models import F, Q
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox import cases
from helpdesk.inbox.claims import give_to_case_nurses, require_up_to_date
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.closing import calls_in_wait, finish_without_reply
from helpdesk.inbox.events import Change, announce, record_event
from helpdesk.inbox.labelling import record_labels
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Action, Case, Conversation, Event
from helpdesk.inbox.rescoring import rerank
from helpdesk.inbox.second_looks import note_outcome, noting_if_lowered
from helpdesk.inbox.undo_log import undoable
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import Scheme

CHECKS_PER_SWEEP = 200


def record_outcome(
    *, conversation_id: int, nurse: User, outcome: str, seen: int, note: str = ""
) -> Conversation:
    """End a mother's case, and take her off the queue.

    `not_urgent` also relabels her as Routine, and leaves her waiting if nobody has answered her.
    """
    assessor = current_assessor()
    with locked_conversation(conversation_id) as conversation:
        require_up_to_date(conversation, nurse, seen)
        last = conversation.cases.order_by(F("closed_at").asc(nulls_last=True)).last()
        if last and (last.outcome, last.closed_by) == (outcome, nurse):
            return conversation  # A double click.
        case = _require_case(conversation)
        with undoable(conversation, nurse, Action.Kind.OUTCOME):
            case.outcome, case.note = outcome, clean_text(note)
            case.closed_at, case.closed_by = timezone.now(), nurse
            case.save()
            announce(conversation, Change.CASE_CLOSED, case)
            conversation.case_band = conversation.check_due_at = None
            conversation.last_activity_at = case.closed_at

            stays = outcome == Case.Outcome.NOT_URGENT and _is_unanswered(conversation)
            leaves = conversation.is_open and not stays
            note_outcome(case, finish_without_reply(conversation, nurse) if leaves else None)
            if outcome == Case.Outcome.NOT_URGENT:
                _relabel_as_routine(conversation, case, nurse, assessor)
            if stays:
                rerank(conversation, assessor)
            detail = ": ".join(filter(None, [case.get_outcome_display(), case.note]))
            record_event(conversation, Event.Kind.CASE_CLOSED, nurse, detail=detail[:500])
        return conversation


def change_case(
    *,
    conversation_id: int,
    nurse: User,
    seen: int,
    band: int | None = None,
    check_back_at: datetime | None = None,
    referred_to: str | None = None,
) -> Conversation:
    """Raise or lower a mother's case, move its check, or note where she was referred."""
    assessor = current_assessor()
    with locked_conversation(conversation_id) as conversation:
        require_up_to_date(conversation, nurse, seen)
        case = _require_case(conversation)
        with (
            undoable(conversation, nurse, Action.Kind.CASE),
            noting_if_lowered(conversation, nurse),
        ):
            if check_back_at and conversation.is_check:
                finish_without_reply(conversation, nurse)
            if band is not None and band != case.band:
                cases.set_band(conversation, case, nurse, band)
                _move_row_with_case(conversation, Band(band), nurse, assessor)
            if check_back_at:
                cases.set_check(conversation, case, check_back_at)
                detail = f"Check back on {timezone.localtime(check_back_at):%d %b, %H:%M}"
                record_event(conversation, Event.Kind.CASE_CHANGED, nurse, detail=detail)
            if referred_to is not None:
                cases.note_referral(conversation, case, nurse, clean_text(referred_to))
            if conversation.is_open:
                rerank(conversation, assessor)
        return conversation


def return_due_checks() -> None:
    """Put each mother whose check has come due in the queue, at her case's band."""
    due = cases.open_cases().filter(
        check_back_at__lte=timezone.now(), conversation__check_due_at=None
    )
    for pk in due.values_list("conversation", flat=True)[:CHECKS_PER_SWEEP]:
        assessor = current_assessor()
        with suppress(Conversation.DoesNotExist), locked_conversation(pk) as conversation:
            if case := due.filter(conversation=pk).first():  # Asked again, under the lock.
                if conversation.status != Conversation.Status.WAITING:
                    conversation.events.create(kind=Event.Kind.RETURNED, detail="Check due")
                    give_to_case_nurses([conversation])
                conversation.check_due_at = case.check_back_at
                conversation.status, conversation.snoozed_until = Conversation.Status.WAITING, None
                rerank(conversation, assessor)


def _require_case(conversation: Conversation) -> Case:
    if case := cases.open_case(conversation):
        return case
    raise RefusedError("no_case", "She has no open case. A colleague may have just ended it.")


def _move_row_with_case(
    conversation: Conversation, band: Band, nurse: User, assessor: Assessor
) -> None:
    """An undecided follow-up moves by itself. Any other waiting message needs the new label."""
    lead = conversation.messages.filter(pk=conversation.lead_message_id or 0).first()
    if lead and (lead.urgency_id or not lead.is_follow_up):
        label = {Scheme.URGENCY.value: assessor.rules.urgencies[band]}
        record_labels(conversation, lead.pk, label, nurse, assessor, conversation.last_message_id)


def _is_unanswered(conversation: Conversation) -> bool:
    if not conversation.waiting_count or conversation.is_follow_up:
        return False
    return not calls_in_wait(conversation).filter(reached_her=True).exists()


def _relabel_as_routine(
    conversation: Conversation, case: Case, nurse: User, assessor: Assessor
) -> None:
    """Correct the message that began the case, and any that a nurse has called urgent since."""
    routine = {Scheme.URGENCY.value: assessor.rules.urgencies[Band.ROUTINE]}
    called_urgent = Q(urgency__in=assessor.rules.alarming_ids) & (
        Q(decisions__made_at__gte=case.opened_at, is_history=False) | Q(is_waiting=True)
    )
    mistaken = conversation.messages.filter(called_urgent | Q(pk=case.message_id or 0))
    for pk, covered in dict(mistaken.values_list("id", "covers_through")).items():
        record_labels(conversation, pk, routine, nurse, assessor, seen=covered)
    if lead_id := conversation.lead_message_id:
        record_labels(conversation, lead_id, routine, nurse, assessor, conversation.last_message_id)
