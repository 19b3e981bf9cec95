"""An import from upload to finish: the file is kept, checked, and then stored all or nothing.

If its process dies, its claim lapses, and a worker goes through the file again for what is
missing. One that fails or is cancelled is undone, as a finished one can be.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_learning, enqueue_on_commit
from helpdesk.errors import RefusedError
from helpdesk.imports import undoing
from helpdesk.imports.labels import LabelNames, Matches
from helpdesk.imports.layouts import CHOSEN_FIELDS, Columns, guess_columns
from helpdesk.imports.models import Import, ImportPart
from helpdesk.imports.planning import Plan, open_table, plan_import
from helpdesk.imports.repeats import in_batches
from helpdesk.imports.storing import Batch, split_into_batches, store_outgoing
from helpdesk.imports.tables import TableError
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.models import Channel
from helpdesk.inbox.search_index import empty_search_index
from helpdesk.sqlite.base import PAUSE_SECONDS
from helpdesk.triage.label_editing import add_label, restore_label
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import Scheme
from helpdesk.triage.teaching import request_purge
from helpdesk.wording import count_of

logger = logging.getLogger(__name__)

Status = Import.Status
Progress = Callable[[int], object]

TASK = "helpdesk.imports.tasks.run_imports"
PART_BYTES = 2 * 2**20
KEPT_UNUSED = timedelta(hours=4)
CLAIM = timedelta(seconds=30)
CLAIM_PER_MEGABYTE = timedelta(seconds=6)
"""More time while the file is read and checked, as the claim is not renewed meanwhile."""
MOST_ATTEMPTS = 3
RELEASED: dict[str, Any] = {"claim": None, "attempts": 0}
ENDED = (Status.DONE, Status.FAILED, Status.UNDONE)

# The worker's other threads send replies, and each open file takes memory.
_import_slots = threading.BoundedSemaphore(2)


class ClaimLostError(Exception):
    """Another process has taken the import over, or it was discarded or cancelled."""


def save_upload(*, name: str, data: bytes, as_history: bool, admin: User | None) -> Import:
    return _save_with_file(Import(file_name=name, as_history=as_history, admin=admin), data)


def request_check(
    *,
    job_id: int,
    columns: Columns | None = None,
    sheets: list[str] | None = None,
    time_zone: str = "",
) -> None:
    """Have the worker prepare a preview. It guesses whatever is not given."""
    Import.objects.filter(pk=job_id, status__in=(Status.UPLOADING, Status.CHECKED)).update(
        status=Status.CHECKING, columns=columns or {}, sheets=sheets or [], time_zone=time_zone
    )
    enqueue_on_commit(TASK)


@transaction.atomic
def start_import(
    *,
    job_id: int,
    admin: User,
    create_labels: bool = False,
    label_matches: Matches | None = None,
    channel: Channel | None = None,
) -> None:
    """A second click does nothing."""
    if Import.objects.filter(pk=job_id, status=Status.CHECKED).update(
        status=Status.IMPORTING,
        create_labels=create_labels,
        label_matches=label_matches or {},
        channel=channel,
        admin=admin,
        preview={},
    ):
        _record_start(Import.objects.get(pk=job_id))
        enqueue_on_commit(TASK)


def import_now(*, job: Import, data: bytes, plan: Plan, progress: Progress = int) -> None:
    """Import in this process. The file is kept meanwhile, so that a worker could finish it."""
    plan.require_sound(create_labels=job.create_labels)
    _save_with_file(job, data)
    job.status, job.rows, job.outgoing_rows = Status.IMPORTING, plan.rows, plan.outgoing_rows
    job.claim, job.claimed_until = uuid4(), timezone.now() + CLAIM
    with transaction.atomic():
        job.save()
        _record_start(job)
    try:
        _store(job, plan, progress)
    except ClaimLostError:
        raise
    except (Exception, KeyboardInterrupt) as error:
        is_fault = isinstance(error, Exception)
        _abandon(job, "The command met an error, which it printed." if is_fault else "")
        raise
    job.refresh_from_db()


def discard_import(*, job_id: int) -> None:
    """Drop a file that has not been started on."""
    unstarted = (Status.UPLOADING, Status.CHECKING, Status.CHECKED)
    if Import.objects.filter(pk=job_id, status__in=unstarted).update(
        status=Status.FAILED, preview={}, claim=None
    ):
        _delete_file(job_id)
        Import.objects.filter(pk=job_id).delete()


@transaction.atomic
def request_undo(*, job_id: int, admin: User | None) -> None:
    """Cancel an import that is running, or take back one that is done.

    Withdrawing the claim also rolls back whichever batch is being stored.
    """
    job = Import.objects.select_for_update().get(pk=job_id)
    if job.status in (Status.UNDOING, Status.UNDONE):
        return  # A double click.
    if not job.can_be_undone:
        raise RefusedError("cannot_undo", "This import cannot be undone.")
    Import.objects.filter(pk=job_id).update(
        status=Status.UNDOING, claimed_until=timezone.now(), **RELEASED
    )
    audit.record(actor=admin, action="undo import", target=job)
    enqueue_on_commit(TASK)


def run_pending_imports(**only: object) -> None:
    """Check, import or undo each file that waits. Safe in any number of processes at once."""
    if not _import_slots.acquire(blocking=False):
        return
    try:
        while job := _claim_next(only):
            _run(job)
    finally:
        _import_slots.release()


def discard_leftovers() -> None:
    """A file holds mothers' words, so no copy stays once it has served, or been forgotten."""
    forgotten = Import.objects.filter(
        status__in=(Status.UPLOADING, Status.CHECKED), created_at__lt=timezone.now() - KEPT_UNUSED
    )
    for job_id in forgotten.values_list("id", flat=True):
        discard_import(job_id=job_id)
    spent = ImportPart.objects.filter(job__status__in=ENDED)
    for job_id in set(spent.values_list("job", flat=True)):
        _delete_file(job_id)


