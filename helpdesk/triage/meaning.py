"""This process's encoder, the vectors of the examples, and whether meaning is in use.

The learner never needs the encoder. It learns an example by its words at once, and again when
the example has been given a vector, so learning goes on and stays exact if the encoder fails.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, TypedDict

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from helpdesk.encoder import EncoderError
from helpdesk.triage.models import Example, Scheme, TriageState

if TYPE_CHECKING:
    from helpdesk.encoder.encoding import Encoder

COMMAND_CORES = min(os.cpu_count() or 1, 4)
EXAMPLES_AT_ONCE = 1_200
LONGEST_SILENCE = timedelta(seconds=15)

_loaded: dict[str, "Encoder"] = {}
_loading = threading.Lock()


class MeaningStatus(TypedDict):
    status: Literal["off", "starting", "on", "failed"]
    model: str | None
    problem: str | None


def meaning_status() -> MeaningStatus:
    """With workers on several hosts, it is enough that one has the encoder."""
    state = TriageState.load(
        "wants_meaning", "has_meaning", "encoder_name", "encoder_seen_at", "encoder_problem"
    )
    if not state.wants_meaning:
        return MeaningStatus(status="off", model=None, problem=None)
    if not state.has_meaning:
        return MeaningStatus(status="starting", model=state.encoder_name, problem=None)
    if state.encoder_seen_at and abs(timezone.now() - state.encoder_seen_at) < LONGEST_SILENCE:
        return MeaningStatus(status="on", model=state.encoder_name, problem=None)
    problem = state.encoder_problem or "The outside worker is not running, or is still starting."
    return MeaningStatus(status="failed", model=state.encoder_name, problem=problem)


def encoders_folder() -> Path:
    folder: Path = settings.DATA_DIR / "encoders"
    return folder


def import_extra(name: str) -> ModuleType:
    try:
        return import_module(f"helpdesk.encoder.{name}")
    except ImportError as error:
        raise EncoderError(
            f"The meaning extra is not installed ({error}). "
            'In the Nursedesk folder, run: pip install ".[meaning]"'
        ) from error


def load_encoder(encoder: str, *, for_command: bool = False) -> "Encoder":
    """Once in a process, and never in a web server: LaBSE takes 600 MB.

    A person waits for a command, whereas a worker must leave cores free for the pages.
    """
    with _loading:
        if encoder not in _loaded:
            _loaded.clear()
            load, folder = import_extra("encoding").Encoder, encoders_folder() / encoder
            if not folder.is_dir():
                raise EncoderError("The encoder is not on this machine. Run: nursedesk meaning on")
            _loaded[encoder] = load(folder, cores=COMMAND_CORES if for_command else 1)
        return _loaded[encoder]


def unload_encoder() -> None:
    with _loading:
        _loaded.clear()


def encode(texts: Sequence[str], encoder: str) -> list[bytes]:
    """Raises `EncoderError`."""
    if not (distinct := list(dict.fromkeys(texts))):
        return []
    rows = dict(zip(distinct, load_encoder(encoder).encode(distinct), strict=True))
    return [rows[text].tobytes() for text in texts]


def examples_to_encode() -> QuerySet[Example]:
    return Example.objects.filter(vector=None, scheme__in=Scheme.values).exclude(label=None)


def encode_examples(encoder: str) -> int:
    """Give one batch of examples their vectors. Returns how many got one."""
    texts = dict(examples_to_encode().order_by("id").values_list("id", "text")[:EXAMPLES_AT_ONCE])
    vectors = encode(list(texts.values()), encoder)
    return store_example_vectors(dict(zip(texts, vectors, strict=True)), encoder)


def store_example_vectors(vectors: Mapping[int, bytes], encoder: str) -> int:
    """A vector is never replaced, since only the one that was learned can be unlearned."""
    if not vectors:
        return 0
    with transaction.atomic():
        state = TriageState.objects.select_for_update().get()
        if state.encoder != encoder:
            return 0
        # Until meaning is asked for, they wait for the rebuild that will learn them all together.
        is_new = state.wants_meaning or state.has_meaning
        # One that a nurse is relabelling is left for the next batch, as waiting could deadlock.
        free = Example.objects.select_for_update(skip_locked=True).filter(vector=None)
        ids_by_vector = defaultdict(list)
        for pk in free.filter(pk__in=vectors).values_list("id", flat=True):
            ids_by_vector[vectors[pk]].append(pk)
        return sum(
            Example.objects.filter(pk__in=ids).update(vector=vector, is_vector_new=is_new)
            for vector, ids in ids_by_vector.items()
        )
