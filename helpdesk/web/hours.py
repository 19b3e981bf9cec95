"""The admins' page for opening hours and the out-of-hours notice."""

import calendar

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.inbox.desk_settings import change_desk
from helpdesk.inbox.models import Desk


class HoursForm(forms.Form):
    open_days = forms.TypedMultipleChoiceField(
        choices=list(enumerate(calendar.day_name)),
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one day."},
    )
    opens_at = forms.TimeField(widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    closes_at = forms.TimeField(widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    out_of_hours_notice = forms.CharField(
        label="Out-of-hours notice",
        required=False,
        max_length=1000,
        widget=forms.Textarea({"rows": 4}),
        help_text="Leave this empty to send none. Say where she can get help in an emergency.",
    )


@admin_required
def hours(request: HttpRequest) -> HttpResponse:
    form = HoursForm(request.POST or None, initial=vars(Desk.load()))
    if form.is_valid():
        change_desk(admin=signed_in_user(request), **form.cleaned_data)
        messages.success(request, "Opening hours saved.")
        return redirect("hours")
    return render(request, "hours.html", {"form": form})
