import pytest

from helpdesk.errors import RefusedError
from helpdesk.inbox import answer_index as index_module
from helpdesk.inbox.answer_index import answer_index
from helpdesk.inbox.models import Contact, Conversation, Reply, SavedAnswer
from helpdesk.inbox.replying import send_reply
from helpdesk.inbox.saved_answers import search_answers, suggest_answers
from helpdesk.triage.model_cache import current_rules
from tests.desk_fixtures import find_label
from tests.security.walking import browser_of


@pytest.fixture
def answers(desk, receive, nurse):
    SavedAnswer.objects.all().delete()
    past = {
        "Grants": ["how do i get the child grant", "grant forms where", "applying for grant"],
        "Documents": ["which papers for the grant"],
        "Porridge": ["when can he eat porridge", "is porridge ok"],
    }
    saved = {}
    for title, questions in past.items():
        saved[title] = SavedAnswer.objects.create(title=title, text=f"About {title.lower()}.")
        for question in map(receive, questions):
            pk, text = question.conversation_id, saved[title].text
            send_reply(conversation_id=pk, nurse=nurse, text=text, seen=question.pk, key="k")
    return saved


def suggested(message):
    return suggest_answers(message.conversation, message, current_rules())


def reply(message, nurse, text):
    pk = message.conversation_id
    return send_reply(conversation_id=pk, nurse=nurse, text=text, seen=message.pk, key="k")[0]


def test_the_answers_most_sent_to_similar_messages_come_first(answers, receive):
    assert suggested(receive("grant please")) == [answers["Grants"], answers["Documents"]]
    assert suggested(receive("porrige")) == [answers["Porridge"]]
    assert suggested(receive("zzz")) == []


def test_the_translation_in_her_language_is_offered(answers, receive):
    zulu = answers["Grants"].translations.create(title="Isibonelelo", text="...", language="zu")
    message = receive("grant please", language="zu")
    assert suggested(message)[0] == zulu
    assert search_answers(message.conversation, "GRANTS") == [zulu, answers["Grants"]]


def test_baby_loss_hides_unsuitable_answers(answers, receive):
    SavedAnswer.objects.filter(title="Documents").update(suits_baby_loss=True)
    message = receive("my baby died, what happens to the grant")
    assert suggested(message) == [answers["Documents"]]
    message.conversation.has_lost_baby = True
    assert suggested(message) == search_answers(message.conversation, "") == [answers["Documents"]]


def test_the_index_is_bounded(answers, monkeypatch):
    monkeypatch.setattr(index_module, "MOST_MESSAGES", 2)
    assert list(answer_index.score(wording={}, text="grant porridge")) == [answers["Porridge"].pk]


@pytest.fixture
def library(desk):
    SavedAnswer.objects.all().delete()
    texts = {
        "Go to hospital now": "Please go to the nearest hospital now.",
        "SASSA grant": "Take your ID and the birth certificate.",
        "Heartburn": "Eat small meals, and avoid spicy food.",
        "Bleeding": "Hello {{name}}, come in today.",
    }
    return {title: SavedAnswer.objects.create(title=title, text=t) for title, t in texts.items()}


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("sassa grant", "SASSA grant"),
        ("ngifuna isassa", "SASSA grant"),
        ("is spicy food ok", "Heartburn"),
        ("hartburn", "Heartburn"),
        ("ngikhulelwe futhi ngopha kakhulu", "Bleeding"),
    ],
)
def test_an_answer_is_suggested_before_it_is_ever_used(library, receive, text, title):
    assert suggested(receive(text))[0] == library[title]


def test_a_question_in_her_second_message_is_matched(library, receive):
    receive("hello sister", "her")
    receive("about the sassa", "her")
    conversation = Conversation.objects.get()
    lead = conversation.messages.get(pk=conversation.lead_message_id)
    assert suggest_answers(conversation, lead, current_rules())[0] == library["SASSA grant"]


