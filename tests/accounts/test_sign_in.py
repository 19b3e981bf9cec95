from datetime import timedelta
from unittest import mock

import pytest
from axes.models import AccessAttempt
from django.utils import timezone

from helpdesk.accounts.models import AuditEntry
from helpdesk.accounts.users import unlock_user
from tests.support.users import PASSWORD


def sign_in(client, username, password=PASSWORD, **extra):
    return client.post("/accounts/login/", {"username": username, "password": password}, **extra)


def is_signed_in(client, **extra):
    return client.get("/accounts/", **extra).status_code == 200


def guess_five_times(client, **extra):
    for username in ("nurse", "Nurse", "NURSE", "nurse", "nuRse"):
        sign_in(client, username, "a guess", **extra)


def is_signed_in_after(minutes, client, **extra):
    moment = timezone.now() + timedelta(minutes=minutes)
    with mock.patch("django.utils.timezone.now", return_value=moment):
        return is_signed_in(client, **extra)


def test_a_nurse_signs_in_whatever_case_her_phone_types(client, nurse):
    assert sign_in(client, "Nurse").url == "/"
    assert is_signed_in(client)
    assert AuditEntry.objects.get(action="sign in").actor == nurse


def test_a_wrong_password_reads_the_same_as_an_unknown_name(client, nurse):
    errors = [sign_in(client, name, "wrong").context["form"].errors for name in ("nurse", "nobody")]

    assert errors[0] == errors[1]
    assert not is_signed_in(client)


@pytest.mark.parametrize("username", ["", "a\0b", "x" * 5000, "🤰"])
def test_an_odd_username_is_only_refused(client, db, username):
    assert sign_in(client, username).context["form"].errors


def test_signing_in_never_leads_to_another_site(client, nurse):
    assert sign_in(client, "nurse", QUERY_STRING="next=https://example.org/").url == "/"


def test_a_gateway_cannot_use_pages_even_with_a_password(client, gateway):
    gateway.set_password(PASSWORD)
    gateway.save()

    sign_in(client, "gateway")
    assert not is_signed_in(client)
    client.force_login(gateway)
    assert not is_signed_in(client)


def test_five_wrong_passwords_lock_her_out_but_not_her_colleague(client, nurse, other_nurse):
    guess_five_times(client)

    assert sign_in(client, "nurse").status_code == 429
    assert not is_signed_in(client)
    assert sign_in(client, "nurse2").status_code == 302
    assert "a guess" not in str(list(AccessAttempt.objects.values()))


def test_a_lockout_ends_after_a_quarter_of_an_hour(client, nurse):
    guess_five_times(client)
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))

    assert sign_in(client, "nurse").status_code == 302


def test_an_admin_lifts_a_lockout(client, nurse, admin):
    guess_five_times(client)

    unlock_user(user=nurse, actor=admin)

    assert sign_in(client, "nurse").status_code == 302


def test_behind_a_proxy_the_lockout_follows_the_address_that_the_proxy_saw(client, nurse, settings):
    settings.BEHIND_TLS = True
    guess_five_times(client, headers={"X-Forwarded-For": "192.0.2.1"})

    claimed = sign_in(client, "nurse", headers={"X-Forwarded-For": "192.0.2.2, 192.0.2.1"})
    elsewhere = sign_in(client, "nurse", headers={"X-Forwarded-For": "192.0.2.2"})

    assert (claimed.status_code, elsewhere.status_code) == (429, 302)


def test_working_keeps_her_signed_in(client, nurse):
    sign_in(client, "nurse")

    assert all(is_signed_in_after(minutes, client) for minutes in (0, 50, 100, 150))


def test_polling_does_not_keep_an_unattended_screen_signed_in(client, nurse):
    sign_in(client, "nurse")
    polling = {"headers": {"X-Background": "1"}}

    assert is_signed_in_after(50, client, **polling)
    assert not is_signed_in_after(61, client, **polling)


def test_a_poll_that_is_signed_out_is_told_so_instead_of_redirected(client, db):
    assert client.get("/accounts/", headers={"X-Background": "1"}).status_code == 401
    assert client.get("/accounts/").url == "/accounts/login/?next=/accounts/"


def test_signing_out_ends_the_session(client, nurse):
    sign_in(client, "nurse")

    client.post("/accounts/logout/")

    assert not is_signed_in(client)
