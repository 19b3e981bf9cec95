from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command

from helpdesk.accounts.models import User
from tests.desk_fixtures import EMERGENCY, ROUTINE, URGENT

TOMORROW = (datetime.now(UTC) + timedelta(days=1)).isoformat()


@pytest.fixture
def api(desk, api_as, nurse):
    return api_as(nurse)


def test_the_queue_is_in_order_with_her_messages(api, receive):
    receive(ROUTINE)
    first, second = receive("hello", "her"), receive(EMERGENCY, "her")
    page = api.get("/api/v1/queue/", {"limit": 1}).json()
    [row] = page["results"]
    assert (page["count"], row["sender"], row["band"]) == (2, "her", "emergency")
    assert [message["id"] for message in row["messages"]] == [first.pk, second.pk]
    assert api.get(page["next"]).json()["results"][0]["band"] == "routine"


def test_take_next_claims_until_nobody_is_free(api, receive):
    receive()
    assert api.post("/api/v1/queue/next/").json()["owner"] == "nurse"
    assert api.post("/api/v1/queue/next/").status_code == 204
    assert api.get("/api/v1/queue/").json()["results"][0]["owner"] == "nurse"


def test_labels_are_set_and_withdrawn(api, receive, catch_up):
    url = f"/api/v1/messages/{receive(ROUTINE).pk}/labels/"
    decided = api.patch(url, {"urgency": "urgent", "topic": "hiv"}).json()
    assert (decided["band"], decided["decided"]) == ("urgent", ["urgency", "topic"])
    before = api.get("/api/v1/model/").json()
    catch_up()
    after = api.get("/api/v1/model/").json()
    assert (before["pending"], after["pending"]) == (2, 0)
    assert after["examples"]["topic"] == before["examples"]["topic"] + 1
    assert api.patch(url, {"urgency": None}).json()["decided"] == ["topic"]


@pytest.mark.parametrize("body", [{"urgency": "review"}, {"topic": "urgent"}, {"mood": "sad"}])
def test_an_unknown_label_is_named(api, receive, body):
    response = api.patch(f"/api/v1/messages/{receive().pk}/labels/", body)
    assert (response.status_code, list(response.json())) == (400, list(body))


@pytest.mark.parametrize("pk", [999_999, 10**30])
def test_what_does_not_exist_is_not_found(api, pk):
    assert api.patch(f"/api/v1/messages/{pk}/labels/", {}).status_code == 404
    assert api.post(f"/api/v1/conversations/{pk}/close/", {"seen": 1}).status_code == 404


def test_a_reply_goes_through_the_outbox_of_its_own_gateway(api, api_as, gateway):
    hers, stranger = api_as(gateway), api_as(User.objects.create_user("other", role="gateway"))
    message = hers.post("/api/v1/messages/", {"sender": "0820001001", "text": URGENT}).json()
    url = f"/api/v1/conversations/{message['conversation']}/replies/"
    body = {"text": "Come in.", "seen": message["id"], "key": "k", "labels": {"urgency": "urgent"}}

    stale = api.post(url, body | {"seen": 0})
    assert (stale.status_code, stale.json()["code"]) == (409, "written_again")
    sent, again = api.post(url, body), api.post(url, body)
    assert (sent.status_code, again.status_code, sent.json()) == (201, 200, again.json())

    [reply] = hers.get("/api/v1/outbox/").json()["results"]
    assert (reply["to"], reply["text"]) == ("+27820001001", "Come in.")
    status_url = f"/api/v1/outbox/{reply['id']}/status/"
    assert stranger.get("/api/v1/outbox/").json()["results"] == []
    assert stranger.post(status_url, {"status": "failed"}).status_code == 404
    assert hers.post(status_url, {"status": "sent"}).json()["status"] == "sent"
    assert hers.get("/api/v1/outbox/").json()["results"] == []


def test_every_step_of_a_shift_has_a_call(api, api_as, other_nurse, receive):
    message, colleague = receive(), api_as(other_nurse)
    seen = {"seen": message.pk}
    for caller, call, body, expected in [
        (api, "claim", {}, {"owner": "nurse"}),
        (api, "notes", {"text": "Phoned", "kind": "call"}, {"status": "waiting"}),
        (api, "flags", {"flag": "opted_out", "raised": True}, {"opted_out": True}),
        (api, "hand-over", {"colleague": "nurse2", "escalate": True}, {"escalated_to": "nurse2"}),
        (api, "close", seen, {"code": "held"}),
        (colleague, "acknowledge", {}, {"escalated_to": None}),
        (colleague, "release", {}, {"owner": None}),
        (api, "snooze", seen | {"until": TOMORROW, "reason": "x"}, {"status": "snoozed"}),
        (api, "wake", {}, {"status": "waiting"}),
        (api, "close", seen | {"labels": {"urgency": "routine"}}, {"status": "closed"}),
        (api, "reopen", {}, {"status": "waiting"}),
    ]:
        response = caller.post(f"/api/v1/conversations/{message.conversation_id}/{call}/", body)
        assert response.json().items() >= expected.items(), call


def test_predict_agrees_with_the_queue_and_stores_nothing(api, receive):
    texts = [EMERGENCY, URGENT, ROUTINE, ""]
    predictions = api.post("/api/v1/predict/", {"texts": texts}).json()["results"]
    assert api.get("/api/v1/queue/").json()["count"] == 0
    assert [each["band"] for each in predictions] == ["emergency", "urgent", "routine", "review"]
    assert [each["risk"] for each in predictions] == [receive(text).risk for text in texts]
    assert "vaginal-bleeding" in predictions[0]["danger_signs"]
    assert sum(predictions[0]["urgency"]["probabilities"].values()) == pytest.approx(1)


def test_the_schema_is_valid_and_covers_the_calls(api, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yml")
    paths = api.get("/api/v1/schema/", {"format": "json"}).json()["paths"]
    assert {"/api/v1/messages/", "/api/v1/conversations/{id}/replies/"} <= paths.keys()
