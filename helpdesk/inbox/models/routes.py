"""The ways that a provider knows her. All of it goes when her contact does."""

from dataclasses import fields
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from helpdesk.channels.outbound import WHATSAPP, ReturnPath
from helpdesk.inbox.models.conversations import Contact

WINDOW = timedelta(hours=24)


class Alias(models.Model):
    """A provider's id for her, or a number that she had."""

    contact = models.ForeignKey(Contact, models.CASCADE, related_name="aliases")
    address = models.CharField(max_length=255, unique=True)
    held_until = models.DateTimeField(
        null=True, help_text="For a former number, which may since have gone to a stranger."
    )

    class Meta:
        verbose_name_plural = "aliases"

    def __str__(self) -> str:
        return f"Alias {self.pk}"


class Route(models.Model):
    """The way back to her on one channel, from her latest message there."""

    contact = models.ForeignKey(Contact, models.CASCADE, related_name="routes", db_index=False)
    channel = models.ForeignKey("inbox.Channel", models.CASCADE, related_name="+", db_index=False)
    written_at = models.DateTimeField()
    window_opened_at = models.DateTimeField(null=True)

    number = models.CharField(max_length=255, blank=True)
    user_id = models.CharField(max_length=255, blank=True)
    record_id = models.CharField(max_length=255, blank=True)
    via = models.CharField(max_length=10)
    our_number = models.CharField(max_length=255, blank=True)
    account = models.CharField(max_length=255, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("contact", "channel"), name="route"),)

    def __str__(self) -> str:
        return f"Route {self.pk}"

    @property
    def path(self) -> ReturnPath:
        return ReturnPath(**{each.name: getattr(self, each.name) for each in fields(ReturnPath)})

    @property
    def is_whatsapp(self) -> bool:
        return self.via == WHATSAPP

    @property
    def window_closes_at(self) -> datetime | None:
        return self.window_opened_at + WINDOW if self.window_opened_at else None

    @property
    def is_window_closed(self) -> bool:
        """WhatsApp carries free text only for 24 hours after her last message."""
        closes_at = self.window_closes_at
        return self.is_whatsapp and (closes_at is None or closes_at <= timezone.now())
