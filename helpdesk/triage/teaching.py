"""Saying what the model should know. The learner does the work later."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from helpdesk.bulk import insert_rows
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.models import DESK_WEIGHT, Example, TriageState

SOURCES_PER_QUERY = 1_000
RELABEL = """
    ON CONFLICT (source_id, scheme) DO UPDATE SET
        label_id = excluded.label_id, weight = excluded.weight, is_blind = excluded.is_blind,
        is_withheld = FALSE, taught_by_id = excluded.taught_by_id, taught_at = excluded.taught_at
"""

_lock_examples = PreparedFilter(
    Example.objects.select_for_update()
    .only("source_id", "scheme", "text")
    .order_by("source_id", "scheme"),
    "source_id__in",
)


class ExampleUpdate(NamedTuple):
    """A label for a text. No label withdraws the one given before."""

    source_id: int
    scheme: str
    label_id: int | None
    text: str
    language: str = ""
    taught_by_id: int | None = None
    weight: int = DESK_WEIGHT
    is_blind: bool = False


@transaction.atomic(savepoint=False)
def teach(updates: Iterable[ExampleUpdate]) -> None:
    """Call inside the transaction that records the decisions. Empty text is never learned."""
    latest = {update[:2]: update for update in updates}
    _detach_other_texts(latest)
    worded = sorted(update for update in latest.values() if update.text.strip())
    rest = (False, timezone.now())
    names = (*ExampleUpdate._fields, "is_withheld", "taught_at")
    insert_rows(Example, names, [update + rest for update in worded], RELABEL)


@transaction.atomic
def forget(source_ids: Iterable[int], *, purge_within: timedelta = timedelta()) -> None:
    """Have these texts unlearned, their examples deleted and older model versions purged.

    The purge is needed even with no examples: a label withdrawn earlier is still in the deltas.
    An example that looks unlearned cannot just be deleted, as a learner may be counting it.
    """
    request_purge(within=purge_within)  # First: the learner takes its locks in this order.
    Example.objects.filter(source_id__in=source_ids).update(label=None)


def request_purge(*, within: timedelta = timedelta()) -> None:
    """A purge rewrites the whole model, so a delay lets many erasures share one."""
    due_at = timezone.now() + within
    TriageState.change(purge_due_at=Least(Coalesce("purge_due_at", due_at), due_at))


def withhold_starter_examples(*, withheld: bool) -> int:
    """Withdraw every starter example, or restore them. Returns how many changed."""
    starter = Example.objects.filter(source_id=None)
    return starter.exclude(is_withheld=withheld).update(is_withheld=withheld)


def _detach_other_texts(updates: Mapping[tuple[int, str], ExampleUpdate]) -> None:
    """Make way for a source's new text, and leave its old one for the learner to unlearn.

    An example's text is never edited, since only the text that was counted can be subtracted.
    """
    source_ids = sorted({source_id for source_id, _ in updates})
    for start in range(0, len(source_ids), SOURCES_PER_QUERY):
        replaced = [
            each.pk
            for each in _lock_examples(source_ids[start : start + SOURCES_PER_QUERY])
            if (update := updates.get((each.source_id or 0, each.scheme)))
            and update.text != each.text
        ]
        if replaced:
            Example.objects.filter(pk__in=replaced).update(label=None, source_id=-F("id"))
