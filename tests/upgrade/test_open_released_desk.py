"""What version 0.1.0 wrote opens whole. README.md says how the files in `released` were made."""

import json
import lzma
from pathlib import Path
from pprint import pformat

import numpy as np
import psycopg
import pytest
from django.apps import apps

from classifier import TextClassifier

RELEASED = Path(__file__).with_name("released")
REPORT = "from tests.upgrade.carrying_on import report; report()"
SIGNS_MADE_THEIR_OWN = (1, 2)  # The desk edited the first, and signed off the second.

# A released table belongs to the model that has its name today, in whichever app, unless it is
# listed here: as "app.Model", or as None if it was only a copy of other tables and is gone.
MOVED_TABLES = {
    "inbox_alias": "delivery.Alias",
    "inbox_channelproblem": "delivery.ChannelProblem",
    "inbox_draw": "review.Draw",
    "inbox_import": "imports.Import",
    "inbox_importpart": "imports.ImportPart",
    "inbox_keptcall": "delivery.UnparsedWebhook",
    "inbox_keptoptout": "inbox.KeptFlags",
    "inbox_keptreport": "delivery.PendingReport",
    "inbox_review": "review.Review",
    "inbox_withdrawal": "triage.Withdrawal",
    "insights_alert": "surveillance.Alert",
    "insights_syndromeday": None,  # The worker counts the messages again.
    "insights_waitday": "reports.WaitDay",
    "insights_watch": "surveillance.Watch",
}
# By released table and column: the field's name today, or None if the upgrade may change it.
CHANGED_COLUMNS = {
    ("inbox_desk", "band_counts"): None,
    ("inbox_channel", "sealed_settings"): "encrypted_settings",
    ("triage_example", "weight"): None,  # A confirmation now counts for less.
}
# These name models, so they follow each move. `assert_references_follow_models` checks them.
NAMING_TABLES = {"django_content_type", "auth_permission", "auth_group_permissions"}
NAMING_COLUMNS = {("accounts_auditentry", "target_type"), ("django_admin_log", "content_type_id")}


def unpack(name):
    return lzma.decompress((RELEASED / name).read_bytes())


@pytest.fixture
def on_sqlite():
    return json.loads(unpack("sqlite.json.xz"))


@pytest.fixture
def backed_up(on_sqlite):
    """A restore signs everyone out, and holds queued replies, which puts their mothers back."""
    tables = on_sqlite["seen"]["tables"]
    del tables["django_session"]
    queued = {row["conversation_id"] for row in tables["inbox_reply"] if row["status"] == "queued"}
    for table in ("inbox_conversation", "inbox_message", "inbox_reply", "inbox_wait"):
        key = "id" if table == "inbox_conversation" else "conversation_id"
        returned = [row for row in tables[table] if row[key] in queued]
        for row in returned:
            for column in row.keys() - {"id", "text", "place", "conversation_id", "contact_id"}:
                del row[column]
    tables["inbox_wait"] = [
        row for row in tables["inbox_wait"] if row["conversation_id"] not in queued
    ]
    return on_sqlite


def give_key(desk, released):
    desk.folder.mkdir()
    (desk.folder / "secret_key").write_text(released["known"]["secret_key"])


@pytest.mark.smoke
def test_a_desk_on_sqlite_opens_whole(new_desk, on_sqlite):
    desk = new_desk()
    give_key(desk, on_sqlite)
    (desk.folder / "nursedesk.sqlite3").write_bytes(unpack("nursedesk.sqlite3.xz"))

    assert_whole(desk, on_sqlite)


def test_a_desk_on_postgres_opens_whole(new_desk, postgres):
    url, released = postgres.create_database(), json.loads(unpack("postgres.json.xz"))
    with psycopg.connect(url) as database:
        database.execute(unpack("postgres.sql.xz"))
    desk = new_desk(DATABASE_URL=url)
    give_key(desk, released)

    desk.run("migrate")

    assert_whole(desk, released)


def test_a_backup_restores_whole(new_desk, backed_up):
    desk = new_desk()

    desk.run("restore", RELEASED / "desk.backup")

    assert_whole(desk, backed_up)


def test_a_backup_restores_whole_into_postgres(new_desk, postgres, backed_up):
    desk = new_desk(DATABASE_URL=postgres.create_database())

    desk.run("restore", RELEASED / "desk.backup")

    assert_whole(desk, backed_up)


@pytest.mark.parametrize("kind", ["default", "textbook"])
def test_a_saved_classifier_gives_the_same_probabilities_and_still_unlearns(kind):
    released = json.loads((RELEASED / "models.json").read_text(encoding="utf-8"))

    model = TextClassifier.from_bytes((RELEASED / f"{kind}.model").read_bytes())

    columns = [model.labels.index(label) for label in released[kind]["labels"]]
    probabilities = model.predict_proba(released["texts"])[:, columns]
    np.testing.assert_allclose(probabilities, released[kind]["probabilities"], atol=1e-6)
    assert model.unlearn(*zip(*released["examples"], strict=True)).labels == []


