"""What an admin does with a file: hand it over, have it checked, and import or discard it."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.files.columns import Columns
from helpdesk.inbox.models import Import, ImportPart
from helpdesk.inbox.nudges import nudge

Status = Import.Status
PART_BYTES = 2 * 2**20
KEPT_UNUSED = timedelta(hours=4)


def keep_file(*, name: str, data: bytes, as_history: bool, admin: User | None) -> Import:
    """A transaction for each part. Nothing reads the file while its status is `UPLOADING`."""
    job = Import.objects.create(
        file_name=clean_text(name)[:255], size=len(data), as_history=as_history, admin=admin
    )
    for start in range(0, len(data), PART_BYTES):
        job.parts.create(content=data[start : start + PART_BYTES])
    return job


def load_file(job: Import) -> bytes:
    return b"".join(job.parts.order_by("id").values_list("content", flat=True))


def delete_file(job_id: int) -> None:
    for part in ImportPart.objects.filter(job=job_id).only("id"):
        part.delete()


def request_check(*, job_id: int, columns: Columns | None = None) -> None:
    """Have the worker prepare a preview. With no columns given, it guesses them."""
    Import.objects.filter(pk=job_id, status__in=(Status.UPLOADING, Status.CHECKED)).update(
        status=Status.CHECKING, columns=columns or {}
    )
    _nudge_worker()


@transaction.atomic
def start_import(*, job_id: int, create_labels: bool, admin: User) -> None:
    """A second click does nothing."""
    if Import.objects.filter(pk=job_id, status=Status.CHECKED).update(
        status=Status.IMPORTING, create_labels=create_labels, admin=admin, preview={}
    ):
        record_start(Import.objects.get(pk=job_id))
        _nudge_worker()


def record_start(job: Import) -> None:
    detail = f"{job.rows:,} rows, {'as history' if job.as_history else 'into the queue'}"
    audit.record(actor=job.admin, action="import messages", target=job, detail=detail)


def discard_import(*, job_id: int) -> None:
    """Only before it has started, as half an import is worse than a whole one."""
    unstarted = (Status.UPLOADING, Status.CHECKING, Status.CHECKED)
    if Import.objects.filter(pk=job_id, status__in=unstarted).update(
        status=Status.FAILED, preview={}, claim=None
    ):
        delete_file(job_id)
        Import.objects.filter(pk=job_id).delete()


def discard_leftovers() -> None:
    """A file holds mothers' words, so no copy stays once it has served, or been forgotten."""
    forgotten = Import.objects.filter(
        status__in=(Status.UPLOADING, Status.CHECKED), created_at__lt=timezone.now() - KEPT_UNUSED
    )
    for job_id in forgotten.values_list("id", flat=True):
        discard_import(job_id=job_id)
    spent = ImportPart.objects.filter(job__status__in=(Status.DONE, Status.FAILED))
    for job_id in set(spent.values_list("job", flat=True)):
        delete_file(job_id)


def _nudge_worker() -> None:
    nudge("helpdesk.inbox.tasks.run_imports")
