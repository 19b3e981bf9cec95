"""Replies to mothers, and the saved answers that nurses start them from."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from helpdesk.foreign_keys import optional_link, optional_user
from helpdesk.inbox.models.conversations import Conversation, Wait
from helpdesk.inbox.models.indexes import TrigramIndex


class Reply(models.Model):
    """Something that the desk sends to a mother."""

    class Status(models.TextChoices):
        """In order: a report only ever moves a status down this list."""

        HELD = "held", "Held for a nurse"
        QUEUED = "queued"
        SENDING = "sending"
        UNKNOWN = "unknown"
        SENT = "sent"
        FAILED = "failed"
        DELIVERED = "delivered"
        READ = "read"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="replies")
    key = models.CharField(max_length=255, help_text="Chosen by the sender; equal for repeats.")
    author = optional_user()  # None for the out-of-hours notice.
    text = models.TextField()
    saved_answer = models.ForeignKey(
        "inbox.SavedAnswer", models.SET_NULL, null=True, related_name="replies"
    )
    question_id = models.BigIntegerField(null=True, help_text="The message that it answers.")
    seen = models.BigIntegerField(default=0, help_text="The last message its author had seen.")
    wait = models.OneToOneField(Wait, models.SET_NULL, null=True, related_name="reply")
    created_at = models.DateTimeField(default=timezone.now)

    channel = optional_link("inbox.Channel")  # None leaves it in the outbox for a gateway.
    gateway = optional_user()  # None lets any gateway collect it.
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    problem = models.CharField(max_length=300, blank=True, help_text="Why it has not gone.")
    returned_at = models.DateTimeField(null=True, help_text="When it put her back in the queue.")

    released_at = models.DateTimeField(null=True, help_text="When a nurse ended its hold.")
    warned_through = models.BigIntegerField(
        null=True, help_text="The last message seen by a nurse who knew that it may not be safe."
    )

    is_template = models.BooleanField(default=False, help_text="It asks her to write again.")
    external_id = models.CharField(max_length=255, blank=True)
    reference = models.CharField(max_length=32, blank=True, help_text="New for each attempt.")
    attempts = models.PositiveIntegerField(default=0)
    attempted_at = models.DateTimeField(null=True)
    next_call_at = models.DateTimeField(null=True, help_text="To try again, or ask how it went.")

    class Meta:
        verbose_name_plural = "replies"
        constraints = (
            models.UniqueConstraint(fields=("conversation", "author", "key"), name="reply_key"),
        )
        indexes = (
            models.Index(fields=("id",), condition=Q(status="held"), name="reply_held"),
            models.Index(fields=("id",), condition=Q(status="queued"), name="reply_queued"),
            models.Index(fields=("id",), condition=Q(status="sending"), name="reply_sending"),
            models.Index(fields=("id",), condition=Q(status="failed"), name="reply_failed"),
            models.Index(
                fields=("reference",), condition=Q(status="unknown"), name="reply_unknown"
            ),
            models.Index(fields=("external_id",), condition=~Q(external_id=""), name="reply_named"),
            models.Index(
                fields=("next_call_at",),
                condition=Q(status="sent", next_call_at__isnull=False),
                name="reply_polled",
            ),
            models.Index(
                fields=("id",), condition=Q(saved_answer__isnull=False), name="reply_saved"
            ),
            models.Index(fields=("created_at", "author", "id"), name="reply_by_date"),
            TrigramIndex(fields=("text",), name="reply_words"),
        )

    def __str__(self) -> str:
        return f"Reply {self.pk}"


class PastReply(models.Model):
    """What the service sent a mother from another system. It is only ever shown in her thread."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="past_replies")
    text = models.TextField(blank=True)
    created_at = models.DateTimeField(db_index=True, help_text="When it was sent.")
    external_id = models.CharField(max_length=255, blank=True)
    fingerprint = models.UUIDField(unique=True, help_text="Equal for repeats.")
    import_id = models.IntegerField(db_index=True)

    class Meta:
        verbose_name_plural = "past replies"

    def __str__(self) -> str:
        return f"Past reply {self.pk}"


class SavedAnswer(models.Model):
    """Wording that admins have approved for nurses to send."""

    title = models.CharField(max_length=100)
    text = models.TextField(max_length=4096)
    language = models.CharField(max_length=35, default="en")
    translation_of = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="translations",
        limit_choices_to={"translation_of": None},
    )
    topics = models.ManyToManyField(
        "triage.Label",
        blank=True,
        related_name="+",
        limit_choices_to={"scheme": "topic", "is_retired": False},
    )
    suits_baby_loss = models.BooleanField(
        "suitable after the loss of a baby",
        default=False,
        help_text="Only these are offered in a conversation with the baby-loss flag.",
    )
    is_active = models.BooleanField("offered to nurses", default=True)
    saved_at = models.DateTimeField(auto_now=True, db_index=True)

    class Meta:
        ordering = ("title", "language")

    def __str__(self) -> str:
        return f"{self.title} ({self.language})"
