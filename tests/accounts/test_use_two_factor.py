import pytest
from django.contrib.messages import get_messages
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from helpdesk.accounts import two_factor
from helpdesk.accounts.models import SignInRule
from tests.accounts.test_sign_in import is_signed_in, sign_in
from tests.support.users import PASSWORD


def code_of(user, *, steps_ahead=0):
    return f"{totp(TOTPDevice.objects.get(user=user).bin_key, drift=steps_ahead):06}"


def enter(client, code):
    return client.post("/accounts/login/code/", {"code": code})


@pytest.fixture
def nurse_with_app(nurse):
    TOTPDevice.objects.create(user=nurse, confirmed=True)
    return nurse


def test_a_password_alone_opens_no_page_and_no_call(client, nurse_with_app):
    assert sign_in(client, "nurse").url == "/accounts/login/code/"

    assert not is_signed_in(client)
    assert client.get("/api/v1/queue/").status_code == 401
    assert client.get("/accounts/login/code/").context["key"] == {}


def test_the_right_code_takes_her_where_she_was_going(client, nurse_with_app):
    sign_in(client, "nurse", QUERY_STRING="next=/accounts/")
    code = code_of(nurse_with_app)

    assert enter(client, f"{code[:3]} {code[3:]}").url == "/accounts/"
    assert is_signed_in(client)


def test_a_code_alone_is_not_enough(client, nurse_with_app):
    assert enter(client, code_of(nurse_with_app)).url == "/accounts/login/"


def test_a_code_works_once(nurse_with_app):
    code = code_of(nurse_with_app)

    assert two_factor.check_code(user=nurse_with_app, code=code)
    assert not two_factor.check_code(user=nurse_with_app, code=code)


def test_wrong_codes_make_even_the_right_one_wait(client, nurse_with_app, settings):
    settings.OTP_TOTP_THROTTLE_FACTOR = 600
    sign_in(client, "nurse")

    assert enter(client, "guess").context["form"].errors
    enter(client, code_of(nurse_with_app))

    assert not is_signed_in(client)


def test_a_changed_password_ends_a_half_finished_sign_in(client, nurse_with_app):
    sign_in(client, "nurse")
    nurse_with_app.set_password("changed in the meantime")
    nurse_with_app.save()

    enter(client, code_of(nurse_with_app))

    assert not is_signed_in(client)


def test_when_required_she_sets_up_an_app_before_she_gets_in(client, nurse):
    SignInRule.objects.create(two_factor="everyone")
    sign_in(client, "nurse")
    assert not is_signed_in(client)
    assert client.get("/accounts/login/code/").context["key"]["link"].startswith("otpauth://")

    enter(client, code_of(nurse))
    client.post("/accounts/codes/off/", {"code": code_of(nurse, steps_ahead=1)})

    assert is_signed_in(client)
    assert two_factor.is_on(nurse)


def test_an_admin_can_require_codes_of_admins_only(client, admin, nurse):
    client.force_login(admin)

    saved = client.post("/admin/accounts/signinrule/", {"two_factor": "admins"})
    assert list(map(str, get_messages(saved.wsgi_request))) == ["The sign-in rules are saved."]

    assert two_factor.is_required(admin)
    assert not two_factor.is_required(nurse)


def test_she_turns_codes_on_and_off_with_a_code(client, nurse):
    client.force_login(nurse)
    client.get("/accounts/codes/on/")
    assert not two_factor.is_on(nurse)

    client.post("/accounts/codes/on/", {"code": code_of(nurse)})
    client.post("/accounts/codes/off/")
    assert two_factor.is_on(nurse)

    client.post("/accounts/codes/off/", {"code": code_of(nurse, steps_ahead=1)})
    assert not two_factor.is_on(nurse)


def test_the_admin_site_has_no_sign_in_of_its_own(client, admin):
    response = client.post("/admin/login/", {"username": "admin", "password": PASSWORD})

    assert response.url.startswith("/accounts/login/")
    assert not is_signed_in(client)
