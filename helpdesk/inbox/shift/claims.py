"""Who is dealing with whom."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.errors import RefusedError
from helpdesk.inbox.locking import changing
from helpdesk.inbox.models import Conversation, Event
from helpdesk.inbox.queue import free
from helpdesk.inbox.shift.events import record_event

CLAIM = timedelta(minutes=15)
"""How long a claim lasts after its owner last typed or acted."""


@transaction.atomic
def take_next(*, nurse: User) -> Conversation | None:
    """Claim the first free row. Nurses who ask at the same moment each get a different one."""
    first = free().select_for_update(skip_locked=True).values_list("id", flat=True).first()
    return None if first is None else claim(conversation_id=first, nurse=nurse)


def claim(*, conversation_id: int, nurse: User, take_over: bool = False) -> Conversation:
    """Hold her for a quarter of an hour. `take_over` takes her from a colleague."""
    with changing(conversation_id) as conversation:
        require_open(conversation)
        holder = conversation.holder
        if holder is None:
            record_event(conversation, Event.Kind.CLAIMED, nurse)
        elif holder != nurse and take_over:
            record_event(conversation, Event.Kind.TAKEN_OVER, nurse, holder)
        else:
            require_free(conversation, nurse)
        give_to(conversation, nurse)
        return conversation


def release(*, conversation_id: int, nurse: User) -> Conversation:
    """Give up a claim."""
    with changing(conversation_id) as conversation:
        require_free(conversation, nurse)
        if conversation.holder:
            record_event(conversation, Event.Kind.RELEASED, nurse)
        give_to(conversation, None)
        return conversation


def hand_over(
    *, conversation_id: int, nurse: User, colleague: User, reason: str = "", escalate: bool = False
) -> Conversation:
    """Give her to a colleague. An escalation also stays on their screen until acknowledged."""
    with changing(conversation_id) as conversation:
        require_open(conversation)
        require_free(conversation, nurse)
        give_to(conversation, colleague)
        if escalate:
            conversation.escalated_to = colleague
        kind = Event.Kind.ESCALATED if escalate else Event.Kind.HANDED_OVER
        record_event(conversation, kind, nurse, colleague, detail=reason)
        return conversation


def acknowledge_escalation(*, conversation_id: int, nurse: User) -> Conversation:
    """Accept an escalation, and claim her."""
    with changing(conversation_id) as conversation:
        if conversation.escalated_to != nurse:
            raise RefusedError("not_escalated", "This conversation is not escalated to you.")
        conversation.escalated_to = None
        if conversation.holder in (None, nurse):
            give_to(conversation, nurse)
        record_event(conversation, Event.Kind.ACKNOWLEDGED, nurse)
        return conversation


def give_to(conversation: Conversation, nurse: User | None) -> None:
    conversation.owner = nurse
    conversation.claimed_until = timezone.now() + CLAIM if nurse else None


def require_open(conversation: Conversation) -> None:
    if not conversation.is_open:
        raise RefusedError("closed", "This conversation is closed. Reopen it first.")


def require_free(conversation: Conversation, nurse: User) -> None:
    if conversation.holder not in (None, nurse):
        raise RefusedError(
            "held", f"{conversation.holder} is dealing with her. Take over if you need to."
        )


def require_up_to_date(conversation: Conversation, nurse: User, seen: int) -> None:
    """Refuse to act on a view of the conversation that is no longer true."""
    if seen < (conversation.last_message_id or 0):
        raise RefusedError("written_again", "She has written again. Read her new message first.")
    require_free(conversation, nurse)
