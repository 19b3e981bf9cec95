"""Tasks take no arguments: the work is in the database, so any of them can be run at any time."""

from celery import shared_task
from django.utils import timezone

from helpdesk.inbox.files.importing import run_pending_imports
from helpdesk.inbox.files.uploads import discard_leftovers
from helpdesk.inbox.follow_up import wake_those_due
from helpdesk.inbox.label_merging import finish_merges
from helpdesk.inbox.models import Desk
from helpdesk.inbox.off_duty import email_overdue_emergencies, send_out_of_hours_notices
from helpdesk.inbox.outbox import return_long_unsent
from helpdesk.inbox.retraining import retrainer

SCHEDULE = {
    "helpdesk.inbox.tasks.sweep": 3.0,
    "helpdesk.inbox.tasks.alert_on_call": 10.0,
    "helpdesk.inbox.tasks.run_imports": 10.0,
    "helpdesk.inbox.tasks.move_merged_labels": 10.0,
}


@shared_task
def learn() -> None:
    retrainer.catch_up()


@shared_task
def sweep() -> None:
    """Show that beat, the broker and the worker are alive, and do whatever has come due."""
    Desk.change(worker_seen_at=timezone.now())
    wake_those_due()
    return_long_unsent()
    retrainer.catch_up()
    send_out_of_hours_notices()


@shared_task(queue="outside")
def alert_on_call() -> None:
    email_overdue_emergencies()


@shared_task(queue="outside")
def move_merged_labels() -> None:
    finish_merges()


@shared_task(queue="outside")
def run_imports() -> None:
    discard_leftovers()
    run_pending_imports()
