"""Tasks take no arguments: the work is in the database, so any of them can be run at any time."""

from celery import shared_task

from helpdesk.insights.reports.wait_days import pack_past_waits

SCHEDULE = {
    "helpdesk.insights.tasks.pack_waits": 600.0,
}


@shared_task(queue="outside")
def pack_waits() -> None:
    pack_past_waits()
