"""What supervisors keep on the nurses' work. None of it is ever sent to the mother.

The pages are in the `supervision` app. These are here because the inbox and reports use them too.
"""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from helpdesk.foreign_keys import optional_user
from helpdesk.inbox.models.conversations import Conversation, Wait
from helpdesk.inbox.models.messages import Message
from helpdesk.inbox.models.replies import Reply


class SecondLook(models.Model):
    """A nurse's action that a supervisor should look over. See `inbox.second_looks`."""

    class Kind(models.TextChoices):
        LOWERED = "lowered", "Emergency lowered"
        UNANSWERED = "unanswered", "Emergency closed with no answer"
        UNREACHABLE = "unreachable", "Could not be reached"
        DIED = "died", "Died"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="second_looks")
    kind = models.CharField(max_length=15, choices=Kind)
    message_id = models.BigIntegerField(null=True, help_text="The one that made her urgent.")
    wait = models.ForeignKey(
        Wait, models.CASCADE, null=True, related_name="+", help_text="Reopen takes both back."
    )
    detail = models.TextField(blank=True, help_text="Her new band, or the nurse's reason.")
    nurse = optional_user()
    made_at = models.DateTimeField(default=timezone.now)
    cleared_by = optional_user()
    cleared_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return f"Second look {self.pk}"


class ReplyReview(models.Model):
    """A supervisor's mark on a reply, with a note for the nurse who wrote it."""

    class Mark(models.TextChoices):
        FINE = "fine", "Fine"
        NEEDS_A_WORD = "needs_a_word", "Needs a word"

    reply = models.OneToOneField(Reply, models.CASCADE, related_name="review")
    mark = models.CharField(max_length=15, choices=Mark)
    note = models.TextField(blank=True)
    supervisor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    made_at = models.DateTimeField(default=timezone.now)
    unread_by = optional_user()  # The nurse, from when a note is left until she has read it.

    class Meta:
        indexes = (
            models.Index(
                fields=("unread_by",), condition=Q(unread_by__isnull=False), name="review_unread"
            ),
        )

    def __str__(self) -> str:
        return f"Review of reply {self.reply_id}"


class ComplaintRecord(models.Model):
    """What was done about a complaint or a report of mistreatment."""

    message = models.OneToOneField(Message, models.CASCADE, related_name="complaint_record")
    referred_to = models.CharField(max_length=200, blank=True)
    referred_by = optional_user()
    referred_at = models.DateTimeField(null=True)
    resolution = models.TextField(blank=True)
    resolved_by = optional_user()
    resolved_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Complaint in message {self.message_id}"
