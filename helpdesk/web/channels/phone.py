"""The demo's mother's phone."""

import random

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from helpdesk.accounts.middleware import is_background
from helpdesk.inbox.cleaning import clean_sender
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.insights.demo.phone import deliver_replies, make_up_number, texts_on_phone


class TextForm(forms.Form):
    text = forms.CharField(
        label="Your message",
        max_length=1_600,
        widget=forms.TextInput({"autocomplete": "off", "dir": "auto"}),
        error_messages={"required": "Enter a message before you send."},
    )


def phone(request: HttpRequest) -> HttpResponse:
    if not settings.DEMO:
        raise Http404
    if "another" in request.POST or "demo_number" not in request.session:
        request.session["demo_number"] = make_up_number(random.Random())
    number = request.session["demo_number"]
    form = TextForm(request.POST if request.POST and "another" not in request.POST else None)
    if form.is_valid():
        receive_messages(incoming=[Incoming(sender=number, text=form.cleaned_data["text"])])
    if request.POST and not form.errors:
        return redirect("demo-phone")
    deliver_replies()
    page = "channels/phone_texts.html" if is_background(request) else "channels/phone.html"
    context = {"form": form, "number": clean_sender(number), "texts": texts_on_phone(number)}
    return render(request, page, context)
