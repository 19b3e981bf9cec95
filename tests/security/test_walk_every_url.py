"""Whatever is not listed here is for admins only, so a new address is closed until it is."""

import re

import pytest
from django.apps import apps

from helpdesk.accounts.authentication import issue_token
from helpdesk.config.middleware import CONTENT_SECURITY_POLICY
from tests.security.walking import assert_none, browser_of, fault_in, list_addresses, read, undone

PUBLIC = """
    /accounts/login/  /accounts/password/forgotten/  /accounts/password/set/*/*/
    /accounts/welcome/*/
"""
FOR_GATEWAYS = """
    /api/v1/messages/  /api/v1/outbox/  /api/v1/outbox/*/status/  /api/v1/schema/  /api/v1/docs/
    /api/v1/contacts/
"""
FOR_NURSES = """
    /  /live/  /next/  /cases/  /handover/  /acknowledgements/  /attachments/*/  /demo/phone/
    /conversations/*/  /conversations/*/done/  /conversations/*/answers/  /conversations/*/draft/
    /conversations/*/do/*/  /conversations/*/template/
    /your-replies/  /your-replies/*/read/
    /clinics/names/
    /review/  /review/doubtful/  /review/doubtful/topic/  /review/doubtful/syndrome/  /review/hard/
    /accounts/  /accounts/codes/on/  /accounts/codes/off/  /accounts/password/
    /api/v1/messages/*/labels/  /api/v1/queue/  /api/v1/queue/next/  /api/v1/predict/
    /api/v1/conversations/*/answers/
    /api/v1/cases/ /api/v1/conversations/*/case/ /api/v1/conversations/*/outcome/
    /api/v1/model/  /api/v1/labels/  /api/v1/conversations/*/  /api/v1/conversations/*/replies/
    /api/v1/conversations/*/close/  /api/v1/conversations/*/reopen/  /api/v1/conversations/*/claim/
    /api/v1/conversations/*/release/  /api/v1/conversations/*/hand-over/
    /api/v1/conversations/*/acknowledge/  /api/v1/conversations/*/snooze/
    /api/v1/conversations/*/wake/  /api/v1/conversations/*/notes/  /api/v1/conversations/*/flags/
"""
FOR_SUPERVISORS = """
    /team/  /team/second-looks/*/  /team/replies/  /team/replies/*/
    /team/complaints/  /team/complaints/*/
    /reports/  /reports/*/  /reports/volume/  /reports/month/  /api/v1/reports/monthly/
    /early-warning/  /early-warning/messages/  /early-warning/alerts/  /early-warning/alerts/*/
    /api/v1/surveillance/counts/  /api/v1/surveillance/alerts/
    /api/v1/surveillance/alerts/*/acknowledge/
"""
OPEN_TO = {
    "nobody": PUBLIC,
    "gateway": PUBLIC + FOR_GATEWAYS,
    "nurse": PUBLIC + FOR_GATEWAYS + FOR_NURSES,
    "supervisor": PUBLIC + FOR_GATEWAYS + FOR_NURSES + FOR_SUPERVISORS,
}
NOT_FOUND_EVEN_BY_ADMINS = {
    "/accounts/welcome/*/",  # Only until there is an admin.
    "/admin/r/*/*/",
    "/demo/phone/",
    "/early-warning/messages/",  # It needs a query.
}
WRITTEN_BY_LOOKING = {
    "accounts.AuditEntry",
    "accounts.User",  # When she was last at work.
    "sessions.Session",
    "review.Draw",  # So that reloading cannot swap a hard message in the blind sample.
    "otp_totp.TOTPDevice",  # A key on offer, which does nothing until she confirms it.
}


@pytest.fixture(autouse=True)
def with_metrics(settings):
    """Like the webhooks, the metrics open to their own secret and to no role."""
    settings.METRICS_TOKEN = "a token that nobody here has"


def is_let_in(response):
    """Signing out, which anyone may do, ends at a sign-in page and so does not count."""
    to_sign_in = re.match(r"/accounts/login/|/admin/(login/|$)", response.get("Location", ""))
    return not to_sign_in and response.status_code not in (401, 403, 405)


def walk(client, records):
    """Gives each route's answers, having checked what must hold for every role."""
    answers, faults = {}, {}
    for route, address in list_addresses(records):
        for method in ["GET", "POST", *["PUT", "PATCH", "DELETE"] * route.startswith("/api/")]:
            with undone(client):
                response = client.generic(method, address)
                read(response)
            answers.setdefault(route, []).append(response)
            policy = response["Content-Security-Policy"]
            if policy != CONTENT_SECURITY_POLICY and not policy.startswith("sandbox;"):
                faults[method, address] = policy
            if "no-store" not in response["Cache-Control"]:
                faults[method, address] = response["Cache-Control"]
            if fault := fault_in(response):
                faults[method, address] = fault
    assert_none(faults)
    return answers


@pytest.mark.parametrize("role", OPEN_TO)
def test_a_role_is_let_in_only_where_it_is_listed(records, request, role):
    user = None if role == "nobody" else request.getfixturevalue(role)
    headers = {"Authorization": f"Token {issue_token(user=user, name='Walk')}"} if user else {}

    answers = walk(browser_of(user, headers=headers), records)

    opened = {route for route, responses in answers.items() if any(map(is_let_in, responses))}
    assert opened == set(OPEN_TO[role].split())


@pytest.mark.slow
def test_every_address_is_real_and_answers_an_admin(records, admin):
    answers = walk(browser_of(admin), records)

    assert {
        route
        for route, responses in answers.items()
        if {404} <= {response.status_code for response in responses} <= {404, 405}
    } == NOT_FOUND_EVEN_BY_ADMINS


def test_a_gateway_cannot_read_the_messages_that_it_may_post(records, gateway, api_as):
    assert api_as(gateway).get("/api/v1/messages/").status_code == 403


@pytest.mark.slow
def test_only_webhooks_take_a_post_from_another_site(records, admin):
    client = browser_of(admin, enforce_csrf_checks=True)
    unguarded = {
        route
        for route, address in list_addresses(records)
        if not re.search("out of date|CSRF Failed|^403 Forbidden$", client.post(address).text)
    }

    assert unguarded == {"/hooks/*/*/", "/hooks/*/*"}


@pytest.mark.slow
def test_looking_changes_only_what_is_listed(records, admin):
    def read_tables():
        models = apps.get_models(include_auto_created=True)
        return {each._meta.label: list(each.objects.order_by("pk").values()) for each in models}

    client, addresses = browser_of(admin), list(list_addresses(records))
    before = read_tables()
    for _, address in addresses:
        read(client.get(address))

    changed = {table for table, rows in read_tables().items() if rows != before[table]}
    assert changed == WRITTEN_BY_LOOKING
