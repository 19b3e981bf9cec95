"""Tasks take no arguments: the work is in the database, so any of them can be run at any time."""

from celery import shared_task

from helpdesk.insights.reports.wait_days import pack_past_waits
from helpdesk.insights.surveillance.watching import count_older_days, keep_watch

SCHEDULE = {
    "helpdesk.insights.tasks.pack_waits": 600.0,
    "helpdesk.insights.tasks.watch_syndromes": 30.0,
    "helpdesk.insights.tasks.count_older_syndromes": 600.0,
}


@shared_task
def pack_waits() -> None:
    pack_past_waits()


@shared_task
def watch_syndromes() -> None:
    keep_watch()


@shared_task
def count_older_syndromes() -> None:
    count_older_days()
