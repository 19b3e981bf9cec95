"""Mothers and their conversations, with the waits, cases and opt-outs that belong to them."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.foreign_keys import optional_label, optional_user
from helpdesk.triage.bands import Band
from helpdesk.triage.signs.stages import Stage, recorded_stages

PREGNANCY = timedelta(weeks=40)
MOST_WEEKS_PREGNANT = 43


class Contact(models.Model):
    """A mother, or whoever writes."""

    address = models.CharField(  # noqa: DJ001 - rows with no sender must not collide
        max_length=255, unique=True, null=True, help_text="A number in E.164, or a provider's id."
    )
    name = models.CharField(max_length=150, blank=True)
    language = models.CharField(max_length=35, blank=True)
    language_lead = models.PositiveSmallIntegerField(
        null=True, help_text="Set if her language is a guess: how far it is ahead of any other."
    )
    place = models.CharField(max_length=150, blank=True)
    due_on = models.DateField(null=True, blank=True)
    baby_born_on = models.DateField(null=True, blank=True)
    registered_on = models.DateField(null=True, help_text="When the register last named her.")
    opted_out_at = models.DateTimeField(null=True, blank=True)
    opt_chosen_at = models.DateTimeField(null=True, help_text="When she last opted out or in.")

    class Meta:
        indexes = (models.Index(fields=("name",), condition=~Q(name=""), name="contact_named"),)

    def __str__(self) -> str:
        return f"Contact {self.pk}"  # This reaches logs and the audit trail, so no number.

    @property
    def is_language_stated(self) -> bool:
        return bool(self.language) and self.language_lead is None

    def state_language(self, code: str) -> None:
        """Someone has said what her language is, so no guess replaces it."""
        self.language, self.language_lead = code, None

    def stages_at(self, moment: datetime) -> list[Stage]:
        """What her details say of the day on which she wrote."""
        return recorded_stages(self.due_on, self.baby_born_on, timezone.localdate(moment))

    @property
    def weeks_pregnant(self) -> int | None:
        """Kept as a due date, so that it is still right next month."""
        if self.due_on is None or self.baby_born_on:
            return None
        weeks = (PREGNANCY - (self.due_on - timezone.localdate())).days // 7
        return weeks if weeks <= MOST_WEEKS_PREGNANT else None

    @weeks_pregnant.setter
    def weeks_pregnant(self, weeks: int | None) -> None:
        self.due_on = timezone.localdate() + PREGNANCY - timedelta(weeks=weeks) if weeks else None


class Conversation(models.Model):
    """A mother's thread, and her one row in the queue.

    The queue fields are worked out from her waiting messages by `inbox.ranking`.
    """

    class Status(models.TextChoices):
        WAITING = "waiting"
        SNOOZED = "snoozed"
        CLOSED = "closed"

    class RaisedBy(models.TextChoices):
        CASE = "case", "From her open case"
        QUESTION = "question", "From the nurse's question"

    contact = models.OneToOneField(Contact, models.CASCADE, related_name="conversation")
    status = models.CharField(max_length=10, choices=Status, default=Status.CLOSED)

    band = models.PositiveSmallIntegerField(choices=Band, default=Band.REVIEW)
    risk = models.FloatField(null=True)
    waiting_since = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)
    waiting_count = models.PositiveIntegerField(default=0)
    lead_message_id = models.BigIntegerField(null=True, help_text="The one that set the band.")
    topic = optional_label()
    signs = models.JSONField(default=list)
    undecided_text = models.TextField(blank=True, help_text="Her latest undecided words, joined.")
    raised_by = models.CharField(
        max_length=10, choices=RaisedBy, blank=True, help_text="Set if her words alone rank lower."
    )
    is_backlog = models.BooleanField(default=False, help_text="All that waits came in a file.")
    is_check = models.BooleanField(default=False, help_text="A check is due, and no message waits.")
    is_follow_up = models.BooleanField(default=False, help_text="This is not a first wait.")

    # Copied from the open case, so that ranking needs no query.
    case_band = models.PositiveSmallIntegerField(choices=Band, null=True)
    check_due_at = models.DateTimeField(null=True, help_text="Set once its check has come due.")

    last_message_id = models.BigIntegerField(null=True)
    last_activity_at = models.DateTimeField(
        default=timezone.now, null=True, help_text="None if she is registered and has not written."
    )
    revision = models.PositiveIntegerField(default=0, help_text="Moves on with every change.")
    is_settled = models.BooleanField(default=True, help_text="Needs no rescore of its own.")

    owner = optional_user()
    claimed_until = models.DateTimeField(null=True)
    handed_over_by = optional_user()  # Set until the owner takes the conversation up.
    escalated_to = optional_user()
    snoozed_until = models.DateTimeField(null=True)
    snooze_reason = models.CharField(max_length=200, blank=True)
    may_be_unsafe = models.BooleanField("may not be safe to reply", default=False)
    has_lost_baby = models.BooleanField("baby loss", default=False)
    may_have_lost_baby = models.BooleanField("possible baby loss", default=False)
    has_reply_trouble = models.BooleanField(default=False)
    alerted_at = models.DateTimeField(null=True, help_text="When on-call admins were e-mailed.")
    paged_at = models.DateTimeField(null=True, help_text="When someone on call was last paged.")

    class Meta:
        indexes = (
            models.Index(
                fields=("band", "is_backlog", "is_check", "due_at", "id"),
                condition=Q(status="waiting"),
                name="queue_order",
            ),
            models.Index(
                fields=("band", "waiting_since", "is_follow_up"),
                condition=Q(status="waiting"),
                name="queue_wait",
            ),
            models.Index(
                fields=("-last_activity_at",), condition=Q(status="closed"), name="closed_recently"
            ),
            # Were it not keyed by status, SQLite would count these through a larger index.
            models.Index(
                fields=("status",), condition=Q(status="waiting", is_backlog=True), name="backlog"
            ),
            models.Index(fields=("snoozed_until",), condition=Q(status="snoozed"), name="snoozed"),
            models.Index(fields=("id",), condition=Q(is_settled=False), name="unsettled"),
            models.Index(fields=("owner",), condition=Q(owner__isnull=False), name="claimed"),
            models.Index(
                fields=("escalated_to",), condition=Q(escalated_to__isnull=False), name="escalated"
            ),
            models.Index(fields=("id",), condition=Q(has_reply_trouble=True), name="reply_trouble"),
        )

    def __str__(self) -> str:
        return f"Conversation {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.status != self.Status.CLOSED

    @property
    def holder(self) -> User | None:
        """Who holds it now. A claim lapses with time, or when its owner is deactivated."""
        if self.claimed_until is None or self.claimed_until <= timezone.now():
            return None
        owner: User | None = self.owner
        return owner if owner and owner.is_active else None


class Wait(models.Model):
    """A finished wait: from a mother's first unanswered message until a person dealt with it.

    Reports rely on this: a wait is added or deleted, and is edited only by a topic's merge, or by
    a change of place that is counted in `moves`.
    """

    class Outcome(models.TextChoices):
        REPLIED = "replied"
        PHONED = "phoned"
        CLOSED = "closed"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="waits")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    band = models.PositiveSmallIntegerField(choices=Band)
    topic = optional_label()
    language = models.CharField(max_length=35, blank=True)
    place = models.CharField(max_length=150, blank=True)
    moves = models.PositiveIntegerField(default=0, help_text="How often its place has changed.")
    nurse = optional_user()
    is_check = models.BooleanField(default=False)
    is_follow_up = models.BooleanField(
        default=False, help_text="A check, a follow-up or a reopening: never a first reply."
    )

    class Meta:
        indexes = (
            models.Index(fields=("started_at", "id"), name="wait_started"),
            models.Index(
                fields=("started_at", "moves"), condition=Q(moves__gt=0), name="wait_moved"
            ),
        )

    def __str__(self) -> str:
        return f"Wait {self.pk}"


class KeptFlags(models.Model):
    """All that stays of an erased mother. See `inbox.kept_flags`."""

    digest = models.CharField(max_length=64, primary_key=True, help_text="Of her address, keyed.")
    key_mark = models.CharField(max_length=64, help_text="Tells which secret key made the digest.")
    opted_out_at = models.DateTimeField(null=True)
    may_be_unsafe = models.BooleanField(default=False)

    def __str__(self) -> str:
        return "Kept flags"


class Case(models.Model):
    """A mother who is followed until a nurse records how things turned out."""

    class Outcome(models.TextChoices):
        REACHED_CARE = "reached_care", "Reached care"
        RESOLVED_AT_HOME = "resolved_at_home", "Resolved at home"
        NOT_URGENT = "not_urgent", "Not urgent after all"
        DECLINED_CARE = "declined_care", "Declined care"
        UNREACHABLE = "unreachable", "Could not be reached"
        DIED = "died", "Died"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="cases")
    message_id = models.BigIntegerField(null=True, help_text="The message that it began with.")
    band = models.PositiveSmallIntegerField(choices=Band)
    nurse = optional_user()  # Whoever last answered, phoned or confirmed the mother.
    opened_at = models.DateTimeField(default=timezone.now)
    check_back_at = models.DateTimeField()
    referred_to = models.CharField(max_length=200, blank=True)

    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    note = models.TextField(blank=True)
    closed_at = models.DateTimeField(null=True)
    closed_by = optional_user()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("conversation",), condition=Q(closed_at=None), name="one_open_case"
            ),
        )
        indexes = (
            models.Index(fields=("check_back_at",), condition=Q(closed_at=None), name="case_check"),
            models.Index(fields=("opened_at",), name="case_opened"),
            models.Index(fields=("closed_at", "outcome"), name="case_closed"),
        )

    def __str__(self) -> str:
        return f"Case {self.pk}"
