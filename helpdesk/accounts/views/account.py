"""A person's own account, and her two-factor codes."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from helpdesk.accounts import two_factor
from helpdesk.accounts.access import signed_in_user
from helpdesk.accounts.forms import CodeForm


def show_account(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    context = {"codes_on": two_factor.is_on(user), "codes_required": two_factor.is_required(user)}
    return render(request, "accounts/account.html", context)


def turn_codes_on(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    if two_factor.is_on(user):
        return redirect("account")
    form = CodeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if two_factor.check_code(user=user, code=form.cleaned_data["code"]):
            messages.success(request, "Two-factor codes are on.")
            return redirect("account")
        form.reject()
    # A phone may reload this page while she is in her app, so an offered key stays.
    if not two_factor.describe_offered_key(user):
        two_factor.offer_key(user=user)
    context = {"form": form, "key": two_factor.describe_offered_key(user)}
    return render(request, "accounts/enter_code.html", context)


def turn_codes_off(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    if not two_factor.is_on(user) or two_factor.is_required(user):
        return redirect("account")
    form = CodeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if two_factor.check_code(user=user, code=form.cleaned_data["code"]):
            two_factor.turn_off(user=user, actor=user)
            messages.success(request, "Two-factor codes are off.")
            return redirect("account")
        form.reject()
    return render(request, "accounts/codes_off.html", {"form": form})
