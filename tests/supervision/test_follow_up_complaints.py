import pytest
from django.utils import timezone

from helpdesk.accounts.models import AuditEntry
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import ComplaintRecord, Message
from helpdesk.register.clinics import save_clinic
from helpdesk.reports.feedback import by_place, mistreatment_reports, mistreatment_sign
from helpdesk.supervision.complaints import mark_complaint
from helpdesk.triage.model_cache import current_rules
from tests.desk_fixtures import labels

SHOUTED = "the nurse shouted at me"


@pytest.fixture
def complain(desk, receive, nurse):
    def write(place="Tembisa", text="the queue was long"):
        message = receive(text, place=place)
        relabel_message(message_id=message.pk, labels=labels(topic="complaint"), nurse=nurse)
        return message

    return write


def shown(screen, address):
    return [each.message for each in screen.get(address).context["complaints"]]


@pytest.mark.parametrize("by", ["clinic", "district"])
def test_each_bar_opens_as_many_messages_as_it_counts(screen, complain, receive, by):
    save_clinic(name="Tembisa", district="Ekurhuleni", admin=None)
    for place in ("Tembisa", "TEMBISA ", "A & B", ""):
        complain(place)
    complain("tembisa", SHOUTED)
    receive(SHOUTED, place="Umlazi")
    today = timezone.localdate()
    charts = by_place(today, today, current_rules(), by=by).charts

    for name, total in (("complaint", 5), ("mistreatment", 2)):
        counts = charts[name].series[0].values
        assert [len(shown(screen, link)) for link in charts[name].links.values()] == counts
        assert sum(counts) == total
    assert len(shown(screen, "/team/complaints/")) == 6


def test_mistreatment_is_told_from_signs_with_similar_ids(desk, receive):
    rules, today = current_rules(), timezone.localdate()
    sign, messages = mistreatment_sign(rules), [receive() for _ in range(5)]
    lists = [[sign], [999, sign], [sign, 999], [int(f"1{sign}"), sign * 10], []]
    for message, signs in zip(messages, lists, strict=True):
        Message.objects.filter(pk=message.pk).update(signs=signs)
    assert set(mistreatment_reports(today, today, rules)) == set(messages[:3])


def test_it_is_referred_then_resolved_with_who_and_when(screen, complain, supervisor):
    message, untouched = complain(), complain()
    address = f"/team/complaints/{message.pk}/"
    assert screen.post(address, {"step": "referred", "note": ""}).status_code == 400
    for _ in range(2):
        assert screen.post(address, {"step": "referred", "note": "Matron"}).status_code == 302
    assert shown(screen, "/team/complaints/?status=referred") == [message]
    assert shown(screen, "/team/complaints/?status=new") == [untouched]

    screen.post(address, {"step": "resolved", "note": "Apologised"})
    record = ComplaintRecord.objects.get()
    assert (record.referred_by, record.resolved_by) == (supervisor, supervisor)
    assert record.referred_at < record.resolved_at
    assert shown(screen, "/team/complaints/?status=resolved") == [message]

    screen.post(address, {"step": "resolved", "take_back": "1"})
    assert shown(screen, "/team/complaints/?status=referred") == [message]
    entries = AuditEntry.objects.filter(action__contains="mark complaint")
    assert [each.detail for each in entries] == [str(record)] * 3


def test_a_colleagues_referral_is_not_overwritten(screen, complain, admin):
    message = complain()
    mark_complaint(message_id=message.pk, supervisor=admin, step="referred", note="Matron")
    page = screen.post(
        f"/team/complaints/{message.pk}/", {"step": "referred", "note": "Ombud"}
    ).text
    assert "Admin has already marked it" in page
    assert "Ombud" in page
    assert ComplaintRecord.objects.get().referred_to == "Matron"


def test_a_referred_complaint_stays_listed_when_its_topic_changes(screen, complain, nurse, admin):
    referred, mistaken = complain(), complain()
    mark_complaint(message_id=referred.pk, supervisor=admin, step="referred", note="Matron")
    for take_back in (False, True):
        mark_complaint(
            message_id=mistaken.pk, supervisor=admin, step="resolved", take_back=take_back
        )
    for message in (referred, mistaken):
        relabel_message(message_id=message.pk, labels=labels(topic="feeding"), nurse=nurse)
    assert shown(screen, "/team/complaints/") == [referred]
    assert shown(screen, "/team/complaints/?kind=complaint") == []  # As on the charts.
