import pytest
from django.utils import timezone

from helpdesk.inbox.errors import RefusedError
from helpdesk.inbox.models import Conversation, Event
from helpdesk.inbox.pulse import take_pulse
from helpdesk.inbox.queue import in_hand
from helpdesk.inbox.shift import claims
from helpdesk.inbox.shift.closing import close_conversation
from helpdesk.triage.serving import current_rules
from tests.desk_fixtures import EMERGENCY

pytestmark = pytest.mark.usefixtures("desk")


def test_take_next_gives_each_nurse_a_different_mother(receive, nurse, other_nurse):
    routine, emergency = receive(), receive(EMERGENCY)
    assert claims.take_next(nurse=nurse) == emergency.conversation
    assert claims.take_next(nurse=other_nurse) == routine.conversation
    assert claims.take_next(nurse=nurse) is None
    assert in_hand().count() == 2


@pytest.mark.parametrize("ending", ["expires", "deactivated", "released"])
def test_a_claim_ends(receive, nurse, other_nurse, ending):
    pk = receive().conversation_id
    claims.take_next(nurse=nurse)
    if ending == "expires":
        Conversation.objects.update(claimed_until=timezone.now())
    elif ending == "deactivated":
        nurse.is_active = False
        nurse.save()
    else:
        claims.release(conversation_id=pk, nurse=nurse)
    assert claims.take_next(nurse=other_nurse).holder == other_nurse


def test_taking_over_is_explicit_and_recorded(receive, nurse, other_nurse):
    pk = receive().conversation_id
    claims.claim(conversation_id=pk, nurse=nurse)
    for act in (claims.claim, claims.release):
        with pytest.raises(RefusedError, match="Nurse One is dealing with her"):
            act(conversation_id=pk, nurse=other_nurse)
    claims.claim(conversation_id=pk, nurse=other_nurse, take_over=True)
    record = Event.objects.latest("id")
    assert (record.kind, record.actor, record.colleague) == ("taken_over", other_nurse, nurse)


def test_an_escalation_shows_until_the_colleague_acknowledges(receive, nurse, other_nurse):
    pk = receive().conversation_id
    claims.hand_over(conversation_id=pk, nurse=nurse, colleague=other_nurse, escalate=True)
    assert take_pulse(other_nurse, current_rules()).escalated_ids == [pk]
    with pytest.raises(RefusedError):
        claims.acknowledge_escalation(conversation_id=pk, nurse=nurse)
    assert (
        claims.acknowledge_escalation(conversation_id=pk, nurse=other_nurse).holder == other_nurse
    )
    assert take_pulse(other_nurse, current_rules()).escalated_ids == []


def test_a_reopened_conversation_does_not_go_back_to_its_old_owner(receive, nurse):
    message = receive(sender="her")
    claims.take_next(nurse=nurse)
    close_conversation(conversation_id=message.conversation_id, nurse=nurse, seen=message.pk)
    receive(sender="her")
    row = Conversation.objects.get()
    assert (row.status, row.holder, row.waiting_count) == ("waiting", None, 1)
