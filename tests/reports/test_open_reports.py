import html
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from helpdesk.accounts.models import AuditEntry
from helpdesk.demo.history import simulate_history
from helpdesk.demo.traffic import PLACES, sample_messages
from helpdesk.reports.views import TABS
from tests.support.accessibility import assert_accessible


@pytest.fixture
def history(desk, nurse, receive):
    simulate_history(samples=sample_messages(), places=PLACES, days=10, per_day=30)
    receive(sent_at=timezone.now() - timedelta(days=2))


@pytest.mark.parametrize("query", ["", "?csv=waits"])
def test_only_admins_may_look(client, desk, nurse, query):
    assert client.get(f"/reports/{query}").status_code == 302
    client.force_login(nurse)
    assert client.get(f"/reports/{query}").status_code == 403


def test_a_new_desk_says_there_is_nothing_yet(client, desk, admin):
    client.force_login(admin)
    for name in TABS:
        assert "Choose other dates" in client.get(f"/reports/{name}/").text
    assert client.get("/reports/unknown/").status_code == 404


@pytest.mark.parametrize("query", ["", "?since=2000-01-01&until=2099-12-31"])
def test_every_chart_has_a_table_and_an_audited_file(client, history, admin, query):
    client.force_login(admin)
    for name in TABS:
        page = client.get(f"/reports/{name}/{query}").text
        links = re.findall(r'href="([^"]+)">Download CSV', page)
        assert page.count("<figure") == page.count("<table") == len(links) >= 2
        for link in links:
            response = client.get(f"/reports/{name}/{html.unescape(link)}")
            entry = AuditEntry.objects.latest("id")
            assert (entry.actor, entry.action) == (admin, "export report")
            assert response["Content-Disposition"] == f'attachment; filename="{entry.detail}"'


def test_the_file_gives_minutes_and_percentages(add_wait, download):
    for minutes in (1.5, 1.5, 1.5, 3000):
        add_wait(datetime(2025, 3, 10, 22, tzinfo=UTC), minutes)
    rows = download("urgency", "waits-over-time", since="2025-03-10", until="2025-03-11")
    assert rows["2025-03-10"]["Median (minutes)"] == ""
    assert rows["2025-03-11"] == {
        "Day": "2025-03-11",
        "Median (minutes)": "1.5",
        "90th percentile (minutes)": "3000",
        "Within target (%)": "75",
        "In time": "3",
        "Late": "1",
        "Answered": "4",
        "Still waiting": "0",
        "Closed with no reply": "0",
    }


def test_dates_in_the_wrong_order_are_explained(client, desk, admin):
    client.force_login(admin)
    response = client.get("/reports/?since=2025-03-02&until=2025-03-01")
    assert "Enter a first day that is not after the last day." in response.text
    assert "<figure" not in response.text


@pytest.mark.parametrize("is_demo", [True, False])
def test_only_the_demo_says_its_history_is_simulated(client, desk, admin, settings, is_demo):
    settings.DEMO = is_demo
    client.force_login(admin)
    assert ("are simulated" in client.get("/reports/").text) == is_demo


@pytest.fixture
def pages(history, admin, client):
    """Fetched before the browser starts, as its event loop would get a connection of its own."""
    client.force_login(admin)
    return [client.get(f"/reports/{name}/").text for name in ("urgency", "volume", "feedback")]


def test_reports_are_accessible_on_a_phone(pages, settings, new_page):
    styles = "".join(
        (settings.ASSETS_DIR / path).read_text()
        for path in re.findall(r'href="/(static/css/[^"?]+)', pages[0])
    )
    page = new_page(viewport={"width": 360, "height": 740})
    for content in pages:
        page.set_content(content)
        page.add_style_tag(content=styles)
        page.locator(".chart summary").first.click()
        assert_accessible(page)
