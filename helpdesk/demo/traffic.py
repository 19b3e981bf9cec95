"""Sample messages for the demo's queue, and a stand-in for the phone network.

None of the messages is a starter example, so the model has not seen them.
"""

import csv
import random
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django.utils import timezone

from helpdesk.inbox.cleaning import clean_sender
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Message, Reply
from helpdesk.inbox.outbox import GONE, record_status
from helpdesk.inbox.queue import waiting

PLACES = ("Soweto", "Umlazi", "Khayelitsha", "Mamelodi", "Polokwane", "Mthatha", "Thohoyandou")
DISTRICTS = ("Inland", "Coast", "Coast", "Inland", "North", "Coast", "North")
FIRST_QUEUE = 36
LONGEST_QUEUE = 80
MINUTES_WAITED = {"emergency": 6, "urgent": 12, "routine": 55}
MOST_SHOWN = 50


class Text(NamedTuple):
    at: datetime
    is_from_mother: bool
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


@cache
def sample_messages() -> list[dict[str, str]]:
    """Rows of `text`, `language`, `urgency`, `topic` and `syndrome`."""
    with Path(__file__).with_name("messages.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def fill_queue() -> None:
    chance, now = random.Random(0), timezone.now()
    incoming = []
    for sample in sample_messages()[:FIRST_QUEUE]:
        waited = timedelta(minutes=chance.uniform(1, MINUTES_WAITED[sample["urgency"]]))
        incoming.append(_from_a_new_number(sample, now - waited, chance))
    receive_messages(incoming=incoming)


def send_sample_message() -> None:
    """Play the phone network: deliver the nurses' replies, and bring one more message."""
    deliver_replies()
    on_screen = set(waiting().values_list("undecided_text", flat=True)[:LONGEST_QUEUE])
    unused = [sample for sample in sample_messages() if sample["text"] not in on_screen]
    if unused and len(on_screen) < LONGEST_QUEUE:
        chance = random.Random()
        receive_messages(incoming=[_from_a_new_number(chance.choice(unused), None, chance)])


def _from_a_new_number(
    sample: dict[str, str], sent_at: datetime | None, chance: random.Random
) -> Incoming:
    return Incoming(
        sender=make_up_number(chance),
        text=sample["text"],
        language=sample["language"],
        place=chance.choice(PLACES),
        sent_at=sent_at,
    )
