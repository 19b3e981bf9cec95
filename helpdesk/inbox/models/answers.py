from django.db import models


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

    class Meta:
        ordering = ("title", "language")

    def __str__(self) -> str:
        return f"{self.title} ({self.language})"
