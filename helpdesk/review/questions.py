"""Choosing the messages to ask a nurse about: at random, or where the model doubts a label.

Every recent message has the same chance, whatever the model or a nurse made of it. Once drawn it
stays drawn until it is labelled, so reloading or passing cannot steer the sample. One that is
still waiting is kept for later: dropping it would favour messages that the model put first.
"""

import random
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Abs, Length
from django.utils import timezone

from classifier import Disagreement, featurise
from helpdesk.accounts.models import User
from helpdesk.inbox.models import Conversation, Decision, Message
from helpdesk.inbox.ranking import WORDED_KINDS, assess_messages
from helpdesk.review.models import Draw, Review
from helpdesk.triage.assessment import Assessment, Assessor
from helpdesk.triage.models import Example, Label, Scheme
from helpdesk.triage.withdrawals import withdrawn

RECENT = timedelta(days=14)
LAPSES_AFTER = timedelta(days=30)
"""A drawn message is not offered once it is this old, and accuracy figures look no further."""

HOLD = timedelta(minutes=30)
"""After this, a colleague may be given a message that was shown and left."""

BATCH = 200
MOST_KEPT_FOR_LATER = 50
"""Waiting messages kept by one draw. Reached only when nearly all recent ones are waiting."""

chance = random.Random()


LABELS_CHECKED = 600
LONGEST_CHECKED = 1_000
TEXTS_PER_LOCK = 100
"""Intake scores under the same lock, so it is held for milliseconds at a time."""

NEWEST_MESSAGES = 50_000
SHORTLIST = 60
SURE = 0.45
"""A risk further than this from even odds is not worth a nurse's time."""


class Dispute(NamedTuple):
    message: Message
    label: Label
    suggested: Label


class Disputes(NamedTuple):
    gravest: Dispute | None
    remaining: int
    older: int | None
    """Pass as `before` to check the labels before these."""


class HardMessage(NamedTuple):
    message: Message
    assessment: Assessment


def worded_messages() -> QuerySet[Message]:
    return Message.objects.filter(kind__in=WORDED_KINDS).exclude(text="")


def off_the_queue(scheme: str) -> QuerySet[Message]:
    """A topic can also flag the conversation, so for topics all of it must be closed."""
    answered = Message.objects.filter(is_waiting=False)
    if scheme == Scheme.TOPIC:
        return answered.filter(conversation__status=Conversation.Status.CLOSED)
    return answered


def next_blind_message(*, nurse: User) -> Message | None:
    """The message that the nurse holds, or else one drawn earlier, or else a new draw."""
    is_withdrawn = withdrawn("nurse", "made_at")
    _redraw_withdrawn(is_withdrawn)
    answers = Review.objects.filter(message=OuterRef("message"), kind=Review.Kind.BLIND)
    passed = answers.filter(nurse=nurse).exclude(is_withdrawn)
    # Not a join, which SQLite would start from a month of messages.
    askable = Message.objects.filter(
        pk=OuterRef("message"), is_waiting=False, written_at__gte=timezone.now() - LAPSES_AFTER
    )
    ready = Draw.objects.filter(~Exists(passed), Exists(askable))
    held = ready.filter(holder=nurse).select_related("message").order_by("-held_since")
    if not held.exists() and not _take_one(ready, nurse):
        _draw()
        _take_one(ready, nurse)
    draw = held.first()
    return draw.message if draw else None


def find_disputes(
    *, scheme: str, nurse: User, assessor: Assessor, before: int | None = None
) -> Disputes:
    """Among the desk's newest learned labels, those that all the other examples contradict."""
    learned = Example.objects.filter(
        scheme=scheme, source_id__gt=0, is_pending=False, is_withheld=False
    )
    if before:
        learned = learned.filter(source_id__lt=before)
    sample = list(
        learned.alias(length=Length("text"))
        .filter(length__lte=LONGEST_CHECKED)
        .only("source_id", "text", "label", "vector")
        .order_by("-source_id")[:LABELS_CHECKED]
    )
    offered = {label.pk: label for label in assessor.rules.choices(scheme)}
    found = sorted(_disagreements(sample, scheme, assessor), key=lambda d: d[1].label_probability)

    answered = Review.objects.filter(
        Q(label=OuterRef(scheme)) | Q(label=None, nurse=nurse),
        message=OuterRef("pk"),
        kind=Review.Kind.DISPUTED,
        scheme=scheme,
    ).exclude(withdrawn("nurse", "made_at"))
    askable = off_the_queue(scheme).filter(~Exists(answered), draw=None)
    messages = askable.in_bulk([example.source_id for example, _ in found])
    disputes = [
        Dispute(message, offered[int(doubt.label)], offered[int(doubt.suggested)])
        for example, doubt in found
        if (message := messages.get(example.source_id))
        and message.text == example.text  # A label for joined messages is not about this one.
        and message.decided_label_id(scheme) == doubt.label
        and {doubt.label, doubt.suggested} <= offered.keys()
    ]
    older = sample[-1].source_id if len(sample) == LABELS_CHECKED else None
    return Disputes(disputes[0] if disputes else None, len(disputes), older)


