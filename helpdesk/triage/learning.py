"""Learning pending examples, each exactly once.

The slow work happens outside any transaction. It is then published in one short transaction,
and only if no other learner has published since it began.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from classifier import TextClassifier
from helpdesk.sql import for_update
from helpdesk.triage.models import Example, ModelVersion, Scheme, TriageState

BATCH = 5_000


class OvertakenError(Exception):
    """Another learner published first, so this one's work is out of date."""


@contextmanager
def publishing(state: TriageState) -> Iterator[int]:
    """A transaction that holds the next version number, and saves the state's tallies with it."""
    with transaction.atomic():
        won = TriageState.objects.filter(version=state.version).update(version=state.version + 1)
        if not won:
            raise OvertakenError
        state.version += 1
        yield state.version
        state.save(update_fields=("examples", "unfitted", "learned_at", "lineage"))


def learn_pending() -> int:
    """Learn one batch and publish it as a delta. Returns how many examples it dealt with."""
    state = TriageState.load()  # Before the examples, so that any later change overtakes us.
    pending = list(
        Example.objects.filter(is_pending=True)
        .defer("taught_at", "language")
        .order_by("id")[:BATCH]
    )
    if not pending:
        return 0

    deltas = []
    for scheme in Scheme:
        changed = [e for e in pending if e.scheme == scheme]
        added = [(e, e.wanted_label_id) for e in changed if e.wanted_label_id]
        removed = [(e, e.learned_label_id) for e in changed if e.learned_label_id]
        if added or removed:
            deltas.append(ModelVersion(scheme=scheme, added=_count(added), removed=_count(removed)))
            state.examples[scheme] = state.examples.get(scheme, 0) + len(added) - len(removed)
            state.unfitted[scheme] = state.unfitted.get(scheme, 0) + len(changed)
            state.learned_at = timezone.now()

    with publishing(state) as number:
        for delta in deltas:
            delta.number = number
        ModelVersion.objects.bulk_create(deltas)
        _mark_learned(pending)
    return len(pending)


def _count(labelled: Sequence[tuple[Example, int]]) -> bytes | None:
    if not labelled:
        return None
    shard = TextClassifier()
    shard.learn(
        [example.text for example, _ in labelled],
        [label_id for _, label_id in labelled],
        [example.weight for example, _ in labelled],
    )
    return shard.to_bytes()


def _mark_learned(examples: Sequence[Example]) -> None:
    """Record what was learned. An example relabelled meanwhile simply stays pending."""
    if for_update():  # In the order that `teach` takes them, or the two could deadlock.
        rows = Example.objects.filter(pk__in=[example.pk for example in examples])
        list(rows.order_by("source_id", "scheme").select_for_update().values_list("id"))
    by_label: defaultdict[int | None, list[int]] = defaultdict(list)
    for example in examples:
        by_label[example.wanted_label_id].append(example.pk)
    for label_id, ids in by_label.items():
        Example.objects.filter(pk__in=ids).update(learned_label=label_id)
    Example.objects.filter(pk__in=by_label[None], label=None).delete()
