"""The admins' pages in Chromium, at the width of a phone."""

from playwright.sync_api import expect

from tests.support.accessibility import assert_accessible

PAGES = [
    *("set-up/", "labels/", "signs/1/", "model/", "reports/", "hours/"),
    "admin/accounts/auditentry/",
]


def test_no_link_filter_or_alarm_is_out_of_sight(running_desk, page):
    page.set_viewport_size({"width": 390, "height": 600})
    running_desk.sign_in(page, role="admin")
    for path in PAGES:
        page.goto(f"{running_desk.url}/{path}")
        expect(page.get_by_role("link", name="Team", exact=True)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert_accessible(page)

    filters = page.locator("#changelist-filter")
    assert filters.evaluate("box => box.scrollHeight <= box.clientHeight")
    body = {"sender": "mother", "text": "I am bleeding heavily"}
    running_desk.api("gateway").post("messages/", json=body)
    expect(page.get_by_text("A new emergency is in the queue")).to_be_in_viewport()
