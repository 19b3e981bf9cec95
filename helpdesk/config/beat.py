"""Asks for each app's periodic tasks, and keeps the desk's timers true when the clock is set back.

Celery's own beat goes by the time of day, so it would wait for the clock to catch up.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from celery.worker import state
from django.contrib.sessions.models import Session
from django.db import close_old_connections, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from helpdesk.accounts.models import User
from helpdesk.background import SCHEDULE
from helpdesk.config.celery import app
from helpdesk.delivery.models import Page
from helpdesk.imports.models import Import
from helpdesk.inbox.answer_index import answer_index
from helpdesk.inbox.models import Attachment, Case, Channel, Conversation, Desk, Reply
from helpdesk.inbox.refining import Refiner
from helpdesk.triage.model_cache import current_assessor, current_rules, local_copy
from helpdesk.triage.models import TriageState

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.2
HEARTBEAT_SECONDS = 3
CACHE_CHECK_SECONDS = 30
SMALLEST_JUMP = timedelta(seconds=30)


class Every:
    """Does a job at once, and then at intervals that the time of day does not affect."""

    def __init__(self, seconds: float, job: Callable[[], object]) -> None:
        self.seconds, self.job = seconds, job
        self.last_run: float | None = None

    def tick(self) -> None:
        now = time.monotonic()
        if self.last_run is None or not 0 <= now - self.last_run < self.seconds:
            self.last_run = now
            try:
                self.job()
            except Exception as error:  # The broker or the database is down, for now.
                logger.warning("A periodic job could not be started (%s)", type(error).__name__)


class ClockWatch:
    def __init__(self) -> None:
        # The clock may have been set back while the desk was stopped.
        self.last_reading = Desk.load().worker_seen_at or timezone.now()

    def check(self) -> None:
        now = timezone.now()
        if (jump := self.last_reading - now) > SMALLEST_JUMP:
            close_old_connections()
            move_timers_back(by=jump)
            logger.warning("The clock went back by %s. Timers have been moved with it.", jump)
        self.last_reading = now


def periodic_tasks() -> list[Every]:
    autodiscover_modules("tasks")
    # A task that has waited until its next run is dropped, so that they never pile up.
    return [
        Every(seconds, partial(app.send_task, name, expires=seconds, retry=False))
        for name, seconds in SCHEDULE.items()
    ]


def run_in_background(*jobs: Every) -> None:
    def run_for_ever() -> None:
        while True:
            for job in jobs:
                job.tick()
            time.sleep(TICK_SECONDS)

    threading.Thread(target=run_for_ever, daemon=True).start()


def keep_caches_fresh() -> None:
    """Caches are renewed on use, so without this an idle process would keep erased words."""
    run_in_background(Every(CACHE_CHECK_SECONDS, refresh_caches))


def refresh_caches() -> None:
    try:
        current_rules()
        answer_index.drop_outdated()
        if local_copy.models:
            current_assessor()
    finally:
        connection.close()


def keep_refining() -> None:
    """A thread for new messages, which looks at every tick, and one for whatever takes longer."""
    refiner = Refiner()

    def check_encoder() -> None:
        close_old_connections()
        refiner.check_encoder()

    def catch_up() -> None:
        if refiner.encoder:
            close_old_connections()
            refiner.catch_up()

    run_in_background(Every(HEARTBEAT_SECONDS, check_encoder), Every(0, refiner.refine_new))
    run_in_background(Every(HEARTBEAT_SECONDS, catch_up))


def report_if_busy() -> None:
    """A worker that is in the middle of a long task cannot sweep, but it is alive."""
    if state.active_requests:
        close_old_connections()
        Desk.change(worker_seen_at=timezone.now())


@transaction.atomic
def move_timers_back(*, by: timedelta) -> None:
    """Keep the time left on whatever is counting down. Records of the past stay as they are."""
    now = timezone.now()
    timers: list[tuple[QuerySet[Any], str]] = [
        (Conversation.objects.all(), "snoozed_until claimed_until alerted_at paged_at"),
        (Case.objects.filter(closed_at=None), "check_back_at"),
        (Reply.objects.all(), "next_call_at attempted_at"),
        (Attachment.objects.filter(status=Attachment.Status.WAITING), "next_call_at"),
        (Channel.objects.all(), "paused_until alerted_at"),
        (Page.objects.all(), "created_at"),
        (Import.objects.exclude(claim=None), "claimed_until"),
        (TriageState.objects.all(), "purge_due_at"),
        (User.objects.all(), "active_at"),
        (Session.objects.all(), "expire_date"),
        (Desk.objects.all(), "worker_seen_at"),
    ]
    for rows, fields in timers:
        for field in fields.split():
            rows.filter(**{f"{field}__gt": now}).update(**{field: F(field) - by})
