import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from helpdesk.inbox import claims, snoozing
from helpdesk.inbox.case_actions import record_outcome
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.models import Conversation, Message, SavedAnswer
from helpdesk.inbox.presenters import thread
from helpdesk.inbox.replying import current_draft, save_draft, send_reply
from helpdesk.triage.model_cache import current_rules
from helpdesk.ui.highlights import danger_spans, symptom_spans
from helpdesk.ui.templatetags.ui import when
from tests.desk_fixtures import ROUTINE, THANKS, URGENT, find_label
from tests.support.pages import unwrapped


@pytest.fixture
def screen(desk, client, nurse):
    client.force_login(nurse)
    return client


def view(screen, message, **query):
    return screen.get(message.conversation.get_absolute_url(), query)


def test_every_message_of_a_long_thread_can_be_reached(screen, receive, monkeypatch):
    monkeypatch.setattr(thread, "RECENT", 2)
    monkeypatch.setattr(thread, "MOST", 3)
    messages = [receive(f"{ROUTINE} {number}", "her") for number in range(11)]
    shown = view(screen, messages[0]).context["pane"].thread
    earliest, reached = shown.earliest, set()
    while shown.earlier:
        shown = view(screen, messages[0], whole=shown.earlier).context["pane"].thread
        reached |= {entry.record for entry in shown.entries}
    assert reached == set(messages)
    first = view(screen, messages[0], whole=earliest).context["pane"].thread
    assert first.latest == f"message-{messages[0].pk}"
    assert view(screen, messages[0], whole=99).status_code == 200


def test_claims_and_confirmations_are_folded_away(screen, receive, nurse, other_nurse):
    message = receive(URGENT)
    about = {"conversation_id": message.conversation_id, "nurse": nurse}
    claims.claim(**about)
    claims.hand_over(**about, colleague=other_nurse, reason="Speaks isiZulu")
    shown = view(screen, message).context["pane"].thread
    assert [entry.text for entry in shown.history] == ["Claimed by Nurse One"]
    assert shown.entries[-1].text == "Handed over to Nurse Two by Nurse One: Speaks isiZulu"


def test_a_quote_shows_what_she_is_answering(screen, receive):
    first, second = receive("is <b>this</b> bad", "her", external_id="a"), receive("that", "her")
    Message.objects.filter(pk=second.pk).update(quoted_id="a")
    quote = re.search(r"<blockquote.*?>(.*?)</blockquote>", view(screen, first).text, re.DOTALL)
    assert quote[1].strip() == "is &lt;b&gt;this&lt;/b&gt; bad"


def test_only_words_that_mean_something_to_a_nurse_are_marked(desk):
    text = "31 weeks with Fever coming and ngiyahlanza"
    words = [match.span() for match in re.finditer(r"\w+", text)]
    spans = symptom_spans(text, words, current_rules())
    assert [text[a:b] for a, b in spans] == ["Fever", "ngiyahlanza"]


def test_a_sign_is_marked_without_its_words_of_time_and_person(desk):
    text = "since sunday my head is paining non stop. now he is just lying there"
    marked = [text[a:b] for a, b in danger_spans(text, current_rules())]
    assert {"head", "just lying there"} <= set(marked)
    assert not {"since", "he"} & set(marked)


def test_no_two_days_read_alike():
    now = timezone.now()
    days = [when(now + timedelta(days=days)).rpartition(" ")[0] for days in range(-400, 400)]
    assert len(set(days)) == len(days)


def test_a_snooze_gives_its_date_and_reason_everywhere(screen, receive, nurse):
    message, until = receive(), timezone.now() + timedelta(days=49)
    snoozing.snooze(
        conversation_id=message.conversation_id,
        nurse=nurse,
        seen=message.pk,
        until=until,
        reason="Lab results",
    )
    url = message.conversation.get_absolute_url()
    assert f"Snoozed until {when(until)}" in screen.get(f"{url}done/").text
    for address in (url, "/?show=snoozed", "/handover/"):
        page = screen.get(address).text
        assert f"Snoozed until {when(until)}" in page
        assert "Lab results" in page


def test_an_action_keeps_what_the_nurse_had_seen(screen, receive):
    message = receive(ROUTINE, "her")
    address = view(screen, message).context["pane"].address
    receive("my husband hit me again", "her")
    url = f"{message.conversation.get_absolute_url()}do/claim/{address}"
    pane = screen.post(url, follow=True).context["pane"]
    assert (pane.seen, pane.message, pane.news) == (message.pk, message, "She has written again.")


@pytest.mark.parametrize("is_typed_late", [False, True])
def test_a_draft_never_returns_for_her_next_message(
    desk, receive, nurse, other_nurse, is_typed_late
):
    message = receive(ROUTINE, "her")
    about = {"conversation_id": message.conversation_id}
    if is_typed_late:
        send_reply(**about, nurse=other_nurse, text="Monday", seen=message.pk, key="k")
    save_draft(**about, nurse=nurse, text="Tuesday")
    assert current_draft(message.conversation, nurse) == "Tuesday"
    if not is_typed_late:
        close_conversation(**about, nurse=nurse, seen=message.pk)
    assert current_draft(receive("can my baby drink water", "her").conversation, nurse) == ""


def test_what_was_undone_leaves_the_thread_for_the_history(screen, her):
    message = her.writes(URGENT)
    her.is_phoned()
    her.act_on_all(snoozing.snooze, until=timezone.now() + timedelta(hours=1), reason="Asleep")
    her.undo()
    her.act_on_all(record_outcome, outcome="died")
    her.undo()
    her.act_on_all(record_outcome, outcome="reached_care")
    shown = view(screen, message).context["pane"].thread
    steps = [entry.text for entry in shown.entries if entry.kind == "event"]
    assert steps == ["Case ended by Nurse One: Reached care"]
    assert "Case ended by Nurse One: Died" in [entry.text for entry in shown.history]


def test_a_long_snooze_says_that_her_check_comes_first(screen, her):
    message = her.writes(URGENT)
    her.is_phoned()
    until = timezone.localtime() + timedelta(days=40)
    values = {"seen": message.pk, "until": f"{until:%Y-%m-%dT%H:%M}", "reason": "After her scan"}
    done = screen.post(reverse("act", args=[her.row.pk, "snooze"]), values, follow=True)
    assert "she returns for a check" in unwrapped(done.text)


def test_a_follow_up_is_not_offered_only_the_answer_to_a_thank_you(screen, her):
    SavedAnswer.objects.create(title="Go to hospital", text="Please go now.")
    welcome = SavedAnswer.objects.create(title="You are welcome", text="A pleasure.")
    welcome.topics.add(find_label("topic", "acknowledgement"))
    her.writes(URGENT)
    her.is_answered("Is it worse?")
    message = her.writes(THANKS)

    def offered():
        return [answer.title for answer in view(screen, message).context["pane"].answers]

    assert "Go to hospital" in offered()
    Conversation.objects.update(may_have_lost_baby=True)
    SavedAnswer.objects.filter(pk=welcome.pk).update(suits_baby_loss=False)
    assert "You are welcome" not in offered()
