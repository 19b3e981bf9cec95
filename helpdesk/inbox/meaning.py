"""Turning meaning on and off, while the desk serves. Either can be cut short and run again.

Vectors are stored first, unused. One rebuild then publishes models that have learned them all,
so no message is ever ranked by a model that has learned half. Turning off is the reverse.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from rich.progress import Progress

from helpdesk.accounts import audit
from helpdesk.encoder import DEFAULT_MODEL, EncoderError
from helpdesk.inbox.models import AnswerVector, JoinedVector, MessageVector
from helpdesk.inbox.refining import (
    OLDER_AT_ONCE,
    answers_to_encode,
    encode_answers,
    encode_joined,
    encode_waiting,
    waiting_to_encode,
)
from helpdesk.inbox.rescoring import retrainer
from helpdesk.triage import meaning
from helpdesk.triage.models import Example, TriageState
from helpdesk.triage.understanding import measure_baselines

ROWS_PER_WRITE = 2_000


def prepare_encoder(model: str | None) -> str:
    """Fetch and try a model, changing nothing. With none named, it is the desk's own or LaBSE."""
    state, preparing = TriageState.load(), meaning.import_extra("preparing")
    if not model and state.encoder:
        try:
            meaning.load_encoder(state.encoder, for_command=True)
            return state.encoder
        except EncoderError:
            model = state.encoder_name
    folder: Path = preparing.prepare(model or DEFAULT_MODEL, meaning.encoders_folder())
    meaning.load_encoder(folder.name, for_command=True)
    return folder.name


def turn_on(*, encoder: str, bar: Progress) -> None:
    """When it returns, the examples are learned and the queue is rescored, with no worker."""
    if TriageState.load().encoder != encoder:
        _stop_using_vectors(bar)
        name = meaning.load_encoder(encoder).name
        baselines = measure_baselines(partial(meaning.encode, encoder=encoder))
        unclaimed = TriageState.objects.filter(encoder="")  # Another host may have been quicker.
        unclaimed.update(encoder=encoder, encoder_name=name, encoder_baselines=baselines)
    _encode_all(
        "Reading examples", meaning.examples_to_encode(), meaning.encode_examples, encoder, bar
    )
    _encode_all("Reading saved answers", answers_to_encode(encoder), encode_answers, encoder, bar)
    _encode_all("Reading the queue", waiting_to_encode(encoder), encode_waiting, encoder, bar)
    while encode_joined(encoder) == OLDER_AT_ONCE:  # Mostly done already, with their messages.
        pass
    _ask_for_meaning(True, encoder=encoder)
    _learn(bar)
    if TriageState.load().encoder_in_use != encoder:
        raise EncoderError("Another command changed the model meanwhile. Run this one again.")
    _delete_encoders(but=encoder)


def turn_off(*, bar: Progress) -> None:
    """Needs no encoder, so it also works on a machine without the extra."""
    _stop_using_vectors(bar)
    _delete_encoders()


def encode_new_examples(bar: Progress) -> None:
    """For a command that has added examples, and may have no worker behind it."""
    encoder, lacking = TriageState.load().encoder_in_use, meaning.examples_to_encode()
    if encoder and lacking.exists():
        try:
            meaning.load_encoder(encoder, for_command=True)
            _encode_all("Reading examples", lacking, meaning.encode_examples, encoder, bar)
        except EncoderError as error:
            bar.console.print(f"Learning by words alone for now. {error}", markup=False)


def _stop_using_vectors(bar: Progress) -> None:
    _ask_for_meaning(False)
    if TriageState.load().encoder_in_use:
        _learn(bar)
    unused = TriageState.objects.filter(wants_meaning=False, has_meaning=False)
    unused.update(
        encoder="", encoder_name="", encoder_baselines=b"", encoder_seen_at=None, encoder_problem=""
    )
    encoded = Example.objects.exclude(vector=None)
    _in_batches(encoded, lambda rows: rows.update(vector=None, is_vector_new=False))
    for model in (MessageVector, JoinedVector, AnswerVector):
        _in_batches(model.objects.all(), lambda rows: rows.delete())


def _in_batches(rows: QuerySet[Any], clear: Callable[[QuerySet[Any]], object]) -> None:
    """Short writes, since intake waits behind each. It stops if meaning is turned on again."""
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), ROWS_PER_WRITE):
        with transaction.atomic():
            if TriageState.objects.select_for_update().get().encoder:
                return
            clear(rows.filter(pk__in=ids[start : start + ROWS_PER_WRITE]))


@transaction.atomic
def _ask_for_meaning(is_wanted: bool, **only_if: str) -> None:
    """Moving the version on overtakes any rebuild that began under the old choice."""
    state = TriageState.objects.filter(wants_meaning=not is_wanted, **only_if)
    if state.update(wants_meaning=is_wanted, rebuild_percent=0, version=F("version") + 1):
        action = f"turn meaning {'on' if is_wanted else 'off'}"
        audit.record(actor=None, action=action, detail=TriageState.load().encoder_name)


def _encode_all(
    title: str, lacking: QuerySet[Any], step: Callable[[str], int], encoder: str, bar: Progress
) -> None:
    """Only as many as lack a vector now, or a busy desk could keep it going for ever."""
    if left := lacking.count():
        task = bar.add_task(title, total=left)
        # A worker may be on the same rows. A batch that it stored first is progress too.
        while left > 0 and (done := step(encoder) or max(left - lacking.count(), 0)):
            bar.advance(task, min(done, left))
            left -= done
        bar.advance(task, max(left, 0))


def _learn(bar: Progress) -> None:
    task = bar.add_task("Learning", total=None)
    retrainer.catch_up()
    bar.update(task, total=1, completed=1)


def _delete_encoders(but: str = "") -> None:
    for folder in meaning.encoders_folder().glob("*"):
        if folder.name != but:
            shutil.rmtree(folder, ignore_errors=True)
