"""A message's place in the queue."""

from django.db import models


class Band(models.IntegerChoices):
    """Smaller is more urgent, so the queue sorts upwards and `min` picks the highest band."""

    EMERGENCY = 0, "Emergency"
    URGENT = 1, "Urgent"
    REVIEW = 2, "Needs a look"
    ROUTINE = 3, "Routine"

    @property
    def slug(self) -> str:
        return self.name.lower()

    @classmethod
    def from_slug(cls, slug: str) -> "Band":
        return cls[slug.upper()]


URGENCIES = (Band.EMERGENCY, Band.URGENT, Band.ROUTINE)
"""The bands that are also urgency labels. Nobody can decide on "Needs a look"."""

FLOOR_CHOICES = [(band.value, band.label) for band in (Band.EMERGENCY, Band.URGENT)]
