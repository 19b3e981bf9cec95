import random
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from helpdesk.accounts.models import AuditEntry
from helpdesk.inbox.clinics import find_clinic
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Conversation, Message, Wait
from helpdesk.monthly.hiding import HIDDEN, find_part, hide_parts
from helpdesk.register.clinics import save_clinic
from helpdesk.triage.language_editing import add_language, switch_language
from helpdesk.triage.model_cache import current_rules
from tests.desk_fixtures import EMERGENCY, find_label
from tests.monthly.conftest import read_page, read_workbook
from tests.support.accessibility import assert_accessible


@pytest.fixture
def february(clinics):
    def write(count, place, topic, text="hello", **fields):
        sent_at = datetime(2025, 2, 10, tzinfo=UTC)
        incoming = [Incoming(text=text, place=place, sent_at=sent_at, **fields)] * count
        ids = [each.message.pk for each in receive_messages(incoming=incoming, as_history=True)]
        Message.objects.filter(pk__in=ids).update(topic=find_label("topic", topic))

    write(20, "Tembisa", "feeding", language="zu")
    write(7, "Tembisa", "complaint", language="zu")
    write(2, "Daveyton", "pregnancy", EMERGENCY, language="en")
    write(12, "Soweto", "feeding", sender="+27820000001", name="Thandi")
    write(6, "ask for Thandi", "complaint", language="thandi speaks")


def test_subtracting_never_gives_a_small_count_or_a_single_row():
    chance = random.Random(0)
    for _ in range(3_000):
        sizes = chance.choices([0, 1, 2, 3, 4, 5, 6, 30], k=chance.randrange(7))
        counts = Counter(dict(zip("abcdef", sizes, strict=False)))
        parts = hide_parts(counts)
        shown = {key: count for key, count in parts.items() if key != HIDDEN}
        assert all(count == counts[key] >= 5 for key, count in shown.items())
        hidden = [count for key, count in counts.items() if count and key not in shown]
        if counts.total() < 5:
            assert not any(parts.values())
        elif hidden:
            assert len(hidden) > 1
            assert min(hidden) < 5 <= sum(hidden) == parts[HIDDEN]
            assert find_part(parts, "a row with none") is None
        else:
            assert HIDDEN not in parts


def test_a_district_hides_the_same_counts_in_the_api_the_page_and_the_workbook(
    february, call, fetch
):
    data = call(month="2025-02", district="East").json()
    assert (data["messages"], data["topics"]) == (29, {"feeding": 20, HIDDEN: 9})
    assert data["by_place"] == data["languages"] == {HIDDEN: 29}
    assert data["danger_signs"] == {"messages": None, "by_sign": {HIDDEN: None}}
    # Seven is not small, but beside the topics' nine it would give away the two.
    assert (data["complaints"]["messages"], data["complaints"]["by_place"]) == (
        None,
        {HIDDEN: None},
    )

    on_page = read_page(fetch(district="East"))
    assert {("Complaints", "Hidden"), ("Hidden rows together", 9)} <= set(on_page)
    _, *sheets = read_workbook(fetch(district="East", workbook="xlsx")).values()
    rows = [row for sheet in sheets for row in sheet[1:] if row[1] != ""]
    assert [(name.removesuffix(" (minutes)"), figure) for name, figure, _ in rows] == on_page
    assert not {figure for _, figure in on_page} & {1, 2, 3, 4, 7}
    assert AuditEntry.objects.latest("id").detail == "month-2025-02-east.xlsx"


def test_a_district_where_one_mother_wrote_often_shows_nothing(february, fetch):
    assert {figure for _, figure in read_page(fetch(district="West"))} == {"Hidden", "Too few"}


def test_the_programme_is_exact_but_its_places_are_not(february, call):
    save_clinic(name="Daveyton", district="South", clinic_id=find_clinic("Daveyton").pk, admin=None)
    data = call(month="2025-02").json()
    assert (data["messages"], data["topics"]["pregnancy"]) == (47, 2)
    assert data["by_place"] == {"East": 27, "West": 12, HIDDEN: 8}


