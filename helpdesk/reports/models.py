from django.db import models


class WaitDay(models.Model):
    """The finished waits that began on one day, packed so that a year of them reads quickly.

    Only a copy: see `reports.wait_days`, which checks it against the waits at every reading.
    """

    day = models.DateField(primary_key=True)
    fingerprint = models.CharField(max_length=40)
    languages = models.JSONField(help_text="The codes that the packed rows refer to by position.")
    places = models.JSONField(default=list, help_text="Likewise, as they were typed.")
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"Waits of {self.day}"
