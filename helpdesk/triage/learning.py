"""Learning pending examples, each exactly once.

The slow work happens outside any transaction. It is then published in one short transaction,
and only if no other learner has published since it began.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import BinaryField, Case, Value, When
from django.utils import timezone

from classifier import Features, TextClassifier, featurise
from helpdesk.triage.models import MODEL_NAMES, STARTER, Example, ModelVersion, Scheme, TriageState

BATCH = 15_000
MOST_SHARED_CHARACTERS = 3_000_000
NO_VECTOR = Value(None, BinaryField())

Weighed = tuple[str, int, int]
"""A text, its label's id and its weight."""

Counted = tuple[str, int, int, bytes | None]
"""The same, with the text's vector."""

Prepare = Callable[[tuple[str, ...], tuple[bytes | None, ...]], Features]


class Pending(NamedTuple):
    pk: int
    scheme: str
    text: str
    source_id: int | None
    wanted: int | None
    weight: int
    learned: int | None
    learned_weight: int
    vector: bytes | None
    is_vector_new: bool

    @property
    def learned_vector(self) -> bytes | None:
        return None if self.is_vector_new else self.vector

    def belongs_in(self, model_name: str) -> bool:
        if model_name == STARTER:
            return self.scheme == Scheme.URGENCY and self.source_id is None
        return self.scheme == model_name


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
        tallies = ("examples", "unfitted", "trust")
        state.save(update_fields=(*tallies, "learned_at", "lineage"))


def learn_pending() -> int:
    """Learn one batch and publish it as a delta. Returns how many examples it dealt with."""
    state = TriageState.load()  # Before the examples, so that any later change overtakes us.
    wanted = Case(When(is_withheld=False, then="label"))
    rows = Example.objects.filter(is_pending=True).order_by("id")[:BATCH]
    columns = ("id", "scheme", "text", "source_id", wanted, "weight")
    learned = ("learned_label", "learned_weight")
    vector = "vector" if state.has_meaning else NO_VECTOR
    pending = list(
        map(Pending._make, rows.values_list(*columns, *learned, vector, "is_vector_new"))
    )
    if not pending:
        return 0

    # The schemes mostly learn the same texts, so they share the features if those are few enough.
    is_small = sum(len(example.text) for example in pending) <= MOST_SHARED_CHARACTERS
    prepare: Prepare = cache(featurise) if is_small else featurise
    deltas = []
    for name in MODEL_NAMES:
        changed = [e for e in pending if e.belongs_in(name)]
        added = [(e.text, e.wanted, e.weight, e.vector) for e in changed if e.wanted]
        removed = [
            (e.text, e.learned, e.learned_weight, e.learned_vector) for e in changed if e.learned
        ]
        if added or removed:
            plus, minus = _count(name, added, prepare), _count(name, removed, prepare)
            deltas.append(ModelVersion(scheme=name, added=plus, removed=minus))
            state.examples[name] = state.examples.get(name, 0) + len(added) - len(removed)
            state.unfitted[name] = state.unfitted.get(name, 0) + len(changed)
            state.learned_at = timezone.now()

    with publishing(state) as number:
        for delta in deltas:
            delta.number = number
        ModelVersion.objects.bulk_create(deltas)
        _mark_learned(pending)
    return len(pending)


def new_model(name: str) -> TextClassifier:
    """Only the starter model changes seldom enough to afford a covariance for each label."""
    return TextClassifier(covariance="own" if name == STARTER else "shared")


def _count(name: str, examples: Sequence[Counted], prepare: Prepare) -> bytes | None:
    if not examples:
        return None
    texts, label_ids, weights, vectors = zip(*examples, strict=True)
    return new_model(name).learn(prepare(texts, vectors), label_ids, weights).to_bytes()


def _mark_learned(examples: Sequence[Pending]) -> None:
    """Record what was learned. An example relabelled meanwhile simply stays pending."""
    if connection.features.has_select_for_update:
        # In the order that `teach` takes them, or the two could deadlock.
        rows = Example.objects.filter(pk__in=[example.pk for example in examples])
        list(rows.select_for_update().order_by("source_id", "scheme").values_list("id"))
    if with_new_vectors := [example.pk for example in examples if example.is_vector_new]:
        Example.objects.filter(pk__in=with_new_vectors).update(is_vector_new=False)
    groups: defaultdict[tuple[int | None, int], list[int]] = defaultdict(list)
    for example in examples:
        groups[example.wanted, example.weight].append(example.pk)
    for (label_id, weight), ids in groups.items():
        Example.objects.filter(pk__in=ids).update(learned_label=label_id, learned_weight=weight)
        if label_id is None:
            Example.objects.filter(pk__in=ids, label=None).delete()
