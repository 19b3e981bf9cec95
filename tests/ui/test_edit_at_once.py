"""Two admins have the same page open, and the second saves after the first."""

from html.parser import HTMLParser

import pytest
from django.test import Client
from django.urls import reverse

from helpdesk.accounts.models import SignInRule
from helpdesk.delivery.channel_setup import add_channel
from helpdesk.inbox.models import Desk, SavedAnswer
from helpdesk.surveillance.models import Watch
from helpdesk.triage.models import DangerSign, Policy
from tests.desk_fixtures import find_label

REFUSED = "nothing was saved"


class Inputs(HTMLParser):
    """What a browser would send from a page."""

    def __init__(self, page):
        super().__init__()
        self.values, self.name, self.in_textarea = {}, None, False
        self.feed(page.text)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.name, self.in_textarea = attrs.get("name", self.name), tag == "textarea"
        is_sent = attrs.get("type") not in ("checkbox", "radio", "submit") or "checked" in attrs
        if (tag == "input" and is_sent) or (tag == "option" and "selected" in attrs):
            value = attrs.get("value", "on" if "checked" in attrs else "")
            self.values.setdefault(self.name, []).append(value)

    def handle_data(self, data):
        if self.in_textarea:
            self.values[self.name] = ["\r\n".join(data.removeprefix("\n").splitlines())]

    def handle_endtag(self, tag):
        self.in_textarea = False


class Tab:
    def __init__(self, admin, url, action=None):
        self.client, self.action = Client(), action or url
        self.client.force_login(admin)
        self.page = self.client.get(url)

    @property
    def values(self):
        return Inputs(self.page).values

    def save(self, **typed):
        self.page = self.client.post(self.action, self.values | typed, follow=True)
        assert self.page.status_code == 200
        return self.page.text


@pytest.fixture
def two_tabs(desk, admin):
    return lambda *where: (Tab(admin, *where), Tab(admin, *where))


@pytest.fixture
def fever(desk):
    return DangerSign.objects.get(slug="fever")


@pytest.fixture
def pages(desk, nurse):
    """Each page's address, and a change to one field and to another."""
    keys = {"account_sid": "AC" + "1" * 32, "webhook_secret": "secret", "sender": "+27820000001"}
    channel = add_channel(kind="twilio", name="SMS", settings=keys)
    answer = SavedAnswer.objects.create(title="Rest", text="Rest.\nDrink.", language="zu")
    answer.topics.add(find_label("topic", "feeding"))
    label = reverse("edit-label", args=[find_label("topic", "abuse").pk])
    return {
        "targets": (reverse("labels"), {"urgent_minutes": "45"}, {"routine_name": "Later"}),
        "label": (label, {"name": "Harm"}, {"description": "Any harm"}),
        "hours": (reverse("hours"), {"open_days": ["0", "2"]}, {"out_of_hours_notice": "Shut"}),
        "channel": (channel.get_absolute_url(), {"is_active": []}, {"name": "Texts"}),
        "answer": (f"/saved-answers/{answer.pk}/", {"topics": []}, {"text": "Lie down."}),
        "person": (
            reverse("admin:accounts_user_change", args=[nurse.pk]),
            {"is_active": []},
            {"display_name": "Sister Two"},
        ),
    }


@pytest.mark.parametrize("name", ["targets", "label", "hours", "channel", "answer", "person"])
def test_a_stale_form_is_refused_once_and_then_keeps_both_changes(two_tabs, admin, pages, name):
    url, theirs, mine = pages[name]
    first, second = two_tabs(url)
    assert REFUSED not in first.save(**theirs)
    saved = Tab(admin, url).values

    assert REFUSED in second.save(**mine)
    assert Tab(admin, url).values["shown"] == saved["shown"]
    assert REFUSED not in second.save()

    now = Tab(admin, url).values
    for field, value in (theirs | mine).items():
        assert now.get(field, []) == (value if isinstance(value, list) else [value])


def test_two_changes_to_one_field_name_the_first_and_keep_the_second_typed(two_tabs):
    first, second = two_tabs(reverse("miss-cost"))
    first.save(miss_cost="8")
    assert "someone changed this to “8”" in second.save(miss_cost="2")
    assert (Policy.load().miss_cost, second.values["miss_cost"]) == (8, ["2"])
    second.save()
    assert Policy.load().miss_cost == 2


def test_a_double_click_is_no_conflict(two_tabs):
    for tab in two_tabs(reverse("labels")):
        assert REFUSED not in tab.save(urgent_minutes="45")


def test_a_secret_typed_into_a_stale_form_is_asked_for_again(two_tabs, pages):
    first, second = two_tabs(pages["channel"][0])
    first.save(name="Texts")
    page = second.save(webhook_secret="a new secret")
    assert "enter this again" in page
    assert "a new secret" not in page


def test_retention_is_checked_again_at_its_confirmation(two_tabs):
    first, second = two_tabs(reverse("privacy"), reverse("retention"))
    second.save(days="30")
    first.save(days="900", confirmed="yes")
    assert REFUSED in second.save(confirmed="yes")
    assert (Desk.load().retention_days, second.values["days"]) == (900, ["30"])


def test_a_stale_page_keeps_the_detector_and_the_sign_in_rule(two_tabs):
    first, second = two_tabs(reverse("surveillance"), reverse("surveillance-detector"))
    first.save(detector="c2")
    assert REFUSED in second.save()
    assert Watch.load().detector == "c2"

    rule, _ = SignInRule.objects.get_or_create(pk=1)
    first, second = two_tabs(reverse("admin:accounts_signinrule_change", args=[1]))
    SignInRule.objects.update(two_factor=rule._meta.get_field("two_factor").choices[-1][0])
    assert REFUSED in second.save()


def test_a_stale_sign_keeps_both_admins_phrases(two_tabs, fever):
    first, second = two_tabs(reverse("edit-sign", args=[fever.pk]))

    def confirm(tab):
        return tab.save(save=tab.page.context["form"].draft.edition)

    first.save(zu="imfiva")
    second.save(af="koors")
    confirm(first)
    assert REFUSED in confirm(second)
    second.save()
    confirm(second)
    fever.refresh_from_db()
    assert (fever.phrases["zu"], fever.phrases["af"]) == (["imfiva"], ["koors"])


def test_a_stale_page_neither_replaces_nor_withdraws_a_sign_off(two_tabs, admin, fever):
    url, withdraw = (reverse(name, args=[fever.pk]) for name in ("sign", "withdraw-sign-off"))
    first, second = two_tabs(url)
    first.save(clinician="Dr One")
    assert REFUSED in second.save(clinician="Dr Two")

    withdrawing, stale = two_tabs(url, withdraw)
    withdrawing.save()
    Tab(admin, url).save(clinician="Dr Three")
    assert REFUSED in stale.save()
    assert DangerSign.objects.get(pk=fever.pk).signed_off_by == "Dr Three"


def test_a_sign_that_changed_is_not_signed_off_unread(two_tabs, fever):
    tab, _ = two_tabs(reverse("sign", args=[fever.pk]))
    DangerSign.objects.filter(pk=fever.pk).update(exceptions=["hay fever"])
    assert REFUSED in tab.save(clinician="Dr One")
    assert tab.values["clinician"] == ["Dr One"]
