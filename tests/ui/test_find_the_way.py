"""The header for each role, and the set-up checklist."""

import re

import pytest
from django.utils import timezone

from helpdesk.accounts.authentication import issue_token
from helpdesk.accounts.models import User
from helpdesk.config.set_up import read_checklist
from helpdesk.delivery.models import Page
from helpdesk.inbox.models import Desk, SavedAnswer
from helpdesk.triage.label_editing import changing_rules
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import DangerSign
from helpdesk.ui.navigation import SECTIONS, locate
from tests.desk_fixtures import ROUTINE

WORK = ["Queue", "Cases", "Handover", "Review"]


@pytest.mark.parametrize(
    ("role", "more"),
    [
        ("nurse", []),
        ("supervisor", ["Safety", "Team"]),
        ("admin", ["Safety", "Team", "Set-up"]),
    ],
)
def test_every_link_opens_for_her_and_shows_where_she_is(desk, client, request, role, more):
    client.force_login(request.getfixturevalue(role))
    sections = client.get("/").context["nav"].sections
    assert [section.name for section in sections] == WORK + more
    for section in sections:
        for page in section.pages:
            response = client.get(page.url, follow=True)
            assert response.status_code == 200, page
            assert locate(response.request["PATH_INFO"], role)[1:3] == (section, page)


def test_no_page_offers_a_supervisor_a_link_that_refuses_her(desk, client, supervisor):
    client.force_login(supervisor)
    pages = [page for section in SECTIONS["supervisor"] for page in section.pages]
    text = "".join(client.get(page.url).text for page in pages)
    links = set(re.findall(r'<a [^>]*href="(/[^"?#]*)', text))
    assert len(links) > len(pages)
    assert [link for link in links if client.get(link).status_code == 403] == []


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/conversations/4/", "Queue"),
        ("/labels/7/", "Labels"),
        ("/miss-cost/", "Model"),
        ("/reports/nurses/", "Reply times"),
        ("/reports/districts/", "Complaints"),
        ("/accounts/", None),
    ],
)
def test_a_deeper_page_stays_under_its_tab(path, name):
    page = locate(path, "admin").page
    assert (page and page.name) == name


@pytest.mark.parametrize(
    ("path", "ways_up"),
    [
        ("/set-up/", []),
        ("/signs/", []),
        ("/reports/nurses/", []),
        ("/clinics/", ["Set-up"]),
        ("/admin/accounts/signinrule/", ["Set-up"]),
        ("/admin/accounts/user/add/", ["People"]),
        ("/clinics/add/", ["Clinics"]),
        ("/files/answers/", ["Saved answers"]),
        ("/signs/new/", ["Danger signs"]),
        ("/languages/en/import/", ["English"]),
        ("/reports/feedback/", ["Complaints"]),
    ],
)
def test_a_page_without_a_tab_has_one_way_up(desk, client, admin, path, ways_up):
    client.force_login(admin)
    assert re.findall(r'class="way-up"[^>]*>([^<]*)', client.get(path).text) == ways_up


def steps_left():
    return [step.title for step in read_checklist(current_rules()).steps if not step.is_done]


def test_each_step_ticks_itself_and_the_checklist_goes(desk, client, admin, receive, settings):
    settings.PUBLIC_URL, settings.MAIL_CONFIGURED = "", True
    User.objects.exclude(pk=admin.pk).update(is_active=False)
    client.force_login(admin)
    assert "0 of 7 done" in client.get("/set-up/").text

    def sign_off():
        with changing_rules():
            DangerSign.objects.update(signed_off_at=timezone.now())

    for do_next_step in [
        lambda: Desk.change(country="KE"),
        lambda: User.objects.create(username="new"),
        lambda: (issue_token(user=admin, name="Gateway"), receive(ROUTINE)),
        lambda: User.objects.update(is_on_call=True, email="lead@example.org"),
        lambda: setattr(settings, "PUBLIC_URL", "https://desk.example.org"),
        sign_off,
        lambda: SavedAnswer.objects.create(title="Iron", text="Take it with food."),
    ]:
        before = steps_left()
        do_next_step()
        assert steps_left() == before[1:]
    page = client.get("/set-up/").text
    assert "Get the desk ready" not in page
    assert "to do" not in page

    User.objects.update(is_on_call=False)
    assert steps_left() == ["Put someone on call who can be reached"]
    assert "to do" in client.get("/").text


def test_a_failed_page_shows_to_admins_on_every_screen(desk, client, admin, nurse):
    Page.objects.create(person=nurse, status=Page.Status.FAILED)
    for user in (admin, nurse):
        client.force_login(user)
        assert ("on call failed" in client.get("/cases/").text) == user.is_admin


@pytest.mark.parametrize(("has_mail", "is_demo"), [(False, False), (True, False), (False, True)])
def test_email_url_is_advised_only_where_setting_it_would_help(
    desk, client, admin, settings, has_mail, is_demo
):
    settings.MAIL_CONFIGURED, settings.DEMO = has_mail, is_demo
    client.force_login(admin)
    assert ("EMAIL_URL" in client.get("/hours/").text) == (not has_mail and not is_demo)
