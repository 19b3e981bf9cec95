from django.db import models

from helpdesk.triage.bands import FLOOR_CHOICES


class Scheme(models.TextChoices):
    """One question asked of every message. Each has its own classifier."""

    URGENCY = "urgency"
    TOPIC = "topic"
    SYNDROME = "syndrome"


class Label(models.Model):
    """An answer within a scheme. Never deleted, so that history stays readable."""

    scheme = models.CharField(max_length=10, choices=Scheme)
    slug = models.SlugField(max_length=60, db_index=False, allow_unicode=True)
    name = models.CharField(max_length=60)
    description = models.CharField(max_length=300, blank=True)
    position = models.PositiveSmallIntegerField(default=0)
    minimum_band = models.PositiveSmallIntegerField(
        "minimum urgency", choices=FLOOR_CHOICES, null=True, blank=True
    )
    target_minutes = models.PositiveIntegerField(
        "response target in minutes", null=True, blank=True
    )
    is_retired = models.BooleanField(default=False)
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    merged_at = models.DateTimeField(null=True, blank=True)
    emptied_at = models.DateTimeField(
        null=True, blank=True, help_text="After a merge: when the last finished move began."
    )

    class Meta:
        ordering = ("scheme", "position", "id")
        constraints = (models.UniqueConstraint(fields=("scheme", "slug"), name="label_slug"),)

    def __str__(self) -> str:
        return self.name
