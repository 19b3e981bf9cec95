"""A small desk for tests: the shipped labels and signs, and a model quick to train."""

import itertools
import uuid

import pytest
from django.db import transaction

from helpdesk.inbox import search_index
from helpdesk.inbox.installation import install_defaults
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.rescoring import retrainer
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Example, Label, TriageState
from tests.support.shortcuts import copy_tables, fill_tables

ROUTINE = "when is my next clinic visit"
URGENT = "i feel terrible something is very wrong"
EMERGENCY = "i am pregnant and bleeding heavily"
THANKS = "thank you so much"

EXAMPLES = [
    ("routine", "clinic-visits", ROUTINE),
    ("routine", "clinic-visits", "when is the clinic open"),
    ("routine", "clinic-visits", "what must i bring to my next visit"),
    ("routine", "clinic-visits", "hello when is my next scan"),
    ("routine", "feeding", "when can my baby eat porridge"),
    ("routine", "feeding", "can my baby drink water"),
    ("routine", "feeding", "what can my baby eat"),
    ("routine", "acknowledgement", THANKS),
    ("routine", "acknowledgement", "ok thank you"),
    ("routine", "acknowledgement", "hello"),
    ("urgent", "pregnancy", URGENT),
    ("urgent", "pregnancy", "something is wrong i feel awful"),
    ("urgent", "pregnancy", "feel very terrible and awful"),
    ("urgent", "pregnancy", "very wrong terrible feeling"),
    ("emergency", "pregnancy", EMERGENCY),
    ("emergency", "pregnancy", "bleeding heavily help"),
    ("emergency", "pregnancy", "pregnant and bleeding help"),
]


def find_label(scheme, slug):
    return current_rules().find_label(scheme, slug)


def labels(**slugs):
    """`labels(urgency="urgent", topic=None)`, as the inbox's functions take them."""
    return {scheme: slug and find_label(scheme, slug) for scheme, slug in slugs.items()}


def install_small_desk():
    install_defaults(with_examples=False)
    ids = {label.slug: label.pk for label in Label.objects.all()}
    Example.objects.bulk_create(
        Example(scheme=scheme, text=text, label_id=ids[slug], weight=1)
        for urgency, topic, text in EXAMPLES
        for scheme, slug in [
            ("urgency", urgency),
            ("topic", topic),
            ("syndrome", "hemorrhagic" if urgency == "emergency" else "other"),
        ]
    )
    retrainer.catch_up()


def copy_install(install, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        install()
        rows = copy_tables()
        transaction.set_rollback(True)
    return rows


def fill_desk(rows):
    fill_tables(rows)
    # With new stamps, the process drops the rules and the model that the last test left it.
    TriageState.objects.update(rules_stamp=uuid.uuid4(), lineage=uuid.uuid4())
    retrainer.catch_up()


@pytest.fixture(scope="session")
def small_desk_rows(django_db_setup, django_db_blocker):
    return copy_install(install_small_desk, django_db_blocker)


@pytest.fixture(scope="session")
def starter_desk_rows(django_db_setup, django_db_blocker):
    return copy_install(install_defaults, django_db_blocker)


@pytest.fixture
def desk(db, small_desk_rows):
    fill_desk(small_desk_rows)


@pytest.fixture
def starter_desk(db, starter_desk_rows):
    """A new install, with all the starter examples. The first in a process takes seconds."""
    fill_desk(starter_desk_rows)


@pytest.fixture
def receive(db):
    """`receive(text)` takes in a message from a new mother, unless `sender` is given."""
    numbers = itertools.count(27820000001)

    def take_in(text=ROUTINE, sender=None, **fields):
        incoming = Incoming(text=text, sender=sender or f"+{next(numbers)}", **fields)
        return receive_messages(incoming=[incoming])[0].message

    return take_in


@pytest.fixture
def catch_up():
    """Does the learning worker's round, in this process."""
    return retrainer.catch_up


@pytest.fixture
def index_words(db, monkeypatch):
    """Has the worker put every row so far in SQLite's search index."""
    monkeypatch.setattr(search_index, "ROWS_AT_ONCE", 1)
    monkeypatch.setattr(search_index, "PAUSE_SECONDS", 0)
    yield search_index.index_new_rows
    search_index.empty_search_index()  # Django's flush knows only the tables of models.
