"""Listing for a supervisor the actions by which an emergency could be lost.

These are steps of those actions, which hold the conversation's lock. Undo takes them off the list.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from helpdesk.accounts.models import User
from helpdesk.inbox.cases import open_case
from helpdesk.inbox.models import Case, Conversation, SecondLook, Wait
from helpdesk.triage.bands import Band

Kind = SecondLook.Kind


@contextmanager
def noting_if_lowered(conversation: Conversation, nurse: User) -> Iterator[None]:
    """Around a change of labels or of a case's band, after which her row is ranked again."""
    # A row that is an emergency only because of her case is not lost while that case stays one.
    was_row = (
        conversation.is_open
        and conversation.band == Band.EMERGENCY
        and conversation.raised_by != Conversation.RaisedBy.CASE
    )
    was_case, lead_id = conversation.case_band == Band.EMERGENCY, conversation.lead_message_id

    yield

    if was_row and conversation.is_open and conversation.band != Band.EMERGENCY:
        band, message_id = conversation.band, lead_id
    elif (
        was_case and conversation.case_band != Band.EMERGENCY and (case := open_case(conversation))
    ):
        band, message_id = case.band, case.message_id
    else:
        return
    conversation.second_looks.create(
        kind=Kind.LOWERED, nurse=nurse, message_id=message_id, detail=f"To {Band(band).label}"
    )


def note_if_unanswered(wait: Wait, message_id: int | None, reason: str) -> None:
    if wait.band == Band.EMERGENCY and wait.outcome == Wait.Outcome.CLOSED and not wait.is_check:
        wait.conversation.second_looks.create(
            kind=Kind.UNANSWERED, nurse=wait.nurse, message_id=message_id, wait=wait, detail=reason
        )


def note_outcome(case: Case, wait: Wait | None) -> None:
    """`wait` is the one that the outcome ended, if the mother was in the queue."""
    detail = ": ".join(filter(None, [case.get_outcome_display(), case.note]))
    if case.outcome in (Case.Outcome.UNREACHABLE, Case.Outcome.DIED):
        kind, detail = Kind(case.outcome), case.note
    elif case.outcome == Case.Outcome.NOT_URGENT and case.band == Band.EMERGENCY:
        kind = Kind.LOWERED
    else:
        if wait and not wait.is_follow_up:  # Her "we are at the hospital" needs no answer.
            note_if_unanswered(wait, case.message_id, detail)
        return
    case.conversation.second_looks.create(
        kind=kind, nurse=case.closed_by, message_id=case.message_id, detail=detail
    )
