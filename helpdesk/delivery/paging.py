"""Paging those on call by SMS or WhatsApp, one after another, until someone takes the emergency.

The desk pages for all its waiting emergencies together, so a flood sends no more than one does.
A page says how many wait and gives a link: never a mother's words, name or number.
"""

import logging
import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.channels.messages import (
    SMS,
    DeliveryReport,
    InboundMessage,
    OutboundMessage,
    Outcome,
    ReturnPath,
    SendResult,
)
from helpdesk.delivery.health import note_problem
from helpdesk.delivery.models import Page, PendingReport
from helpdesk.delivery.statuses import WORDS, describe, receive_reports
from helpdesk.inbox.cleaning import LONGEST_TEXT, clean_sender, clean_text
from helpdesk.inbox.models import Channel, Conversation, Desk, Message, Route
from helpdesk.inbox.off_duty import MOST_AT_ONCE, link_to, on_call_addresses, unattended_emergencies
from helpdesk.inbox.queue import unheld
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor

logger = logging.getLogger(__name__)

NEXT_PERSON_AFTER = timedelta(minutes=5)
NEXT_ROUND_AFTER = timedelta(minutes=15)
SHORTEST_GAP = timedelta(minutes=2)
ANSWERED_WITHIN = timedelta(hours=12)
KEPT_FOR = timedelta(days=30)

_find_pages = PreparedFilter(Page.objects.order_by("-id"), "channel__in")

Kind = Message.Kind
ANSWER_KINDS = (Kind.TEXT, Kind.CHOICE, Kind.REACTION, Kind.STICKER)
PAGE_WORDS = {
    **WORDS,
    Outcome.WINDOW_CLOSED: "WhatsApp needs a page template for anyone who has not written in a day",
    Outcome.OPTED_OUT: "They have opted out, or blocked this number",
}


class PageRoute(NamedTuple):
    """A channel, and how it would carry a page."""

    channel: Channel
    path: ReturnPath

    @property
    def is_sms(self) -> bool:
        return self.path.via == SMS

    @property
    def uses_template(self) -> bool:
        return not self.is_sms and bool(self.channel.settings.get("page_template"))

    @property
    def needs_window(self) -> bool:
        """WhatsApp carries free text only to someone who has written in the last 24 hours."""
        return not (self.is_sms or self.uses_template)


def rota() -> list[User]:
    """Those who are paged, in order."""
    return list(User.objects.on_call().exclude(phone=""))


def page_routes(number: str = "") -> list[PageRoute]:
    """Every channel that is switched on, the likeliest to get through first."""
    found = []
    for channel in Channel.objects.filter(is_active=True):
        if channel.settings:
            latest = Route.objects.filter(channel=channel).order_by("-id").first()
            usual = latest.path if latest else ReturnPath()
            found.append(PageRoute(channel, channel.provider.path_to(number, usual)))
    return sorted(
        found, key=lambda route: (bool(route.channel.fault), route.needs_window, not route.is_sms)
    )


def page_on_call() -> None:
    """Send the page that is due, if one is. A page that fails goes straight to the next person."""
    _apply_reports()
    for _ in range(len(rota()) if Channel.objects.filter(is_active=True).exists() else 0):
        if not (due := _start_due_page()):
            break
        _send(*due)


def send_test_page(*, person: User, admin: User) -> Page:
    with transaction.atomic():
        page = Page.objects.create(person=person, is_test=True)
        audit.record(actor=admin, action="send test page", target=person, detail=person.username)
    _send(page, "this is a test page. Nobody is waiting for you.", link_to(reverse("queue")))
    return page


def keep_answers(channel: Channel, items: Sequence[InboundMessage]) -> list[InboundMessage]:
    """Keep what staff write back with their page. Returns the items that are for the queue.

    A nurse can be a mother too, so anything urgent, a voice note or a photo goes to the queue.
    """
    since, last = timezone.now() - ANSWERED_WITHIN, _find_pages.first(channel.pk)
    if last is None or last.created_at < since:
        return list(items)
    recent = Page.objects.filter(channel=channel, created_at__gte=since)
    page_ids = dict(recent.order_by("id").values_list("person__phone", "id"))
    page_ids.pop("", None)
    rest = []
    for item in items:
        page_id = page_ids.get(clean_sender(item.sender.number)) if page_ids else None
        page = recent.filter(pk=page_id).first() if page_id else None
        text = clean_text(item.text)[:LONGEST_TEXT]
        if not page or item.kind not in ANSWER_KINDS or _may_be_urgent(text):
            rest.append(item)
        elif text not in page.answer:  # Providers repeat their calls.
            page.answer = f"{page.answer}\n{text}".strip()[-LONGEST_TEXT:]
            page.save(update_fields=["answer"])
    return rest


def poll_pages() -> None:
    """Ask providers that send no delivery reports what became of recent pages."""
    since = timezone.now() - NEXT_ROUND_AFTER
    for page in Page.objects.filter(status=Page.Status.SENT, created_at__gte=since):
        report = page.channel and page.channel.provider.poll(page.external_id)
        if page.channel and isinstance(report, DeliveryReport):
            receive_reports(page.channel, [report])


def delete_old_pages() -> None:
    Page.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()


def can_reach_on_call() -> bool:
    """Whether anyone on call can be e-mailed, or paged without having written in first."""
    return bool(
        on_call_addresses() or (rota() and not all(route.needs_window for route in page_routes()))
    )