def assert_whole(desk, released):
    known, before = released["known"], released["seen"]
    result = desk.run("shell", "--no-imports", "-c", REPORT, input=json.dumps(known))
    now = json.loads(result.stdout)

    assert " ERROR " not in result.stderr
    assert_rows_survive(before["tables"], now["tables"])
    assert_references_follow_models(before["tables"], now["tables"])
    places = {row["place"] for row in before["tables"]["inbox_message"]} - {""}
    assert places
    assert places <= {row["name"] for row in now["tables"]["inbox_clinic"]}
    merged = ("/model/topics/", "/model/examples/")  # Now parts of other pages. No doc gave them.
    assert now["pages"] == {
        name: [page for page in pages if page not in merged]
        for name, pages in before["pages"].items()
    }
    assert now["calls"] == before["calls"]
    assert now["webhook"] == before["webhook"] == [403, 200]
    assert now["channels"] == known["channels"]
    assert now["erased_mother"]["opted_out"]
    assert_the_model_carries_on(now)


def model_of(table):
    if table in MOVED_TABLES:
        return MOVED_TABLES[table] and apps.get_model(MOVED_TABLES[table])
    models = {each._meta.db_table: each for each in apps.get_models(include_auto_created=True)}
    assert table in models, f"Say in MOVED_TABLES what became of {table}"
    return models[table]


def rows_of(table, tables):
    """Today's rows of a released table, by primary key."""
    options = model_of(table)._meta
    return {row[options.pk.attname]: row for row in tables[options.db_table]}


def refreshed_columns(table, row):
    """An upgrade brings today's starter messages and signs, learns, and rescores the queue."""
    match table:
        case "triage_modelversion" | "triage_triagestate":
            return row
        case "triage_example" if row["source_id"] is None:
            return row
        case "triage_example" if row["is_pending"]:
            return ["is_pending", "learned_label_id"]
        case "triage_label" if row["scheme"] == "syndrome":
            return ["name"]
        case "triage_dangersign" if row["is_shipped"] and row["id"] not in SIGNS_MADE_THEIR_OWN:
            return row.keys() - {"id", "slug"}
        case "inbox_message" if row.get("is_waiting"):
            scores = ["band", "risk", "signs", "suggested_topic_id", "suggested_syndrome_id"]
            return scores if row["language"] else [*scores, "language"]
        case "inbox_contact" if not row["language"]:
            return ["language"]  # Detected, if she is waiting.
        case "inbox_conversation" if row.get("status") != "closed":
            ranking = ["band", "risk", "due_at", "signs", "topic_id", "lead_message_id"]
            return [*ranking, "revision", "is_settled"]
    return []


def assert_rows_survive(before, now):
    faults = {}
    for table in filter(model_of, before.keys() - NAMING_TABLES):
        rows, key = rows_of(table, now), model_of(table)._meta.pk.attname
        for old in before[table]:
            new = rows.get(old[key], {})
            for column in old.keys() - set(refreshed_columns(table, old)):
                field = CHANGED_COLUMNS.get((table, column), column)
                found = new.get(field, "missing")
                if field and (table, column) not in NAMING_COLUMNS and found != old[column]:
                    faults[table, column] = f"{old[key]}: {old[column]!r:.80} is {found!r:.80}"
    assert not faults, pformat(faults)


def assert_references_follow_models(before, now):
    """The audit log, the admin's history and a group's permissions name the same models."""

    def follow(label):
        model = label and model_of(label.replace(".", "_"))
        return model and model._meta.label_lower

    def read_types(tables):
        return {t["id"]: f"{t['app_label']}.{t['model']}" for t in tables["django_content_type"]}

    def read_history(tables):
        types = read_types(tables)
        return [types[entry["content_type_id"]] for entry in tables["django_admin_log"]]

    def read_grants(tables):
        types, permissions = read_types(tables), {p["id"]: p for p in tables["auth_permission"]}
        granted = [permissions[row["permission_id"]] for row in tables["auth_group_permissions"]]
        return [(types[p["content_type_id"]], p["codename"].split("_")[0]) for p in granted]

    entries = rows_of("accounts_auditentry", now)
    for old in before["accounts_auditentry"]:
        assert entries[old["id"]]["target_type"] == follow(old["target_type"])
    assert read_history(now) == list(map(follow, read_history(before)))
    assert read_grants(now) == [(follow(label), verb) for label, verb in read_grants(before)]


def assert_the_model_carries_on(now):
    taught, edited_sign, added_sign = now["predictions"]
    assert taught["urgency"]["label"] == "urgent"
    assert edited_sign["danger_signs"]
    assert added_sign["danger_signs"]

    # One old lesson is unlearned. The erased mother's had been withdrawn, so it is not taken twice.
    models = [now[name] for name in ("model", "model_after_unlearning", "model_after_erasure")]
    learned = models[0]["examples"]["urgency"]
    assert [model["examples"]["urgency"] for model in models] == [learned, learned - 1, learned - 1]
    assert [model["pending"] for model in models] == [0, 0, 0]
