"""Saying what the model should know. The learner does the work later."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.utils import timezone

from helpdesk.triage.models import Example, TriageState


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
    now = timezone.now()
    Example.objects.bulk_create(
        [
            Example(
                source_id=lesson.source_id,
                scheme=lesson.scheme,
                label_id=lesson.label_id,
                text=lesson.text,
                language=lesson.language,
                taught_by_id=lesson.teacher_id,
                taught_at=now,
            )
            for lesson in lessons
            if lesson.text.strip()
        ],
        update_conflicts=True,
        unique_fields=("source_id", "scheme"),
        update_fields=("label", "is_withheld", "taught_by", "taught_at"),
    )


def forget(source_ids: Collection[int]) -> None:
    """Have these texts unlearned, their examples deleted and older model versions purged."""
    if Example.objects.filter(source_id__in=source_ids).update(label=None):
        TriageState.change(purge_requested=True)


def withhold_starter_examples(*, withheld: bool) -> int:
    """Withdraw every starter example, or restore them. Returns how many changed."""
    starter = Example.objects.filter(source_id=None)
    return starter.exclude(is_withheld=withheld).update(is_withheld=withheld)
