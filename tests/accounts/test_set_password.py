import re

import pytest
from django.test import Client

from helpdesk.accounts.models import User
from helpdesk.accounts.users import issue_password_path, make_welcome_path
from tests.accounts.test_sign_in import is_signed_in, sign_in
from tests.support.users import PASSWORD

NEW = {"new_password1": "three unrelated words", "new_password2": "three unrelated words"}
FIRST_ADMIN = {"display_name": "Lead", "username": "lead", "password": PASSWORD}


@pytest.fixture
def mail_is_set_up(settings, nurse):
    settings.MAIL_CONFIGURED, settings.PUBLIC_URL = True, "https://desk.example.org"
    nurse.email = "nurse@example.org"
    nurse.save()


def ask_for_link(client, email="nurse@example.org"):
    return client.post("/accounts/password/forgotten/", {"email": email})


def test_changing_her_password_signs_out_her_other_devices(client, nurse):
    phone = Client()
    phone.force_login(nurse)
    client.force_login(nurse)

    client.post("/accounts/password/", {"old_password": PASSWORD, **NEW})

    assert is_signed_in(client)
    assert not is_signed_in(phone)


def test_changing_a_password_takes_the_old_one(client, nurse):
    client.force_login(nurse)

    response = client.post("/accounts/password/", {"old_password": "a guess", **NEW})

    assert "old_password" in response.context["form"].errors


def test_a_password_link_works_once_and_signs_nobody_in(client, nurse):
    link = issue_password_path(user=nurse, actor=None)

    client.post(client.get(link).url, NEW)

    assert not is_signed_in(client)
    assert "no longer works" in client.get(link).text
    assert sign_in(client, "nurse", NEW["new_password1"]).url == "/"


def test_a_mailed_link_points_at_the_public_address(client, mail_is_set_up, mailoutbox):
    ask_for_link(client)

    [mail] = mailoutbox
    path = re.search(r"https://desk\.example\.org(/\S+)", mail.body)[1]
    assert "Choose a password" in client.get(path, follow=True).text


def test_asking_again_or_for_a_stranger_looks_the_same(client, mail_is_set_up, mailoutbox):
    answers = [ask_for_link(client), ask_for_link(client), ask_for_link(client, "who@example.org")]

    assert {answer.url for answer in answers} == {"/accounts/login/"}
    assert len(mailoutbox) == 1


def test_without_mail_she_is_sent_to_an_admin(client, nurse):
    page = client.get(ask_for_link(client).url).text

    assert "Ask an admin" in page
    assert "E-mail me" not in page


def test_the_welcome_link_makes_one_admin_and_is_then_spent(client, desk):
    link = make_welcome_path()

    client.post(link, FIRST_ADMIN)
    again = Client().post(link, FIRST_ADMIN | {"username": "second"})

    assert is_signed_in(client)
    assert User.objects.get().is_admin
    assert again.status_code == 404
    assert make_welcome_path() is None
    User.objects.update(is_active=False)
    assert Client().get(link).status_code == 404


def test_a_made_up_welcome_link_is_refused(client, db):
    assert client.post("/accounts/welcome/0.a.b/", FIRST_ADMIN).status_code == 404


def test_the_first_admin_needs_a_sound_password(client, desk):
    response = client.post(make_welcome_path(), FIRST_ADMIN | {"password": "password123"})

    assert "password" in response.context["form"].errors
    assert not User.objects.exists()