def forget_file_names() -> None:
    """For an erasure. A name or an error may show the mother in any spelling, so all go."""
    Import.objects.exclude(file_name="").update(file_name="")
    Import.objects.filter(status__in=ENDED).exclude(failure="").update(failure="")


def _save_with_file(job: Import, data: bytes) -> Import:
    """A transaction for each part. Nothing reads the file while its status is `UPLOADING`."""
    job.file_name, job.size = clean_text(job.file_name)[:255], len(data)
    job.save()
    for start in range(0, len(data), PART_BYTES):
        job.parts.create(content=data[start : start + PART_BYTES])
    return job


def _load_file(job: Import) -> bytes:
    return b"".join(job.parts.order_by("id").values_list("content", flat=True))


def _delete_file(job_id: int) -> None:
    for part in ImportPart.objects.filter(job=job_id).only("id"):
        part.delete()


def _record_start(job: Import) -> None:
    where = "as history" if job.as_history else "into the queue"
    detail = f"{count_of(job.total, 'row')}, {where}"
    audit.record(actor=job.admin, action="import messages", target=job, detail=detail)


def _claim_next(only: dict[str, object]) -> Import | None:
    now = timezone.now()
    at_work = (Status.CHECKING, Status.IMPORTING, Status.UNDOING)
    free = Import.objects.filter(status__in=at_work, claimed_until__lte=now, **only)
    for job in free.order_by("id"):
        claim, attempts = uuid4(), min(job.attempts + 1, 100)
        until = now + (CLAIM + CLAIM_PER_MEGABYTE * job.size / 2**20) * attempts
        if free.filter(pk=job.pk).update(claim=claim, claimed_until=until, attempts=attempts):
            return Import.objects.filter(pk=job.pk, claim=claim).first()
    return None


def _run(job: Import) -> None:
    try:
        try:
            if job.status == Status.UNDOING:
                _undo(job)
            elif job.attempts > MOST_ATTEMPTS:
                raise TableError("The worker kept stopping on this file. Its log may say why.")
            elif job.status == Status.CHECKING:
                _check(job)
            else:
                plan = plan_import(open_table(_load_file(job), job), job)
                plan.require_sound(create_labels=job.create_labels)
                _store(job, plan, int)
        except TableError as error:
            _abandon(job, str(error))
    except ClaimLostError:
        logger.info("%s was discarded, cancelled or taken over", job)


