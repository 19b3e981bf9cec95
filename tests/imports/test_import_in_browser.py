from playwright.sync_api import expect

from tests.support.accessibility import assert_accessible
from tests.support.services import wait_until


def test_an_admin_imports_through_a_real_worker_and_exports(running_desk, page, save):
    running_desk.sign_in(page, role="admin")
    page.goto(f"{running_desk.url}/files/")
    assert_accessible(page)
    page.get_by_label("File", exact=True).set_input_files(
        save("Message;Topic\nno taxi;Transport\n")
    )
    page.get_by_label("Messages that still need an answer").check()
    page.get_by_role("button", name="Preview file").click()

    page.get_by_label("Create the topics and syndromes").check()
    assert_accessible(page)
    page.get_by_role("button", name="Import 1 message into the queue").click()
    to_queue = page.get_by_role("link", name="Open the queue")
    wait_until(to_queue.is_visible, seconds=300)  # A busy machine is slow to start the worker.
    to_queue.click()
    expect(page.get_by_text("no taxi").first).to_be_visible()

    page.goto(f"{running_desk.url}/files/")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert '"no taxi"' in download.value.path().read_text()
