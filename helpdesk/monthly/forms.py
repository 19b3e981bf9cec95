from datetime import date, timedelta
from typing import cast

from django import forms
from django.http import QueryDict
from django.utils import timezone

from helpdesk.inbox.clinics import Directory, place_key
from helpdesk.ui.forms import EARLIEST


class MonthForm(forms.Form):
    """With nothing given, it is the programme's last whole month."""

    month = forms.DateField(
        input_formats=["%Y-%m"],
        widget=forms.TextInput({"type": "month", "placeholder": "2026-03"}),
        error_messages={"invalid": "Enter a year and a month, such as 2026-03."},
    )
    district = forms.ChoiceField(
        required=False,
        error_messages={"invalid_choice": "Choose a district from the list of clinics."},
    )

    def __init__(self, query: QueryDict, default: date | None = None) -> None:
        districts = {place_key(name): name for name in Directory().districts}
        last_month = timezone.localdate().replace(day=1) - timedelta(days=1)
        typed = query.get("district", "")
        super().__init__(
            {
                "month": query.get("month") or f"{default or last_month:%Y-%m}",
                "district": districts.get(place_key(typed), typed),
            }
        )
        choices = {"": "Whole programme", **{name: name for name in districts.values()}}
        cast(forms.ChoiceField, self.fields["district"]).choices = choices

    def clean_month(self) -> date:
        first: date = self.cleaned_data["month"]
        if not EARLIEST <= first <= timezone.localdate():
            raise forms.ValidationError(f"Choose a month from {EARLIEST.year} up to this one.")
        return first
