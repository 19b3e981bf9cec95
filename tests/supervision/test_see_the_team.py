from datetime import timedelta

import pytest
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.delivery.identity import merge
from helpdesk.inbox.case_actions import change_case, record_outcome
from helpdesk.inbox.claims import claim
from helpdesk.inbox.closing import close_conversation, reopen_conversation
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Action, Case, Conversation, SecondLook
from helpdesk.inbox.notes_and_flags import add_note
from helpdesk.inbox.undo import undo_action
from helpdesk.supervision.team import list_members
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from tests.desk_fixtures import EMERGENCY, ROUTINE, THANKS, URGENT, labels

pytestmark = pytest.mark.usefixtures("desk")


def hers(message, nurse):
    return {"conversation_id": message.conversation_id, "nurse": nurse, "seen": message.pk}


def label(message, nurse, urgency):
    chosen = labels(urgency=urgency)
    relabel_message(message_id=message.pk, labels=chosen, nurse=nurse, seen=message.pk)


def undo(message, nurse):
    action_id = Action.objects.get().pk
    assert undo_action(conversation_id=message.conversation_id, nurse=nurse, action_id=action_id)


def listed():
    return list(SecondLook.objects.order_by("id").values_list("kind", flat=True))


def ending(outcome):
    return lambda message, nurse: record_outcome(**hers(message, nurse), outcome=outcome)


@pytest.mark.parametrize(
    ("act", "kind"),
    [
        (lambda message, nurse: label(message, nurse, "routine"), "lowered"),
        (lambda message, nurse: label(message, nurse, "urgent"), "lowered"),
        (lambda message, nurse: change_case(**hers(message, nurse), band=Band.URGENT), "lowered"),
        (
            lambda message, nurse: close_conversation(**hers(message, nurse), reason="x"),
            "unanswered",
        ),
        (ending("not_urgent"), "lowered"),
        (ending("resolved_at_home"), "unanswered"),
        (ending("unreachable"), "unreachable"),
        (ending("died"), "died"),
    ],
)
def test_an_action_is_listed_once_until_it_is_undone(receive, nurse, act, kind):
    message = receive(EMERGENCY)
    label(message, nurse, "emergency")
    act(message, nurse)
    look = SecondLook.objects.get()
    assert (look.kind, look.nurse, look.message_id) == (kind, nurse, message.pk)
    undo(message, nurse)
    assert listed() == []


def test_undo_leaves_what_an_earlier_action_listed(receive, nurse):
    message = receive(EMERGENCY)
    label(message, nurse, "routine")
    close_conversation(**hers(message, nurse))
    undo(message, nurse)
    assert listed() == ["lowered"]


def test_lowering_while_replying_is_listed(receive, answer):
    answer(receive(EMERGENCY), labels=labels(urgency="routine"))
    assert listed() == ["lowered"]


def test_reopening_takes_a_close_off_the_list(receive, nurse):
    message = receive(EMERGENCY)
    close_conversation(**hers(message, nurse), reason="A repeat")
    reopen_conversation(conversation_id=message.conversation_id, nurse=nurse)
    assert listed() == []


@pytest.mark.parametrize(("reached_her", "kinds"), [(True, []), (False, ["unanswered"])])
def test_a_call_is_an_answer_only_if_it_reached_her(receive, nurse, reached_her, kinds):
    message = receive(EMERGENCY)
    call = {"kind": "call", "text": "Phoned", "reached_her": reached_her}
    add_note(conversation_id=message.conversation_id, nurse=nurse, **call)
    close_conversation(**hers(message, nurse))
    assert listed() == kinds


def test_ordinary_work_is_not_listed(receive, nurse, answer):
    label(receive(URGENT), nurse, "routine")
    close_conversation(**hers(receive(ROUTINE), nurse))
    answer(receive(EMERGENCY, "+27825550001"), labels=labels(urgency="emergency"))
    close_conversation(**hers(receive(THANKS, "+27825550001"), nurse))
    record_outcome(**hers(receive("we got there", "+27825550001"), nurse), outcome="reached_care")
    assert listed() == []


def test_a_second_look_follows_her_through_a_merge(receive, nurse):
    kept, other = receive(), receive(EMERGENCY)
    label(other, nurse, "routine")
    merge(*Conversation.objects.order_by("id"), current_assessor())
    assert SecondLook.objects.get().conversation_id == kept.conversation_id


def test_she_clears_one_and_can_put_it_back(screen, receive, nurse):
    close_conversation(**hers(receive(EMERGENCY), nurse), reason="A repeat")
    address = f"/team/second-looks/{SecondLook.objects.get().pk}/"
    assert "A repeat" in screen.get("/team/").text
    assert "A repeat" not in screen.post(address, follow=True).text
    assert "Cleared by Supervisor" in screen.get("/team/?show=cleared").text
    assert "A repeat" in screen.post(address, {"put_back": ""}, follow=True).text


def test_each_nurse_is_shown_with_her_work(receive, nurse, other_nurse, admin, answer):
    held, lapsed = receive(), receive()
    for each in (held, lapsed):
        claim(conversation_id=each.conversation_id, nurse=nurse)
    past = timezone.now() - timedelta(minutes=1)
    Conversation.objects.filter(pk=lapsed.conversation_id).update(claimed_until=past)
    User.objects.filter(pk=nurse.pk).update(active_at=past)
    answer(receive(EMERGENCY), by=other_nurse)
    Case.objects.update(check_back_at=past)
    answer(receive(EMERGENCY), by=other_nurse)

    assert list_members() == [
        (nurse, True, [held.conversation], 0, 0, 0),
        (other_nurse, False, [], 2, 1, 2),
    ]


def test_the_page_keeps_up_without_counting_as_work(screen, receive, nurse, supervisor):
    assert 'hx-get="/team/?show=cleared"' in screen.get("/team/?show=cleared").text
    User.objects.update(active_at=None)
    receive().conversation.second_looks.create(kind="died", nurse=nurse)
    polled = screen.get("/team/", headers={"X-Background": "1"}).text
    assert "<b>1</b> For a second look" in polled
    assert "<html" not in polled
    assert not User.objects.at_work().exists()
