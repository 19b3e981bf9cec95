"""Queueing, holding and cancelling replies, and returning a mother to the queue if one fails."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import reduce
from operator import or_

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.db.models.lookups import LessThan
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_on_commit
from helpdesk.errors import RefusedError
from helpdesk.inbox.closing import finish_wait, return_to_queue
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Conversation, Event, Message, Reply, Wait
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.model_cache import current_assessor

Status = Reply.Status
PROGRESS = {status: step for step, status in enumerate(Status.values)}
GONE = (Status.SENT, Status.DELIVERED, Status.READ)
WHY_RETURNED: dict[str, str] = {Status.HELD: "The reply is held", Status.FAILED: "The reply failed"}
STILL_UNSENT = "The reply has still not been sent"

LONGEST_UNSENT = timedelta(minutes=15)
STALE_AFTER = timedelta(days=1)
URGENT_NOTICE = "urgent"
"""Begins the key of the notice that sends a mother to hospital, which a loss does not hold back."""

_find_newest = PreparedFilter(Message.objects.order_by("is_history", "-id"), "conversation__in")


def last_message(conversation: Conversation) -> Message:
    """The message whose channel a reply takes.

    If the last one stored was imported, the last live one is used instead, unless the imported
    one has a channel and was written later.
    """
    if (last := _find_newest.first(conversation.pk)) is None:
        raise RefusedError("never_wrote", "She has not written to the desk. Phone her instead.")
    if not last.import_id:
        return last
    live = conversation.messages.filter(import_id=None, is_history=False).order_by("id").last()
    return live if live and (not last.channel_id or live.written_at >= last.written_at) else last


def enqueue_sending() -> None:
    enqueue_on_commit("helpdesk.delivery.tasks.send_replies")


def queue_reply(conversation: Conversation, reply: Reply) -> None:
    """Save a reply, to go back the way the mother last wrote. The caller holds the lock."""
    last = last_message(conversation)
    reply.conversation, reply.channel_id = conversation, last.channel_id
    reply.seen = conversation.last_message_id or 0
    reply.warned_through = reply.seen if conversation.may_be_unsafe else None
    if last.posted_by and last.posted_by.role == User.Role.GATEWAY:
        reply.gateway = last.posted_by
    reply.save()
    if reply.author:
        audit.record(
            actor=reply.author, action="send reply", target=conversation, detail=str(reply)
        )
    if reply.channel_id:
        enqueue_sending()


def collectable_by(user: User) -> QuerySet[Reply]:
    """Replies that no channel sends. A gateway never sees those meant for another."""
    replies = Reply.objects.filter(channel=None, conversation__contact__address__isnull=False)
    if user.role == User.Role.GATEWAY:
        replies = replies.filter(Q(gateway=None) | Q(gateway=user))
    return replies.select_related("conversation__contact")


def barred() -> Q:
    """Replies that must not go as they stand, because of what has happened since their writing."""
    return reduce(or_, (condition for condition, _, _ in _bars()))


def stop_if_barred(conversation: Conversation, reply: Reply) -> bool:
    """Hold or fail a queued reply that must not go, and say if it was. The caller has the lock."""
    this = Reply.objects.filter(pk=reply.pk, status=Status.QUEUED)
    if not this.filter(barred()).exists():
        return False
    status, reason = next(bar[1:] for bar in _bars() if this.filter(bar[0]).exists())
    _stop(conversation, reply, status, reason)
    return True


def stop_barred() -> None:
    for reply in Reply.objects.filter(barred(), status=Status.QUEUED)[:500]:
        with suppress(ObjectDoesNotExist), _locked_reply(reply.pk) as (conversation, current):
            stop_if_barred(conversation, current)


def hold_reply(*, reply_id: int, reason: str) -> Reply:
    """Keep a queued reply back until a nurse releases or cancels it. A notice is dropped."""
    with _locked_reply(reply_id) as (conversation, reply):
        if reply.status == Status.QUEUED:
            _stop(conversation, reply, Status.HELD if reply.author_id else Status.FAILED, reason)
        return reply


def take_reply(*, reply_id: int) -> Reply:
    """Let a gateway send a reply. Only one caller ever gets it."""
    with _locked_reply(reply_id) as (conversation, reply):
        if reply.status == Status.QUEUED and not stop_if_barred(conversation, reply):
            reply.status = Status.SENDING
            reply.save()
            return reply
    raise RefusedError("not_queued", f"Do not send this reply: it is already {reply.status}.")


def record_status(*, reply_id: int, status: str, problem: str = "") -> Reply:
    """Move a reply's status on. Reports come late and twice, so it never moves back."""
    assessor = current_assessor()
    with _locked_reply(reply_id) as (conversation, reply):
        if PROGRESS[status] <= PROGRESS[reply.status]:
            return reply
        reply.status, reply.problem = status, problem[:300]
        if status == Status.UNKNOWN:
            _put_back(conversation, reply, "The reply may not have gone", assessor)
        elif status == Status.FAILED:
            _put_back(conversation, reply, WHY_RETURNED[status], assessor)
        elif status in GONE:
            _count_as_answer(conversation, reply)
        reply.save()
        return reply


