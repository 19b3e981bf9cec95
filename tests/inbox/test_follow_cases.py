"""A case, from the message that opens it to its outcome."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.delivery.identity import merge
from helpdesk.demo.cases import play_cases
from helpdesk.errors import RefusedError
from helpdesk.inbox import notes_and_flags, snoozing
from helpdesk.inbox.case_actions import change_case, record_outcome, return_due_checks
from helpdesk.inbox.closing import close_conversation, reopen_conversation
from helpdesk.inbox.desk_status import read_desk_status
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Case, Conversation, Desk, Message, Reply, Wait
from helpdesk.inbox.outbox import record_status
from helpdesk.inbox.presenters.pane import Pane
from helpdesk.inbox.presenters.rows import present_rows
from helpdesk.inbox.query_forms import FilterForm, PaneQuery
from helpdesk.inbox.queue import waiting
from helpdesk.inbox.rescoring import rescore_queue
from helpdesk.privacy.exporting import describe_contact
from helpdesk.privacy.retention import expired
from helpdesk.reports.reply_times import ReplyTimes
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor, current_rules
from tests.desk_fixtures import EMERGENCY, ROUTINE, THANKS, URGENT, labels
from tests.inbox.mother import Mother, taught


def hours_until(moment):
    return round((moment - timezone.now()) / timedelta(hours=1))


def refusal(write, *args, **values):
    with pytest.raises(RefusedError) as refused:
        write(*args, **values)
    return refused.value.code


@pytest.mark.parametrize(("text", "band", "hours"), [(EMERGENCY, 0, 2), (URGENT, 1, 24)])
@pytest.mark.parametrize("how", ["reply", "call", "confirmation"])
def test_answering_phoning_or_confirming_opens_a_case(her, how, text, band, hours):
    her.writes(text)
    assert not Case.objects.exists()
    confirm = partial(her.is_labelled, urgency=Band(band).slug)
    {"reply": her.is_answered, "call": her.is_phoned, "confirmation": confirm}[how]()
    assert (her.case.band, hours_until(her.case.check_back_at)) == (band, hours)


def test_routine_work_history_and_blind_labels_open_no_case(her, receive, nurse):
    her.writes(ROUTINE)
    her.is_answered(labels=labels(urgency="routine"))
    [(old, _)] = receive_messages(incoming=[Incoming(text=EMERGENCY)], as_history=True)
    emergency = {"labels": labels(urgency="emergency"), "nurse": nurse}
    relabel_message(message_id=old.pk, **emergency)
    relabel_message(message_id=receive(EMERGENCY).pk, blind=True, **emergency)
    assert not Case.objects.exists()


def test_the_admin_sets_the_check_time_and_the_nurse_may_choose_another(her):
    Desk.change(emergency_check_minutes=180)
    her.writes(EMERGENCY)
    her.is_answered()
    assert hours_until(her.case.check_back_at) == 3
    chosen = timezone.now() + timedelta(days=400)
    her.is_answered(check_back_at=chosen, referred_to="Ward 4")
    her.writes(THANKS)
    her.act_on_all(close_conversation)
    assert (her.case.check_back_at, her.case.referred_to) == (chosen, "Ward 4")


@pytest.mark.parametrize(
    ("text", "kind"), [("yes", "text"), (THANKS, "text"), ("👍", "reaction"), ("", "image")]
)
def test_whatever_she_sends_returns_at_the_band_of_her_case(followed, text, kind):
    followed.writes(text, kind=kind)
    assert (followed.row.band, followed.row.raised_by) == (Band.EMERGENCY, "case")
    rescore_queue(current_assessor())
    assert waiting().get().band == Band.EMERGENCY


@pytest.mark.parametrize(("minutes_ago", "is_hers"), [(1, True), (60, False)])
def test_she_returns_to_her_nurse_only_if_at_work(followed, nurse, minutes_ago, is_hers):
    User.objects.update(active_at=timezone.now() - timedelta(minutes=minutes_ago))
    followed.writes("ok")
    assert followed.row.holder == (nurse if is_hers else None)


def test_a_nurse_is_at_work_from_her_own_request_until_she_signs_out(desk, client, nurse):
    client.force_login(nurse)
    client.get("/live/", headers={"X-Background": "1"})
    assert not User.objects.at_work().exists()
    client.get("/")
    assert list(User.objects.at_work()) == [nurse]
    client.post("/accounts/logout/")
    assert not User.objects.at_work().exists()


def test_a_nurse_raises_and_lowers_a_case_but_routine_does_not_end_it(her):
    her.writes(URGENT)
    her.is_answered()
    her.writes(EMERGENCY)
    her.is_answered()
    assert (her.case.band, hours_until(her.case.check_back_at)) == (Band.EMERGENCY, 2)
    her.writes(THANKS)
    her.is_labelled(urgency="urgent")
    assert her.case.band == her.row.band == Band.URGENT
    her.is_labelled(urgency="routine")
    assert (her.case.band, her.row.band) == (Band.URGENT, Band.ROUTINE)
    assert her.writes(THANKS).conversation.band == Band.URGENT


@pytest.mark.parametrize("text", ["yes", "we are waiting for the taxi to the clinic"])
@pytest.mark.parametrize("how", ["send", "press"])
def test_a_band_from_the_case_teaches_nothing(followed, how, text):
    followed.writes(text)
    if how == "press":
        followed.is_labelled(urgency="emergency")
    followed.is_answered(labels=labels(urgency="emergency"))
    assert taught() == [(EMERGENCY, "emergency")]


def test_a_due_check_ranks_behind_new_messages_of_its_band(followed, receive):
    followed.stays_silent()
    new, urgent = receive(EMERGENCY), receive(URGENT)
    rescore_queue(current_assessor())
    return_due_checks()
    assert list(waiting()) == [new.conversation, followed.row, urgent.conversation]
    assert followed.row.is_check
    message = followed.writes("sorry i was asleep")
    assert (followed.row.is_check, followed.row.waiting_since) == (False, message.written_at)


def test_a_check_comes_round_again_until_there_is_an_outcome(followed):
    followed.stays_silent()
    followed.is_answered("How are you now?", labels=labels(urgency="emergency"))
    assert (followed.row.is_open, hours_until(followed.case.check_back_at)) == (False, 2)
    followed.stays_silent()
    followed.is_phoned()
    followed.act_on_all(close_conversation)
    assert (followed.row.is_open, hours_until(followed.case.check_back_at)) == (False, 2)
    followed.stays_silent()
    followed.act_on_all(record_outcome, outcome="unreachable")
    followed.stays_silent()
    assert not waiting().exists()
    assert followed.writes(THANKS).conversation.band == Band.ROUTINE


def test_a_check_survives_an_undelivered_reply_and_a_snooze(her):
    her.writes(URGENT)
    her.is_answered()
    her.stays_silent()
    record_status(reply_id=her.is_answered("Any better?").pk, status=Reply.Status.FAILED)
    her.act_on_all(snoozing.snooze, until=timezone.now() + timedelta(hours=1), reason="Asleep")
    return_due_checks()
    assert not waiting().exists()
    her.act(snoozing.wake)
    rescore_queue(current_assessor())
    assert (waiting().get().band, her.row.is_check) == (Band.URGENT, True)


def test_a_check_lifts_a_row_that_was_lowered_or_snoozed(followed):
    followed.writes(ROUTINE)
    followed.is_labelled(urgency="routine")
    followed.act_on_all(snoozing.snooze, until=timezone.now() + timedelta(9), reason="Later")
    followed.stays_silent()
    assert waiting().get().band == Band.EMERGENCY


def test_moving_a_due_check_takes_her_off_the_queue(followed):
    followed.stays_silent()
    followed.act_on_all(change_case, band=Band.URGENT)
    assert waiting().get().band == Band.URGENT
    followed.act_on_all(change_case, check_back_at=timezone.now() + timedelta(hours=5))
    assert (followed.row.is_open, hours_until(followed.case.check_back_at)) == (False, 5)


def test_changing_the_case_moves_her_unanswered_message_too(her):
    her.writes(URGENT)
    her.is_phoned()
    for band in (Band.EMERGENCY, Band.URGENT):
        her.act_on_all(change_case, band=band)
        assert her.row.band == band


def test_not_urgent_corrects_the_label(followed):
    followed.writes("it was beetroot")
    followed.act_on_all(record_outcome, outcome="not_urgent")
    assert (taught(), followed.row.is_open) == ([(EMERGENCY, "routine")], False)


def test_not_urgent_leaves_an_unanswered_mother_waiting(her):
    her.writes(EMERGENCY)
    her.is_labelled(urgency="emergency")
    her.act_on_all(record_outcome, outcome="not_urgent")
    assert (waiting().get().band, taught()) == (Band.ROUTINE, [(EMERGENCY, "routine")])


def test_an_outcome_needs_a_case_and_all_her_messages_read(followed):
    seen = followed.row.last_message_id
    followed.writes("it is worse")
    assert refusal(followed.act, record_outcome, outcome="died", seen=seen) == "written_again"
    for _ in range(2):
        followed.act_on_all(record_outcome, outcome="reached_care")
    assert refusal(followed.act_on_all, record_outcome, outcome="died") == "no_case"


def test_closing_an_emergency_needs_a_reason_or_a_call(her):
    her.writes(EMERGENCY)
    confirmed = labels(urgency="emergency")
    assert refusal(her.act_on_all, close_conversation, labels=confirmed) == "needs_reason"
    assert (taught(), Case.objects.count()) == ([], 0)
    her.act_on_all(close_conversation, labels=confirmed, reason="She is on the ward")
    her.writes(THANKS)
    her.act_on_all(close_conversation)
    her.writes("yes")
    assert refusal(her.act_on_all, close_conversation) == "needs_reason"


def test_only_a_first_reply_counts_in_reports(followed):
    followed.writes("ok")
    followed.is_answered()
    followed.act(reopen_conversation)
    followed.is_answered()
    followed.stays_silent()
    followed.is_answered()
    followed.writes("still bad")
    today = timezone.localdate()
    figures = ReplyTimes(today - timedelta(1), today, current_rules()).overall()
    assert (Wait.objects.count(), figures.answered, figures.waiting) == (4, 1, 0)


def test_a_loss_is_recorded_only_when_a_nurse_says_so(her):
    message = her.writes("they said baby is fine")
    Message.objects.update(suggested_topic=labels(topic="baby-loss")["topic"])
    her.is_answered(labels=labels(topic="baby-loss"))
    assert (her.row.has_lost_baby, her.row.may_have_lost_baby, taught()) == (False, False, [])
    relabel_message(message_id=message.pk, labels=labels(topic="baby-loss"), nurse=her.nurse)
    assert her.row.has_lost_baby


def test_confirming_opt_out_offers_to_opt_her_out(her):
    her.writes("no more of these please")
    assert not notes_and_flags.offers_opt_out(her.row)
    her.is_answered(labels=labels(topic="opt-out"))
    assert notes_and_flags.offers_opt_out(her.row)
    her.act(notes_and_flags.set_flag, flag="opted_out", raised=True)
    assert not notes_and_flags.offers_opt_out(her.row)


def test_joined_conversations_keep_the_graver_case(followed, receive, nurse):
    other = Mother(receive, nurse, "her other phone")
    other.writes(URGENT)
    other.is_answered(referred_to="Ward 4")
    other.writes("ok")
    merge(other.row, followed.row, current_assessor())
    assert (other.row.band, other.case.band, other.case.referred_to) == (0, 0, "Ward 4")


def test_a_case_is_in_her_export_and_is_kept_while_open(followed):
    assert not expired(-1).exists()
    followed.act_on_all(record_outcome, outcome="reached_care", note="Admitted")
    [case] = describe_contact(followed.row, current_rules())["cases"]
    assert (case["urgency"], case["note"], expired(-1).count()) == ("Emergency", "Admitted", 1)


def test_the_demo_has_a_case_at_each_stage(desk, nurse):
    play_cases()
    assert list(Case.objects.order_by("id").values_list("outcome")) == [
        ("reached_care",),
        ("",),
        ("",),
    ]
    assert list(waiting().values_list("band", "is_check")) == [(0, False), (1, True)]


def test_a_case_through_the_api(her, api_as, nurse):
    api, first = api_as(nurse), her.writes(EMERGENCY)
    url = f"/api/v1/conversations/{first.conversation_id}/"
    reply = {"text": "Are his lips blue?", "seen": first.pk, "key": "1"}
    for hours, status in ((-1, 400), (5, 201)):
        reply["check_back_at"] = (timezone.now() + timedelta(hours=hours)).isoformat()
        assert api.post(f"{url}replies/", reply, format="json").status_code == status

    seen = her.writes("yes").pk
    [row] = api.get("/api/v1/queue/").json()["results"]
    assert (row["band"], row["case"]["band"], row["owner"]) == ("emergency", "emergency", "nurse")
    assert (row["last_reply"], row["is_acknowledgement"]) == ("Are his lips blue?", False)
    lowered = api.post(f"{url}case/", {"seen": seen, "band": "urgent"}, format="json")
    assert lowered.json()["case"]["band"] == "urgent"

    ended = api.post(f"{url}outcome/", {"seen": seen, "outcome": "reached_care"}, format="json")
    assert (ended.json()["case"], ended.json()["status"]) == (None, "closed")
    assert api.get("/api/v1/cases/?status=open").json()["results"] == []
    [case] = api.get("/api/v1/cases/?status=closed").json()["results"]
    assert (case["conversation"], case["outcome"]) == (first.conversation_id, "reached_care")


def test_two_failed_replies_bring_her_back_at_the_graver_band(her):
    her.writes(EMERGENCY)
    first = her.is_answered()
    her.writes(THANKS)
    second = her.is_answered(labels=labels(urgency="routine"))
    for reply in (first, second):
        record_status(reply_id=reply.pk, status="failed")
    assert (her.row.band, her.row.waiting_count) == (Band.EMERGENCY, 2)


def test_a_due_check_stops_raising_her_once_it_was_not_urgent(her):
    her.writes(URGENT)
    her.is_labelled(urgency="urgent")
    her.is_labelled(urgency="routine")
    her.stays_silent()
    her.act_on_all(record_outcome, outcome="not_urgent")
    assert (her.row.status, her.row.band) == ("waiting", Band.ROUTINE)


def test_an_open_case_can_be_ended_after_joining_a_later_one_that_ended_alike(followed, nurse):
    other = Mother(followed.receive, nurse, "her other phone")
    other.writes(EMERGENCY)
    other.is_answered()
    other.act_on_all(record_outcome, outcome="reached_care")
    merge(followed.row, other.row, current_assessor())
    followed.act_on_all(record_outcome, outcome="reached_care")
    assert followed.row.case_band is None


def test_lowering_what_was_seen_leaves_the_case_over_what_was_not(followed, nurse):
    seen = followed.writes("ok")
    followed.writes("yes")
    relabel_message(message_id=seen.pk, seen=seen.pk, labels=labels(urgency="urgent"), nurse=nurse)
    assert followed.row.band == Band.EMERGENCY


def test_an_emergency_sounds_again_when_her_reply_fails(her, nurse):
    def keys():
        return set(read_desk_status(nurse, current_rules()).figures.emergency_keys)

    her.writes(EMERGENCY)
    sounded = keys()
    record_status(reply_id=her.is_answered().pk, status="failed")
    assert keys() - sounded


def test_a_check_shows_her_last_message_and_not_history_imported_since(followed, nurse):
    receive_messages(incoming=[Incoming(sender="her", text="from last year")], as_history=True)
    followed.stays_silent()
    [row] = present_rows(Conversation.objects.all(), nurse, current_rules())
    assert "bleeding" in row.text
    assert Pane(followed.row.pk, nurse, PaneQuery({}), FilterForm({})).message.text == EMERGENCY
