"""Drawing recent messages by lot, to be labelled with the suggestion hidden.

Every recent message has the same chance, whatever the model or a nurse made of it. Once drawn it
stays drawn until it is labelled, so reloading or passing cannot steer the sample. One that is
still waiting is kept for later: dropping it would favour messages that the model put first.
"""

import random
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.models import Decision, Draw, Message, Review
from helpdesk.inbox.review.reach import worded_messages

RECENT = timedelta(days=14)
LAPSES_AFTER = timedelta(days=30)
"""From when it was written. Accuracy figures look no further for its label."""

HOLD = timedelta(minutes=30)
"""After this, a colleague may be given a message that was shown and left."""

BATCH = 200
MOST_KEPT_FOR_LATER = 50
"""At one draw. Reached only when nearly every recent message is still waiting."""

lot = random.Random()


def next_blind_message(*, nurse: User) -> Message | None:
    """The message she holds, or else one drawn earlier, or else a new draw."""
    passed = Review.objects.filter(message=OuterRef("message"), kind=Review.Kind.BLIND, nurse=nurse)
    # Not a join, which SQLite would start from a month of messages.
    askable = Message.objects.filter(
        pk=OuterRef("message"), is_waiting=False, written_at__gte=timezone.now() - LAPSES_AFTER
    )
    ready = Draw.objects.filter(~Exists(passed), Exists(askable))
    hers = ready.filter(holder=nurse).select_related("message").order_by("-held_since")
    if not hers.exists() and not _take_one(ready, nurse):
        _draw()
        _take_one(ready, nurse)
    draw = hers.first()
    return draw.message if draw else None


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
    lot.shuffle(ids)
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
