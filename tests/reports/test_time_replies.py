import random
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from django.db import transaction
from django.utils import timezone

from helpdesk.inbox.closing import close_conversation, reopen_conversation
from helpdesk.inbox.models import Contact, Conversation, Wait
from helpdesk.inbox.notes_and_flags import edit_contact
from helpdesk.inbox.outbox import record_status
from helpdesk.inbox.replying import send_reply
from helpdesk.inbox.snoozing import snooze
from helpdesk.model_admin.label_merging import finish_merges
from helpdesk.register.clinics import save_clinic
from helpdesk.reports.models import WaitDay
from helpdesk.reports.periods import Periods
from helpdesk.reports.reply_times import ReplyTimes, by_urgency
from helpdesk.reports.tasks import store_reply_times
from helpdesk.reports.wait_days import DETAILS, read_waits
from helpdesk.triage.bands import Band
from helpdesk.triage.label_editing import mark_merged
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Label
from helpdesk.triage.rules import announce_rule_change
from helpdesk.ui.tables import MINUTES, AtLeast
from tests.desk_fixtures import EMERGENCY, find_label

DAY = date(2025, 3, 10)
NOON = datetime(2025, 3, 10, 10, tzinfo=UTC)


def times(since=date(2000, 1, 1), until=date(2099, 1, 1), detail=""):
    return ReplyTimes(since, until, current_rules(), detail=detail)


def ago(**length):
    return timezone.now() - timedelta(**length)


def set_target(slug, minutes):
    with transaction.atomic():
        Label.objects.filter(slug=slug).update(target_minutes=minutes)
        announce_rule_change()


def reply_to(message, nurse):
    return send_reply(
        conversation_id=message.conversation_id, nurse=nurse, text="Hi", seen=message.pk, key="k"
    )[0]


def test_every_grouping_agrees_with_counting_wait_by_wait(add_wait, nurse, other_nurse):
    chance, rules = random.Random(0), current_rules()
    save_clinic(name="Tembisa", district="East", spellings=["Old Tembisa"], admin=None)
    waits = [
        add_wait(
            NOON + timedelta(days=chance.randrange(4)),
            chance.randrange(3000),
            outcome=chance.choice(Wait.Outcome.values),
            band=chance.choice(list(Band)),
            topic=chance.choice([None, *rules.choices("topic")[:2]]),
            language=chance.choice(["", "zu", "xh", "af"]),
            place=chance.choice(["", "Tembisa", "Old Tembisa", "Elsewhere"]),
            nurse=chance.choice([nurse, other_nurse]),
        )
        for _ in range(120)
    ]
    found, periods = times(), Periods("day", [DAY, DAY + timedelta(days=1)])
    for groups, key in [
        ({None: found.overall()}, lambda wait: None),
        (found.by_band(), lambda wait: wait.band),
        (times(detail="topic").by_topic(), lambda wait: wait.topic_id),
        (times(detail="language").by_language(), lambda wait: wait.language),
        (times(detail="place").by_place("clinic"), lambda wait: wait.place.replace("Old ", "")),
        (times(detail="place").by_place("district"), lambda wait: "East" * ("Tem" in wait.place)),
        (found.by_nurse(), lambda wait: wait.nurse),
        (
            dict(zip([False, True], found.by_period(periods), strict=True)),
            lambda wait: wait.started_at > NOON,
        ),
    ]:
        assert set(groups) == set(map(key, waits))
        for name, figures in groups.items():
            own = [wait for wait in waits if key(wait) == name]
            answered = [(w.ended_at - w.started_at, w.band) for w in own if w.outcome != "closed"]
            seconds = [length.total_seconds() for length, _ in answered]
            in_time = sum(length <= rules.targets[band] for length, band in answered)
            median, ninetieth = np.percentile(seconds, [50, 90], method="inverted_cdf")
            assert (figures.median, figures.ninetieth) == ((median, False), (ninetieth, False))
            assert figures.share_in_time == in_time / len(answered)
            assert (figures.answered, figures.closed) == (len(answered), len(own) - len(answered))


