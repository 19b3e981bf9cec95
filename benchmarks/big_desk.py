"""Fills a new desk with a year of simulated traffic, for the other benchmarks to time.

    NURSEDESK_DATA_DIR=big python -m benchmarks.big_desk --stored 1000000 --waiting 10000

Four days are simulated through the real code, and copied back through the year in SQL with new
mothers. The waiting messages all go through the real intake. `DATABASE_URL` chooses PostgreSQL.
"""

import argparse
import csv
import os
import random
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from pathlib import Path

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "helpdesk.config.settings")
django.setup()

from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.config.preparation import prepare_database
from helpdesk.demo.history import simulate_history
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Contact, Conversation, Decision, Message, Reply, Wait
from helpdesk.inbox.rescoring import retrainer
from helpdesk.inbox.search_index import index_new_rows
from helpdesk.register.clinics import save_clinic
from helpdesk.reports.wait_days import store_wait_days
from helpdesk.surveillance.watching import check_for_rises, count_older_days
from helpdesk.triage.starter.loading import starter_messages
from helpdesk.triage.teaching import ExampleUpdate, teach

PASSWORD = "only for benchmarks"
PLACES = [f"Place {number}" for number in range(1, 201)]
DAYS, COPIES = 4, 91
COPIED = (Contact, Conversation, Wait, Message, Decision, Reply)
MESSAGE_IDS = {"lead_message_id", "last_message_id", "question_id", "seen", "covers_through"}


def varied_samples(count: int, texts: Sequence[str], seed: int) -> Iterator[dict[str, str]]:
    """Starter messages with a few words of another; every other one a given text, if any."""
    chance = random.Random(seed)
    starter = [row for row in starter_messages() if row["urgency"]]
    for number in range(count):
        row, other = chance.sample(starter, 2)
        text = chance.choice(texts) if texts and number % 2 else row["text"]
        yield {**row, "text": " ".join([text, *chance.choices(other["text"].split(), k=3)])}


def copy_backwards() -> None:
    tops = {model: model.objects.aggregate(top=models.Max("id"))["top"] for model in COPIED}
    with connection.cursor() as cursor:
        for copy in range(1, COPIES):
            with transaction.atomic():
                for model in COPIED:
                    fields = [f for f in model._meta.concrete_fields if not f.generated]
                    columns = ", ".join(f'"{field.column}"' for field in fields)
                    values = ", ".join(shifted(field, copy, tops) for field in fields)
                    table = model._meta.db_table
                    cursor.execute(
                        f"INSERT INTO {table} ({columns}) SELECT {values} FROM {table} "
                        f"WHERE id BETWEEN 1 AND {tops[model]}"
                    )
        for statement in connection.ops.sequence_reset_sql(no_style(), list(COPIED)):
            cursor.execute(statement)


def shifted(field: models.Field, copy: int, tops: dict[type, int]) -> str:
    """Copies get later ids and, from the oldest up to the simulated days, later times."""
    column, days = f'"{field.column}"', (COPIES - copy) * DAYS
    target = field.model if field.primary_key else field.related_model
    if top := tops.get(Message if field.column in MESSAGE_IDS else target):
        return f"{column} + {copy * top}"
    if isinstance(field, models.DateTimeField):
        if connection.vendor == "sqlite":
            return f"datetime({column}, '-{days} days')"
        return f"{column} - interval '{days} days'"
    return f"{column} || '{copy:02}'" if field.column == "address" else column


def fill(*, stored: int, waiting: int, taught: int, texts: Sequence[str] = ()) -> None:
    prepare_database()
    User.objects.create_user("admin", PASSWORD, role=User.Role.ADMIN)
    password = User.objects.get().password
    User.objects.bulk_create(User(username=f"nurse{n}", password=password) for n in range(50))
    for number, place in enumerate(PLACES):
        save_clinic(name=place, district=f"District {number % 10 + 1}", admin=None)

    per_day = (stored - waiting) // (DAYS * COPIES)
    samples = list(varied_samples(per_day * DAYS, texts, seed=0))
    simulate_history(samples=samples, places=PLACES, days=DAYS, per_day=per_day)
    copy_backwards()

    decided = Message.objects.order_by("id")[:taught]
    rows = decided.values_list("id", "urgency", "topic", "text", "language", "urgency_by")
    with transaction.atomic():
        teach(
            ExampleUpdate(pk, scheme, label_id, *rest)
            for pk, urgency, topic, *rest in rows
            for scheme, label_id in (("urgency", urgency), ("topic", topic))
        )
    retrainer.catch_up()

    now = timezone.now()
    incoming = (
        Incoming(
            sender=f"+27002{number:06}",
            text=sample["text"],
            language=sample["language"],
            place=PLACES[number % len(PLACES)],
            sent_at=now - timedelta(hours=8 * (1 - number / waiting)),
        )
        for number, sample in enumerate(varied_samples(waiting, texts, seed=1))
    )
    while batch := list(islice(incoming, 1_000)):
        receive_messages(incoming=batch)
    index_new_rows()
    store_wait_days()
    check_for_rises()
    count_older_days()
    if connection.vendor == "postgresql":  # As autovacuum would have, over a year.
        connection.cursor().execute("VACUUM ANALYZE")
    print(f"{Message.objects.count():,} messages. Sign in as admin or nurse0: {PASSWORD}")


def read_texts(path: Path | None) -> list[str]:
    if path is None:
        return []
    with path.open(encoding="utf-8", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=1_000_000)
    parser.add_argument("--waiting", type=int, default=10_000)
    parser.add_argument("--taught", type=int, default=10_000, help="messages that teach the model")
    parser.add_argument("--texts", type=Path, help="a CSV of real messages, in a `text` column")
    chosen = parser.parse_args()
    fill(
        stored=chosen.stored,
        waiting=chosen.waiting,
        taught=chosen.taught,
        texts=read_texts(chosen.texts),
    )
