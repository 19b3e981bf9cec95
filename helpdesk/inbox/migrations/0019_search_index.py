from django.db import migrations, models

TABLES = ("inbox_message_words", "inbox_reply_words", "inbox_note_words")


def create_indexes(apps, schema_editor):
    """Empty ones, which the worker fills. They keep no copy of the text, and no positions."""
    if schema_editor.connection.vendor == "sqlite":
        for table in TABLES:
            schema_editor.execute(
                f"CREATE VIRTUAL TABLE {table} "
                "USING fts5(text, content='', detail=none, tokenize=trigram)"
            )


def drop_indexes(apps, schema_editor):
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
