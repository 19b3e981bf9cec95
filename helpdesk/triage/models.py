"""Labels, languages, danger signs, examples, and the published models."""

import uuid
from dataclasses import replace
from functools import cache
from typing import Any, Self

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Case, F, Q, When
from django.utils import timezone

from helpdesk.foreign_keys import optional_user
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.bands import FLOOR_CHOICES
from helpdesk.triage.signs import Pack, shipped_packs

DESK_WEIGHT = 4
"""A starter example weighs 1 to 3, so a desk's own labels soon outweigh them."""

CONFIRMED_WEIGHT = 1
"""Sending a reply confirms the suggestion, whether or not the nurse checked it."""
STARTER = "starter"
"""The name of the urgency model that learns from starter examples alone."""
LANGUAGE = "language"
"""In place of a scheme, on nurses' corrections of a language and the labels that those use."""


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


class Language(models.Model):
    """A language that the desk reads, or once read. Its phrases are kept on the danger signs.

    Only what admins changed is stored here, so a better shipped pack arrives without undoing it.
    """

    code = models.CharField(max_length=35, unique=True)
    name = models.CharField(max_length=60)
    is_on = models.BooleanField(default=True)
    word_changes = models.JSONField(
        default=dict, help_text="By list, each word that was added (true) or removed (false)."
    )
    message_changes = models.JSONField(
        default=dict, help_text="By text, a starter message's sets of labels. None if removed."
    )

    def __str__(self) -> str:
        return self.name

    @property
    def shipped(self) -> Pack:
        """The pack that ships for it, which may be empty."""
        return shipped_packs().get(self.code) or Pack(self.code, self.name)

    @property
    def pack(self) -> Pack:
        words = dict(self.shipped.words)
        for name, changes in self.word_changes.items():
            listed = dict.fromkeys(words.get(name, ()), True) | changes
            words[name] = tuple(word for word, is_kept in listed.items() if is_kept)
        return replace(self.shipped, name=self.name, words=words)


class DangerSign(models.Model):
    """A named clinical or safety sign. Its phrases set a floor that the model cannot lower."""

    class Group(models.TextChoices):
        MOTHER = "mother"
        BABY = "baby"
        SAFETY = "safety"

    class Flag(models.TextChoices):
        UNSAFE = "unsafe", "May not be safe to reply"
        BABY_LOSS = "baby_loss", "Baby loss"

    slug = models.SlugField(max_length=80, unique=True, allow_unicode=True)
    name = models.CharField(max_length=80)
    group = models.CharField(max_length=10, choices=Group)
    minimum_band = models.PositiveSmallIntegerField("minimum urgency", choices=FLOOR_CHOICES)
    stage_minimums = models.JSONField(
        default=list, blank=True, help_text="Lines such as “baby under 2 months: Emergency”."
    )
    keeps_minimum = models.BooleanField(
        default=False, help_text="Even when told as past, in general or as hearsay."
    )
    flag = models.CharField(max_length=10, choices=Flag, blank=True)
    phrases = models.JSONField(default=dict, help_text="Lists of phrases, by language code.")
    exceptions = models.JSONField(default=list, blank=True)
    is_active = models.BooleanField(default=True)
    is_shipped = models.BooleanField(default=False, help_text="Its phrases began model-written.")
    shipped_edition = models.CharField(
        max_length=64, blank=True, help_text="The shipped version last taken, or declined."
    )
    is_flag_new = models.BooleanField(
        default=False, help_text="Its warning has yet to reach the mothers who already wait."
    )
    signed_off_by = models.CharField("clinician", max_length=150, blank=True)
    signed_off_at = models.DateTimeField(null=True, blank=True)
    sign_off_recorded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )

    class Meta:
        ordering = ("minimum_band", "id")

    def __str__(self) -> str:
        return self.name


class Example(models.Model):
    """A text with the label and weight wanted for it, and those last learned.

    People change only the first and the learner only the second, so neither can overwrite the
    other. The row is deleted only after it has been unlearned. Until then, one whose text has
    been replaced has a negative `source_id`, which leaves the source free for the new text.
    """

    scheme = models.CharField(max_length=10, choices=Scheme)
    source_id = models.BigIntegerField(
        null=True, help_text="The caller's id for the text. Starter examples have none."
    )
    text = models.TextField()
    language = models.CharField(max_length=35, blank=True)
    weight = models.PositiveSmallIntegerField(default=DESK_WEIGHT)
    label = models.ForeignKey(Label, models.PROTECT, null=True, related_name="examples")
    learned_label = models.ForeignKey(
        Label, models.PROTECT, null=True, related_name="+", db_index=False
    )
    learned_weight = models.PositiveSmallIntegerField(null=True)
    is_blind = models.BooleanField(
        default=False, help_text="Labelled without sight of a suggestion: sampled or imported."
    )
    is_withheld = models.BooleanField(default=False, help_text="Withdrawn, but can be restored.")
    taught_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    taught_at = models.DateTimeField(default=timezone.now)
    vector = models.BinaryField(null=True, help_text="Of the text, while meaning is on.")
    is_vector_new = models.BooleanField(
        default=False, db_default=False, help_text="It has yet to be learned with its vector."
    )
    is_pending = models.GeneratedField(
        expression=Case(
            When(label__isnull=True, then=True),
            When(is_vector_new=True, then=True),
            When(is_withheld=True, learned_label__isnull=True, then=False),
            When(
                is_withheld=False, learned_label=F("label"), learned_weight=F("weight"), then=False
            ),
            default=True,
        ),
        output_field=models.BooleanField(),
        db_persist=True,
    )

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("source_id", "scheme"), name="example_source"),
        )
        indexes = (
            models.Index(fields=("id",), condition=Q(is_pending=True), name="example_pending"),
            models.Index(fields=("id",), condition=Q(vector=None), name="example_to_encode"),
            models.Index(
                fields=("language", "label", "is_withheld", "source_id"), name="example_tally"
            ),
        )

    def __str__(self) -> str:
        return f"Example {self.pk}"

    @property
    def is_starter(self) -> bool:
        return self.source_id is None


