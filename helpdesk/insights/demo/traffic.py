"""Sample messages for the demo's queue. None is a starter example, so the model meets them cold."""

import csv
import random
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from django.utils import timezone

from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.queue import waiting
from helpdesk.insights.demo.phone import deliver_replies, make_up_number

PLACES = ("Soweto", "Umlazi", "Khayelitsha", "Mamelodi", "Polokwane", "Mthatha", "Thohoyandou")
FIRST_QUEUE = 36
LONGEST_QUEUE = 80
MINUTES_WAITED = {"emergency": 6, "urgent": 12, "routine": 55}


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