@pytest.mark.parametrize(
    ("zone", "detail"),
    list(zip(["Africa/Johannesburg", "Africa/Cairo", "America/Havana"], DETAILS, strict=True)),
)
def test_those_still_waiting_count_as_if_answered_this_moment(
    add_wait, settings, monkeypatch, zone, detail
):
    settings.TIME_ZONE, chance = zone, random.Random(0)
    # Cairo's clocks go back at midnight on 30 October, and Havana's to midnight on 2 November.
    first, now = datetime(2025, 10, 29, tzinfo=UTC), datetime(2025, 11, 3, 0, 0, 0, 1, UTC)
    for hour in range(125):
        start = first + timedelta(hours=hour, microseconds=chance.choice([-1, 0, 1, 500_000]))
        band = chance.choice(list(Band))
        details = {name: chance.choice(["", "zu", 'a,"b']) for name in ("language", "place")}
        topic = chance.choice([None, find_label("topic", "feeding")])
        wait = add_wait(start, 0, band=band, topic=topic, **details)
        Contact.objects.filter(conversation=wait.conversation_id).update(**details)
        Conversation.objects.filter(pk=wait.conversation_id).update(
            waiting_since=start, band=band, topic=topic
        )
    Wait.objects.update(ended_at=now)
    monkeypatch.setattr(timezone, "now", lambda: now)

    def read():
        return sorted(
            (batch.day, seconds, band, batch.names[value] if batch.names else value)
            for batch in read_waits(date(2025, 10, 30), date(2025, 11, 3), detail=detail)
            for seconds, band, value in batch.rows[["seconds", "band", detail]].tolist()
        )

    answered = read()
    Wait.objects.all().delete()
    Conversation.objects.update(status="waiting")
    Conversation.objects.filter(band=Band.ROUTINE).update(status="snoozed")
    assert len(answered) > 90
    assert read() == answered


def test_a_long_wait_that_has_not_ended_raises_the_figures_it_can(add_wait, receive):
    for minutes in (1, 2, 3):
        add_wait(ago(days=1), minutes)
    receive(EMERGENCY, sent_at=ago(hours=5))
    figures = times().overall()
    assert figures.median == (120, False)
    assert figures.ninetieth.seconds >= 5 * 3600
    assert figures.ninetieth.may_rise
    assert (figures.waiting, figures.share_in_time) == (1, 0.75)


def test_a_wait_still_within_target_is_neither_in_time_nor_late(desk, receive):
    receive()
    figures = times().overall()
    assert (figures.waiting, figures.share_in_time, figures.median.may_rise) == (1, None, True)


def test_a_mother_who_is_waiting_counts_under_her_language(desk, receive, download):
    receive(language="zu")
    assert download("languages", "waits")["isiZulu"]["Still waiting"] == "1"
    assert download("nurses", "waits")["No nurse yet"]["Still waiting"] == "1"


def test_a_snoozed_mother_is_still_waiting(desk, receive, nurse):
    message = receive()
    snooze(
        conversation_id=message.conversation_id,
        nurse=nurse,
        seen=message.pk,
        until=ago(hours=-1),
        reason="Asked us to",
    )
    assert times().by_nurse()[None].waiting == 1


def test_a_reply_counts_at_once_and_stops_counting_when_it_fails(desk, receive, nurse):
    reply = reply_to(receive(sent_at=ago(days=3)), nurse)
    assert times().overall()[:3] == (1, 0, 0)
    record_status(reply_id=reply.pk, status="failed")
    assert times().overall()[:3] == (0, 1, 0)


def test_a_close_undone_and_then_answered_replaces_the_stored_day(desk, receive, nurse):
    message = receive(sent_at=ago(days=3))
    close_conversation(conversation_id=message.conversation_id, nurse=nurse, seen=message.pk)
    store_reply_times()
    assert times().overall()[:4] == (0, 0, 1, None)
    reopen_conversation(conversation_id=message.conversation_id, nurse=nurse)
    reply_to(message, nurse)
    assert times().overall()[:3] == (1, 0, 0)


