"""Work that every test would repeat, done once for each process."""

import gc
import math
from functools import cache

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.db.models.signals import post_migrate

from helpdesk.inbox import country
from helpdesk.triage import rules
from helpdesk.triage.signs import SignMatcher, lexicon

MATCHERS_KEPT = 4


def pytest_collection_finish():
    # Django would write its permissions again after every flush, and roles leave them unread.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    gc.freeze()  # What was imported stays, so the garbage collector need not keep walking it.


@pytest.fixture(scope="session", autouse=True)
def shared_sign_matcher():
    """Compiling the signs takes longer than most tests, and few tests change them."""
    recent = {}

    def compile_signs(sign_rules, packs):
        key = repr((sign_rules, packs))
        matcher = recent[key] = recent.pop(key, None) or SignMatcher(sign_rules, packs)
        if len(recent) > MATCHERS_KEPT:
            recent.pop(next(iter(recent)), None)
        return matcher

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "SignMatcher", compile_signs)
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_word_folds():
    """Each test loads the rules afresh, and would fold thousands of listed words again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lexicon, "_fold_listed", cache(lexicon._fold_listed))
        yield


@pytest.fixture(autouse=True)
def steady_country(monkeypatch):
    """A query that is made once a second would fall in a different test on every run."""
    monkeypatch.setattr(country, "_next_look", math.inf)


def copy_tables():
    """The rows of the desk's own tables, for `fill_tables`."""
    quote, copies = connection.ops.quote_name, {}
    for model in apps.get_models(include_auto_created=True):
        if model._meta.app_config.name.startswith("helpdesk.") and model._base_manager.exists():
            fields = [field for field in model._meta.concrete_fields if not field.generated]
            columns = ", ".join(quote(field.column) for field in fields)
            marks = ", ".join(["%s"] * len(fields))
            copies[f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})"] = [
                [each.get_db_prep_save(getattr(row, each.attname), connection) for each in fields]
                for row in model._base_manager.order_by("pk")
            ]
    return copies


def fill_tables(copies):
    # In any order: foreign keys are checked at the commit.
    with transaction.atomic(), connection.cursor() as cursor:
        for statement, rows in copies.items():
            cursor.executemany(statement, rows)
