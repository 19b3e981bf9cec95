from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from helpdesk.inbox.models.messages import Message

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


class Attachment(models.Model):
    """What came beside her words: a file, a place or a contact card."""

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
    content = models.BinaryField(default=b"")  # Here, not on a disk, since hosts share none.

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