def _check(job: Import) -> None:
    table = open_table(_load_file(job), job)
    guessed = guess_columns(table)
    # Another choice of sheets may have taken a column away.
    chosen = {field: name for field, name in job.columns.items() if name in table}
    unchosen = {field: name for field, name in guessed.items() if field not in CHOSEN_FIELDS}
    job.columns = unchosen | chosen if "text" in chosen else guessed
    plan = plan_import(table, job) if "text" in job.columns else None
    _update(
        job,
        status=Status.CHECKED,
        columns=job.columns,
        time_zone=job.time_zone,
        rows=plan.rows if plan else len(table),
        outgoing_rows=plan.outgoing_rows if plan else 0,
        preview={
            **(plan.preview() if plan else {}),
            "headings": list(table.columns),
            "sheets": list(table.sheets.items()),
        },
        claimed_until=timezone.now(),
        **RELEASED,
    )


def _store(job: Import, plan: Plan, progress: Progress) -> None:
    if connection.vendor == "sqlite":  # A batch's index pages overflow the usual 2 MB.
        connection.cursor().execute("PRAGMA cache_size = -24000")
    _create_labels(job, plan)
    done = job.total - len(plan.incoming) - len(plan.outgoing)
    for entries in (*split_into_batches(plan.incoming), *split_into_batches(plan.outgoing)):
        batch = None if entries[0].is_outgoing else Batch(entries, job, plan.layout)
        done += len(entries)
        with transaction.atomic():
            added = batch.store() if batch else store_outgoing(entries, job)
            _update(
                job,
                **{field: F(field) + number for field, number in added.items()},
                rows_done=max(done, job.rows_done),
                claimed_until=timezone.now() + CLAIM,
                attempts=0 if any(added.values()) else F("attempts"),
            )
        progress(done)
    _finish(job, Status.DONE)


@transaction.atomic
def _create_labels(job: Import, plan: Plan) -> None:
    """Also brings back those that undoing an earlier import of this file retired."""
    names = LabelNames(current_rules(), job.label_matches)
    undone = Import.objects.filter(status__in=(Status.UNDONE, Status.FAILED))
    retired = {pk for ids in undone.values_list("created_labels", flat=True) for pk in ids}
    cells = {entry.labels for entry in plan.incoming} if retired else ()
    named = {label for each in cells for label in map(names.read_cell, Scheme.values, each)}
    try:
        labels = [
            restore_label(label_id=label.pk, admin=job.admin)
            for label in named
            if label and label.is_retired and label.pk in retired
        ]
        if job.create_labels:
            labels += (
                add_label(scheme=scheme, name=name, admin=job.admin)
                for scheme, name, _ in plan.unknown_labels
            )
    except ValidationError as error:
        raise TableError(f"A label could not be created. {' '.join(error.messages)}") from None
    _update(job, created_labels=[*job.created_labels, *(label.pk for label in labels)])


def _abandon(job: Import, failure: str) -> None:
    _update(job, status=Status.UNDOING, failure=failure, claimed_until=timezone.now() + CLAIM)
    job.refresh_from_db()
    _undo(job)


def _undo(job: Import) -> None:
    _delete_file(job.pk)
    kept, touched = 0, undoing.touched_conversations(job)
    for ids in in_batches(touched, undoing.CONVERSATIONS_PER_STEP):
        if ids[0] != touched[0]:
            time.sleep(PAUSE_SECONDS)
        assessor = current_assessor()
        with transaction.atomic():
            kept += undoing.undo_in(job, ids, assessor)
            _update(job, claimed_until=timezone.now() + CLAIM)
    undoing.retire_created_labels(job)
    if touched:
        request_purge()
        empty_search_index()
    status = Status.FAILED if job.failure else Status.UNDONE
    _finish(
        job, status, added=kept if job.is_tracked else job.added, outgoing_added=0, labels_added=0
    )


def _finish(job: Import, status: str, **changes: object) -> None:
    _update(job, status=status, preview={}, sheets=[], label_matches={}, **changes, **RELEASED)
    _delete_file(job.pk)
    if job.admin_id or status != Status.DONE:  # The command does its own learning.
        enqueue_learning()


def _update(job: Import, **changes: object) -> None:
    if not Import.objects.filter(pk=job.pk, claim=job.claim).update(**changes):
        raise ClaimLostError
