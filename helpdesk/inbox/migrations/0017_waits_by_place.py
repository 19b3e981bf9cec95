from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce


def place_waits(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Each wait takes the place of its last message, or else that of the mother."""
    waits, messages, contacts = (
        apps.get_model("inbox", name).objects for name in ("Wait", "Message", "Contact")
    )
    own = messages.filter(conversation=OuterRef("conversation"), wait=OuterRef("pk"))
    mother = contacts.filter(conversation=OuterRef("conversation"))
    waits.update(
        place=Coalesce(
            Subquery(own.order_by("-id").values("place")[:1]), Subquery(mother.values("place"))
        )
    )
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()  # Pending checks would stop a later ALTER.


class Migration(migrations.Migration):
    dependencies = (("inbox", "0016_meaning"),)

    operations = (
        migrations.RemoveIndex(
            model_name="wait",
            name="wait_started",
        ),
        migrations.AddField(
            model_name="wait",
            name="moves",
            field=models.PositiveIntegerField(
                default=0, help_text="How often its place has changed."
            ),
        ),
        migrations.AddField(
            model_name="wait",
            name="place",
            field=models.CharField(blank=True, max_length=150),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["opened_at"], name="case_opened"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["closed_at", "outcome"], name="case_closed"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                fields=["place", "written_at", "conversation", "language"], name="message_place"
            ),
        ),
        migrations.AddIndex(
            model_name="wait",
            index=models.Index(fields=["started_at", "id", "moves"], name="wait_started"),
        ),
        migrations.RemoveIndex(model_name="conversation", name="queue_wait"),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("status", "waiting")),
                fields=["band", "waiting_since", "is_follow_up"],
                name="queue_wait",
            ),
        ),
        migrations.RunPython(place_waits, migrations.RunPython.noop),
    )
