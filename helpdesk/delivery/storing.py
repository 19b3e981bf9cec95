"""Committing a webhook's messages, with their senders, reply routes and attachments."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from helpdesk.background import enqueue_on_commit
from helpdesk.bulk import insert_all, update_all
from helpdesk.channels.messages import WHATSAPP, InboundAttachment, InboundMessage, ReturnPath
from helpdesk.delivery.identity import Sender, find_conversations
from helpdesk.delivery.paging import keep_answers
from helpdesk.inbox.cleaning import YEARS, clean_sender, clean_text
from helpdesk.inbox.commits import retry_races, share_commit
from helpdesk.inbox.intake import Arrival, Incoming, IntakeBatch
from helpdesk.inbox.models import Attachment, Channel, Conversation, Message, Route
from helpdesk.inbox.notes_and_flags import set_flag
from helpdesk.prepared import PreparedFilter

Kind = Message.Kind
ITEMS_PER_COMMIT = 50  # On SQLite, other writers wait for each commit.
MOST_ATTACHMENTS = 300
# Whether these reopen WhatsApp's window is not documented, so they are taken not to.
OPENS_NO_WINDOW = frozenset({Kind.REACTION, Kind.REVOKE, Kind.SYSTEM})

_find_routes = PreparedFilter(Route.objects.all(), "contact__in")


def store_items(channel: Channel, items: Sequence[InboundMessage]) -> None:
    """Storing the same items again changes nothing, so a call that fails midway can be repeated."""
    for start in range(0, len(items), ITEMS_PER_COMMIT):
        share_commit(channel, items[start : start + ITEMS_PER_COMMIT], partial(_commit, channel))


def bare_type(content_type: str) -> str:
    return clean_text(content_type).partition(";")[0].strip().lower()[:100]


def _commit(channel: Channel, items: Sequence[InboundMessage]) -> list[Message]:
    items = [
        replace(item, sender=_clean(item.sender), moved_to=item.moved_to and _clean(item.moved_to))
        for item in keep_answers(channel, items)
    ]
    batch = IntakeBatch(list(map(_as_incoming, items)), channel=channel, has_clean_senders=True)
    return retry_races(lambda: _store(channel, items, batch))


def _store(channel: Channel, items: Sequence[InboundMessage], batch: IntakeBatch) -> list[Message]:
    def identify(arrivals: Sequence[Arrival]) -> list[Conversation]:
        senders = [
            Sender(items[position].sender, items[position].moved_to, message.written_at)
            for position, _, _, message in arrivals
        ]
        return find_conversations(senders, batch.assessor)

    received = zip(items, batch.store(identify), strict=True)
    new = [(item, message) for item, (message, is_new) in received if is_new]
    _save_routes(channel, [pair for pair in new if pair[1].conversation.contact.address])
    attachments = Attachment.objects.bulk_create(
        _as_attachment(each, message)
        for item, message in new
        for each in item.attachments[:MOST_ATTACHMENTS]
    )
    if any(each.source for each in attachments):
        enqueue_on_commit("helpdesk.delivery.tasks.fetch_media")
    for item, message in new:
        if item.opts_out is not None:
            pk = message.conversation_id
            set_flag(
                conversation_id=pk,
                nurse=None,
                flag="opted_out",
                raised=item.opts_out,
                at=message.written_at,
            )
    return [message for _, message in new]


def _clean(path: ReturnPath) -> ReturnPath:
    parts = {name: clean_text(value)[:255] for name, value in vars(path).items()}
    return ReturnPath(**parts | {"number": clean_sender(parts["number"])})


def _as_incoming(item: InboundMessage) -> Incoming:
    return Incoming(
        text=item.text,
        sender=next(iter(item.sender.addresses), ""),
        external_id=item.external_id,
        sent_at=item.sent_at if item.sent_at and item.sent_at.year in YEARS else None,
        is_time_doubtful=item.is_time_doubtful,
        name=item.name,
        kind=item.kind,
        quoted_id=item.quoted_id,
    )


def _save_routes(channel: Channel, new: Sequence[tuple[InboundMessage, Message]]) -> None:
    """Point each mother's route at her latest message, however late the earlier ones arrive."""
    if not new:
        return
    contact_ids = {message.conversation.contact_id for _, message in new}
    stored = [route for route in _find_routes(contact_ids) if route.channel_id == channel.pk]
    routes = {route.contact_id: route for route in stored}
    for item, message in new:
        contact_id, at = message.conversation.contact_id, message.written_at
        if contact_id not in routes:
            routes[contact_id] = Route(contact_id=contact_id, channel=channel, written_at=at)
        route = routes[contact_id]
        if at >= route.written_at or item.moved_to:
            route.written_at = max(at, route.written_at)
            for name, value in vars(item.moved_to or item.sender).items():
                setattr(route, name, value)
        if item.sender.via == WHATSAPP and item.kind not in OPENS_NO_WINDOW:
            route.window_opened_at = max(at, route.window_opened_at or at)
    update_all(stored)
    insert_all([route for route in routes.values() if not route.pk])


def _as_attachment(inbound: InboundAttachment, message: Message) -> Attachment:
    latitude, longitude = inbound.position or (None, None)
    return Attachment(
        message=message,
        description=clean_text(inbound.description)[:1_000],
        latitude=latitude,
        longitude=longitude,
        source=clean_text(inbound.source),
        status=Attachment.Status.WAITING if inbound.source else Attachment.Status.NO_FILE,
        content_type=bare_type(inbound.content_type),
    )
