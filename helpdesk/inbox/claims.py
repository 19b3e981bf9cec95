"""Which nurse is dealing with which mother: claims, Take next, handovers and escalations.

The `require_` checks are shared by the nurse's other actions, such as replying and closing.
"""

from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from operator import attrgetter

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox.cases import open_cases
from helpdesk.inbox.events import record_event
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Conversation, Event
from helpdesk.inbox.queue import QUEUE_ORDER, free, unheld
from helpdesk.prepared import Param, PreparedFilter, PreparedQuery
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules

CLAIM = timedelta(minutes=15)
"""How long a claim lasts after its owner last typed or acted."""

MOST_PASSED_OVER = 200

_lock_users = PreparedFilter(User.objects.select_for_update(no_key=True).only("id"), "pk__in")


def next_for(nurse: User) -> Conversation | None:
    """The row that Take next would give this nurse."""
    return _own_or_first(nurse, lock=False)


@transaction.atomic
def take_next(*, nurse: User, another: bool = False) -> Conversation | None:
    """Claim the nurse's next row. Nurses who ask at the same moment each get a different one.

    `another` passes over the rows that this nurse has already taken up, and still holds.
    """
    # The second request of a double click waits here, and then finds the row that the first took.
    _lock_users([nurse.pk])
    row = _own_or_first(nurse, lock=True, another=another)
    if row is None:
        return None
    if row.escalated_to_id == nurse.pk:
        return acknowledge_escalation(conversation_id=row.pk, nurse=nurse)
    return claim(conversation_id=row.pk, nurse=nurse)


def claim(*, conversation_id: int, nurse: User, take_over: bool = False) -> Conversation:
    """Hold a mother for a quarter of an hour. `take_over` takes her from a colleague."""
    with locked_conversation(conversation_id) as conversation:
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
    with locked_conversation(conversation_id) as conversation:
        require_free(conversation, nurse)
        if conversation.holder:
            record_event(conversation, Event.Kind.RELEASED, nurse)
        give_to(conversation, None)
        return conversation


def hand_over(
    *, conversation_id: int, nurse: User, colleague: User, reason: str = "", escalate: bool = False
) -> Conversation:
    """Give a mother to a colleague, whose screen says so until they take her up.

    An escalation must also be acknowledged, and until then it goes wherever she is handed.
    """
    with locked_conversation(conversation_id) as conversation:
        require_open(conversation)
        require_free(conversation, nurse)
        give_to(conversation, colleague)
        conversation.handed_over_by = None if colleague == nurse else nurse
        escalate = escalate or conversation.escalated_to_id is not None
        if escalate:
            conversation.escalated_to = colleague
        kind = Event.Kind.ESCALATED if escalate else Event.Kind.HANDED_OVER
        record_event(conversation, kind, nurse, colleague, detail=reason)
        return conversation


def acknowledge_escalation(*, conversation_id: int, nurse: User) -> Conversation:
    """Accept an escalation, and claim the conversation."""
    with locked_conversation(conversation_id) as conversation:
        if conversation.escalated_to != nurse:
            raise RefusedError("not_escalated", "This conversation is not escalated to you.")
        conversation.escalated_to = None
        if conversation.is_open and is_free_for(conversation, nurse):
            give_to(conversation, nurse)
        record_event(conversation, Event.Kind.ACKNOWLEDGED, nurse)
        return conversation


def give_to(conversation: Conversation, nurse: User | None) -> None:
    conversation.owner, conversation.handed_over_by = nurse, None
    conversation.claimed_until = timezone.now() + CLAIM if nurse else None


def give_to_case_nurses(conversations: Iterable[Conversation]) -> None:
    """Return each mother with an open case to its nurse, if that nurse is at work."""
    free_rows = {
        each.pk: each
        for each in conversations
        if each.case_band is not None and not each.escalated_to_id and not each.holder
    }
    if free_rows:
        theirs = open_cases().filter(conversation__in=free_rows, nurse__in=User.objects.at_work())
        for case in theirs.select_related("nurse"):
            row = free_rows[case.conversation_id]
            give_to(row, case.nurse)
            row.handed_over_by = case.nurse  # It is announced, like a handover, until taken up.


def is_free_for(conversation: Conversation, nurse: User) -> bool:
    """Whether no colleague holds the mother."""
    return conversation.owner_id == nurse.pk or conversation.holder is None


