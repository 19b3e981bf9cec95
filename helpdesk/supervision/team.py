"""The team as it is now, and the list of what needs a second look."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Q, QuerySet, prefetch_related_objects
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.inbox import queue
from helpdesk.inbox.cases import open_cases
from helpdesk.inbox.locking import lock_conversation
from helpdesk.inbox.models import Conversation, Message, Reply, SecondLook
from helpdesk.reports.periods import whole_days


class Member(NamedTuple):
    user: User
    is_at_work: bool
    holds: list[Conversation]
    """With those escalated to her that she has not yet acknowledged."""
    cases: int
    overdue_cases: int
    replies_today: int


def list_members() -> list[Member]:
    """Those at work, then anyone else who has replied today or has a mother in her care."""
    holds: defaultdict[int, list[Conversation]] = defaultdict(list)
    for row in queue.in_hand().select_related("contact", "owner"):
        for pk in filter(None, {row.owner_id if row.holder else None, row.escalated_to_id}):
            holds[pk].append(row)
    is_due = Q(check_back_at__lte=timezone.now())
    by_nurse = open_cases().order_by().values_list("nurse")
    counted = by_nurse.annotate(total=Count("*"), due=Count("id", filter=is_due))
    cases = {pk: (total, due) for pk, total, due in counted}
    today = timezone.localdate()
    sent = Reply.objects.filter(**whole_days(today, today).on("created_at"))
    replies = dict(sent.values_list("author").annotate(total=Count("*")))
    at_work = set(User.objects.at_work().values_list("id", flat=True))
    members = [
        Member(user, pk in at_work, holds[pk], *cases.get(pk, (0, 0)), replies.get(pk, 0))
        for pk, user in User.objects.in_bulk({*at_work, *holds, *cases, *replies} - {None}).items()
    ]
    return sorted(members, key=lambda each: (not each.is_at_work, str(each.user).casefold()))


def second_looks(*, cleared: bool = False) -> QuerySet[SecondLook]:
    """The latest first, since something can still be done for those mothers."""
    looks = SecondLook.objects.filter(cleared_at__isnull=not cleared)
    return looks.order_by("-cleared_at", "-id")


def with_messages(looks: Iterable[SecondLook]) -> list[tuple[SecondLook, Message | None]]:
    listed = list(looks)
    prefetch_related_objects(listed, "nurse", "cleared_by", "conversation__contact")
    messages = Message.objects.in_bulk([look.message_id for look in listed if look.message_id])
    return [(look, messages.get(look.message_id)) for look in listed]


@transaction.atomic
def set_cleared(*, look_id: int, supervisor: User, cleared: bool) -> None:
    """Clear a second look, or put it back. One that Undo has taken meanwhile is no error."""
    looks = SecondLook.objects.filter(pk=look_id, cleared_at__isnull=cleared)
    if look := looks.first():
        conversation = lock_conversation(look.conversation_id)
        at, by = (timezone.now(), supervisor) if cleared else (None, None)
        if looks.update(cleared_at=at, cleared_by=by):
            action = "clear second look" if cleared else "put back second look"
            audit.record(actor=supervisor, action=action, target=conversation, detail=str(look))