def test_a_few_messages_from_nowhere_hide_no_district(february, call):
    nowhere = Message.objects.filter(place="ask for Thandi")
    nowhere.filter(pk__in=nowhere.values("id")[:4]).update(place="Soweto")
    assert call(month="2025-02").json()["by_place"] == {"East": 29, "West": 16, "(none)": 2}


@pytest.mark.parametrize(("answered", "share", "shown"), [(20, None, "Hidden"), (222, 0.99, "99%")])
def test_a_share_is_blurred_or_hidden_while_a_few_mothers_still_wait(
    february, receive, call, fetch, answered, share, shown
):
    sent_at = datetime(2025, 2, 10, tzinfo=UTC)
    row = receive(place="Tembisa").conversation
    Conversation.objects.filter(pk=row.pk).update(waiting_since=sent_at)
    at_once = {"started_at": sent_at, "ended_at": sent_at, "outcome": "replied", "band": 3}
    Wait.objects.bulk_create(
        Wait(conversation=row, place="Tembisa", **at_once) for _ in range(answered)
    )

    waits = call(month="2025-02", district="East").json()["first_reply"]
    assert (waits["still_waiting"], waits["share_within_target"]) == (None, share)
    assert ("Within target", shown) in read_page(fetch(district="East"))


def test_nothing_that_was_typed_is_shown(february, call, fetch):
    for shown in (fetch().text, str(read_workbook(fetch(workbook=""))), call(month="2025-02").text):
        assert not re.search("thandi|2782|heavily", shown, re.IGNORECASE)


@pytest.mark.parametrize("name", ["=1+1", "{=1+1}", "<r><t>North</t></r>"])
def test_a_name_stays_text_in_the_workbook(february, fetch, name):
    save_clinic(name="ask for Thandi", district=name, admin=None)
    sheets = read_workbook(fetch(workbook=""))
    assert [name, 6, 0] in sheets["Mothers and messages"]


def test_switching_a_language_off_leaves_its_months_as_they_were(february, fetch):
    add_language(code="luy", name="Luhya", admin=None)
    Message.objects.filter(language="zu").update(language="luy")
    switch_language(code="luy", on=False, admin=None)
    assert ("Luhya", 27) in read_page(fetch())
    assert current_rules().language_code("Luhya") == "luy"


@pytest.mark.parametrize(
    "query",
    [{"month": each} for each in ("2025-13", "May", "0001-01", "9999-12", "2025-02-01", "\0")]
    + [{"district": "Nowhere"}, {"district": "\0"}],
)
def test_a_bad_month_or_district_is_explained(clinics, call, fetch, query):
    response = call(**query)
    assert response.status_code == fetch(**query).status_code == 400
    assert response.json().keys() == query.keys()


def test_it_opens_on_the_last_whole_month(desk, call, set_clock):
    set_clock(datetime(2024, 12, 31, 22, tzinfo=UTC))
    data = call().json()
    assert (data["month"], data["previous"]["month"]) == ("2024-12", "2024-11")
    assert (data["mothers"], data["is_running"]) == (0, False)


@pytest.fixture
def content(february, fetch):
    """Fetched before the browser starts, as its event loop would get a connection of its own."""
    return fetch().text


def test_the_month_is_accessible_on_a_phone(content, settings, new_page):
    page = new_page(viewport={"width": 360, "height": 740})
    page.set_content(content)
    for path in re.findall(r'href="/(static/css/[^"?]+)', content):
        page.add_style_tag(path=settings.ASSETS_DIR / path)
    assert_accessible(page)


def test_it_opens_on_this_month_until_the_desk_has_an_earlier_one(clinics, fetch):
    this_month = timezone.localdate().replace(day=1)
    receive_messages(incoming=[Incoming(text="hello")])
    assert fetch(month="").context["form"].cleaned_data["month"] == this_month

    Message.objects.update(written_at=timezone.now() - timedelta(days=90))
    last_month = (this_month - timedelta(days=1)).replace(day=1)
    assert fetch(month="").context["form"].cleaned_data["month"] == last_month