class Withdrawal(models.Model):
    """What one person taught in a span of time, set aside until it is restored."""

    teacher = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    first_moment = models.DateTimeField()
    last_moment = models.DateTimeField()
    examples = models.PositiveIntegerField(help_text="How many it covered when it was made.")
    made_by = optional_user()
    made_at = models.DateTimeField(default=timezone.now)
    restored_at = models.DateTimeField(null=True)
    is_applied = models.BooleanField(default=False, help_text="Every example is in line with it.")

    def __str__(self) -> str:
        return f"Withdrawal {self.pk}"

    def covers(self, person: str, moment: str) -> Q:
        """The rows it is about, given the names of their fields for who and when."""
        span = (self.first_moment, self.last_moment)
        return Q(**{person: self.teacher_id, f"{moment}__range": span})


MODEL_NAMES = (*Scheme.values, STARTER)


class SingleRow(models.Model):
    """A table with exactly one row, made when the desk is installed."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def load(cls, *names: str) -> Self:
        """The row, with only the named fields if any are given."""
        rows: list[Self] = _find_row(cls, names)([1])
        if not rows:
            raise cls.DoesNotExist
        return rows[0]

    @classmethod
    def change(cls, **values: Any) -> None:
        cls._default_manager.update(**values)


class Policy(SingleRow):
    """The admins' choices that turn a risk into a band."""

    miss_cost = models.PositiveSmallIntegerField(
        "false alarms that one missed urgent message is worth",
        default=4,
        validators=(MinValueValidator(1), MaxValueValidator(100)),
    )
    review_target_minutes = models.PositiveIntegerField(
        "response target for “Needs a look”, in minutes",
        default=240,
        validators=(MinValueValidator(1),),
    )


class TriageState(SingleRow):
    """What each process watches to know that its copy of the rules or the model is out of date.

    The learner publishes by moving `version` on from the value it started with, so two learners
    can never both publish the same work.
    """

    rules_stamp = models.UUIDField(default=uuid.uuid4)
    lineage = models.UUIDField(default=uuid.uuid4, help_text="New with every rebuild.")
    version = models.PositiveBigIntegerField(default=0)
    learned_at = models.DateTimeField(null=True)
    examples = models.JSONField(default=dict, help_text="Number learned, by model.")
    unfitted = models.JSONField(default=dict, help_text="Changes since each blend was fitted.")
    trust = models.FloatField(
        default=0, help_text="How far the desk's urgency model replaces the starter model."
    )
    rebuild_percent = models.PositiveSmallIntegerField(
        null=True, help_text="Set from the request for a rebuild until it is published."
    )
    starter_digest = models.CharField(
        max_length=64, blank=True, help_text="Of the starter files that the desk last took in."
    )
    purge_due_at = models.DateTimeField(
        null=True, help_text="After an erasure: when to replace the versions that hold its traces."
    )

    encoder = models.CharField(
        max_length=16, blank=True, help_text="The digest of the one whose vectors are stored."
    )
    encoder_name = models.TextField(blank=True)
    encoder_baselines = models.BinaryField(
        default=b"", help_text="Its mean vectors of English and of nonsense."
    )
    wants_meaning = models.BooleanField(default=False, help_text="A rebuild learns the vectors.")
    has_meaning = models.BooleanField(default=False, help_text="The published models hold them.")
    encoder_seen_at = models.DateTimeField(null=True, help_text="When it last worked in a worker.")
    encoder_problem = models.TextField(blank=True)

    @property
    def encoder_in_use(self) -> str:
        return self.encoder if self.has_meaning else ""


class ModelVersion(models.Model):
    """One step in a model: a whole snapshot, or counts to add and to take away."""

    scheme = models.CharField(max_length=10, choices=[*Scheme.choices, (STARTER, "Starter")])
    number = models.PositiveBigIntegerField()
    is_snapshot = models.BooleanField(default=False)
    blend = models.JSONField(null=True)
    added = models.BinaryField(null=True)
    removed = models.BinaryField(null=True)

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint(fields=("number", "scheme"), name="model_version"),)

    def __str__(self) -> str:
        return f"{self.scheme} model, version {self.number}"


class LanguageModel(SingleRow):
    """The counts that name a message's language. The row is missing until they are learned."""

    digest = models.CharField(max_length=64, help_text="Of all that it was learned from.")
    counts = models.BinaryField()


@cache
def _find_row(model: type[SingleRow], names: tuple[str, ...]) -> PreparedFilter[Any]:
    """Nearly every request reads these rows, and some several times."""
    rows = model._default_manager
    return PreparedFilter(rows.only(*names) if names else rows.all(), "pk__in")
