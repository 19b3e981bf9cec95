import re
from datetime import timedelta

import pytest
from django.utils import timezone

from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Desk, Reply
from helpdesk.inbox.outbox import record_status
from helpdesk.inbox.replying import send_reply
from helpdesk.triage.models import Example, TriageState
from helpdesk.triage.teaching import withhold_starter_examples
from tests.desk_fixtures import EMERGENCY, ROUTINE, URGENT, labels
from tests.support.plans import plan_queries, scanned_tables

pytestmark = pytest.mark.usefixtures("desk")

TOKEN = "0123456789abcdef" * 2
SAMPLE = re.compile(r'nursedesk_([a-z_]+(?:\{[a-z]+="[a-z]+"\})?) ([\d.e+-]+)')
HOUR = 3600


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


@pytest.fixture
def scrape(client, settings):
    settings.METRICS_TOKEN = TOKEN

    def read():
        response = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
        assert response["Content-Type"].startswith("text/plain; version=0.0.4")
        lines = [line for line in response.text.splitlines() if not line.startswith("# ")]
        return {sample[1]: float(sample[2]) for sample in map(SAMPLE.fullmatch, lines)}

    return read


@pytest.mark.parametrize("given", ["", "Bearer ", f"Bearer {TOKEN}"])
def test_metrics_are_closed_until_a_token_is_set(client, given):
    assert client.get("/metrics", headers={"Authorization": given}).status_code == 404


@pytest.mark.parametrize("given", ["", "Bearer ", "Bearer é", f"Bearer {TOKEN}0", f"Basic {TOKEN}"])
def test_only_the_token_opens_them_even_to_an_admin(client, settings, admin, given):
    settings.METRICS_TOKEN = TOKEN
    client.force_login(admin)

    response = client.get("/metrics", headers={"Authorization": given})

    assert response.status_code == 401
    assert "nursedesk_" not in response.text


def test_an_idle_desk_gives_every_series_as_zero(scrape):
    Desk.change(worker_seen_at=None)

    samples = scrape()

    assert (len(samples), set(samples.values())) == (17, {0})


def test_each_band_has_its_count_and_its_longest_wait(scrape, receive):
    receive(URGENT, sent_at=ago(HOUR))
    receive(URGENT)
    receive(EMERGENCY)
    receive(ROUTINE, sent_at=ago(3 * HOUR))

    samples = scrape()

    bands = ["emergency", "urgent", "review", "routine"]
    assert [samples[f'waiting_conversations{{band="{band}"}}'] for band in bands] == [1, 2, 0, 1]
    assert [samples[f'oldest_wait_seconds{{band="{b}"}}'] // HOUR for b in bands] == [0, 1, 0, 3]


def test_lag_runs_from_a_decision_until_it_is_learned(scrape, receive, nurse, catch_up):
    relabel_message(message_id=receive().pk, labels=labels(urgency="urgent"), nurse=nurse)
    TriageState.change(learned_at=ago(5 * HOUR))
    Example.objects.update(taught_at=ago(2 * HOUR))

    before = scrape()
    catch_up()
    after = scrape()

    assert (before["pending_examples"], before["learning_lag_seconds"] // HOUR) == (1, 2)
    assert (after["pending_examples"], after["learning_lag_seconds"]) == (0, 0)


def test_the_age_of_a_withdrawn_example_is_not_lag(scrape):
    Example.objects.update(taught_at=ago(1000 * HOUR))
    withhold_starter_examples(withheld=True)

    assert 0 < scrape()["learning_lag_seconds"] < HOUR


def test_the_worker_is_reported_when_it_was_last_seen(scrape):
    Desk.change(worker_seen_at=(seen_at := ago(HOUR)))

    reported = scrape()["worker_last_seen_timestamp_seconds"]

    assert reported == pytest.approx(seen_at.timestamp(), abs=0.001)


def test_replies_that_have_not_gone_are_counted_by_status(scrape, receive, nurse):
    for status in ["queued", "failed", "failed", "unknown", "delivered"]:
        message = receive()
        reply, _ = send_reply(
            conversation_id=message.conversation_id,
            nurse=nurse,
            text="On Monday.",
            seen=message.pk,
            key="once",
        )
        record_status(reply_id=reply.pk, status=Reply.Status(status))

    samples = scrape()

    statuses = ["held", "queued", "sending", "unknown", "failed"]
    assert [samples[f'unsent_replies{{status="{each}"}}'] for each in statuses] == [0, 1, 0, 1, 2]
    assert samples["undelivered_conversations"] == 3


def test_no_query_reads_a_whole_table_that_grows(scrape):
    steps = plan_queries(scrape)

    assert scanned_tables(steps) <= {"inbox_desk", "triage_triagestate"}
    assert not any("inbox_message" in step for step in steps)
