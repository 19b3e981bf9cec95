import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0015_supervision"),
    ]

    operations = [
        migrations.CreateModel(
            name="AnswerVector",
            fields=[
                ("encoder", models.CharField(max_length=16)),
                ("numbers", models.BinaryField()),
                (
                    "answer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="vector",
                        serialize=False,
                        to="inbox.savedanswer",
                    ),
                ),
                (
                    "saved_at",
                    models.DateTimeField(
                        help_text="The answer's own, so that an edit outdates this."
                    ),
                ),
                ("made_at", models.DateTimeField(auto_now=True, db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="JoinedVector",
            fields=[
                ("encoder", models.CharField(max_length=16)),
                ("numbers", models.BinaryField()),
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="joined_vector",
                        serialize=False,
                        to="inbox.conversation",
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the text, which changes as she writes.", max_length=32
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="MessageVector",
            fields=[
                ("encoder", models.CharField(max_length=16)),
                ("numbers", models.BinaryField()),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="vector",
                        serialize=False,
                        to="inbox.message",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
