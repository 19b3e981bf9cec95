"""Mothers' messages, their attachments, and the labels that people gave them."""

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from helpdesk.foreign_keys import optional_label, optional_link, optional_user, suggested_label
from helpdesk.inbox.models.conversations import Conversation, Wait
from helpdesk.inbox.models.indexes import TrigramIndex
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Scheme

# Types that a browser shows without running anything, and their file endings.
SHOWN_TYPES = {
    "image/gif": "gif",
    "image/jpeg": "jpg",
    "image/png": "png",
    "image/webp": "webp",
    "audio/aac": "aac",
    "audio/mp3": "mp3",
    "audio/mp4": "m4a",
    "audio/mpeg": "mp3",
    "audio/ogg": "ogg",
    "audio/wav": "wav",
    "audio/webm": "weba",
    "video/mp4": "mp4",
    "video/webm": "webm",
}


class Message(models.Model):
    """Something that a mother sent."""

    class Kind(models.TextChoices):
        TEXT = "text"
        CHOICE = "choice", "Menu choice"
        EDIT = "edit", "Edited message"
        VOICE = "voice", "Voice note"
        AUDIO = "audio"
        IMAGE = "image", "Photo"
        VIDEO = "video"
        DOCUMENT = "document"
        LOCATION = "location"
        CONTACTS = "contacts", "Contact card"
        UNSUPPORTED = "unsupported", "Message that cannot be shown"
        STICKER = "sticker"
        REACTION = "reaction"
        REVOKE = "revoke", "She deleted a message"
        SYSTEM = "system", "Notice from the provider"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    channel = optional_link("inbox.Channel")
    posted_by = optional_user()
    sent_from = models.CharField(max_length=255, blank=True, help_text="As a channel gave it.")
    external_id = models.CharField(max_length=255, blank=True)
    quoted_id = models.CharField(
        max_length=255, blank=True, help_text="The external id of the message or reply it quotes."
    )
    fingerprint = models.UUIDField(null=True, unique=True, help_text="Equal for repeats.")
    import_id = models.IntegerField(null=True, help_text="Set if it came in a file.")

    kind = models.CharField(max_length=12, choices=Kind, default=Kind.TEXT)
    text = models.TextField(blank=True)
    language = models.CharField(max_length=35, blank=True)
    is_language_guessed = models.BooleanField(null=True, help_text="Detected, or copied from hers.")
    place = models.CharField(max_length=150, blank=True)
    is_place_assumed = models.BooleanField(null=True, help_text="It was copied from the mother's.")
    sent_at = models.DateTimeField(null=True, help_text="As the sender's clock had it.")
    received_at = models.DateTimeField()
    written_at = models.DateTimeField(
        db_index=True, help_text="When it was sent, or received if that is missing or doubtful."
    )
    is_history = models.BooleanField(default=False)
    is_waiting = models.BooleanField(default=False)
    reopened_at = models.DateTimeField(null=True, help_text="Starts a new wait after an answer.")
    is_follow_up = models.BooleanField(
        default=False, help_text="It came during a case, or answers a question about a symptom."
    )
    question_band = models.PositiveSmallIntegerField(
        choices=Band, null=True, help_text="What it means as an answer to the nurse's question."
    )
    wait = models.ForeignKey(
        Wait, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )

    # As things stand: rescored for as long as it waits.
    band = models.PositiveSmallIntegerField(choices=Band, default=Band.REVIEW)
    risk = models.FloatField(null=True)
    signs = models.JSONField(default=list)
    suggested_topic = suggested_label()
    suggested_syndrome = suggested_label()

    # As suggested on arrival: never changed, so that accuracy figures are honest.
    arrival_band = models.PositiveSmallIntegerField(choices=Band, default=Band.REVIEW)
    arrival_risk = models.FloatField(null=True)
    arrival_topic = suggested_label()
    arrival_syndrome = suggested_label()
    joined_band = models.PositiveSmallIntegerField(
        choices=Band, null=True, help_text="Set if it was flagged only when read with others."
    )

    # As people decided: one field per scheme, named after it.
    urgency = optional_label()
    topic = optional_label()
    syndrome = optional_label()
    urgency_by = optional_user()
    covers_through = models.BigIntegerField(
        null=True, help_text="The last message on screen when the row's urgency was decided."
    )

    class Meta:
        indexes = (
            models.Index(
                fields=("conversation",), condition=Q(is_waiting=True), name="message_waiting"
            ),
            models.Index(fields=("id",), condition=Q(is_history=False), name="message_live"),
            models.Index(
                fields=("written_at", "arrival_band", "band", "id"),
                condition=Q(is_history=False, urgency__isnull=False),
                name="message_judged",
            ),
            # Few messages are missed, so it can hold every column that counting them reads.
            models.Index(
                fields=(
                    *("written_at", "id", "place", "is_history"),
                    *("urgency", "arrival_band", "band", "joined_band"),
                    *("is_follow_up", "question_band", "conversation", "received_at"),
                ),
                condition=Q(
                    is_history=False,
                    urgency__isnull=False,
                    arrival_band__gt=Band.URGENT,
                    band__lte=Band.URGENT,
                    joined_band=None,
                ),
                name="message_missed",
            ),
            models.Index(
                fields=("topic", "suggested_topic", "written_at", "place"), name="topic_by_place"
            ),
            models.Index(
                fields=("written_at", "signs", "place"),
                condition=~Q(signs=[]),
                name="message_with_signs",
            ),
            models.Index(
                fields=("place", "written_at", "conversation", "language"), name="message_place"
            ),
            # Waiting messages are left out, so that intake and rescoring never pay for it.
            TrigramIndex(fields=("text",), condition=Q(is_waiting=False), name="message_words"),
        )

    def __str__(self) -> str:
        return f"Message {self.pk}"

    @property
    def is_placeholder(self) -> bool:
        """The provider could not pass it on, and may yet send the real one under the same id."""
        return self.kind == self.Kind.UNSUPPORTED

    @property
    def is_language_stated(self) -> bool:
        return bool(self.language) and not self.is_language_guessed

    @property
    def shown_topic_id(self) -> int | None:
        return self.topic_id or self.suggested_topic_id

    @property
    def shown_syndrome_id(self) -> int | None:
        return self.syndrome_id or self.suggested_syndrome_id

    def decided_label_id(self, scheme: str) -> int | None:
        label_id: int | None = getattr(self, f"{scheme}_id")
        return label_id


