from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import escape, strip_tags
from hypothesis import given
from hypothesis import strategies as st

from helpdesk.accounts.models import AuditEntry
from helpdesk.inbox.claims import take_next
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.presenters import rows
from helpdesk.inbox.queue import waiting
from helpdesk.privacy.erasing import erase_contact
from helpdesk.triage.model_cache import current_rules
from helpdesk.ui.highlights import highlight
from tests.desk_fixtures import EMERGENCY, ROUTINE, THANKS, URGENT, find_label, labels


@pytest.fixture
def screen(desk, client, nurse):
    client.force_login(nurse)
    return client


def shown(response):
    return [int(row.id) for row in response.context["rows"]]


def test_a_row_says_what_a_nurse_needs(screen, receive, other_nurse):
    receive(EMERGENCY, sent_at=timezone.now() - timedelta(minutes=75))
    relabel_message(message_id=receive().pk, labels=labels(urgency="urgent"), nurse=other_nurse)
    page = screen.get("/")
    first, second = page.context["rows"]
    assert (first.band_name, first.certainty, first.is_overdue) == ("Emergency", "Suggested", True)
    assert first.when == "Overdue: waited 1 h 15 min"
    assert '<mark class="sign">bleeding</mark>' in first.text
    assert "leeding" in first.signs
    assert (second.certainty, second.is_overdue) == ("Confirmed by Nurse Two", False)
    assert "no-store" in page["Cache-Control"]


def test_a_row_shows_the_danger_at_the_end_of_a_long_message(screen, receive):
    receive("hello and thank you " * 200 + EMERGENCY)
    assert "bleeding</mark>" in screen.get("/").context["rows"][0].text


def test_her_words_are_never_markup(screen, receive):
    markup = '<img src=x onerror="alert(1)">'
    message = receive(f"{markup} bleeding", markup, place=markup, language='"><b>')
    for url in ("/", "/handover/", message.conversation.get_absolute_url(), f"/?q={markup}"):
        html = screen.get(url).text
        assert "<img src=x" not in html
        assert '"><b>"' not in html
        assert "&lt;img" in html


SPANS = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)).map(sorted).map(tuple))


@given(st.text("ab <>&'\"", max_size=20), SPANS, SPANS)
def test_highlighting_never_changes_her_text(text, signs, words):
    assert strip_tags(highlight(text, signs, words)) == escape(text)


def test_filters_narrow_the_list(screen, receive, nurse):
    emergency = receive(EMERGENCY).conversation_id
    late = receive(URGENT, sent_at=timezone.now() - timedelta(hours=2)).conversation_id
    zulu = receive(THANKS, language="zu").conversation_id
    take_next(nurse=nurse)
    for query, expected in [
        ({"band": "urgent"}, [late]),
        ({"show": "mine"}, [emergency]),
        ({"show": "claimed"}, [emergency]),
        ({"show": "free"}, [late, zulu]),
        ({"show": "overdue"}, [late]),
        ({"show": "closed"}, []),
        ({"language": "zu"}, [zulu]),
        ({"topic": find_label("topic", "acknowledgement").pk}, [zulu]),
        ({"q": "Terrible"}, [late]),
        ({"band": "?", "page": "-1", "topic": "x", "q": "\0"}, [emergency, late, zulu]),
    ]:
        assert shown(screen.get("/", query)) == expected, query


@pytest.mark.parametrize(
    ("url", "most"),
    [("/", 20), ("/live/?list", 20), ("/conversations/{}/", 44), ("/handover/", 38)],
)
def test_busy_pages_take_a_fixed_number_of_queries(screen, receive, nurse, url, most):
    def count_queries():
        relabel_message(message_id=receive(URGENT).pk, labels=labels(urgency="urgent"), nurse=nurse)
        take_next(nurse=nurse)
        screen.get(url)
        cache.clear()
        with CaptureQueriesContext(connection) as queries:
            assert screen.get(url).status_code == 200
        return len(queries)

    url = url.format(receive(EMERGENCY, "her").conversation_id)
    count_queries()
    with_few = count_queries()
    for number in range(60):
        receive(URGENT, "her" if number % 6 == 0 else None)
    assert count_queries() == with_few <= most


def test_a_shared_row_shows_each_change_and_names_the_right_nurse(screen, receive, nurse, admin):
    receive()
    assert screen.get("/").context["rows"][0].states == ()
    take_next(nurse=nurse)
    assert screen.get("/").context["rows"][0].states == ("With you",)
    screen.force_login(admin)
    assert screen.get("/").context["rows"][0].states == ("With Nurse One",)


def test_a_cached_row_follows_the_clock(screen, receive, nurse, monkeypatch):
    def row_after(minutes):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(minutes=minutes))
        (row,) = rows.present_rows(waiting(), nurse, current_rules())
        return row.when, row.states

    receive(ROUTINE, sent_at=timezone.now() - timedelta(seconds=30))
    take_next(nurse=nurse)
    start = timezone.now()
    assert row_after(1) == ("Waiting 1 min", ("With you",))
    assert row_after(14.9) == ("Waiting 15 min", ("With you",))
    assert row_after(15.1) == ("Waiting 15 min", ())


def test_an_erasure_by_any_process_empties_the_cache(screen, receive, admin):
    conversation = receive("xylophone", "her", name="Xylophone").conversation
    screen.get(conversation.get_absolute_url())
    assert b"ylophone" in b"".join(cache._cache.values())
    erase_contact(
        conversation_id=conversation.pk,
        admin=admin,
        seen=conversation.last_message_id,
        despite_waiting=True,
    )
    assert "ylophone" not in screen.get("/live/?list").text
    assert b"ylophone" not in b"".join(cache._cache.values())


def test_a_long_queue_comes_in_pages(screen, receive):
    everyone = [receive(ROUTINE).conversation_id for _ in range(51)]
    assert shown(screen.get("/")) + shown(screen.get("/?page=2")) == everyone


def test_opening_a_conversation_is_audited_once_a_visit(screen, receive, nurse):
    conversation = receive().conversation
    screen.get(conversation.get_absolute_url())
    screen.get(conversation.get_absolute_url())
    entry = AuditEntry.objects.get(action="view conversation")
    assert (entry.actor, entry.target_id) == (nurse, str(conversation.pk))
