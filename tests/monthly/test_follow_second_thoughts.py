"""Months small enough to count on one's fingers, in which people change their minds."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from helpdesk.delivery.identity import merge
from helpdesk.inbox.case_actions import record_outcome
from helpdesk.inbox.closing import close_conversation, reopen_conversation
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.languages import correct_language
from helpdesk.inbox.models import Conversation
from helpdesk.inbox.replying import send_reply
from helpdesk.inbox.undo import undo_action
from helpdesk.reports.reply_times import ReplyTimes
from helpdesk.triage.label_editing import mark_merged, retire_label
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import DangerSign
from helpdesk.triage.sign_editing import switch_sign
from tests.desk_fixtures import EMERGENCY, ROUTINE, find_label, labels
from tests.monthly.conftest import read_page, read_workbook

MARCH = datetime(2025, 3, 1, tzinfo=ZoneInfo("Africa/Johannesburg"))


@pytest.fixture(autouse=True)
def at(clinics, set_clock):
    """Sets the clock to some minutes from the midnight that ends February."""
    set_clock(MARCH - timedelta(hours=1))
    return lambda minutes: set_clock(MARCH + timedelta(minutes=minutes))


@pytest.fixture
def on(nurse):
    return lambda message: {"conversation_id": message.conversation_id, "nurse": nurse}


@pytest.fixture
def answer(on):
    return lambda message: send_reply(
        **on(message), text="Please come in", seen=message.pk, key=str(message.pk)
    )


@pytest.fixture
def undo(on):
    return lambda message: undo_action(
        **on(message), action_id=message.conversation.actions.get().pk
    )


def test_a_case_counts_once_however_it_is_ended_reopened_or_joined(
    receive, at, on, answer, undo, call
):
    undone, reopened, joined, her_other_phone = mothers = [receive(EMERGENCY) for _ in range(4)]
    for each in mothers:
        answer(each)
    rows = (Conversation.objects.get(messages=each) for each in (joined, her_other_phone))
    merge(*rows, current_assessor())
    at(-1)
    record_outcome(**on(undone), outcome="died", seen=undone.pk)
    record_outcome(**on(reopened), outcome="unreachable", seen=reopened.pk)
    at(0)
    undo(undone)
    record_outcome(**on(undone), outcome="reached_care", seen=undone.pk)
    reopen_conversation(**on(reopened))

    march = call(month="2025-03").json()
    february = march["previous"]
    ended = [
        {key: n for key, n in each["cases"]["by_outcome"].items() if n}
        for each in (february, march)
    ]
    assert ended == [{"unreachable": 1}, {"reached_care": 1}]
    assert (february["mothers"], february["cases"]["opened"], march["cases"]["opened"]) == (3, 3, 0)
    assert (february["first_reply"]["answered"], march["first_reply"]["still_waiting"]) == (4, 0)


def test_a_close_that_is_taken_back_leaves_one_wait_from_her_message(
    receive, at, on, answer, undo, call
):
    undone, reopened, _ = (receive(ROUTINE) for _ in range(3))
    for each in (undone, reopened):
        close_conversation(**on(each), seen=each.pk)
    undo(undone)
    at(30)
    reopen_conversation(**on(reopened))
    answer(undone)
    answer(reopened)
    at(600)

    waits = call(month="2025-02").json()["first_reply"]
    counts = waits["answered"], waits["still_waiting"], waits["closed_with_no_reply"]
    assert (counts, waits["median_minutes"]) == ((2, 1, 0), 90)
    assert ReplyTimes(date(2025, 2, 1), date(2025, 2, 28), current_rules()).overall()[:3] == counts


def test_labels_signs_and_languages_that_changed_read_alike_everywhere(
    receive, nurse, admin, on, undo, call, fetch
):
    topics = ["feeding", "feeding", "pregnancy", "complaint", "compliment"]
    messages = [receive(ROUTINE) for _ in topics]
    messages.append(receive(EMERGENCY, language="xh"))
    for message, topic in zip(messages, [*topics, "pregnancy"], strict=True):
        relabel_message(message_id=message.pk, labels=labels(topic=topic), nurse=nurse)
    relabel_message(message_id=messages[0].pk, labels=labels(topic="complaint"), nurse=nurse)
    for message in messages[:2]:
        correct_language(**on(message), message_id=message.pk, code="zu")
    undo(messages[1])
    slugs = ("feeding", "clinic-visits", "pregnancy")
    feeding, visits, pregnancy = (find_label("topic", slug) for slug in slugs)
    retire_label(label_id=feeding.pk, admin=admin)
    mark_merged(label_id=pregnancy.pk, into_id=visits.pk, admin=admin)
    bleeding = DangerSign.objects.get(slug="vaginal-bleeding")
    switch_sign(sign_id=bleeding.pk, on=False, admin=admin)

    data = call(month="2025-02").json()
    assert data["topics"] == {"clinic-visits": 2, "complaint": 2, "compliment": 1, "feeding": 1}
    assert data["languages"] == {"en": 4, "xh": 1, "zu": 1}
    assert (data["complaints"]["messages"], data["danger_signs"]["by_sign"][bleeding.slug]) == (
        2,
        1,
    )
    expected = {(visits.name, 2), (feeding.name, 1), ("isiZulu", 1), (bleeding.name, 1)}
    assert expected <= set(read_page(fetch()))
    sheets = read_workbook(fetch(workbook="")).values()
    assert expected <= {(name, figure) for sheet in sheets for name, figure, _ in sheet}
