import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0021_backlog_index"),
        ("triage", "0010_encoder_baselines"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="wait",
            name="wait_started",
        ),
        migrations.AlterField(
            model_name="decision",
            name="message",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="decisions",
                to="inbox.message",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                fields=["message", "scheme", "label", "kind"], name="decision_message"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(
                    ("arrival_band__gt", 1),
                    ("band__lte", 1),
                    ("is_history", False),
                    ("joined_band", None),
                    ("urgency__isnull", False),
                ),
                fields=[
                    "written_at",
                    "id",
                    "place",
                    "is_history",
                    "urgency",
                    "arrival_band",
                    "band",
                    "joined_band",
                    "is_follow_up",
                    "question_band",
                    "conversation",
                    "received_at",
                ],
                name="message_missed",
            ),
        ),
        migrations.AddIndex(
            model_name="wait",
            index=models.Index(fields=["started_at", "id"], name="wait_started"),
        ),
        migrations.AddIndex(
            model_name="wait",
            index=models.Index(
                condition=models.Q(("moves__gt", 0)),
                fields=["started_at", "moves"],
                name="wait_moved",
            ),
        ),
    ]
