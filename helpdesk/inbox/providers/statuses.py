"""Delivery reports. They come late, twice, out of order, and before the reply has its id."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from helpdesk.channels.inbound import Report
from helpdesk.channels.outbound import Attempt, Outcome
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.models import Channel, KeptReport, Reply
from helpdesk.inbox.providers.health import pause
from helpdesk.inbox.providers.outcomes import locked_reply, record_setback
from helpdesk.inbox.providers.turns import Turns
from helpdesk.inbox.shift.outbox import PROGRESS, record_status

Status = Reply.Status
KEPT_FOR = timedelta(hours=1)
FIRST_POLL = timedelta(seconds=20)
POLLED_FOR = timedelta(hours=24)
POLLS_PER_ROUND = 5  # With a round each 10 s, half of RapidPro's allowance stays for sending.

_pollers = Turns(each=1)


def take_reports(channel: Channel, reports: Sequence[Report]) -> None:
    """Commit first and match after, as the sender does, so that one of the two always matches."""
    kept = KeptReport.objects.bulk_create(
        KeptReport(
            channel=channel,
            external_id=clean_text(report.external_id)[:255],
            reference=clean_text(report.reference)[:32],
            status=report.status,
            outcome=report.outcome,
            code=report.code,
        )
        for report in reports
    )
    if kept:
        apply_reports(Q(pk__range=(kept[0].pk, kept[-1].pk)))


def apply_reports(which: Q) -> None:
    replies = Reply.objects.filter(channel=OuterRef("channel"))
    is_matched = Exists(replies.filter(_named(OuterRef("external_id")))) | Exists(
        replies.filter(_unsettled(OuterRef("reference")))
    )
    matched = KeptReport.objects.filter(which, is_matched).select_related("channel")
    for report in matched.order_by("id"):
        with suppress(ObjectDoesNotExist):  # She has just been erased.
            _apply(report)


def sweep_reports() -> None:
    apply_reports(Q())
    KeptReport.objects.filter(received_at__lt=timezone.now() - KEPT_FOR).delete()


def _named(external_id: str | OuterRef) -> Q:
    return Q(external_id=external_id) & ~Q(external_id="")  # As the partial index has it.


def _unsettled(reference: str | OuterRef) -> Q:
    return Q(status=Status.UNKNOWN, reference=reference) & ~Q(reference="")


def _apply(report: KeptReport) -> None:
    replies = Reply.objects.filter(channel=report.channel)
    found = replies.filter(_named(report.external_id)).first()
    found = found or replies.filter(_unsettled(report.reference)).get()
    with locked_reply(found) as reply:
        is_mine, _ = KeptReport.objects.filter(pk=report.pk).delete()
        if not is_mine or reply.reference != found.reference or reply.status == Status.QUEUED:
            return
        if not reply.external_id:
            replies.filter(pk=reply.pk).update(external_id=report.external_id)
        if report.status != Status.FAILED:
            # Queued at the provider is sent as far as the desk goes.
            status = Status.SENT if report.status == Status.QUEUED else report.status
            record_status(reply_id=reply.pk, status=status)
        elif PROGRESS[reply.status] < PROGRESS[Status.FAILED]:
            record_setback(
                report.channel, reply, Attempt(Outcome(report.outcome), code=report.code)
            )


def poll_statuses() -> None:
    """Ask providers that send no reports, ever less often about each reply."""
    now = timezone.now()
    due = Reply.objects.filter(next_call_at__lte=now, channel__paused_until__lte=now)
    due = due.filter(status=Status.SENT, channel__is_active=True).select_related("channel")
    with _pollers.take("all") as is_my_turn:
        for reply in due.order_by("next_call_at")[: POLLS_PER_ROUND if is_my_turn else 0]:
            age = now - (reply.attempted_at or reply.created_at)
            later = now + max(4 * age, FIRST_POLL) if age < POLLED_FOR else None
            if reply.channel and due.filter(pk=reply.pk).update(next_call_at=later):
                _poll(reply.channel, reply)


def _poll(channel: Channel, reply: Reply) -> None:
    found = channel.provider.poll(reply.external_id)
    if isinstance(found, Report):
        take_reports(channel, [found])
    elif found and found.retry_after:
        pause(channel, seconds=found.retry_after)
