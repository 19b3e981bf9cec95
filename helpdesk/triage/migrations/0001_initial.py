import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "miss_cost",
                    models.PositiveSmallIntegerField(
                        default=4,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="false alarms that one missed urgent message is worth",
                    ),
                ),
                (
                    "review_target_minutes",
                    models.PositiveIntegerField(
                        default=240,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="response target for “Needs a look”, in minutes",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="TriageState",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("rules_stamp", models.UUIDField(default=uuid.uuid4)),
                (
                    "lineage",
                    models.UUIDField(default=uuid.uuid4, help_text="New with every rebuild."),
                ),
                ("version", models.PositiveBigIntegerField(default=0)),
                ("learned_at", models.DateTimeField(null=True)),
                (
                    "examples",
                    models.JSONField(default=dict, help_text="Number learned, by scheme."),
                ),
                (
                    "unfitted",
                    models.JSONField(
                        default=dict, help_text="Changes since each blend was fitted."
                    ),
                ),
                (
                    "rebuild_percent",
                    models.PositiveSmallIntegerField(
                        help_text="Set from the request for a rebuild until it is published.",
                        null=True,
                    ),
                ),
                (
                    "purge_due_at",
                    models.DateTimeField(
                        help_text="After an erasure: when to replace the versions that hold its traces.",
                        null=True,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="DangerSign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(allow_unicode=True, max_length=80, unique=True)),
                ("name", models.CharField(max_length=80)),
                (
                    "group",
                    models.CharField(
                        choices=[("mother", "Mother"), ("baby", "Baby"), ("safety", "Safety")],
                        max_length=10,
                    ),
                ),
                (
                    "minimum_band",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Emergency"), (1, "Urgent")], verbose_name="minimum urgency"
                    ),
                ),
                (
                    "flag",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unsafe", "May not be safe to reply"),
                            ("baby_loss", "Baby loss"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "phrases",
                    models.JSONField(default=dict, help_text="Lists of phrases, by language code."),
                ),
                ("exceptions", models.JSONField(blank=True, default=list)),
                ("is_active", models.BooleanField(default=True)),
                (
                    "is_shipped",
                    models.BooleanField(
                        default=False, help_text="Its phrases began model-written."
                    ),
                ),
                (
                    "signed_off_by",
                    models.CharField(blank=True, max_length=150, verbose_name="clinician"),
                ),
                ("signed_off_at", models.DateTimeField(blank=True, null=True)),
                (
                    "sign_off_recorded_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("minimum_band", "id"),
            },
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scheme",
                    models.CharField(
                        choices=[
                            ("urgency", "Urgency"),
                            ("topic", "Topic"),
                            ("syndrome", "Syndrome"),
                        ],
                        max_length=10,
                    ),
                ),
                ("slug", models.SlugField(allow_unicode=True, db_index=False, max_length=60)),
                ("name", models.CharField(max_length=60)),
                ("description", models.CharField(blank=True, max_length=300)),
                ("position", models.PositiveSmallIntegerField(default=0)),
                (
                    "minimum_band",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        choices=[(0, "Emergency"), (1, "Urgent")],
                        null=True,
                        verbose_name="minimum urgency",
                    ),
                ),
                (
                    "target_minutes",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="response target in minutes"
                    ),
                ),
                ("is_retired", models.BooleanField(default=False)),
                ("merged_at", models.DateTimeField(blank=True, null=True)),
                (
                    "emptied_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="After a merge: when the last finished move began.",
                        null=True,
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
            ],
            options={
                "ordering": ("scheme", "position", "id"),
            },
        ),
        migrations.CreateModel(
            name="Example",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scheme",
                    models.CharField(
                        choices=[
                            ("urgency", "Urgency"),
                            ("topic", "Topic"),
                            ("syndrome", "Syndrome"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "source_id",
                    models.BigIntegerField(
                        help_text="The caller's id for the text. Starter examples have none.",
                        null=True,
                    ),
                ),
                ("text", models.TextField()),
                ("language", models.CharField(blank=True, max_length=35)),
                ("weight", models.PositiveSmallIntegerField(default=4)),
                (
                    "is_withheld",
                    models.BooleanField(default=False, help_text="Withdrawn, but can be restored."),
                ),
                ("taught_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "is_pending",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Case(
                            models.When(label__isnull=True, then=True),
                            models.When(is_withheld=True, learned_label__isnull=True, then=False),
                            models.When(
                                is_withheld=False, learned_label=models.F("label"), then=False
                            ),
                            default=True,
                        ),
                        output_field=models.BooleanField(),
                    ),
                ),
                (
                    "taught_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="examples",
                        to="triage.label",
                    ),
                ),
                (
                    "learned_label",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scheme",
                    models.CharField(
                        choices=[
                            ("urgency", "Urgency"),
                            ("topic", "Topic"),
                            ("syndrome", "Syndrome"),
                        ],
                        max_length=10,
                    ),
                ),
                ("number", models.PositiveBigIntegerField()),
                ("is_snapshot", models.BooleanField(default=False)),
                ("blend", models.JSONField(null=True)),
                ("added", models.BinaryField(null=True)),
                ("removed", models.BinaryField(null=True)),
            ],
            options={
                "ordering": ("number",),
                "constraints": [
                    models.UniqueConstraint(fields=("number", "scheme"), name="model_version")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(fields=("scheme", "slug"), name="label_slug"),
        ),
        migrations.AddIndex(
            model_name="example",
            index=models.Index(
                condition=models.Q(("is_pending", True)), fields=["id"], name="example_pending"
            ),
        ),
        migrations.AddIndex(
            model_name="example",
            index=models.Index(
                fields=["language", "label", "is_withheld", "source_id"], name="example_tally"
            ),
        ),
        migrations.AddConstraint(
            model_name="example",
            constraint=models.UniqueConstraint(
                fields=("source_id", "scheme"), name="example_source"
            ),
        ),
    ]
