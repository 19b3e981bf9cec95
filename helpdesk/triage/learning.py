"""Learning pending examples, each exactly once.

The slow work happens outside any transaction. It is then published in one short transaction,
and only if no other learner has published since it began.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from django.db import transaction
from django.db.models import Case, When
from django.utils import timezone

from classifier import Features, TextClassifier, featurise
from helpdesk.sql import among_ids, fetch, for_update
from helpdesk.triage.models import Example, ModelVersion, Scheme, TriageState

BATCH = 15_000
MOST_SHARED_CHARACTERS = 3_000_000

Prepare = Callable[[tuple[str, ...]], Features | list[str]]


class Pending(NamedTuple):
    pk: int
    scheme: str
    text: str
    weight: int
    wanted: int | None
    learned: int | None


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
    wanted = Case(When(is_withheld=False, then="label"))
    rows = Example.objects.filter(is_pending=True).order_by("id")[:BATCH]
    columns = ("id", "scheme", "text", "weight", wanted, "learned_label")
    pending = list(map(Pending._make, rows.values_list(*columns)))
    if not pending:
        return 0

    # The schemes mostly learn the same texts, so they share the features if those are few enough.
    is_small = sum(len(example.text) for example in pending) <= MOST_SHARED_CHARACTERS
    prepare: Prepare = cache(featurise) if is_small else list
    deltas = []
    for scheme in Scheme:
        changed = [e for e in pending if e.scheme == scheme]
        added = [(e, e.wanted) for e in changed if e.wanted]
        removed = [(e, e.learned) for e in changed if e.learned]
        if added or removed:
            plus, minus = _count(added, prepare), _count(removed, prepare)
            deltas.append(ModelVersion(scheme=scheme, added=plus, removed=minus))
            state.examples[scheme] = state.examples.get(scheme, 0) + len(added) - len(removed)
            state.unfitted[scheme] = state.unfitted.get(scheme, 0) + len(changed)
            state.learned_at = timezone.now()

    with publishing(state) as number:
        for delta in deltas:
            delta.number = number
        ModelVersion.objects.bulk_create(deltas)
        _mark_learned(pending)
    return len(pending)


def _count(labelled: Sequence[tuple[Pending, int]], prepare: Prepare) -> bytes | None:
    if not labelled:
        return None
    shard = TextClassifier()
    shard.learn(
        prepare(tuple(example.text for example, _ in labelled)),
        [label_id for _, label_id in labelled],
        [example.weight for example, _ in labelled],
    )
    return shard.to_bytes()


def _mark_learned(examples: Sequence[Pending]) -> None:
    """Record what was learned. An example relabelled meanwhile simply stays pending."""
    if for_update():  # In the order that `teach` takes them, or the two could deadlock.
        rows = f"id IN {among_ids(example.pk for example in examples)} ORDER BY source_id, scheme"
        fetch(f"SELECT id FROM triage_example WHERE {rows}{for_update()}")
    by_label: defaultdict[int | None, list[int]] = defaultdict(list)
    for example in examples:
        by_label[example.wanted].append(example.pk)
    for label_id, ids in by_label.items():
        Example.objects.filter(pk__in=ids).update(learned_label=label_id)
    Example.objects.filter(pk__in=by_label[None], label=None).delete()
