from django.db import models


class Channel(models.Model):
    """A connection to one provider's number."""

    name = models.CharField(max_length=60, unique=True)
    kind = models.CharField(max_length=20)

    def __str__(self) -> str:
        return self.name
