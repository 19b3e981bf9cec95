"""A whole desk, with real workers and a browser, against a fake provider."""

import json
import uuid

import httpx
from playwright.sync_api import expect

from tests.channels.calls import SECRETS, TOKEN, said, sign, wrap
from tests.support.accessibility import assert_accessible
from tests.support.services import wait_until


def test_a_hanging_provider_holds_up_nothing_else(running_desk, fake, other_fake, page):
    desk, api = running_desk, running_desk.api()
    fake.hang(), fake.hang()
    for name, server, numbers in (("Slow", fake, range(10)), ("Quick", other_fake, [10])):
        settings = {"webhook_secret": SECRETS["turn"], "api_token": TOKEN, "api_base": server.url}
        path = desk.run("addchannel", "turn", name, input=json.dumps(settings)).stdout.split()[-1]
        body = wrap("turn", messages=[said(number=f"278200011{n:02}") for n in numbers])
        headers = sign("turn", body, "")
        httpx.post(desk.url + path, content=body, headers=headers, trust_env=False, timeout=60)

    for row in sorted(api.get("queue/").json()["results"], key=lambda row: row["sender"]):
        reply = {"text": "On Monday.", "seen": row["messages"][-1]["id"], "key": uuid.uuid4().hex}
        api.post(f"conversations/{row['conversation']}/replies/", json=reply).raise_for_status()
    wait_until(lambda: other_fake.requests)
    assert len(fake.requests) <= 2

    desk.sign_in(page, "admin", role="admin")
    page.goto(f"{desk.url}/conversations/{row['conversation']}/")
    expect(page.locator(".bubble.ours")).to_contain_text("Sent")
    page.goto(f"{desk.url}/admin/inbox/channel/")
    assert_accessible(page)
    page.get_by_role("link", name="Quick").click()
    assert_accessible(page)
    for secret in (TOKEN, SECRETS["turn"], path.split("/")[-2], "278200011"):
        assert secret not in desk.log
