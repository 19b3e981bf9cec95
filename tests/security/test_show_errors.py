from unittest import mock

import pytest
from django.db import connection

from tests.security.walking import browser_of


def assert_explained(response, status, title):
    assert response.status_code == status
    assert f"<title>{title} · Nursedesk</title>" in response.text


@pytest.mark.parametrize(
    ("method", "path", "host", "status", "title"),
    [
        ("GET", "/", "elsewhere", 400, "That request could not be read"),
        ("POST", "/accounts/login/", "testserver", 403, "That page was out of date"),
        ("GET", "/nowhere/", "testserver", 404, "Nothing is at this address"),
    ],
)
def test_an_error_page_needs_no_sign_in_and_no_database(method, path, host, status, title):
    client = browser_of(None, enforce_csrf_checks=True)

    assert_explained(client.generic(method, path, headers={"Host": host}), status, title)


def test_a_nurse_is_told_what_is_for_admins(nurse):
    response = browser_of(nurse).get("/files/")

    assert_explained(response, 403, "You cannot do that")
    assert "Only admins" in response.text


def test_a_crash_gives_a_page_without_details_and_without_the_database(nurse):
    client = browser_of(nurse)
    with mock.patch.object(connection, "cursor", side_effect=RuntimeError("secret")):
        response = client.get("/")

    assert_explained(response, 500, "Something went wrong")
    assert "secret" not in response.text


def test_the_api_explains_in_json(client):
    response = client.get("/api/v1/nowhere/")

    assert response.status_code == 404
    assert response.json()["detail"].startswith("Nothing is at this address.")
