"""Form parts that several apps use: ids, date ranges, and showing why a write was refused."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import BigIntegerField
from django.forms import Form
from django.forms.utils import flatatt
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from helpdesk.errors import RefusedError

EARLIEST, LATEST = date(2000, 1, 1), date(2099, 12, 31)
SHORTCUTS = {"Today": 1, "7 days": 7, "30 days": 30, "12 weeks": 84, "12 months": 365}


class IdField(forms.IntegerField):
    widget = forms.HiddenInput

    def __init__(self, *, required: bool = True) -> None:
        super().__init__(min_value=0, max_value=BigIntegerField.MAX_BIGINT, required=required)


def day_field(label: str, *, required: bool = True) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=required,
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        validators=[
            MinValueValidator(EARLIEST, f"Enter a date in {EARLIEST.year} or later."),
            MaxValueValidator(LATEST, f"Enter a date in {LATEST.year} or earlier."),
        ],
        error_messages={"invalid": "Enter a real date, such as 2026-03-27."},
    )


class OrderedDaysForm(forms.Form):
    """For a form with `since` and `until`, either of which may be optional."""

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("since", "Enter a first day that is not after the last day.")
        return self.cleaned_data


class DateRangeForm(OrderedDaysForm):
    """Both days are included. With none given, it is the `days` that end today."""

    since = day_field("From")
    until = day_field("To")

    def __init__(self, query: QueryDict, *, days: int = 30) -> None:
        data = query.copy()
        data["until"] = query.get("until") or timezone.localdate().isoformat()
        super().__init__(data)
        data["since"] = query.get("since") or self._start_of(days).isoformat()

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


@contextmanager
def showing_refusals(form: Form) -> Iterator[None]:
    """Beside its field, or above the form if it has no such field."""
    try:
        yield
    except ValidationError as refusal:
        has_fields = getattr(refusal, "error_dict", {}).keys() <= form.fields.keys()
        form.add_error(None, refusal if has_fields else ValidationError(refusal.messages))


@contextmanager
def flashing_refusals(request: HttpRequest) -> Iterator[None]:
    """At the top of the next page, for a button with no form to go back to."""
    try:
        yield
    except ValidationError as refusal:
        messages.error(request, " ".join(refusal.messages))
    except RefusedError as refusal:
        messages.error(request, str(refusal))


class PlainSelect(forms.Select):
    """Django's own renders two templates for each option, which is slow for a list of staff."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = self.format_value(value) or []
        choices = cast(Iterable[tuple[object, str]], self.choices)
        options = format_html_join(
            "",
            '<option value="{}"{}>{}</option>',
            ((key, " selected" * (str(key) in chosen), label) for key, label in choices),
        )
        return format_html('<select name="{}"{}>{}</select>', name, flatatt(attrs), options)
