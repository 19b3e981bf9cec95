import time

import pytest
from django.utils import timezone

from helpdesk.accounts.users import make_welcome_path
from helpdesk.inbox import country
from helpdesk.inbox.cleaning import clean_sender
from helpdesk.inbox.models import Desk, SavedAnswer
from helpdesk.inbox.tasks import do_due_work
from helpdesk.triage.language_editing import add_language
from helpdesk.triage.model_cache import current_rules
from tests.support.users import PASSWORD


@pytest.fixture(autouse=True)
def following(desk, settings, monkeypatch):
    """Every request looks at the desk's country, and the settings are put back afterwards."""
    settings.TIME_ZONE, settings.PHONE_REGION = "Africa/Johannesburg", "ZA"
    monkeypatch.setattr(country, "TRUSTED_SECONDS", 0)
    monkeypatch.setattr(country, "_next_look", time.monotonic())


@pytest.fixture
def set_up(client):
    def post(**answers):
        fields = {"username": "lead", "password": PASSWORD, **answers}
        return client.post(make_welcome_path(), fields, follow=True)

    return post


def test_a_lesotho_desk_gets_its_numbers_time_and_languages(set_up):
    set_up(country="LS")
    assert clean_sender("5012 3456") == "+26650123456"
    assert timezone.get_default_timezone_name() == "Africa/Maseru"
    assert set(current_rules().languages) == {"en", "st"}
    assert set(SavedAnswer.objects.values_list("language", flat=True)) == {"en"}


def test_ticked_languages_replace_the_usual_ones(set_up):
    set_up(country="ZA", languages=["zu"])
    assert set(current_rules().languages) == {"en", "zu"}


def test_a_language_added_before_the_first_visit_is_ticked(client):
    add_language(code="sn", name="Shona", admin=None)
    assert "sn" in client.get(make_welcome_path()).context["form"]["languages"].value()


def test_with_several_time_zones_the_admin_is_asked_which(set_up, client):
    assert set_up(country="CD").request["PATH_INFO"] == "/country/"
    assert "several time zones" in client.post("/country/", {"country": "CD"}).text
    client.post("/country/", {"country": "CD", "time_zone": "Africa/Lubumbashi"})
    assert Desk.load().time_zone == "Africa/Lubumbashi"


def test_the_environment_wins(set_up, settings, client):
    settings.GIVEN_TIME_ZONE, settings.GIVEN_PHONE_REGION = "Africa/Johannesburg", "ZA"
    Desk.change(country="KE", time_zone="Africa/Nairobi")
    set_up(country="KE")
    assert "NURSEDESK_TIME_ZONE" in client.get("/country/").text
    assert (settings.TIME_ZONE, settings.PHONE_REGION) == ("Africa/Johannesburg", "ZA")


def test_a_worker_follows_a_choice_made_in_another_process():
    Desk.change(country="IN", time_zone="Asia/Kolkata")
    do_due_work.apply()
    assert timezone.get_default_timezone_name() == "Asia/Kolkata"