def cancel_reply(*, reply_id: int, nurse: User) -> Reply:
    """Stop a reply that has not left the desk."""
    assessor = current_assessor()
    with _locked_reply(reply_id) as (conversation, reply):
        if reply.status not in (Status.HELD, Status.QUEUED):
            raise RefusedError("already_gone", "That reply has already left the desk.")
        is_on_offer = reply.status == Status.QUEUED and not reply.channel_id
        reply.status, reply.problem = Status.FAILED, f"Cancelled by {nurse}."
        if is_on_offer:
            reply.status = Status.UNKNOWN
            reply.problem += " It still goes if the gateway had just collected it."
        _put_back(conversation, reply, "The reply was cancelled", assessor)
        audit.record(actor=nurse, action="cancel reply", target=conversation, detail=str(reply))
        reply.save()
        return reply


def return_long_unsent() -> None:
    """Put a mother back in the queue if her reply is stuck, or was held by a restore."""
    unreturned = Reply.objects.filter(returned_at=None, author__isnull=False)
    late = unreturned.filter(_older_than(LONGEST_UNSENT))
    # One status at a time: asked for two, SQLite passes over their indexes and reads every reply.
    for stuck, why in (
        (unreturned.filter(status=Status.HELD), WHY_RETURNED[Status.HELD]),
        (late.filter(status=Status.QUEUED), STILL_UNSENT),
        (late.filter(status=Status.SENDING), STILL_UNSENT),
    ):
        for pk in stuck.values_list("id", flat=True)[:500]:
            assessor = current_assessor()
            with suppress(ObjectDoesNotExist), _locked_reply(pk) as (conversation, reply):
                if stuck.filter(pk=pk).exists():
                    _put_back(conversation, reply, why, assessor)
                    reply.save()


def _bars() -> list[tuple[Q, str, str]]:
    """Each condition that stops a queued reply, with the status and the reason that it gives."""
    is_unsafe = Q(conversation__may_be_unsafe=True)
    is_bereaved = Q(conversation__has_lost_baby=True) | Q(conversation__may_have_lost_baby=True)
    is_unwelcome = (
        is_unsafe | (is_bereaved & ~Q(key__startswith=URGENT_NOTICE)) | _older_than(LONGEST_UNSENT)
    )
    is_unwarned = Q(warned_through=None) | Q(conversation__last_message_id__gt=F("warned_through"))
    has_opted_out = Q(conversation__contact__opted_out_at__gt=F("created_at"))
    return [
        (has_opted_out, Status.FAILED, "She opted out before it could go."),
        (Q(author=None) & is_unwelcome, Status.FAILED, "It is no longer suitable."),
        (is_unsafe & is_unwarned, Status.HELD, "It may no longer be safe to reply."),
        (_older_than(STALE_AFTER), Status.HELD, "It waited over a day, so may be out of date."),
    ]


def _older_than(age: timedelta) -> Q:
    """A release makes a reply new again.

    A test of `created_at` alone would lead SQLite to `reply_by_date`, and through every old reply.
    """
    return Q(LessThan(Coalesce("released_at", "created_at"), timezone.now() - age))


def _stop(conversation: Conversation, reply: Reply, status: str, reason: str) -> None:
    reply.status, reply.problem, reply.next_call_at = status, reason[:300], None
    _put_back(conversation, reply, WHY_RETURNED[status], current_assessor())
    reply.save()


@contextmanager
def _locked_reply(reply_id: int) -> Iterator[tuple[Conversation, Reply]]:
    conversation_id = Reply.objects.values_list("conversation", flat=True).get(pk=reply_id)
    with locked_conversation(conversation_id) as conversation:
        yield conversation, conversation.replies.get(pk=reply_id)


def _put_back(conversation: Conversation, reply: Reply, why: str, assessor: Assessor) -> None:
    was_returned, reply.returned_at = reply.returned_at, timezone.now()
    must_return = not was_returned or not (
        conversation.is_open or _was_replaced(conversation, reply)
    )
    if reply.author_id and must_return:
        wait, reply.wait = reply.wait, None
        return_to_queue(conversation, wait, assessor)
        conversation.has_reply_trouble = True
        conversation.events.create(kind=Event.Kind.RETURNED, detail=why)


def _was_replaced(conversation: Conversation, reply: Reply) -> bool:
    return conversation.replies.filter(pk__gt=reply.pk, author__isnull=False).exists()


def _count_as_answer(conversation: Conversation, reply: Reply) -> None:
    """A reply that went after all ends the wait, unless anything has happened since."""
    if reply.is_template:  # It only asks the mother to write again.
        return
    is_in_hand = conversation.holder or conversation.escalated_to_id or conversation.snoozed_until
    is_current = reply.seen >= (conversation.last_message_id or 0) and not is_in_hand
    is_cause_of_wait = reply.returned_at and conversation.has_reply_trouble
    if is_cause_of_wait and is_current and not _was_replaced(conversation, reply):
        reply.wait = finish_wait(conversation, reply.author, Wait.Outcome.REPLIED)
        reply.returned_at = None