class Decision(models.Model):
    """A label that a person set, confirmed or withdrew. A later one never edits it."""

    class Kind(models.TextChoices):
        CHANGED = "changed"
        CONFIRMED = "confirmed"
        WITHDRAWN = "withdrawn"
        UNDONE = "undone"
        IMPORTED = "imported"
        BLIND = "blind", "Labelled with the suggestion hidden"

    message = models.ForeignKey(Message, models.CASCADE, related_name="decisions", db_index=False)
    scheme = models.CharField(max_length=10, choices=Scheme)
    label = optional_label()
    kind = models.CharField(max_length=10, choices=Kind)
    made_by = optional_user()
    made_at = models.DateTimeField(default=timezone.now)
    import_id = models.IntegerField(null=True, help_text="Set if it came in a file.")
    covers_through = models.BigIntegerField(null=True)
    judged_ids = models.JSONField(
        null=True,
        help_text="The messages whose joined text the label is about, or null for this one alone. "
        "Empty if it is true only because of a case or a question, and so teaches nothing.",
    )
    is_set_aside = models.BooleanField(
        null=True, help_text="Set while a withdrawal keeps it off a message that it had lowered."
    )

    class Meta:
        indexes = (
            models.Index(fields=("message", "scheme", "label", "kind"), name="decision_message"),
            models.Index(
                fields=("made_at", "message"),
                condition=Q(kind="blind", scheme="urgency"),
                name="decision_blind",
            ),
            models.Index(fields=("id",), condition=Q(is_set_aside=True), name="decision_set_aside"),
        )

    def __str__(self) -> str:
        return f"Decision {self.pk}"


class Attachment(models.Model):
    """What came with a message: a file, a place or a contact card."""

    class Status(models.TextChoices):
        NO_FILE = "no_file"
        WAITING = "waiting"
        STORED = "stored"
        FAILED = "failed"

    message = models.ForeignKey(Message, models.CASCADE, related_name="attachments")
    description = models.CharField(max_length=1_000, blank=True)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)

    source = models.TextField(blank=True, help_text="The provider's id for the file, or its URL.")
    status = models.CharField(max_length=10, choices=Status)
    problem = models.CharField(max_length=300, blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_call_at = models.DateTimeField(default=timezone.now)
    content_type = models.CharField(max_length=100, blank=True, help_text="As claimed by others.")
    size = models.PositiveIntegerField(default=0)
    content = models.BinaryField(default=b"")  # In the database, as hosts share no disk.

    class Meta:
        indexes = (
            models.Index(fields=("next_call_at",), condition=Q(status="waiting"), name="to_fetch"),
        )

    def __str__(self) -> str:
        return f"Attachment {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("attachment", args=[self.pk])

    @property
    def shown_as(self) -> str:
        """The word image, audio or video, or nothing for a file that can only be saved."""
        return self.content_type.partition("/")[0] if self.content_type in SHOWN_TYPES else ""
