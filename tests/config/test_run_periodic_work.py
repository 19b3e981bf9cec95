import time
from datetime import timedelta
from queue import Empty
from unittest import mock

import pytest
from django.db import connection
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.config import beat, broker, celery_app
from helpdesk.delivery.models import Page
from helpdesk.inbox import tasks
from helpdesk.inbox.desk_status import read_desk_status
from helpdesk.inbox.models import Case, Conversation, Desk
from helpdesk.inbox.off_duty import unattended_emergencies
from helpdesk.inbox.queue import waiting
from helpdesk.inbox.replying import send_reply
from helpdesk.inbox.snoozing import snooze
from helpdesk.triage.model_cache import current_rules
from tests.desk_fixtures import EMERGENCY
from tests.support.plans import plan_queries, scanned_tables

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture
def move_clock(monkeypatch):
    def move(by):
        before = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: before() + by)

    return move


@pytest.fixture
def watch(desk, monkeypatch):
    monkeypatch.setattr(beat, "close_old_connections", lambda: None)
    tasks.sweep()
    return beat.ClockWatch()


@pytest.fixture
def snoozed(desk, receive, nurse):
    message = receive()
    until = timezone.now() + HOUR
    snooze(
        conversation_id=message.conversation_id,
        nurse=nurse,
        seen=message.pk,
        until=until,
        reason="Later",
    )
    return Conversation.objects.filter(pk=message.conversation_id)


def test_every_periodic_task_exists():
    seconds = {every.job.args[0]: every.seconds for every in beat.periodic_tasks()}

    assert seconds["helpdesk.inbox.tasks.sweep"] == 3
    assert "helpdesk.privacy.tasks.apply_retention" in seconds
    assert seconds.keys() <= celery_app.tasks.keys()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by the tables' sizes")
def test_no_frequent_task_reads_through_the_desks_past(desk, receive):
    receive()
    frequent = [every.job.args[0] for every in beat.periodic_tasks() if every.seconds <= 10]

    steps = plan_queries(lambda: [celery_app.tasks[name]() for name in frequent])

    growing = {f"inbox_{name}" for name in ("message", "reply", "conversation", "wait", "case")}
    assert any("reply_sending" in step for step in steps)
    assert not scanned_tables(steps) & growing
    assert not [step for step in steps if "(created_at<?)" in step or "(written_at<?)" in step]


def test_a_periodic_job_keeps_its_interval_and_outlives_a_failure(monkeypatch):
    job, runs = mock.Mock(side_effect=OSError), []
    every = beat.Every(3, job)
    for second in range(100, 107):
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda second=second: second)
            every.tick()
        runs.append(job.call_count)

    assert runs == [1, 1, 1, 2, 2, 2, 3]


@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_snooze_lasts_as_long_although_the_clock_is_set_back(
    snoozed, watch, move_clock, is_restarted
):
    move_clock(-DAY)
    (beat.ClockWatch() if is_restarted else watch).check()

    move_clock(HOUR * 0.9)
    tasks.sweep()
    assert snoozed.get().status == "snoozed"
    move_clock(HOUR * 0.2)
    tasks.sweep()
    assert snoozed.get().status == "waiting"


def test_checks_pages_and_who_is_at_work_follow_the_clock_back(watch, receive, nurse, move_clock):
    message = receive(EMERGENCY)
    send_reply(
        conversation_id=message.conversation_id, nurse=nurse, text="Go", seen=message.pk, key="1"
    )
    User.objects.update(active_at=timezone.now())
    Page.objects.create(person=nurse)

    move_clock(-DAY)
    watch.check()
    move_clock(3 * HOUR)

    assert Case.objects.get().check_back_at < timezone.now()
    assert Page.objects.get().created_at < timezone.now() - 2 * HOUR
    assert not User.objects.at_work().exists()


def test_an_emergency_from_before_the_clock_went_back_is_alerted(desk, receive, nurse, move_clock):
    receive(EMERGENCY)
    User.objects.update(active_at=timezone.now())
    assert not unattended_emergencies().exists()

    move_clock(-DAY)

    assert unattended_emergencies().exists()


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_worker_that_cannot_sweep_is_down_unless_it_is_busy(watch, nurse, monkeypatch, is_busy):
    Desk.change(worker_seen_at=timezone.now() - HOUR)
    monkeypatch.setattr(beat.state, "active_requests", {"learn"} if is_busy else set())

    beat.report_if_busy()

    assert read_desk_status(nurse, current_rules()).figures.is_worker_down != is_busy


def test_a_step_that_fails_is_logged_and_skips_no_other(snoozed, move_clock, monkeypatch, caplog):
    def fail():
        raise ZeroDivisionError

    monkeypatch.setattr(tasks, "record_sweep", fail)
    monkeypatch.setattr(tasks.retrainer, "catch_up", fail)
    monkeypatch.setattr(tasks, "send_out_of_hours_notices", notices := mock.Mock())
    move_clock(2 * HOUR)

    tasks.sweep()

    assert (waiting().count(), notices.call_count) == (1, 1)
    assert caplog.text.count("fail failed") == 2


def test_the_broker_needs_no_temporary_folder_and_drops_a_damaged_task(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    channel = mock.Mock(data_folder_in=tmp_path, data_folder_out=tmp_path)
    (tmp_path / "0.learning.msg").touch()
    for queue in ("outside", "learning"):
        broker.Channel._put(channel, queue, {"for": queue})

    assert broker.Channel._get(channel, "learning") == {"for": "learning"}
    with pytest.raises(Empty):
        broker.Channel._get(channel, "learning")


def test_a_task_that_cannot_be_written_leaves_no_file(tmp_path):
    def fill_disk(path, text):
        path.touch()
        raise OSError("No space left on device")

    channel = mock.Mock(data_folder_out=tmp_path)
    with mock.patch("pathlib.Path.write_text", fill_disk), pytest.raises(OSError, match="space"):
        broker.Channel._put(channel, "learning", {})

    assert list(tmp_path.iterdir()) == []
