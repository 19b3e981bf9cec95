"""Fetching messages that no webhook delivered, from providers that can list what they received.

Most of what a provider lists has already come by webhook. Where the list and the webhook give a
message different ids, the two are paired by sender, text and time, one to one.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import F, Max, Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from helpdesk.background import ConcurrencyLimit
from helpdesk.channels.messages import LISTED, InboundMessage, ListQuery, ReturnPath
from helpdesk.channels.provider import ListingFailed, MissingSetting
from helpdesk.delivery.health import DAY, note_problem
from helpdesk.delivery.models import Alias, ErasedSender, ListingProgress, MessageAlias
from helpdesk.delivery.paging import keep_answers
from helpdesk.delivery.storing import ITEMS_PER_COMMIT, store_items
from helpdesk.inbox.cleaning import clean_sender, clean_text
from helpdesk.inbox.models import Channel, Contact, Desk, Message, Route

logger = logging.getLogger(__name__)

LOOK_BACK = timedelta(days=7)
WEBHOOK_LEAD = timedelta(seconds=30)
"""A newer message is left for its webhook, which says more about it than a list does."""
OVERLAP = timedelta(minutes=15)
"""Each listing goes over this much of the last, since a provider may list a message late."""
SAME_TIME = timedelta(minutes=15)
COMPARED_LENGTH = 600  # RapidPro's retry of a webhook may carry little more of the text.

_listers = ConcurrencyLimit(each=1)


def fetch_missed_messages() -> None:
    # Channels whose last listing failed go last, so that one which hangs delays no other.
    everything = ListingProgress.objects.filter(channel__is_active=True).select_related("channel")
    for progress in everything.order_by(F("listed_until").desc(nulls_last=True)):
        channel = progress.channel
        with _listers.take(channel.pk) as has_slot:
            if not (has_slot and channel.settings and channel.provider.can_list):
                continue
            try:
                _fetch(channel, progress)
            except MissingSetting:
                pass  # The channel's page says that no list has been read.
            except ListingFailed as failure:
                note_problem(channel, f"Missed messages could not be looked for. {failure}")
            except Exception as error:  # A fault on one channel must not stop the others.
                logger.error("Listing channel %d met %s", channel.pk, type(error).__name__)
    ErasedSender.objects.filter(erased_until__lt=timezone.now() - LOOK_BACK - SAME_TIME).delete()


def drop_already_listed(channel: Channel, items: Sequence[InboundMessage]) -> list[InboundMessage]:
    """The messages of a webhook, without any that came so late that a listing got there first."""
    listable, oldest = timezone.now() - WEBHOOK_LEAD, timezone.now() - 2 * LOOK_BACK
    if channel.provider.can_list and all(
        each.sent_at and oldest < each.sent_at < listable for each in items
    ):
        return _drop_stored(channel, items)
    return list(items)


def remember_erased(contacts: Sequence[Contact], *, until: datetime) -> None:
    """Keep all that these mothers wrote before `until` from being fetched. Call it first."""
    if until < timezone.now() - LOOK_BACK or not ListingProgress.objects.exists():
        return
    aliases = Alias.objects.filter(contact__in=contacts).values_list("address", "held_until")
    held = [*((contact.address, None) for contact in contacts), *aliases]
    ErasedSender.objects.bulk_create(
        ErasedSender(digest=_digest(address), erased_until=min(until, held_until or until))
        for address, held_until in held
        if address
    )


def _fetch(channel: Channel, progress: ListingProgress) -> None:
    now, retention_days = timezone.now(), Desk.load().retention_days
    earliest = max(
        progress.starts_at.replace(microsecond=0),  # Twilio gives whole seconds.
        now - min(LOOK_BACK, timedelta(days=retention_days) if retention_days else LOOK_BACK),
    )
    until = now - WEBHOOK_LEAD
    since = max(earliest, min(progress.listed_until or earliest, until) - OVERLAP)
    routes = Route.objects.filter(channel=channel).exclude(our_number="")
    written_to = [
        ReturnPath(**each) for each in routes.values("via", "our_number", "account").distinct()
    ]
    query = ListQuery(since=since, until=until, cursor=progress.cursor, written_to=written_to)
    listing = channel.provider.list_messages(query)

    # With a cursor the provider gives each message once, so none can be left for next time.
    listed = [
        each
        for each in sorted(listing.messages, key=_time)
        if each.sent_at and each.sent_at >= earliest and (listing.cursor or each.sent_at <= until)
    ]
    for start in range(0, len(listed), ITEMS_PER_COMMIT):
        # In this order, a mother erased meanwhile is caught by one check or the other.
        unknown = _drop_stored(channel, listed[start : start + ITEMS_PER_COMMIT])
        unknown = keep_answers(channel, unknown)  # Kept with their page, so never found stored.
        missed = _drop_erased([channel.provider.with_attachments(each) for each in unknown])
        store_items(channel, missed)
        if any(each.kind != Message.Kind.UNSUPPORTED for each in missed):
            note_problem(channel, "The webhook missed a message, so the desk fetched it.")
    unchanged = ListingProgress.objects.filter(pk=progress.pk, cursor=progress.cursor)
    unchanged.update(listed_until=until, cursor=listing.cursor)


def _drop_stored(channel: Channel, items: Sequence[InboundMessage]) -> list[InboundMessage]:
    """A message that the desk has only a placeholder for is kept, under the placeholder's id."""
    addresses = {address for item in items for address in _addresses(item)}
    aliased = Alias.objects.filter(address__in=addresses).values("contact")
    stored = Message.objects.filter(
        conversation__contact__in=Contact.objects.filter(
            Q(address__in=addresses) | Q(pk__in=aliased)
        ),
        channel=channel,
        written_at__gte=min(map(_time, items)) - DAY,  # More than any time zone is out by.
    ).annotate(second_id=F("alias__external_id"))
    by_id: dict[str, Message] = {}
    unpaired: defaultdict[tuple[str, str], list[Message]] = defaultdict(list)
    for message in stored:
        by_id[message.external_id] = by_id[message.second_id or message.external_id] = message
        if not message.second_id:
            unpaired[message.sent_from, _compared(message.text)].append(message)

    rest = []
    for item in items:
        alike = unpaired[next(iter(_addresses(item)), ""), _compared(item.text)]
        same = by_id.get(item.external_id) or _pair(item, alike)
        if same is None:
            rest.append(item)
        elif same.kind == Message.Kind.UNSUPPORTED:
            rest.append(replace(item, external_id=same.external_id))
    return rest


