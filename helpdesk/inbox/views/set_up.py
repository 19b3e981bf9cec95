"""The first visit to a new desk, and the page where its country can be changed later."""

from typing import Any, cast
from zoneinfo import available_timezones

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import get_text_list
from django.views.decorators.cache import never_cache

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.forms import FirstAdminForm
from helpdesk.accounts.models import Role
from helpdesk.accounts.users import add_user, is_welcome_valid
from helpdesk.accounts.views import accept_password
from helpdesk.inbox.country import country_names, country_zones, set_country
from helpdesk.inbox.installation import set_up_desk
from helpdesk.stale_forms import EditForm
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.signs import shipped_packs


def _list_countries() -> list[tuple[str, str]]:
    return list(country_names().items())


def _list_zones() -> list[tuple[str, str]]:
    zones = sorted(available_timezones() - {"localtime"})
    return [("", "The country's own"), *((zone, zone) for zone in zones)]


def _fix_to_environment(field: forms.Field, name: str) -> None:
    if given := getattr(settings, f"GIVEN_{name}"):
        field.disabled, field.help_text = True, f"The server sets this, in NURSEDESK_{name}."
        cast(forms.ChoiceField, field).choices = [(given, country_names().get(given, given))]


class WelcomeForm(FirstAdminForm):
    country = forms.ChoiceField(
        required=False,
        choices=_list_countries,
        help_text="It sets the time zone, and how phone numbers and dates are read.",
    )
    languages = forms.MultipleChoiceField(
        required=False,
        label="Languages that mothers write in, besides English",
        help_text="Tick none to start with your country's usual ones. You can add others later. "
        "Their danger phrases and starter messages are model-written, and no clinician or speaker "
        "has checked them.",
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, data: QueryDict | None) -> None:
        packs, ours = shipped_packs(), current_rules().languages
        is_untouched = ours.keys() == {code for code, pack in packs.items() if pack.is_default}
        ticked = [] if is_untouched else list(ours)
        super().__init__(data, initial={"country": settings.PHONE_REGION, "languages": ticked})
        names = {code: pack.name for code, pack in packs.items()} | ours
        cast(forms.ChoiceField, self.fields["languages"]).choices = sorted(
            ((code, name) for code, name in names.items() if code != "en"),
            key=lambda each: each[1].casefold(),
        )
        _fix_to_environment(self.fields["country"], "PHONE_REGION")


class CountryForm(EditForm):
    country = forms.ChoiceField(
        choices=_list_countries,
        help_text="Decides how a phone number with no country code is read, and whether the day or "
        "the month comes first in a file. Numbers already stored do not change.",
    )
    time_zone = forms.ChoiceField(
        required=False,
        choices=_list_zones,
        help_text="Of every screen and report, and of the desk's opening hours.",
    )

    def __init__(self, data: QueryDict | None) -> None:
        region, zone = settings.PHONE_REGION, settings.TIME_ZONE
        is_usual = country_zones().get(region) == [zone] and not settings.GIVEN_TIME_ZONE
        super().__init__(data, initial={"country": region, "time_zone": "" if is_usual else zone})
        _fix_to_environment(self.fields["country"], "PHONE_REGION")
        _fix_to_environment(self.fields["time_zone"], "TIME_ZONE")

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if "country" in values and values.get("time_zone") == "":
            zones = country_zones().get(values["country"], [])
            if len(zones) == 1:
                values["time_zone"] = zones[0]
            else:
                self.add_error("time_zone", "This country has several time zones. Choose one.")
        return values


@login_not_required
@never_cache
def welcome(request: HttpRequest, token: str) -> HttpResponse:
    with transaction.atomic():
        if not is_welcome_valid(token):
            return render(request, "accounts/link_spent.html", status=404)
        form = WelcomeForm(request.POST if request.method == "POST" else None)
        if not form.is_valid():
            return render(request, "accounts/welcome.html", {"form": form})
        country, codes = form.cleaned_data.pop("country"), form.cleaned_data.pop("languages")
        admin = add_user(role=Role.ADMIN, **form.cleaned_data)
        country = country or settings.PHONE_REGION
        set_up_desk(country=country, codes=codes, admin=admin)
    languages = get_text_list(list(current_rules().languages.values()), "and")
    messages.success(request, f"This desk reads {languages}, and keeps {settings.TIME_ZONE} time.")
    if len(country_zones().get(country, ())) > 1 and not settings.GIVEN_TIME_ZONE:
        messages.info(request, "Your country has several time zones. Check that this is yours.")
        return accept_password(request, admin, destination=reverse("country"))
    return accept_password(request, admin, destination=reverse("set-up"))


@admin_required
def edit_country(request: HttpRequest) -> HttpResponse:
    form = CountryForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        set_country(admin=signed_in_user(request), **form.cleaned_data)
        messages.success(request, f"Saved. This desk keeps {settings.TIME_ZONE} time.")
        return redirect("country")
    return render(request, "inbox/country.html", {"form": form})
