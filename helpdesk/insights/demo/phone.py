"""The demo's stand-in for a phone network, and for one mother's phone on it."""

import random
from datetime import datetime
from typing import NamedTuple

from helpdesk.inbox.cleaning import clean_sender
from helpdesk.inbox.models import Message, Reply
from helpdesk.inbox.shift.outbox import GONE, record_status

MOST_SHOWN = 50


class Text(NamedTuple):
    at: datetime
    is_hers: bool
    words: str


def make_up_number(chance: random.Random) -> str:
    return f"+27000{chance.randrange(10**6):06}"  # No real number starts this way.


def deliver_replies() -> None:
    """Only those with no channel: an admin may have connected a real one to the demo."""
    queued = Reply.objects.filter(status=Reply.Status.QUEUED, channel=None)
    for pk in queued.values_list("id", flat=True):
        record_status(reply_id=pk, status=Reply.Status.DELIVERED)


def texts_on_phone(number: str) -> list[Text]:
    address = clean_sender(number)
    sent = Message.objects.filter(conversation__contact__address=address)
    received = Reply.objects.filter(conversation__contact__address=address, status__in=GONE)
    texts = [Text(each.received_at, True, each.text) for each in sent.order_by("-id")[:MOST_SHOWN]]
    texts += (Text(r.created_at, False, r.text) for r in received.order_by("-id")[:MOST_SHOWN])
    return sorted(texts)[-MOST_SHOWN:]
