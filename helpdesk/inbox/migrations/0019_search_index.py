from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

TABLES = ("inbox_message_words", "inbox_reply_words", "inbox_note_words")


def create_indexes(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Empty ones, which the worker fills. They keep no copy of the text, and no positions."""
    if schema_editor.connection.vendor == "sqlite":
        for table in TABLES:
            schema_editor.execute(
                f"CREATE VIRTUAL TABLE {table} "
                "USING fts5(text, content='', detail=none, tokenize=trigram)"
            )


def drop_indexes(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for table in TABLES:
        schema_editor.execute(f"DROP TABLE IF EXISTS {table}")


class Migration(migrations.Migration):
    dependencies = [("inbox", "0018_languages_and_country")]

    operations = [
        migrations.AddIndex(
            model_name="contact",
            index=models.Index(
                condition=models.Q(("name", ""), _negated=True),
                fields=["name"],
                name="contact_named",
            ),
        ),
        migrations.RunPython(create_indexes, drop_indexes),
    ]