def has_last_page_failed() -> bool:
    return Page.objects.values_list("status", flat=True).order_by("id").last() == Page.Status.FAILED


def _may_be_urgent(text: str) -> bool:
    assessment = current_assessor().assess([text])[0]
    return bool(assessment.signs) or assessment.band <= Band.URGENT


def _start_due_page() -> tuple[Page, str, str] | None:
    """Record the page that is due, so that no other worker sends it. Gives its words and link."""
    last, unpaged = _last_page(), Q(paged_at=None)
    if last and last.status == Page.Status.FAILED:
        unpaged |= Q(paged_at=last.created_at)
    # A claim stops the paging, unless it is a handover that the receiver has not taken up.
    untaken = unheld() | Q(handed_over_by__isnull=False)
    emergencies = unattended_emergencies().filter(unpaged | untaken)
    paged_at = dict(emergencies.values_list("id", "paged_at")[:MOST_AT_ONCE])
    if not paged_at:
        return None
    person = _who_is_due(
        last, is_ongoing=any(paged_at.values()), has_new=not all(paged_at.values())
    )
    if person is None:
        return None
    with transaction.atomic():
        Desk.objects.select_for_update().get()
        if _last_page() != last:
            return None
        page = Page.objects.create(person=person)
        audit.record(actor=None, action="page on call", target=person, detail=person.username)
    emergencies.filter(pk__in=paged_at).update(paged_at=page.created_at)
    if len(paged_at) == 1:
        path = Conversation(pk=next(iter(paged_at))).get_absolute_url()
        return page, "an emergency is waiting for a nurse.", link_to(path)
    path = f"{reverse('queue')}?band=emergency"
    return page, f"{len(paged_at)} emergencies are waiting for a nurse.", link_to(path)


def _last_page() -> Page | None:
    return Page.objects.filter(is_test=False).order_by("id").last()


def _who_is_due(last: Page | None, *, is_ongoing: bool, has_new: bool) -> User | None:
    """`is_ongoing` says that someone has been paged for an emergency that is still not taken."""
    people = rota()
    if not people or last is None:
        return next(iter(people), None)
    has_failed = last.status == Page.Status.FAILED
    later = people[people.index(last.person) + 1 :] if last.person in people else people
    if is_ongoing and later:
        person, wait = later[0], timedelta() if has_failed else NEXT_PERSON_AFTER
    elif is_ongoing and not has_failed:
        person, wait = people[0], NEXT_PERSON_AFTER if has_new else NEXT_ROUND_AFTER
    else:
        person, wait = people[0], SHORTEST_GAP
    return person if timezone.now() - last.created_at >= wait else None


def _send(page: Page, words: str, link: str) -> None:
    """Try each channel until one accepts. One in doubt is sent again, as a repeat is harmless."""
    before = page.person.pages.filter(pk__lt=page.pk).order_by("id").last()
    failed_on = before.channel if before and before.status == Page.Status.FAILED else None
    page.status, page.problem = Page.Status.FAILED, "No channel is switched on."
    for route in sorted(
        page_routes(page.person.phone), key=lambda route: route.channel == failed_on
    ):
        page.channel = route.channel
        result = _attempt(route, f"Nursedesk: {words} {link}", link)
        if result.outcome == Outcome.ACCEPTED:
            page.status, page.problem = Page.Status.SENT, ""
            page.external_id = clean_text(result.external_id)[:255]
            break
        _note_failure(page, route.channel, result)
    page.save(update_fields=["channel", "status", "problem", "external_id"])


def _attempt(route: PageRoute, text: str, link: str) -> SendResult:
    channel = route.channel
    origin = settings.PUBLIC_URL or channel.origin
    outgoing = OutboundMessage(
        to=route.path,
        text=text,
        is_template=route.uses_template,
        page_link=link,
        reference=uuid.uuid4().hex,
        webhook_url=origin and origin + channel.hook_path,
    )
    try:
        return channel.provider.send(outgoing)
    except Exception as error:  # A fault in one provider must not stop the others being tried.
        logger.error("A page on channel %d met %s", channel.pk, type(error).__name__)
        return SendResult(Outcome.UNKNOWN)


def _note_failure(page: Page, channel: Channel, result: SendResult) -> None:
    page.status, page.problem = Page.Status.FAILED, describe(result, PAGE_WORDS)
    note_problem(channel, f"A page failed. {page.problem}")


def _apply_reports() -> None:
    """Delivery reports that match no reply are kept for a while, and a page's is among them."""
    sent = Page.objects.filter(
        status=Page.Status.SENT, created_at__gte=timezone.now() - ANSWERED_WITHIN
    )
    pages = {(page.channel_id, page.external_id): page for page in sent}
    reports = PendingReport.objects.filter(external_id__in=[name for _, name in pages])
    for report in reports.select_related("channel").order_by("id"):
        if not (page := pages.get((report.channel_id, report.external_id))):
            continue
        if report.status in ("delivered", "read"):
            page.status, page.problem = Page.Status.DELIVERED, ""
        elif report.status == "failed" and page.status == Page.Status.SENT:
            _note_failure(
                page, report.channel, SendResult(Outcome(report.outcome), code=report.code)
            )
        page.save(update_fields=["status", "problem"])
