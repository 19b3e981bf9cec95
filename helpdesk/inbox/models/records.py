"""What nurses keep beside a conversation. None of it is ever sent to the mother."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from helpdesk.foreign_keys import optional_user
from helpdesk.inbox.models.conversations import Case, Conversation, Wait
from helpdesk.inbox.models.indexes import TrigramIndex


class Note(models.Model):
    class Kind(models.TextChoices):
        NOTE = "note", "Private note"
        CALL = "call", "Phone call"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="notes")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.NOTE)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    text = models.TextField()
    reached_her = models.BooleanField(default=False, help_text="For a call: she answered.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = (TrigramIndex(fields=("text",), name="note_words"),)

    def __str__(self) -> str:
        return f"Note {self.pk}"


class Draft(models.Model):
    """One nurse's unsent words for one conversation."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="drafts")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    text = models.TextField()
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("conversation", "author"), name="draft"),)

    def __str__(self) -> str:
        return f"Draft {self.pk}"


class Event(models.Model):
    """A step in the handling of a conversation."""

    class Kind(models.TextChoices):
        CLAIMED = "claimed", "Claimed"
        RELEASED = "released", "Released"
        HANDED_OVER = "handed_over", "Handed over to"
        TAKEN_OVER = "taken_over", "Taken over from"
        ESCALATED = "escalated", "Escalated to"
        ACKNOWLEDGED = "acknowledged", "Escalation acknowledged"
        SNOOZED = "snoozed", "Snoozed"
        WOKEN = "woken", "Back from snooze"
        CLOSED = "closed", "Closed"
        REOPENED = "reopened", "Reopened"
        RETURNED = "returned", "Back in the queue"
        JOINED = "joined", "Joined with her other conversation"
        FLAGGED = "flagged", "Flag raised"
        UNFLAGGED = "unflagged", "Flag cleared"
        CASE_OPENED = "case_opened", "Case opened"
        CASE_CHANGED = "case_changed", "Case changed"
        CASE_CLOSED = "case_closed", "Case ended"
        UNDONE = "undone", "Undone"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=15, choices=Kind)
    actor = optional_user()
    colleague = optional_user()
    detail = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Event {self.pk}"


class Action(models.Model):
    """What a conversation's latest action changed, kept for as long as it can be undone."""

    class Kind(models.TextChoices):
        LABEL = "label", "label change"
        CLOSE = "close", "close"
        SNOOZE = "snooze", "snooze"
        CASE = "case", "case change"
        OUTCOME = "outcome", "outcome"
        LANGUAGE = "language", "language change"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="actions")
    nurse = optional_user()
    kind = models.CharField(max_length=10, choices=Kind)
    made_at = models.DateTimeField(default=timezone.now)
    seen = models.BigIntegerField(help_text="The mother's last message at the time.")
    row_changes = models.JSONField(help_text="By field, its values before and after.")
    decision_ids = models.JSONField()
    wait = models.ForeignKey(Wait, models.CASCADE, null=True, related_name="+")
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="+")
    case_before = models.JSONField(help_text="Empty if the action opened the case.")
    language_before = models.JSONField(null=True, help_text="What a corrected language replaced.")

    def __str__(self) -> str:
        return f"Action {self.pk}"
