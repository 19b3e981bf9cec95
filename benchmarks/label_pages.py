"""Times the label pages and a merge on a desk with a million messages and 300,000 examples.

    NURSEDESK_DATA_DIR=$(mktemp -d) nursedesk shell -v 0 -c \\
        "import benchmarks.label_pages as b; b.main()"

The messages are the starter texts, taken in once and then copied in SQL.
"""

import itertools
import logging
import statistics
import threading
import time

from django.core.management.color import no_style
from django.db import connection
from django.db.models import F
from django.test import Client

from helpdesk.accounts.models import Role, User
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Contact, Conversation, Message, Wait
from helpdesk.inbox.steering.label_merging import finish_merges
from helpdesk.sql import insert_all, update_all
from helpdesk.triage.label_editing import mark_merged
from helpdesk.triage.models import Example, Label, Scheme
from helpdesk.triage.rules import announce_rule_change
from helpdesk.triage.starter.loading import starter_messages
from helpdesk.triage.teaching import Lesson, teach
from helpdesk.triage.upkeep import rebuild

SEED, MESSAGES, LABELLED, WAITING = 5_000, 1_000_000, 100_000, 10_000
RUNS = 9


def main() -> None:
    logging.disable(logging.INFO)
    if Contact.objects.exists() and not User.objects.filter(username="benchmark").exists():
        raise SystemExit("This desk is in use. Give NURSEDESK_DATA_DIR an empty folder.")
    admin, is_new = User.objects.get_or_create(username="benchmark", role=Role.ADMIN)
    if is_new:
        fill()
    print(f"{Message.objects.count():,} messages, {Example.objects.count():,} examples")
    time_pages(admin)
    time_merge(admin)


def fill() -> None:
    with_urgency = (row for row in starter_messages() if row["urgency"])
    rows = list(itertools.islice(itertools.cycle(with_urgency), SEED))
    ids = {(label.scheme, label.slug): label.pk for label in Label.objects.all()}
    incoming = [Incoming(text=row["text"]) for row in rows]
    messages = [each.message for each in receive_messages(incoming=incoming, as_history=True)]
    lessons = []
    for row, message in zip(rows, messages, strict=True):
        for scheme in Scheme:
            label_id = ids.get((scheme, row[scheme])) or getattr(message, f"suggested_{scheme}_id")
            setattr(message, f"{scheme}_id", label_id)
            lessons.append(Lesson(message.pk, scheme, label_id, message.text))
    update_all(messages)
    teach(lessons)
    Example.objects.update(learned_label=F("label"))
    insert_all([finished_wait(message) for message in messages])

    copy_rows(Contact, MESSAGES)
    copy_rows(Conversation, MESSAGES, "contact_id")
    copy_rows(Message, MESSAGES, "conversation_id")
    copy_rows(Wait, MESSAGES, "conversation_id")
    copy_rows(Example, LABELLED, "source_id", where="source_id IS NOT NULL")
    rebuild()
    for _ in range(WAITING // SEED):
        receive_messages(incoming=incoming)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")


def finished_wait(message: Message) -> Wait:
    return Wait(
        conversation_id=message.conversation_id,
        started_at=message.written_at,
        ended_at=message.written_at,
        outcome=Wait.Outcome.CLOSED,
        band=message.band,
        topic_id=message.topic_id,
    )


def copy_rows(model, messages: int, link: str = "", where: str = "TRUE") -> None:
    """Repeat the seed's rows until they cover this many messages."""
    table, last = model._meta.db_table, model.objects.latest("id").pk
    columns = [f.column for f in model._meta.concrete_fields if not f.generated]
    with connection.cursor() as cursor:
        for copy in range(1, messages // SEED):
            shifted = {"id": f"id + {copy * last}", link: f"{link} + {copy * SEED}"}
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(columns)}) "
                f"SELECT {', '.join(shifted.get(column, column) for column in columns)} "
                f"FROM {table} WHERE id <= {last} AND {where}"
            )
        for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)


def time_pages(admin: User) -> None:
    client = Client(SERVER_NAME="localhost")
    client.force_login(admin)
    ids = dict(Label.objects.values_list("slug", "id"))
    pages = {
        "Topics": "/labels/",
        "Syndromes": "/labels/syndromes/",
        "Urgencies": "/labels/urgencies/",
        "A topic": f"/labels/{ids['baby-health']}/",
        "An urgency": f"/labels/{ids['routine']}/",
        "Retire preview": f"/labels/{ids['baby-health']}/retire/",
        "Merge preview": f"/labels/{ids['baby-health']}/merge/?into={ids['feeding']}",
        "Cost of a miss": "/miss-cost/",
    }
    client.get("/hours/")  # Imports every page's code.
    for name, url in pages.items():
        announce_rule_change()  # So the first visit finds nothing remembered.
        times, cpu_times = [], []
        for _ in range(RUNS):
            began, cpu_began = time.perf_counter(), time.process_time()
            assert client.get(url).status_code == 200, url
            times.append(1000 * (time.perf_counter() - began))
            cpu_times.append(1000 * (time.process_time() - cpu_began))
        print(
            f"{name:16}median {statistics.median(times):4.0f} ms,"
            f" first {times[0]:4.0f} ms (of which this process worked {cpu_times[0]:4.0f} ms)"
        )


def time_merge(admin: User) -> None:
    """Merges the largest topic while a message arrives every tenth of a second."""
    label, into = (Label.objects.get(slug=slug) for slug in ("pregnancy", "clinic-visits"))
    count = Message.objects.filter(topic=label).count()
    mark_merged(label_id=label.pk, into_id=into.pk, admin=admin)
    mover, began, waits = threading.Thread(target=finish_merges), time.perf_counter(), []
    mover.start()
    while mover.is_alive():
        sent = time.perf_counter()
        receive_messages(incoming=[Incoming(text="hello")])
        waits.append(1000 * (time.perf_counter() - sent))
        time.sleep(0.1)
    assert not Message.objects.filter(topic=label).exists()
    print(
        f"Merging {count:,} messages took {time.perf_counter() - began:.0f} s. Intake meanwhile:"
        f" median {statistics.median(waits):.0f} ms, slowest {max(waits):.0f} ms"
    )
