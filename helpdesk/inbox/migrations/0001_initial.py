import datetime

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import helpdesk.inbox.models.channels
import helpdesk.inbox.models.desk
import helpdesk.inbox.models.indexes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("triage", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("meta", "WhatsApp Cloud API"),
                            ("turn", "Turn.io"),
                            ("twilio", "Twilio"),
                            ("africastalking", "Africa's Talking"),
                            ("rapidpro", "RapidPro"),
                        ],
                        max_length=20,
                        verbose_name="provider",
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sealed_settings", models.TextField()),
                (
                    "hook_digest",
                    models.CharField(
                        default=helpdesk.inbox.models.channels.unmatchable_digest,
                        help_text="Of its address's key.",
                        max_length=64,
                        unique=True,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        blank=True, help_text="Where it last found the desk.", max_length=255
                    ),
                ),
                ("last_message_at", models.DateTimeField(null=True)),
                (
                    "last_refused_at",
                    models.DateTimeField(help_text="A call with a wrong signature.", null=True),
                ),
                ("is_silent", models.BooleanField(default=False)),
                (
                    "fault",
                    models.CharField(blank=True, help_text="Why no reply can go.", max_length=300),
                ),
                ("paused_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "alerted_at",
                    models.DateTimeField(help_text="When on-call admins were e-mailed.", null=True),
                ),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="Contact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "address",
                    models.CharField(
                        help_text="A number in E.164, or a provider's id.",
                        max_length=255,
                        null=True,
                        unique=True,
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=150)),
                ("language", models.CharField(blank=True, max_length=35)),
                ("place", models.CharField(blank=True, max_length=150)),
                ("due_on", models.DateField(blank=True, null=True)),
                ("baby_born_on", models.DateField(blank=True, null=True)),
                ("opted_out_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Desk",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("opens_at", models.TimeField(default=datetime.time(8, 0))),
                ("closes_at", models.TimeField(default=datetime.time(17, 0))),
                (
                    "open_days",
                    models.JSONField(
                        blank=True,
                        default=helpdesk.inbox.models.desk.weekdays,
                        help_text="Monday is 0.",
                    ),
                ),
                ("out_of_hours_notice", models.TextField(blank=True, max_length=1000)),
                (
                    "retention_days",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "erased_at",
                    models.DateTimeField(
                        editable=False,
                        help_text="Set from an erasure until its last traces are gone.",
                        null=True,
                    ),
                ),
                (
                    "band_counts",
                    models.JSONField(
                        default=list,
                        editable=False,
                        help_text="How many were waiting at the worker's last sweep.",
                    ),
                ),
                ("worker_seen_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="KeptOptOut",
            fields=[
                (
                    "digest",
                    models.CharField(
                        help_text="Of her address, keyed.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "key_mark",
                    models.CharField(
                        help_text="Tells which secret key made the digest.", max_length=64
                    ),
                ),
                ("opted_out_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Alias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.CharField(max_length=255, unique=True)),
                (
                    "held_until",
                    models.DateTimeField(
                        help_text="For a former number, which may since have gone to a stranger.",
                        null=True,
                    ),
                ),
                (
                    "contact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="inbox.contact",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "aliases",
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("snoozed", "Snoozed"),
                            ("closed", "Closed"),
                        ],
                        default="closed",
                        max_length=10,
                    ),
                ),
                (
                    "band",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Emergency"),
                            (1, "Urgent"),
                            (2, "Needs a look"),
                            (3, "Routine"),
                        ],
                        default=2,
                    ),
                ),
                ("risk", models.FloatField(null=True)),
                ("waiting_since", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("waiting_count", models.PositiveIntegerField(default=0)),
                (
                    "lead_message_id",
                    models.BigIntegerField(help_text="The one that set the band.", null=True),
                ),
                ("signs", models.JSONField(default=list)),
                (
                    "undecided_text",
                    models.TextField(blank=True, help_text="Her latest undecided words, joined."),
                ),
                ("last_message_id", models.BigIntegerField(null=True)),
                ("last_activity_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "revision",
                    models.PositiveIntegerField(default=0, help_text="Moves on with every change."),
                ),
                (
                    "is_settled",
                    models.BooleanField(default=True, help_text="Needs no rescore of its own."),
                ),
                ("claimed_until", models.DateTimeField(null=True)),
                ("snoozed_until", models.DateTimeField(null=True)),
                ("snooze_reason", models.CharField(blank=True, max_length=200)),
                (
                    "may_be_unsafe",
                    models.BooleanField(default=False, verbose_name="may not be safe to reply"),
                ),
                ("has_lost_baby", models.BooleanField(default=False, verbose_name="baby loss")),
                ("has_reply_trouble", models.BooleanField(default=False)),
                (
                    "alerted_at",
                    models.DateTimeField(help_text="When on-call admins were e-mailed.", null=True),
                ),
                (
                    "contact",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversation",
                        to="inbox.contact",
                    ),
                ),
                (
                    "escalated_to",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        blank=True,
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
            name="Draft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to="inbox.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("claimed", "Claimed"),
                            ("released", "Released"),
                            ("handed_over", "Handed over to"),
                            ("taken_over", "Taken over from"),
                            ("escalated", "Escalated to"),
                            ("acknowledged", "Escalation acknowledged"),
                            ("snoozed", "Snoozed"),
                            ("woken", "Back from snooze"),
                            ("closed", "Closed"),
                            ("reopened", "Reopened"),
                            ("returned", "Back in the queue"),
                            ("joined", "Joined with her other conversation"),
                            ("flagged", "Flag raised"),
                            ("unflagged", "Flag cleared"),
                        ],
                        max_length=15,
                    ),
                ),
                ("detail", models.CharField(blank=True, max_length=500)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "colleague",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="inbox.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.CharField(max_length=255)),
                ("size", models.PositiveIntegerField(help_text="In bytes.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("as_history", models.BooleanField()),
                ("create_labels", models.BooleanField(default=False)),
                (
                    "columns",
                    models.JSONField(default=dict, help_text="The file's column for each field."),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("uploading", "Uploading"),
                            ("checking", "Being checked"),
                            ("checked", "Not imported yet"),
                            ("importing", "Importing"),
                            ("done", "Imported"),
                            ("failed", "Failed"),
                        ],
                        default="uploading",
                        max_length=10,
                    ),
                ),
                (
                    "preview",
                    models.JSONField(
                        default=dict, help_text="Holds her words, so it goes with the file."
                    ),
                ),
                ("failure", models.TextField(blank=True)),
                ("rows", models.PositiveIntegerField(default=0)),
                ("rows_done", models.PositiveIntegerField(default=0)),
                ("added", models.PositiveIntegerField(default=0)),
                ("labels_added", models.PositiveIntegerField(default=0)),
                (
                    "claim",
                    models.UUIDField(
                        help_text="Known only to the process at work on it.", null=True
                    ),
                ),
                ("claimed_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Since it last moved on."
                    ),
                ),
                (
                    "admin",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content", models.BinaryField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="inbox.import",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KeptCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(help_text="Equal for repeats.", max_length=64)),
                ("reason", models.CharField(max_length=300)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("headers", models.JSONField(default=dict)),
                ("body", models.BinaryField()),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="kept_calls",
                        to="inbox.channel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KeptReport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(db_index=True, max_length=255)),
                ("reference", models.CharField(blank=True, max_length=32)),
                ("status", models.CharField(max_length=10)),
                ("outcome", models.CharField(max_length=15)),
                ("code", models.CharField(blank=True, max_length=40)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.channel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "sent_from",
                    models.CharField(blank=True, help_text="As a channel gave it.", max_length=255),
                ),
                ("external_id", models.CharField(blank=True, max_length=255)),
                (
                    "fingerprint",
                    models.UUIDField(help_text="Equal for repeats.", null=True, unique=True),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("choice", "Menu choice"),
                            ("edit", "Edited message"),
                            ("voice", "Voice note"),
                            ("audio", "Audio"),
                            ("image", "Photo"),
                            ("video", "Video"),
                            ("document", "Document"),
                            ("location", "Location"),
                            ("contacts", "Contact card"),
                            ("unsupported", "Message that cannot be shown"),
                            ("sticker", "Sticker"),
                            ("reaction", "Reaction"),
                            ("revoke", "She deleted a message"),
                            ("system", "Notice from the provider"),
                        ],
                        default="text",
                        max_length=12,
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("language", models.CharField(blank=True, max_length=35)),
                ("place", models.CharField(blank=True, max_length=150)),
                (
                    "sent_at",
                    models.DateTimeField(help_text="As the sender's clock had it.", null=True),
                ),
                ("received_at", models.DateTimeField()),
                (
                    "written_at",
                    models.DateTimeField(
                        db_index=True,
                        help_text="When it was sent, or received if that is missing or doubtful.",
                    ),
                ),
                ("is_history", models.BooleanField(default=False)),
                ("is_waiting", models.BooleanField(default=False)),
                (
                    "reopened_at",
                    models.DateTimeField(help_text="Starts a new wait after an answer.", null=True),
                ),
                (
                    "band",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Emergency"),
                            (1, "Urgent"),
                            (2, "Needs a look"),
                            (3, "Routine"),
                        ],
                        default=2,
                    ),
                ),
                ("risk", models.FloatField(null=True)),
                ("signs", models.JSONField(default=list)),
                (
                    "arrival_band",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Emergency"),
                            (1, "Urgent"),
                            (2, "Needs a look"),
                            (3, "Routine"),
                        ],
                        default=2,
                    ),
                ),
                ("arrival_risk", models.FloatField(null=True)),
                (
                    "covers_through",
                    models.BigIntegerField(
                        help_text="The last message on screen when the row's urgency was decided.",
                        null=True,
                    ),
                ),
                (
                    "arrival_syndrome",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "arrival_topic",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inbox.channel",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="inbox.conversation",
                    ),
                ),
                (
                    "posted_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "suggested_syndrome",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "suggested_topic",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "syndrome",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "urgency",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "urgency_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Draw",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("held_since", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "holder",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="draw",
                        to="inbox.message",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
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
                    "kind",
                    models.CharField(
                        choices=[
                            ("changed", "Changed"),
                            ("confirmed", "Confirmed"),
                            ("withdrawn", "Withdrawn"),
                            ("undone", "Undone"),
                            ("imported", "Imported"),
                            ("blind", "Labelled with the suggestion hidden"),
                        ],
                        max_length=10,
                    ),
                ),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("covers_through", models.BigIntegerField(null=True)),
                (
                    "label",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="inbox.message",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("description", models.CharField(blank=True, max_length=1000)),
                ("latitude", models.FloatField(null=True)),
                ("longitude", models.FloatField(null=True)),
                (
                    "source",
                    models.TextField(
                        blank=True, help_text="The provider's id for the file, or its URL."
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("no_file", "No File"),
                            ("waiting", "Waiting"),
                            ("stored", "Stored"),
                            ("failed", "Failed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("problem", models.CharField(blank=True, max_length=300)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("next_call_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "content_type",
                    models.CharField(blank=True, help_text="As claimed by others.", max_length=100),
                ),
                ("size", models.PositiveIntegerField(default=0)),
                ("content", models.BinaryField(default=b"")),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="inbox.message",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("note", "Private note"), ("call", "Phone call")],
                        default="note",
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                (
                    "reached_her",
                    models.BooleanField(default=False, help_text="For a call: she answered."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="inbox.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("blind", "Random sample"),
                            ("disputed", "Doubtful labels"),
                            ("unsure", "Hard messages"),
                        ],
                        max_length=10,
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
                    "decision_id",
                    models.BigIntegerField(help_text="None if no label was changed.", null=True),
                ),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "label",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="inbox.message",
                    ),
                ),
                (
                    "nurse",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("written_at", models.DateTimeField()),
                ("window_opened_at", models.DateTimeField(null=True)),
                ("number", models.CharField(blank=True, max_length=255)),
                ("user_id", models.CharField(blank=True, max_length=255)),
                ("record_id", models.CharField(blank=True, max_length=255)),
                ("via", models.CharField(max_length=10)),
                ("our_number", models.CharField(blank=True, max_length=255)),
                ("account", models.CharField(blank=True, max_length=255)),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inbox.channel",
                    ),
                ),
                (
                    "contact",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="routes",
                        to="inbox.contact",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=100)),
                ("text", models.TextField(max_length=4096)),
                ("language", models.CharField(default="en", max_length=35)),
                (
                    "suits_baby_loss",
                    models.BooleanField(
                        default=False,
                        help_text="Only these are offered in a conversation with the baby-loss flag.",
                        verbose_name="suitable after the loss of a baby",
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="offered to nurses")),
                (
                    "topics",
                    models.ManyToManyField(
                        blank=True,
                        limit_choices_to={"is_retired": False, "scheme": "topic"},
                        related_name="+",
                        to="triage.label",
                    ),
                ),
                (
                    "translation_of",
                    models.ForeignKey(
                        blank=True,
                        limit_choices_to={"translation_of": None},
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="translations",
                        to="inbox.savedanswer",
                    ),
                ),
            ],
            options={
                "ordering": ("title", "language"),
            },
        ),
        migrations.CreateModel(
            name="Wait",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("replied", "Replied"),
                            ("phoned", "Phoned"),
                            ("closed", "Closed"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "band",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Emergency"),
                            (1, "Urgent"),
                            (2, "Needs a look"),
                            (3, "Routine"),
                        ]
                    ),
                ),
                ("language", models.CharField(blank=True, max_length=35)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="waits",
                        to="inbox.conversation",
                    ),
                ),
                (
                    "nurse",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        blank=True,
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
            name="Reply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Chosen by the sender; equal for repeats.", max_length=255
                    ),
                ),
                ("text", models.TextField()),
                (
                    "question_id",
                    models.BigIntegerField(help_text="The message that it answers.", null=True),
                ),
                (
                    "seen",
                    models.BigIntegerField(
                        default=0, help_text="The last message its author had seen."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("sending", "Sending"),
                            ("unknown", "Unknown"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("delivered", "Delivered"),
                            ("read", "Read"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "problem",
                    models.CharField(blank=True, help_text="Why it has not gone.", max_length=300),
                ),
                (
                    "returned_at",
                    models.DateTimeField(help_text="When it put her back in the queue.", null=True),
                ),
                (
                    "is_template",
                    models.BooleanField(default=False, help_text="It asks her to write again."),
                ),
                ("external_id", models.CharField(blank=True, max_length=255)),
                (
                    "reference",
                    models.CharField(blank=True, help_text="New for each attempt.", max_length=32),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("attempted_at", models.DateTimeField(null=True)),
                (
                    "next_call_at",
                    models.DateTimeField(help_text="To try again, or ask how it went.", null=True),
                ),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inbox.channel",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="inbox.conversation",
                    ),
                ),
                (
                    "gateway",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "saved_answer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replies",
                        to="inbox.savedanswer",
                    ),
                ),
                (
                    "wait",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="reply",
                        to="inbox.wait",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "replies",
            },
        ),
        migrations.AddField(
            model_name="message",
            name="wait",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="inbox.wait",
            ),
        ),
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_moment", models.DateTimeField()),
                ("last_moment", models.DateTimeField()),
                (
                    "examples",
                    models.PositiveIntegerField(help_text="How many it covered when it was made."),
                ),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("restored_at", models.DateTimeField(null=True)),
                (
                    "is_applied",
                    models.BooleanField(
                        default=False, help_text="Every example is in line with it."
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "teacher",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ChannelProblem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=300)),
                ("times", models.PositiveIntegerField(default=1)),
                ("last_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="problems",
                        to="inbox.channel",
                    ),
                ),
            ],
            options={
                "ordering": ("-last_at",),
                "constraints": [
                    models.UniqueConstraint(fields=("channel", "text"), name="channel_problem")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("status", "waiting")),
                fields=["band", "due_at", "id"],
                name="queue_order",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("status", "waiting")),
                fields=["band", "waiting_since"],
                name="queue_wait",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("status", "closed")),
                fields=["-last_activity_at"],
                name="closed_recently",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("status", "snoozed")), fields=["snoozed_until"], name="snoozed"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("is_settled", False)), fields=["id"], name="unsettled"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("owner__isnull", False)), fields=["owner"], name="claimed"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("escalated_to__isnull", False)),
                fields=["escalated_to"],
                name="escalated",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("has_reply_trouble", True)), fields=["id"], name="reply_trouble"
            ),
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(fields=("conversation", "author"), name="draft"),
        ),
        migrations.AddConstraint(
            model_name="keptcall",
            constraint=models.UniqueConstraint(fields=("channel", "digest"), name="kept_call"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("kind", "blind"), ("scheme", "urgency")),
                fields=["made_at", "message"],
                name="decision_blind",
            ),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(
                condition=models.Q(("status", "waiting")), fields=["next_call_at"], name="to_fetch"
            ),
        ),
        migrations.AddConstraint(
            model_name="route",
            constraint=models.UniqueConstraint(fields=("contact", "channel"), name="route"),
        ),
        migrations.AddIndex(
            model_name="wait",
            index=models.Index(fields=["started_at", "id"], name="wait_started"),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("status", "queued")), fields=["id"], name="reply_queued"
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("status", "sending")), fields=["id"], name="reply_sending"
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("status", "failed")), fields=["id"], name="reply_failed"
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("status", "unknown")),
                fields=["reference"],
                name="reply_unknown",
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=["external_id"],
                name="reply_named",
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("next_call_at__isnull", False), ("status", "sent")),
                fields=["next_call_at"],
                name="reply_polled",
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("saved_answer__isnull", False)),
                fields=["id"],
                name="reply_saved",
            ),
        ),
        migrations.AddConstraint(
            model_name="reply",
            constraint=models.UniqueConstraint(
                fields=("conversation", "author", "key"), name="reply_key"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("is_waiting", True)),
                fields=["conversation"],
                name="message_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("is_history", False)), fields=["id"], name="message_live"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("is_history", False), ("urgency__isnull", False)),
                fields=["written_at", "arrival_band", "band", "id"],
                name="message_judged",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                fields=["topic", "suggested_topic", "written_at", "place"], name="topic_by_place"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=helpdesk.inbox.models.indexes.TrigramIndex(
                condition=models.Q(("is_waiting", False)), fields=["text"], name="message_words"
            ),
        ),
    ]
