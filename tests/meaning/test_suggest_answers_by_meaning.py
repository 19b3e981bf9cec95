import pytest

from helpdesk.inbox.models import Conversation, SavedAnswer
from helpdesk.inbox.replying import send_reply
from helpdesk.inbox.saved_answers import suggest_answers
from helpdesk.triage.model_cache import current_rules
from tests.meaning.conftest import StandInEncoder, run

GRANT, PORRIDGE, OTHER_PORRIDGE = "ድጎማ", "ገንፎ", "দালিয়া"
SAME_AS = {GRANT: "Grants", OTHER_PORRIDGE: PORRIDGE, "ሰላም\nድጎማው": "Grants"}


@pytest.fixture
def answers(refiner, monkeypatch):
    encode = StandInEncoder.encode
    monkeypatch.setattr(
        StandInEncoder, "encode", lambda self, texts: encode(self, map(SAME_AS.get, texts, texts))
    )
    SavedAnswer.objects.all().delete()
    titles = ("Heartburn", "Grants", "Solid food")
    saved = {title: SavedAnswer.objects.create(title=title, text="Ask us.") for title in titles}
    refiner.catch_up()
    return saved


def suggested(message):
    conversation = Conversation.objects.get(pk=message.conversation_id)
    lead = conversation.messages.get(pk=conversation.lead_message_id)
    return suggest_answers(conversation, lead, current_rules())


def test_a_question_that_shares_no_word_finds_its_answer_while_meaning_is_on(
    answers, refiner, receive
):
    message = receive(GRANT)
    assert answers["Grants"] not in suggested(message)
    refiner.refine_new()
    assert suggested(message)[0] == answers["Grants"]
    run("meaning", "off")
    assert answers["Grants"] not in suggested(message)


def test_her_messages_are_also_read_together(answers, refiner, receive):
    message, _ = receive("ሰላም", "her"), receive("ድጎማው", "her")
    refiner.refine_new()
    assert suggested(message)[0] == answers["Grants"]


def test_what_was_sent_in_one_language_is_suggested_in_another(answers, refiner, receive, nurse):
    asked, later = [receive(PORRIDGE) for _ in range(3)], receive(OTHER_PORRIDGE)
    refiner.refine_new()
    wanted = next(each for each in answers.values() if each not in suggested(later)[:1])
    for question in asked:
        pk = question.conversation_id
        send_reply(
            conversation_id=pk,
            nurse=nurse,
            text="Yes.",
            seen=question.pk,
            key="k",
            saved_answer=wanted,
        )
    assert suggested(later)[0] == wanted
