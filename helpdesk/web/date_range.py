"""Choosing the days that a page covers. Show the form with `parts/date_range.html`."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import QueryDict
from django.utils import timezone

EARLIEST, LATEST = date(2000, 1, 1), date(2099, 12, 31)
SHORTCUTS = {"Today": 1, "7 days": 7, "30 days": 30, "12 weeks": 84, "12 months": 365}


def _day_field(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        validators=[
            MinValueValidator(EARLIEST, f"Enter a date in {EARLIEST.year} or later."),
            MaxValueValidator(LATEST, f"Enter a date in {LATEST.year} or earlier."),
        ],
        error_messages={"invalid": "Enter a real date, such as 2026-03-27."},
    )


class DateRangeForm(forms.Form):
    """Both days are included. With none given, it is the `days` that end today."""

    since = _day_field("From")
    until = _day_field("To")

    def __init__(self, query: QueryDict, *, days: int = 30) -> None:
        data = query.copy()
        data["until"] = query.get("until") or timezone.localdate().isoformat()
        super().__init__(data)
        data["since"] = query.get("since") or self._start_of(days).isoformat()

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("since", "Enter a first day that is not after the last day.")
        return self.cleaned_data

    @property
    def shortcuts(self) -> list[dict[str, object]]:
        today, chosen = timezone.localdate(), (self.data["since"], self.data["until"])
        ranges = {
            name: (str(today - timedelta(days - 1)), str(today)) for name, days in SHORTCUTS.items()
        }
        return [
            {"name": name, "since": days[0], "until": days[1], "is_chosen": days == chosen}
            for name, days in ranges.items()
        ]

    def _start_of(self, days: int) -> date:
        try:
            until: date = self.fields["until"].clean(self.data["until"])
        except forms.ValidationError:
            until = timezone.localdate()
        return max(until - timedelta(days - 1), EARLIEST)
