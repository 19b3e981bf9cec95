"""The review and model pages in Chromium."""

from playwright.sync_api import expect

from tests.support.accessibility import assert_accessible
from tests.support.services import wait_until

VISIT = "When is my next clinic visit?"


def test_the_sample_is_labelled_and_undone_by_keyboard(desk, receive, nurse, api_as, page_as):
    message = receive(VISIT)
    closing = f"/api/v1/conversations/{message.conversation_id}/close/"
    assert api_as(nurse).post(closing, {"seen": message.pk}).status_code == 200
    page = page_as(nurse)
    page.goto("/")
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator("blockquote")).to_have_text(VISIT)
    assert_accessible(page)

    with page.expect_navigation():
        page.keyboard.press("2")
    expect(page.locator(".last-answer")).to_contain_text("You chose Urgent")
    expect(page.locator("blockquote")).to_have_count(0)
    with page.expect_navigation():
        page.keyboard.press("u")
    expect(page.locator("blockquote")).to_have_text(VISIT)


def test_a_finished_rebuild_updates_the_whole_page(running_desk, page):
    running_desk.sign_in(page, role="admin")
    page.goto(f"{running_desk.url}/model/controls/")
    version = page.locator(".page-head p").inner_text().split()[-1]
    page.get_by_role("button", name="Rebuild the model").click()
    expect(page.get_by_text("Rebuild requested")).to_be_visible()
    # The learning worker gives way to other processes, so a busy machine slows it most.
    api = running_desk.api()
    wait_until(lambda: not api.get("model/").json()["is_rebuilding"], seconds=300)
    expect(page.locator(".page-head")).not_to_contain_text(f"Version {version}")
    expect(page.locator(".page-head")).not_to_contain_text("being rebuilt")
