import re

from playwright.sync_api import expect

from tests.support.desk import sign_in
from tests.support.services import wait_until
from tests.support.users import PASSWORD


def test_from_the_printed_link_to_a_nurse_signed_in(new_desk, new_page):
    desk = new_desk().start()
    admin, nurse = new_page(), new_page()
    admin.goto(wait_until(lambda: re.search(r"http://\S+/welcome/\S+", desk.log))[0])
    admin.get_by_label("Username").fill("lead")
    admin.get_by_label("Password").fill(PASSWORD)
    admin.get_by_role("button", name="Create my account").click()

    admin.get_by_role("link", name="Add your nurses").click()
    admin.get_by_role("link", name="Add person").click()
    admin.get_by_label("Username").fill("new")
    admin.get_by_role("button", name="Save").click()

    nurse.goto(admin.locator(".shown-once code").inner_text())
    for field in nurse.get_by_label("New password").all():
        field.fill(PASSWORD)
    nurse.get_by_role("button", name="Save password").click()
    expect(nurse.get_by_text("Your password is saved")).to_be_visible()
    sign_in(nurse, desk.url, "new", PASSWORD)

    nurse.goto(f"{desk.url}/api/v1/docs/")
    nurse.get_by_text("/api/v1/model/", exact=True).click()
    nurse.get_by_role("button", name="Try it out").click()
    nurse.get_by_role("button", name="Execute").click()
    expect(nurse.locator(".live-responses-table")).to_contain_text("pending")
