"""Tasks take no arguments: the work is in the database, so any of them can be run at any time."""

from celery import shared_task
from celery.signals import task_prerun

from helpdesk.background import periodic_task, run_each
from helpdesk.inbox.case_actions import return_due_checks
from helpdesk.inbox.country import follow_country
from helpdesk.inbox.desk_status import record_sweep
from helpdesk.inbox.off_duty import send_out_of_hours_notices
from helpdesk.inbox.outbox import return_long_unsent, stop_barred
from helpdesk.inbox.rescoring import retrainer
from helpdesk.inbox.search_index import index_new_rows
from helpdesk.inbox.snoozing import wake_those_due


@task_prerun.connect
def use_desks_country(**_: object) -> None:
    follow_country()


@shared_task
def learn() -> None:
    """While labels outpace the rounds, the sweep takes them, or rescoring would fill a core."""
    if not retrainer.is_outpaced:
        retrainer.catch_up()


@periodic_task(seconds=3)
def sweep() -> None:
    """Show that beat, the broker and the learning worker are alive, and learn what waits."""
    run_each(record_sweep, do_due_work, retrainer.catch_up)


@periodic_task(seconds=30)
def index_for_search() -> None:
    index_new_rows()


@periodic_task(seconds=10)
def do_due_work() -> None:
    """Both workers do this, so it goes on while either is busy or down."""
    run_each(
        wake_those_due,
        return_due_checks,
        stop_barred,
        return_long_unsent,
        send_out_of_hours_notices,
    )
