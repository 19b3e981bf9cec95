import json
from datetime import timedelta
from urllib.parse import parse_qs, unquote_plus, urlencode

import pytest
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.delivery.models import ChannelProblem, Page, UnparsedWebhook
from helpdesk.delivery.paging import (
    can_reach_on_call,
    has_last_page_failed,
    page_on_call,
    poll_pages,
    send_test_page,
)
from helpdesk.inbox.case_actions import return_due_checks
from helpdesk.inbox.claims import hand_over, take_next
from helpdesk.inbox.models import Case, Conversation, Message
from helpdesk.inbox.replying import send_reply
from tests.delivery.calls import post, report, said, sign, write
from tests.desk_fixtures import EMERGENCY, URGENT

FIRST, SECOND = "+27830000001", "+27830000002"
DESK = "https://desk.example.org"


@pytest.fixture(autouse=True)
def rota(desk, nurse, admin, settings):
    settings.PUBLIC_URL = DESK
    User.objects.filter(pk=admin.pk).update(is_on_call=True, phone=FIRST, call_order=1)
    User.objects.filter(pk=nurse.pk).update(is_on_call=True, phone=SECOND, call_order=2)


def page_after(minutes=0):
    """Let the time pass, and give the numbers that are then paged."""
    before, passed = Page.objects.count(), timedelta(minutes=minutes)
    Page.objects.update(created_at=F("created_at") - passed)
    Conversation.objects.update(
        paged_at=F("paged_at") - passed, waiting_since=F("waiting_since") - passed
    )
    page_on_call()
    return [page.person.phone for page in Page.objects.order_by("id")[before:]]


def come_to_work(nurse):
    User.objects.filter(pk=nurse.pk).update(active_at=timezone.now())


@pytest.mark.parametrize("kind", ["meta", "turn", "twilio", "africastalking", "rapidpro"])
def test_a_page_holds_a_whole_link_and_nothing_of_hers(connect, fake, receive, kind):
    connect(kind, account_sid="AC1", page_from="+27600000000")
    pk = receive(EMERGENCY, "0820001001", name="Zanele").conversation_id
    page_on_call()
    sent = unquote_plus(fake.requests[0].body.decode())
    assert FIRST[1:] in sent
    assert f"{DESK}/conversations/{pk}/" in sent
    assert not any(secret in sent for secret in ("bleeding", "820001001", "Zanele"))


def test_the_next_person_is_paged_until_someone_takes_her(meta, receive, nurse):
    receive(EMERGENCY)
    assert [page_after(0), page_after(4), page_after(1)] == [[FIRST], [], [SECOND]]
    come_to_work(nurse)
    assert [page_after(14), page_after(1)] == [[], [FIRST]]
    take_next(nurse=nurse)
    assert page_after(10) == []


def test_handing_her_to_someone_who_is_away_is_not_taking_her(meta, receive, nurse, other_nurse):
    pk = receive(EMERGENCY).conversation_id
    page_after()
    hand_over(conversation_id=pk, nurse=nurse, colleague=other_nurse)
    assert page_after(5) == [SECOND]


def test_with_a_nurse_at_work_only_an_overdue_emergency_is_paged(meta, receive, nurse):
    receive(URGENT, sent_at=timezone.now() - timedelta(days=1))
    assert page_after() == []
    come_to_work(nurse)
    receive(EMERGENCY)
    take_next(nurse=nurse)
    assert [page_after(14), page_after(2), page_after(5)] == [[], [FIRST], []]


def test_a_due_check_on_an_emergency_case_is_paged(meta, receive, nurse):
    message = receive(EMERGENCY)
    pk = message.conversation_id
    send_reply(conversation_id=pk, nurse=nurse, text="Go to hospital.", seen=message.pk, key="a")
    assert page_after() == []
    Case.objects.update(check_back_at=timezone.now())
    return_due_checks()
    assert page_after() == [FIRST]


def test_a_flood_sends_no_more_pages_than_one_emergency(meta, fake, receive):
    for _ in range(10):
        receive(EMERGENCY)
        page_on_call()
    assert page_after(5) == [SECOND]
    assert len(fake.requests) == 2
    assert b"10 emergencies" in fake.requests[1].body


def test_whatsapp_pages_go_by_template_with_the_link(connect, fake, receive):
    connect("meta", page_template="on_call", template_name="write_again")
    pk = receive(EMERGENCY).conversation_id
    page_on_call()
    template = json.loads(fake.requests[0].body)["template"]
    assert template["name"] == "on_call"
    assert template["components"][0]["parameters"][0]["text"] == f"{DESK}/conversations/{pk}/"