def find_hard_message(*, nurse: User, assessor: Assessor) -> HardMessage | None:
    """The unlabelled message nearest to even odds. One that the model cannot read comes first."""
    older = Message.objects.order_by("-id").values_list("id", flat=True)[NEWEST_MESSAGES:]
    newest = older.first() or 0
    passed = Review.objects.filter(message=OuterRef("pk"), kind=Review.Kind.UNSURE, nurse=nurse)
    unlabelled = (worded_messages() & off_the_queue(Scheme.URGENCY)).filter(
        ~Exists(passed), pk__gt=newest, urgency=None, draw=None
    )
    # Stored risks may be weeks old, so they choose only the shortlist.
    by_doubt = unlabelled.order_by(Abs(F("risk") - 0.5).asc(nulls_first=True), "-id")
    shortlist = list(by_doubt[:SHORTLIST])
    assessments = assess_messages(shortlist, assessor)
    hardest = min(map(HardMessage, shortlist, assessments), key=_sureness, default=None)
    return hardest if hardest and _sureness(hardest) <= SURE else None


def _redraw_withdrawn(is_withdrawn: Q) -> None:
    """A sample message is drawn again while its label is withdrawn, and no longer once restored."""
    labelled = Review.objects.filter(kind=Review.Kind.BLIND, label__isnull=False)
    has_label = Exists(labelled.filter(message=OuterRef("message")).exclude(is_withdrawn))
    if restored := list(Draw.objects.filter(has_label).values_list("id", flat=True)):
        Draw.objects.filter(pk__in=restored).delete()
    unlabelled = labelled.filter(
        is_withdrawn, ~has_label, made_at__gte=timezone.now() - LAPSES_AFTER, message__draw=None
    )
    draws = [Draw(message_id=pk) for pk in unlabelled.values_list("message", flat=True)]
    Draw.objects.bulk_create(draws, ignore_conflicts=True)


def _take_one(ready: QuerySet[Draw], nurse: User) -> bool:
    now = timezone.now()
    is_free = Q(holder=None) | Q(held_since__lt=now - HOLD)
    return any(
        Draw.objects.filter(is_free, pk=pk).update(holder=nurse, held_since=now)
        for pk in ready.filter(is_free).order_by("id").values_list("id", flat=True)[:BATCH]
    )


def _draw() -> None:
    """Draw until a message comes up that can be labelled now. If none can, draw nothing."""
    recent = Message.objects.filter(written_at__gte=timezone.now() - RECENT)
    ids = list(recent.values_list("id", flat=True))
    chance.shuffle(ids)
    labelled = Decision.objects.filter(message=OuterRef("pk"), kind=Decision.Kind.BLIND)
    undrawn = worded_messages().filter(~Exists(labelled), is_history=False, draw=None)

    drawn: list[int] = []
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        is_waiting = dict(undrawn.filter(pk__in=batch).values_list("id", "is_waiting"))
        for pk in filter(is_waiting.__contains__, batch):
            if not is_waiting[pk]:
                draws = [Draw(message_id=each) for each in (*drawn[:MOST_KEPT_FOR_LATER], pk)]
                Draw.objects.bulk_create(draws, ignore_conflicts=True)
                return
            drawn.append(pk)


def _sureness(candidate: HardMessage) -> float:
    assessment = candidate.assessment
    return abs((assessment.risk or 0) - 0.5) if assessment.is_readable else -1


def _disagreements(
    sample: Sequence[Example], scheme: str, assessor: Assessor
) -> Iterator[tuple[Example, Disagreement]]:
    for start in range(0, len(sample), TEXTS_PER_LOCK):
        with assessor.lock:
            model = assessor.models.get(scheme)
            if model is None:
                return
            # The model may have moved on since the examples were read, and lost a label.
            known = set(model.labels)
            chunk = [e for e in sample[start : start + TEXTS_PER_LOCK] if e.label_id in known]
            labels = [example.label_id or 0 for example in chunk]
            vectors = [example.vector for example in chunk] if assessor.encoder else None
            found = model.disagreements(featurise([e.text for e in chunk], vectors), labels)
        yield from ((chunk[doubt.position], doubt) for doubt in found)