def require_open(conversation: Conversation) -> None:
    if not conversation.is_open:
        raise RefusedError("closed", "This conversation is closed. Reopen it first.")


def require_free(conversation: Conversation, nurse: User) -> None:
    if not is_free_for(conversation, nurse):
        raise RefusedError(
            "held", f"{conversation.holder} is dealing with her. Take over if you need to."
        )


def require_not_lowered(conversation: Conversation, nurse: User, band_before: int) -> None:
    """Anyone may raise a mother whom a colleague holds. Lowering her is for that colleague.

    Call it after the change and inside its transaction, which a refusal rolls back.
    """
    if conversation.band > band_before:
        require_free(conversation, nurse)


def escalated_to_another(conversation: Conversation, nurse: User) -> User | None:
    asked: User | None = conversation.escalated_to
    return asked if asked and asked != nurse and asked.is_on_staff else None


def require_no_escalation(conversation: Conversation, nurse: User) -> None:
    """Only the colleague who was asked to look at a mother may set her aside unanswered."""
    if asked := escalated_to_another(conversation, nurse):
        raise RefusedError(
            "escalated",
            f"She is escalated to {asked}, who has not acknowledged it yet. "
            "You can reply to her, or hand her over to pass the escalation on.",
        )


def require_up_to_date(conversation: Conversation, nurse: User, seen: int) -> None:
    """Refuse if the mother has written since the message `seen`, or a colleague holds her."""
    if seen < (conversation.last_message_id or 0):
        raise RefusedError("written_again", "She has written again. Read her new message first.")
    require_free(conversation, nurse)


def _own_or_first(nurse: User, *, lock: bool, another: bool = False) -> Conversation | None:
    """A nurse's own rows come first, unless a free one is in a more urgent band."""
    find_owned, find_escalated, find_first = _prepare_choice(lock=lock)
    now = timezone.now()
    owned = find_owned(nurse=nurse.pk)
    if another:
        owned = [row for row in owned if row.handed_over_by_id or not row.holder]
    theirs = [*owned, *find_escalated(nurse=nurse.pk, now=now)]
    waiting = (row for row in theirs if row.status == Conversation.Status.WAITING)
    own = min(waiting, key=attrgetter(*QUEUE_ORDER), default=None)
    first = find_first(now=now, above=own.band if own else Band.ROUTINE + 1)
    return _prefer_languages(nurse, first[0], lock=lock) if first else own


@cache
def _prepare_choice(*, lock: bool) -> tuple[PreparedQuery[Conversation], ...]:
    """Separate queries, so that each uses its own small index."""
    rows = Conversation.objects.select_for_update() if lock else Conversation.objects.all()
    nurse, now = Param("nurse"), Param("now")
    return (
        PreparedQuery(rows.filter(owner=nurse)),
        PreparedQuery(rows.filter(unheld(now), escalated_to=nurse)),
        PreparedQuery(_free_rows(now, lock=lock).filter(band__lt=Param("above"))[:1]),
    )


def _free_rows(now: Param | None = None, *, lock: bool) -> QuerySet[Conversation]:
    return free(now).select_for_update(skip_locked=True) if lock else free(now)


def _prefer_languages(nurse: User, first: Conversation, *, lock: bool) -> Conversation:
    """Pass over mothers whom the nurse cannot read, for one of the same standing that they can.

    Nobody is passed over in an emergency, or after half her response target, so a mother whose
    language no nurse reads is still answered in time.
    """
    if not nurse.languages or first.band == Band.EMERGENCY:
        return first
    rules = current_rules()
    if rules.languages.keys().isdisjoint(nurse.languages):
        return first  # All are switched off, so the nurse's account page shows none ticked.
    now, target = timezone.now(), rules.targets[first.band]
    alike = free().filter(band=first.band, is_backlog=first.is_backlog, is_check=first.is_check)
    suitable = Q(contact__language__in=["", *nurse.languages])
    pressing = Q(waiting_since__lte=now - target / 2) | Q(due_at__lte=now)
    nearest = Conversation.objects.filter(pk__in=alike.values("id")[:MOST_PASSED_OVER])
    ids = list(nearest.filter(suitable | pressing).values_list("id", flat=True))
    return _free_rows(lock=lock).filter(pk__in=ids).first() or first
