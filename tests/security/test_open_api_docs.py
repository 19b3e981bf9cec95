from urllib.parse import urlsplit

from playwright.sync_api import expect
from rest_framework.test import APIClient

from helpdesk.accounts.models import User


def test_every_part_of_the_api_docs_keeps_to_the_policy(page):
    """The `page` fixture fails a test that breaches it."""
    client = APIClient()
    client.force_authenticate(User(username="nurse"))

    def answer(route):
        address = urlsplit(route.request.url)
        response = client.get(f"{address.path}?{address.query}")
        body = b"".join(response)
        route.fulfill(status=response.status_code, headers=dict(response.headers), body=body)

    page.route("**/*", answer)
    page.goto("http://testserver/api/v1/docs/")
    page.get_by_text("/api/v1/predict/").click()
    page.get_by_role("button", name="Try it out").click()

    expect(page.get_by_role("button", name="Execute")).to_be_visible()
