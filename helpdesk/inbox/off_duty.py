"""When nobody is at the desk: e-mailing those on call, and telling mothers that it is closed."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Conversation, Desk, Message, Reply
from helpdesk.inbox.outbox import URGENT_NOTICE, queue_reply
from helpdesk.inbox.queue import overdue, waiting
from helpdesk.inbox.thanks import thanking_in_a_case
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules

logger = logging.getLogger(__name__)

REMIND_AFTER = timedelta(hours=1)
MOST_LINKS = 20
MOST_AT_ONCE = 5_000
NOTICE_WITHIN = timedelta(minutes=10)


def unattended_emergencies() -> QuerySet[Conversation]:
    """Those that someone on call should hear of, the longest waiting first.

    One that has been paged for stays here, because signing in to look does not take it.
    A mother who has only said thanks wakes nobody until her case's check is due.
    """
    emergencies = waiting().filter(band=Band.EMERGENCY).order_by("is_backlog", "waiting_since")
    emergencies = emergencies.exclude(pk__in=thanking_in_a_case(), check_due_at=None)
    if not User.objects.at_work().exists():
        return emergencies
    # A wait that begins in the future began before the clock was set back: it may be any length.
    may_be_late = Q(waiting_since__gt=timezone.now() + timedelta(minutes=1))
    is_late = overdue(current_rules(), Band.EMERGENCY) | may_be_late
    return emergencies.filter(is_late | Q(paged_at__isnull=False))


def on_call_addresses() -> list[str]:
    """Those who can be e-mailed: nobody, until a mail server is set."""
    people = User.objects.on_call().exclude(email="")
    return list(people.values_list("email", flat=True)) if settings.MAIL_CONFIGURED else []


def email_on_call(*, subject: str, body: str) -> bool:
    """Returns whether a mail server took it. The body must hold no message text or number."""
    if not (addresses := on_call_addresses()):
        return False
    try:
        send_mail(f"Nursedesk: {subject}", body, None, addresses)
    except OSError as error:
        logger.warning("Could not e-mail those on call (%s)", type(error).__name__)
        return False
    return True


def link_to(path: str) -> str:
    if settings.PUBLIC_URL:
        return f"{settings.PUBLIC_URL}{path}"
    return f"{path} on the desk (set NURSEDESK_PUBLIC_URL to get whole links)"


def email_unattended_emergencies() -> None:
    """One e-mail for all that are new, again as each passes its target, and then each hour."""
    if not settings.MAIL_CONFIGURED:
        return
    now, rules = timezone.now(), current_rules()
    was_told_early = Q(alerted_at__lte=F("waiting_since") + rules.targets[Band.EMERGENCY])
    unalerted = unattended_emergencies().filter(
        Q(alerted_at=None)
        | Q(alerted_at__lt=now - REMIND_AFTER)
        | (overdue(rules, Band.EMERGENCY) & was_told_early)
    )
    if not (ids := list(unalerted.values_list("id", flat=True)[:MOST_AT_ONCE])):
        return
    links = "\n".join(link_to(Conversation(pk=pk).get_absolute_url()) for pk in ids[:MOST_LINKS])
    subject = "an emergency has" if len(ids) == 1 else f"{len(ids)} emergencies have"
    body = f"Unanswered, and past the response target or with nobody at work:\n\n{links}\n"
    # Marked after sending: an alert that goes twice does less harm than one that never does.
    if email_on_call(subject=f"{subject} not been answered", body=body):
        waiting().filter(pk__in=ids).update(alerted_at=now)


def send_out_of_hours_notices() -> None:
    """Tell each mother who writes while the desk is closed, once. She stays in the queue.

    The notice for Emergency and Urgent can follow the ordinary one, but never the reverse.
    """
    desk, now = Desk.load(), timezone.localtime()
    ordinary, urgent = desk.out_of_hours_notice, desk.urgent_out_of_hours_notice
    if not (ordinary or urgent) or not (closed_at := closed_since(desk, now)):
        return
    just_wrote = (
        Message.objects.filter(is_waiting=True, written_at__gte=max(closed_at, now - NOTICE_WITHIN))
        .filter(import_id=None)
        .exclude(channel=None, posted_by=None)
    )  # Not rows from a file.
    mothers = waiting().filter(
        pk__in=just_wrote.values("conversation"), may_be_unsafe=False, contact__opted_out_at=None
    )
    key = f"closed since {closed_at:%Y-%m-%d}"
    urgent_key = f"{URGENT_NOTICE} {key}"
    mothers = mothers.filter(~_has_had(urgent_key))
    if urgent:
        is_urgent = Q(band__lte=Band.URGENT) & ~Q(pk__in=thanking_in_a_case())
        _send_notice(mothers.filter(is_urgent), urgent_key, urgent)
        mothers = mothers.exclude(is_urgent)
    if ordinary:
        mothers = mothers.filter(~_has_had(key), has_lost_baby=False, may_have_lost_baby=False)
        _send_notice(mothers, key, ordinary)


def _has_had(key: str) -> Exists:
    return Exists(Reply.objects.filter(conversation=OuterRef("pk"), author=None, key=key))


def _send_notice(due: QuerySet[Conversation], key: str, text: str) -> None:
    for pk in due.values_list("id", flat=True)[:200]:
        with locked_conversation(pk) as conversation:
            if due.filter(pk=pk).exists():  # Asked again, under the lock.
                queue_reply(conversation, Reply(key=key, text=text))


def closed_since(desk: Desk, now: datetime) -> datetime | None:
    """When the desk last closed, or None while it is open. A shift may run past midnight."""
    for days_ago in range(9):
        day = now.date() - timedelta(days=days_ago)
        opened = datetime.combine(day, desk.opens_at, now.tzinfo)
        if day.weekday() in desk.open_days and opened <= now:
            closed = datetime.combine(day, desk.closes_at, now.tzinfo)
            closed += timedelta(days=closed <= opened)
            return closed if closed <= now else None
    return now.replace(hour=0, minute=0, second=0, microsecond=0)


@transaction.atomic
def change_desk(*, admin: User, **values: Any) -> None:
    Desk.change(**values)
    audit.record(actor=admin, action="change desk settings", detail=audit.name_fields(values))