def _pair(item: InboundMessage, alike: list[Message]) -> Message | None:
    """Take from `alike` the nearest in time that came the other way, and record the pair."""

    def distance(message: Message) -> timedelta:
        # Both times are tried, since a provider's own may be in an unnamed time zone.
        times = (message.sent_at or message.written_at, message.written_at)
        return min(abs(time - _time(item)) for time in times)

    is_listed = item.external_id.startswith(LISTED)
    others = [each for each in alike if each.external_id.startswith(LISTED) != is_listed]
    nearest = min(others, key=distance, default=None)
    if nearest is None or distance(nearest) > SAME_TIME:
        return None
    alike.remove(nearest)
    # It fails if another worker has just paired the message, or the mother has just been erased.
    with suppress(IntegrityError), transaction.atomic():
        MessageAlias.objects.create(message=nearest, external_id=clean_text(item.external_id)[:255])
    return nearest


def _drop_erased(items: Sequence[InboundMessage]) -> list[InboundMessage]:
    digests = {each: _digest(each) for item in items for each in _addresses(item)}
    erased = ErasedSender.objects.filter(digest__in=digests.values())
    until = dict(erased.values_list("digest").annotate(Max("erased_until")))

    def is_erased(item: InboundMessage) -> bool:
        ends = filter(None, (until.get(digests[each]) for each in _addresses(item)))
        return any(end >= min(_time(item), timezone.now()) for end in ends)

    return [item for item in items if not is_erased(item)]


def _addresses(item: InboundMessage) -> list[str]:
    """As they are stored."""
    sender = replace(item.sender, number=clean_sender(item.sender.number))
    return [clean_text(address)[:255] for address in sender.addresses]


def _time(item: InboundMessage) -> datetime:
    return item.sent_at or timezone.now()


def _compared(text: str) -> str:
    return " ".join(clean_text(text)[:COMPARED_LENGTH].split())


def _digest(address: str) -> str:
    return salted_hmac("nursedesk.erased_senders", address, algorithm="sha256").hexdigest()
