"""Erasing closed conversations once the desk's retention period has passed."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_on_commit, one_at_a_time
from helpdesk.errors import RefusedError
from helpdesk.inbox.locking import lock_conversations
from helpdesk.inbox.models import Conversation, Desk, Message, Note, PastReply, Reply, SecondLook
from helpdesk.inbox.off_duty import change_desk
from helpdesk.privacy.erasing import delete_conversations, is_importing, start_forgetting
from helpdesk.reports.feedback import is_complaint
from helpdesk.sqlite.base import PAUSE_SECONDS
from helpdesk.triage.model_cache import current_rules
from helpdesk.wording import count_of

ERASED = "erase expired conversations"
"""The audit log's action. A restore reads the ids after the colon in these entries."""

LONGEST_PERIOD = 36_500
MOST_COUNTED_EXACTLY = 10_000
"""Looking into each of a year's conversations takes seconds, which is too long for a preview."""

# What one transaction may delete, unless a single conversation is larger.
MOST_CONVERSATIONS = 200
MOST_MESSAGES = 1_000
MOST_MEDIA_BYTES = 20 * 2**20

PURGE_WITHIN = timedelta(minutes=10)
"""A run purges the model once, at its end. This covers one that is long, or is killed."""


class ExpiredCount(NamedTuple):
    number: int
    is_exact: bool  # If not, a few of them may yet be kept, as for a later note or a complaint.

    def __str__(self) -> str:
        return f"{self.number:,}" if self.is_exact else f"up to {self.number:,}"


def expired(days: int) -> QuerySet[Conversation]:
    """Closed, with nothing left to do and nothing written for this long, in imports either."""
    cutoff, hers = timezone.now() - timedelta(days=days), Q(conversation=OuterRef("pk"))
    is_recent = Q(written_at__gte=cutoff) | Q(complaint_record__resolved_at__gte=cutoff)
    return _closed_before(cutoff).filter(
        ~Exists(Message.objects.filter(hers, is_recent)),
        ~Exists(Reply.objects.filter(hers, created_at__gte=cutoff)),
        ~Exists(PastReply.objects.filter(hers, created_at__gte=cutoff)),
        ~Exists(Note.objects.filter(hers, created_at__gte=cutoff)),
        ~_awaits_supervisor(),
    )


def count_unfinished(days: int) -> int:
    """Conversations that are past the period, and are kept until a supervisor has finished."""
    old = _closed_before(timezone.now() - timedelta(days=days))
    return old.filter(_awaits_supervisor()).count()


def count_expired(days: int) -> ExpiredCount:
    most = _closed_before(timezone.now() - timedelta(days=days)).count()
    is_exact = most <= MOST_COUNTED_EXACTLY
    return ExpiredCount(expired(days).count() if is_exact else most, is_exact)


def set_retention(*, days: int | None, admin: User, confirmed: bool = False) -> None:
    """None turns retention off. Any period must be confirmed, since erasing starts at once."""
    if days and not confirmed:
        raise RefusedError(
            "needs_confirmation",
            f"Conversations that this would erase now: {count_expired(days)}. "
            "Confirm that you mean to.",
        )
    with transaction.atomic():
        change_desk(admin=admin, retention_days=days)
        detail = f"Days: {days:,}" if days else "Off"
        audit.record(actor=admin, action="set retention period", detail=detail)
        enqueue_on_commit("helpdesk.privacy.tasks.apply_retention")


@one_at_a_time
def erase_expired() -> int:
    """Returns how many conversations went."""
    if not (days := Desk.load().retention_days):
        return 0
    erased = 0
    for ids in _batches(list(expired(days).order_by("id").values_list("id", flat=True))):
        # A half-imported conversation may look older than it is.
        if Desk.load().retention_days != days or is_importing():
            break
        if erased:
            time.sleep(PAUSE_SECONDS)
        erased += _erase_batch(ids, days)
    if erased:
        start_forgetting()
    return erased


def _closed_before(cutoff: datetime) -> QuerySet[Conversation]:
    """Registering counts as activity, and so does the due date of one who has never written."""
    day = timezone.localdate(cutoff)
    never_wrote = Q(last_activity_at=None) & ~Q(contact__due_on__gte=day)
    return Conversation.objects.filter(
        Q(last_activity_at__lt=cutoff) | never_wrote,
        ~Q(contact__registered_on__gte=day),
        status=Conversation.Status.CLOSED,
        case_band=None,
    )


def _awaits_supervisor() -> Q:
    """Nobody is expected to work through imported complaints, so only a referral holds one."""
    hers = Q(conversation=OuterRef("pk"))
    is_live = Q(is_complaint(current_rules()), is_history=False)
    is_referred = Q(complaint_record__referred_at__isnull=False)
    unresolved = Message.objects.filter(
        hers, is_live | is_referred, complaint_record__resolved_at=None
    )
    return Q(Exists(unresolved)) | Q(Exists(SecondLook.objects.filter(hers, cleared_at=None)))


def _batches(ids: list[int]) -> Iterator[list[int]]:
    for start in range(0, len(ids), MOST_CONVERSATIONS):
        sizes = Conversation.objects.filter(pk__in=ids[start : start + MOST_CONVERSATIONS])
        batch: list[int] = []
        load = 0.0
        for pk, messages, media_bytes in sizes.values_list("id").annotate(
            Count("messages"), media=Sum("messages__attachments__size", default=0)
        ):
            share = messages / MOST_MESSAGES + media_bytes / MOST_MEDIA_BYTES
            if batch and load + share > 1:
                yield batch
                batch, load = [], 0.0
            batch.append(pk)
            load += share
        yield batch


@transaction.atomic
def _erase_batch(ids: list[int], days: int) -> int:
    locked = lock_conversations(pk__in=ids)
    # Checked again under the locks, since a mother may have written meanwhile.
    still_expired = set(expired(days).filter(pk__in=ids).values_list("id", flat=True))
    conversations = [each for each in locked if each.pk in still_expired]
    if conversations:
        numbers = ", ".join(str(each.pk) for each in conversations)
        detail = f"After {count_of(days, 'day')}: {numbers}"
        audit.record(actor=None, action=ERASED, detail=detail)
        cutoff = timezone.now() - timedelta(days=days)
        delete_conversations(conversations, purge_within=PURGE_WITHIN, written_before=cutoff)
    return len(conversations)