def test_an_erased_mother_leaves_the_figures_and_the_stored_days(add_wait):
    kept, erased = add_wait(NOON, 5), add_wait(NOON, 50)
    store_reply_times()
    erased.conversation.contact.delete()
    assert times().overall().ninetieth.seconds == 300
    kept.conversation.contact.delete()
    store_reply_times()
    assert not WaitDay.objects.exists()


def test_a_late_wait_counts_at_once_and_reading_stores_nothing(add_wait):
    add_wait(NOON, 5)
    store_reply_times()
    stored = list(WaitDay.objects.values())
    add_wait(NOON, 50)
    add_wait(NOON - timedelta(days=1), 50)
    assert times().overall().answered == 3
    assert list(WaitDay.objects.values()) == stored


def test_a_merge_counts_before_and_after_the_worker_moves_it(add_wait, admin):
    old, new = find_label("topic", "feeding"), find_label("topic", "pregnancy")
    add_wait(NOON, 5, topic=old)
    add_wait(NOON, 5, topic=new)
    store_reply_times()
    mark_merged(label_id=old.pk, into_id=new.pk, admin=admin)
    before = times(detail="topic").by_topic()
    finish_merges()
    assert times(detail="topic").by_topic() == before
    assert {topic: figures.answered for topic, figures in before.items()} == {new.pk: 2}


def test_a_wait_moves_with_its_messages_when_her_clinic_is_recorded(desk, receive, nurse):
    unplaced, placed = receive(), receive(place="Alexandra")
    for message in (unplaced, placed):
        reply_to(message, nurse)
    store_reply_times()
    assert set(times(detail="place").by_place("clinic")) == {"", "Alexandra"}
    for message in (unplaced, placed):
        details = {"place": "Tembisa"}
        edit_contact(conversation_id=message.conversation_id, nurse=nurse, details=details)
    assert set(times(detail="place").by_place("clinic")) == {"Tembisa", "Alexandra"}


@pytest.mark.parametrize(
    ("minutes", "words"), [(0, "0 min so far"), (0.5, "under 1 min so far"), (5, "5 min or more")]
)
def test_a_wait_that_may_still_rise_reads_sensibly(minutes, words):
    assert MINUTES.show(AtLeast(minutes)) == words


def test_a_changed_target_applies_at_once_and_exactly_on_it_is_in_time(add_wait):
    add_wait(NOON, 30)
    set_target("urgent", 30)
    assert times().overall().share_in_time == 1
    set_target("urgent", 29)
    assert times().overall().share_in_time == 0


def test_a_wait_belongs_to_the_local_day_it_began_even_if_the_zone_changes(add_wait, settings):
    midnight = datetime(2025, 3, 10, 22, tzinfo=UTC)
    add_wait(midnight - timedelta(microseconds=1), 10)
    add_wait(midnight, 10)
    store_reply_times()
    assert times(DAY, DAY).overall().answered == 1
    settings.TIME_ZONE = "Europe/London"
    assert times(DAY, DAY).overall().answered == 2


@pytest.mark.parametrize("days", [2, 40])
def test_stored_days_are_read_in_the_same_few_queries(add_wait, django_assert_num_queries, days):
    for count in range(days):
        add_wait(NOON + timedelta(days=count), 5)
    store_reply_times()
    rules = current_rules()
    with django_assert_num_queries(7):
        assert ReplyTimes(DAY, date(2026, 1, 1), rules).overall().answered == days


def test_a_day_is_marked_while_its_figures_can_change(desk, receive):
    today = timezone.localdate()
    receive()
    report = by_urgency(today - timedelta(days=2), today, current_rules())
    for name in ("waits-over-time", "targets-over-time"):
        assert list(report.charts[name].series[0].marked) == [2]
    assert [stat.meaning for stat in report.stats if stat.caveat] == [
        "Median wait",
        "90th percentile",
    ]
