from datetime import time

from django.core.validators import MinValueValidator
from django.db import models

from helpdesk.triage.models import SingleRow


def weekdays() -> list[int]:
    return [0, 1, 2, 3, 4]


class Desk(SingleRow):
    """How this desk works, and when its worker was last heard from."""

    country = models.CharField(max_length=2, blank=True, help_text="Empty until one is chosen.")
    time_zone = models.CharField(max_length=64, blank=True)
    opens_at = models.TimeField(default=time(8))
    closes_at = models.TimeField(default=time(17))
    open_days = models.JSONField(default=weekdays, blank=True, help_text="Monday is 0.")
    out_of_hours_notice = models.TextField(max_length=1000, blank=True)
    urgent_out_of_hours_notice = models.TextField(max_length=1000, blank=True)
    emergency_check_minutes = models.PositiveIntegerField(
        default=120, validators=(MinValueValidator(1),), help_text="Until a silent case is checked."
    )
    urgent_check_minutes = models.PositiveIntegerField(
        default=24 * 60, validators=(MinValueValidator(1),)
    )
    retention_days = models.PositiveIntegerField(
        null=True, blank=True, validators=(MinValueValidator(1),)
    )
    erased_at = models.DateTimeField(
        null=True, editable=False, help_text="Set from an erasure until its last traces are gone."
    )
    worker_seen_at = models.DateTimeField(null=True, editable=False)


class Clinic(models.Model):
    """A place in the programme's list. `inbox.clinics` matches typed places to it."""

    name = models.CharField(max_length=150)
    district = models.CharField(max_length=100, blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def other_spellings(self) -> list[str]:
        return sorted(each.text for each in self.spellings.all() if each.text != self.name)


class Spelling(models.Model):
    """One way of writing a clinic's name. The name itself has one too."""

    key = models.TextField(unique=True, help_text="The text, whatever its case and spacing.")
    text = models.CharField(max_length=150)
    clinic = models.ForeignKey(Clinic, models.CASCADE, related_name="spellings")

    def __str__(self) -> str:
        return self.text