@pytest.mark.parametrize("uses", [1, 12])
def test_use_does_not_make_an_answer_lead_for_everything(library, receive, nurse, uses):
    hospital = library["Go to hospital now"]
    for _ in range(uses):
        reply(receive("what must i do my baby swallowed paraffin"), nurse, hospital.text)
    assert suggested(receive("what must i do to get sassa for my baby"))[0].title == "SASSA grant"
    assert suggested(receive("he swallowed paraffin"))[0] == hospital


def test_an_edit_is_matched_at_once(library, receive):
    message = receive("sooibrand", language="en")
    assert library["Heartburn"] not in suggested(message)
    library["Heartburn"].translations.create(title="Sooibrand", text="Eet min.", language="af")
    assert suggested(message)[0] == library["Heartburn"]


def test_matching_words_never_suggest_condolences(library, receive):
    sorry = SavedAnswer.objects.create(title="Sorry for your loss", text="You lost your baby.")
    sorry.topics.add(find_label("topic", "baby-loss"))
    assert sorry not in suggested(receive("sorry, about the loss of my clinic card"))


def test_the_api_offers_what_the_page_does_with_her_name(library, receive, nurse):
    pk = receive("bleeding and heartburn", name="Thandi").conversation_id
    client = browser_of(nurse)
    listed = client.get(f"/api/v1/conversations/{pk}/answers/").json()["results"]
    shown = client.get(f"/conversations/{pk}/").context["pane"].answers
    assert [(a["id"], a["title"], a["text"]) for a in listed] == [each[:3] for each in shown]
    assert "Hello Thandi, come in today." in [each["text"] for each in listed]
    found = client.get(f"/api/v1/conversations/{pk}/answers/?search=spicy").json()["results"]
    assert [each["title"] for each in found] == ["Heartburn"]
    assert client.get("/api/v1/conversations/999/answers/").status_code == 404


def test_placeholders_are_filled_in_on_sending(library, receive, nurse):
    message = receive(name="Thandi", place="Tembisa")
    contact = message.conversation.contact
    contact.weeks_pregnant = 30
    contact.save()
    sent = reply(message, nurse, "{{ Name }}, {{weeks}} weeks, {{clinic}}, {{due date}}. {{nurse}}")
    assert sent.text == f"Thandi, 30 weeks, Tembisa, {contact.due_on:%d/%m/%Y}. Nurse One"
    filled = reply(receive(name="Ayanda"), nurse, "Hello Ayanda, come in today.")
    assert filled.saved_answer == library["Bleeding"]


def test_her_name_is_never_read_as_a_placeholder(library, receive, nurse):
    assert reply(receive(name="Bee {{nurse}}"), nurse, "Hi {{name}}").text == "Hi Bee"


@pytest.mark.parametrize("text", ["Hi {{name}}", "On {{1}}", "Hi name}}", "Hi @contact.name"])
def test_a_reply_with_an_unfilled_placeholder_is_stopped(desk, receive, nurse, text):
    with pytest.raises(RefusedError, match="Fill in or delete"):
        reply(receive(), nurse, text)
    assert not Reply.objects.exists()


def test_the_page_and_the_api_stop_it_until_her_name_is_known(desk, receive, nurse):
    message, client = receive(), browser_of(nurse)
    path = f"/conversations/{message.conversation_id}/"
    body = {"text": "Hi {{name}}", "seen": message.pk, "seen_reply": 0, "key": "k"}
    refused = client.post(f"/api/v1{path}replies/", body, "application/json")
    assert (refused.status_code, refused.json()["code"]) == (409, "unfilled_placeholder")
    page = client.post(f"{path}do/reply/", body | {"urgency": "routine"})
    assert "Fill in or delete {{name}} before you send." in page.text
    assert page.context["pane"].draft == "Hi {{name}}"

    Contact.objects.update(name="Thandi")
    sent = [client.post(f"/api/v1{path}replies/", body, "application/json") for _ in range(2)]
    assert [each.status_code for each in sent] == [201, 200]
    assert Reply.objects.get().text == "Hi Thandi"


def test_the_closed_hours_notice_cannot_hold_a_placeholder(desk, admin):
    page = browser_of(admin).post("/hours/", {"out_of_hours_notice": "Hi {{name}}"})
    assert "out_of_hours_notice" in page.context["form"].errors
