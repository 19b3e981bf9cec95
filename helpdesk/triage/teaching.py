"""Saying what the model should know. The learner does the work later."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from helpdesk.triage.models import Example, TriageState
from helpdesk.triage.models.examples import DESK_WEIGHT

# Written out because `bulk_create` took a fifth of an import's time to build the same statement.
UPSERT = """
    INSERT INTO triage_example
        (source_id, scheme, label_id, text, language, taught_by_id, weight, taught_at, is_withheld)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, FALSE)
    ON CONFLICT (source_id, scheme) DO UPDATE SET
        label_id = excluded.label_id, is_withheld = FALSE,
        taught_by_id = excluded.taught_by_id, taught_at = excluded.taught_at
"""


class Lesson(NamedTuple):
    """A label for a text. No label withdraws the one given before."""

    source_id: int
    scheme: str
    label_id: int | None
    text: str
    language: str = ""
    teacher_id: int | None = None


def teach(lessons: Iterable[Lesson]) -> None:
    """Call inside the transaction that records the decisions. Empty text is never learned."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    if rows := [(*lesson, DESK_WEIGHT, now) for lesson in lessons if lesson.text.strip()]:
        with connection.cursor() as cursor:
            cursor.executemany(UPSERT, rows)


def forget(source_ids: Collection[int]) -> None:
    """Have these texts unlearned, their examples deleted and older model versions purged."""
    if Example.objects.filter(source_id__in=source_ids).update(label=None):
        TriageState.change(purge_requested=True)


def withhold_starter_examples(*, withheld: bool) -> int:
    """Withdraw every starter example, or restore them. Returns how many changed."""
    starter = Example.objects.filter(source_id=None)
    return starter.exclude(is_withheld=withheld).update(is_withheld=withheld)