def test_twilio_pages_from_the_number_that_mothers_write_to(connect, fake):
    form = {"MessageSid": "SM1", "AccountSid": "AC1", "Body": EMERGENCY}
    form |= {"From": "whatsapp:+27820001001", "To": "whatsapp:+27600000000"}
    channel, body = connect("twilio", page_template="HX1"), urlencode(form).encode()
    post(channel, body, sign("twilio", body, DESK + channel.hook_path))
    fake.answer(201, b'{"sid": "SM2"}')
    assert page_after() == [FIRST]
    sent = parse_qs(fake.requests[0].body.decode())
    assert (sent["From"], sent["ContentSid"]) == (["whatsapp:+27600000000"], ["HX1"])
    assert json.loads(sent["ContentVariables"][0])["1"].startswith(DESK)


def test_sms_is_tried_first_and_another_channel_if_it_fails(meta, connect, fake, receive):
    connect("africastalking")
    fake.answer(401)
    receive(EMERGENCY)
    assert page_after() == [FIRST]
    assert fake.requests[0].path == "/version1/messaging"
    assert (Page.objects.get().channel, Page.objects.get().status) == (meta, "sent")


def test_a_dead_channel_is_tried_for_everyone_and_again_soon(connect, fake, receive):
    connect("meta", page_template="on_call")
    fake.answer(500), fake.answer(429)
    receive(EMERGENCY)
    assert [page_after(), page_after(1)] == [[FIRST, SECOND], []]
    assert has_last_page_failed()
    assert page_after(1) == [FIRST]
    assert not has_last_page_failed()


def test_a_page_that_is_reported_failed_goes_to_the_next_person(meta, receive):
    receive(EMERGENCY)
    page_on_call()
    report(meta, "out-1", "failed", code=131047)
    assert page_after() == [SECOND]
    assert "page template" in Page.objects.earliest("id").problem


def test_an_answer_or_a_report_is_neither_a_mother_nor_an_error(meta, receive):
    receive(EMERGENCY)
    page_on_call()
    report(meta, "out-1", "read")
    answer = said("On my way", number=FIRST[1:])
    write(meta, answer), write(meta, answer)
    page_on_call()
    assert (Page.objects.get().status, Page.objects.get().answer) == ("delivered", "On my way")
    assert Conversation.objects.count() == 1
    assert not ChannelProblem.objects.exists()
    assert not UnparsedWebhook.objects.exists()


@pytest.mark.parametrize("text", [EMERGENCY, URGENT])
def test_staff_can_still_write_as_mothers(meta, receive, text):
    receive(EMERGENCY)
    page_on_call()
    write(meta, said(text, number=FIRST[1:]), said(number=SECOND[1:]))
    assert Message.objects.filter(channel=meta).count() == 2


def test_a_channel_that_needs_her_to_write_first_reaches_nobody_on_call(connect):
    connect("meta")
    assert not can_reach_on_call()
    connect("africastalking")
    assert can_reach_on_call()
    User.objects.update(is_on_call=False)
    assert not can_reach_on_call()


def test_an_admin_sees_the_order_and_sends_a_test_page(meta, fake, client, admin, nurse, receive):
    client.force_login(nurse)
    assert client.post("/hours/test-page/", {"person": nurse.pk}).status_code == 403
    client.force_login(admin)
    shown = client.post("/hours/test-page/", {"person": nurse.pk}, follow=True).text
    assert shown.index(FIRST) < shown.index(SECOND)
    assert "took the page" in shown
    assert json.loads(fake.requests[0].body)["to"] == SECOND
    receive(EMERGENCY)
    assert page_after(16) == [FIRST]


@pytest.mark.parametrize(("typed", "kept"), [("083 000 0009", "+27830000009"), ("083", SECOND)])
def test_a_mobile_number_is_standardised_or_refused(client, admin, nurse, typed, kept):
    client.force_login(admin)
    form = {"username": nurse.username, "role": "nurse", "is_active": "on", "phone": typed}
    client.post(reverse("admin:accounts_user_change", args=[nurse.pk]), form)
    assert User.objects.get(pk=nurse.pk).phone == kept


def test_rapidpro_is_asked_whether_a_page_failed(connect, fake, admin):
    connect("rapidpro")
    admin.phone = "+27830000001"
    fake.answer(201, b'{"uuid": "u1"}'), fake.answer(200, b'{"results": [{"status": "failed"}]}')
    assert send_test_page(person=admin, admin=admin).status == "sent"
    poll_pages(), page_on_call()
    assert Page.objects.get().status == "failed"
