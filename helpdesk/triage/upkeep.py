"""The learner's occasional work: refitting the blend, taking snapshots and rebuilding."""

import random
import uuid
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import Case, F, QuerySet, When
from django.db.models.functions import Length
from django.utils import timezone

from classifier import TextClassifier, featurise
from helpdesk.triage.bands import Band
from helpdesk.triage.learning import (
    BATCH,
    NO_VECTOR,
    OvertakenError,
    Weighed,
    new_model,
    publishing,
)
from helpdesk.triage.model_cache import current_assessor, local_copy, request_rebuild
from helpdesk.triage.models import (
    MODEL_NAMES,
    STARTER,
    Example,
    Label,
    ModelVersion,
    Scheme,
    TriageState,
)
from helpdesk.triage.risk import MOST_ROUTINE_PER_URGENT, trust_in_desk

SAMPLE = 5_000
FEWEST_STARTERS = 250
MOST_READ_FOR_SAMPLE = 100_000
FEWEST_CHANGES_TO_REFIT = 50
MOST_DELTAS = 300
MOST_DELTA_BYTES = 20_000_000

LEARNED = ("text", "learned_label", "learned_weight")
LEARNED_VECTOR = Case(When(is_vector_new=False, then="vector"))


def refit_blends() -> bool:
    """Refit each blend whose examples have changed by a tenth. Returns whether any was."""
    state = TriageState.load()
    due = [
        scheme
        for scheme, changes in state.unfitted.items()
        if changes >= max(FEWEST_CHANGES_TO_REFIT, min(state.examples[scheme], SAMPLE) // 10)
    ]
    if not due:
        return False
    models = current_assessor().models
    steps = []
    for scheme in models.keys() & due:
        with local_copy.lock:
            try:
                _fit_blend(models[scheme], scheme, state)
            except ValueError:
                # The sample is not in the model: either it has moved on, or it is wrong.
                if TriageState.load().version == state.version:
                    request_rebuild()
                raise OvertakenError from None
            steps.append(ModelVersion(scheme=scheme, blend=models[scheme].blend.to_dict()))
        state.unfitted[scheme] = 0
    with publishing(state) as number:
        for step in steps:
            step.number = number
        ModelVersion.objects.bulk_create(steps)
    return True


def take_snapshots() -> None:
    """Fold a long run of deltas into one snapshot, and delete the versions before it.

    After an erasure this is done at once, because the deltas hold traces of her words.
    """
    state = TriageState.load()
    # Only what is being forgotten holds a purge up. On a busy desk something is always pending.
    unforgotten = Example.objects.filter(is_pending=True, label=None)
    is_due = state.purge_due_at is not None and state.purge_due_at <= timezone.now()
    is_purge = is_due and not unforgotten.exists()
    # Grouped here, because SQLite would read every delta whole in order to group them.
    deltas = ModelVersion.objects.filter(is_snapshot=False)
    runs: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for scheme, number, size in deltas.values_list("scheme", "number", Length("added")):
        runs[scheme][number] = size or 0
    due = {
        scheme: max(sizes)
        for scheme, sizes in runs.items()
        if is_purge or len(sizes) > MOST_DELTAS or sum(sizes.values()) > MOST_DELTA_BYTES
    }
    if not due and not is_purge:
        return
    models = current_assessor().models
    with local_copy.lock:
        if local_copy.version != state.version or len(models) < len(MODEL_NAMES):
            raise OvertakenError
        # A snapshot takes the number of the last delta, so up-to-date processes need not load it.
        snapshots = [_snapshot(scheme, models[scheme], last) for scheme, last in due.items()]
    with transaction.atomic():
        if not TriageState.objects.filter(version=state.version).update(version=F("version")):
            raise OvertakenError
        ModelVersion.objects.filter(scheme__in=due).delete()
        ModelVersion.objects.bulk_create(snapshots)
        if is_purge and not unforgotten.exists():
            TriageState.change(purge_due_at=None)


def rebuild() -> None:
    """Train every model afresh from what has been learned, and replace all stored versions."""
    state = TriageState.load()
    total, done = max(sum(state.examples.values()), 1), 0
    state.has_meaning = state.wants_meaning
    vector = LEARNED_VECTOR if state.has_meaning else NO_VECTOR
    snapshots = []
    for scheme in MODEL_NAMES:
        model, count, last_id = new_model(scheme), 0, 0
        rows = _learned(scheme).order_by("id").values_list(*LEARNED, vector, "id")
        while batch := list(rows.filter(id__gt=last_id)[:BATCH]):
            texts, labels, weights, vectors, ids = zip(*batch, strict=True)
            model.learn(featurise(texts, vectors), labels, weights)
            count, done, last_id = count + len(batch), done + len(batch), ids[-1]
            TriageState.objects.filter(version=state.version).update(
                rebuild_percent=min(100 * done // total, 99)
            )
        _fit_blend(model, scheme, state)
        snapshots.append(_snapshot(scheme, model, state.version + 1))
        state.examples[scheme], state.unfitted[scheme] = count, 0

    state.lineage = uuid.uuid4()
    with publishing(state):
        ModelVersion.objects.all().delete()
        ModelVersion.objects.bulk_create(snapshots)
        TriageState.change(rebuild_percent=None, has_meaning=state.has_meaning)


def _learned(scheme: str) -> QuerySet[Example]:
    learned = Example.objects.filter(learned_label__isnull=False)
    if scheme == STARTER:
        return learned.filter(scheme=Scheme.URGENCY, source_id=None)
    return learned.filter(scheme=scheme)


def thin_routine(own: Iterable[Weighed], routine_id: int) -> tuple[list[Weighed], float]:
    """The distinct examples, less a random share of the routine ones, and the trust they earn.

    Fitted where one message in fifty is urgent, the blend would learn that missing them is cheap.
    """
    copies = Counter(own)
    urgent = sum(label_id != routine_id for _, label_id, _ in copies)
    routine = sum(count for (_, label_id, _), count in copies.items() if label_id == routine_id)
    kept_share = MOST_ROUTINE_PER_URGENT * urgent / max(len(copies) - urgent, 1)
    chance = random.Random(0)
    kept = [each for each in copies if each[1] != routine_id or chance.random() < kept_share]
    return kept, trust_in_desk(urgent, routine)


def sample_for_blend(own: Iterable[Weighed], starter: Sequence[Weighed]) -> list[Weighed]:
    """The desk's own examples in the order given, each once, topped up with starter examples.

    Fitted on a flood of thank-yous or one narrow import, the blend misjudges every other message.
    Leaving out copies, and always keeping a few starters, prevents that.
    """
    room = SAMPLE - min(FEWEST_STARTERS, len(starter))
    distinct: dict[Weighed, None] = {}
    for example in own:
        distinct[example] = None
        if len(distinct) == room:
            break
    return [*distinct, *starter[: SAMPLE - len(distinct)]]


def _fit_blend(model: TextClassifier, scheme: str, state: TriageState) -> None:
    ids: dict[Weighed, int] = {}

    def read(examples: QuerySet[Example]) -> Iterator[Weighed]:
        for text, label_id, weight, pk in examples.values_list(*LEARNED, "id").iterator():
            ids[text, label_id, weight] = pk
            yield text, label_id, weight

    rows = _learned(scheme)
    starter = sorted(read(rows.filter(source_id=None)), key=lambda row: zlib.crc32(row[0].encode()))
    if scheme == Scheme.URGENCY and starter:
        # A label given beside the suggestion tends to echo it, and would flatter the model.
        rows = rows.filter(is_blind=True)
    own: Iterable[Weighed]
    own = read(rows.exclude(source_id=None).order_by("-id")[:MOST_READ_FOR_SAMPLE])
    if scheme == Scheme.URGENCY:
        routine = Label.objects.get(scheme=scheme, slug=Band.ROUTINE.slug)
        own, state.trust = thin_routine(own, routine.pk)
    if sample := sample_for_blend(own, starter):
        texts, label_ids, weights = zip(*sample, strict=True)
        vectors = _read_vectors([ids[each] for each in sample]) if state.has_meaning else None
        model.calibrate(featurise(texts, vectors), label_ids, weights)


def _read_vectors(ids: Sequence[int]) -> list[bytes | None]:
    found = dict(Example.objects.filter(pk__in=ids).values_list("id", LEARNED_VECTOR))
    return list(map(found.get, ids))


def _snapshot(scheme: str, model: TextClassifier, number: int) -> ModelVersion:
    return ModelVersion(scheme=scheme, number=number, is_snapshot=True, added=model.to_bytes())
