"""Signing in, choosing a password, and a user's own account page.

A user with two-factor codes has no access until both the password and the code are accepted.
"""

import time
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from helpdesk.accounts import audit, two_factor
from helpdesk.accounts.access import signed_in_user
from helpdesk.accounts.authentication import find_client_address
from helpdesk.accounts.forms import (
    ChangePasswordForm,
    CodeForm,
    ForgottenPasswordForm,
    LanguagesReadForm,
    NewPasswordForm,
    SignInForm,
)
from helpdesk.accounts.models import User
from helpdesk.accounts.users import password_links, set_languages_read

AWAITING_CODE = "awaiting_code"
SECONDS_TO_ENTER_CODE = 15 * 60


class SignIn(auth_views.LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        user = form.get_user()
        assert isinstance(user, User)
        return accept_password(self.request, user, destination=self.get_success_url())


@login_not_required
@never_cache
def enter_code(request: HttpRequest) -> HttpResponse:
    awaited = request.session.get(AWAITING_CODE)
    if not awaited or time.time() > awaited["until"]:
        return redirect("login")
    user = User.objects.on_staff().filter(pk=awaited["user"]).first()
    if user is None or _access_mark(user) != awaited["password"]:
        return redirect("login")
    form = CodeForm(request, user)
    if form.is_valid():
        return _let_in(request, user, destination=awaited["destination"])
    context = {"form": form, "key": two_factor.describe_offered_key(user)}
    return render(request, "accounts/enter_code.html", context)


def accept_password(request: HttpRequest, user: User, *, destination: str) -> HttpResponse:
    """Sign the user in, or first ask for a two-factor code."""
    if not two_factor.is_on(user):
        if not two_factor.is_required(user):
            return _let_in(request, user, destination=destination)
        two_factor.offer_key(user=user)
    request.session.flush()
    request.session[AWAITING_CODE] = {
        "user": user.pk,
        "password": _access_mark(user),
        "until": time.time() + SECONDS_TO_ENTER_CODE,
        "destination": destination,
    }
    return redirect("enter_code")


def _access_mark(user: User) -> str:
    """Changes with a new password, a lost phone or a deactivation, to end a half-done sign-in."""
    return f"{user.get_session_auth_hash()}:{user.link_number}"


def _let_in(request: HttpRequest, user: User, *, destination: str) -> HttpResponse:
    request.session.pop(AWAITING_CODE, None)
    auth.login(request, user, backend="helpdesk.accounts.authentication.StaffBackend")
    address = find_client_address(request) or "an unknown address"
    audit.record(actor=user, action="sign in", target=user, detail=f"From {address}")
    return HttpResponseRedirect(destination)


class SignOut(auth_views.LogoutView):
    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """A nurse who signs out is no longer at work, so colleagues get that nurse's cases."""
        User.objects.filter(pk=request.user.pk or 0).update(active_at=None)
        return super().post(request, *args, **kwargs)


class ChangePassword(SuccessMessageMixin[Any], auth_views.PasswordChangeView):
    form_class = ChangePasswordForm
    template_name = "accounts/password_change.html"
    success_url = reverse_lazy("account")
    success_message = "Your password is changed. Your other devices are signed out."


class ForgotPassword(SuccessMessageMixin[Any], auth_views.PasswordResetView):
    form_class = ForgottenPasswordForm
    token_generator = password_links
    template_name = "accounts/password_forgotten.html"
    subject_template_name = "accounts/password_mail_subject.txt"
    email_template_name = "accounts/password_mail.txt"
    success_url = reverse_lazy("login")
    success_message = "If that address belongs to an account, a link is on its way to it."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(can_mail=_can_mail_links(), **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not _can_mail_links():
            return redirect("password_forgotten")
        # The link's host comes from the settings: the request's is whatever its sender wrote.
        address = urlsplit(settings.PUBLIC_URL)
        self.extra_email_context = {"protocol": address.scheme, "domain": address.netloc}
        return super().post(request, *args, **kwargs)


class SetPassword(SuccessMessageMixin[Any], auth_views.PasswordResetConfirmView):
    form_class = NewPasswordForm
    token_generator = password_links
    success_url = reverse_lazy("login")
    success_message = "Your password is saved. Sign in with it."

    def get_template_names(self) -> list[str]:
        return ["accounts/password_set.html" if self.validlink else "accounts/link_spent.html"]


def _can_mail_links() -> bool:
    return bool(settings.MAIL_CONFIGURED and settings.PUBLIC_URL)


def show_account(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    form = LanguagesReadForm(request.POST if request.method == "POST" else None, instance=user)
    if form.is_valid():
        set_languages_read(user=user, codes=form.cleaned_data["languages"])
        messages.success(request, "Your languages are saved.")
        return redirect("account")
    context = {
        "form": form,
        "codes_on": two_factor.is_on(user),
        "codes_required": two_factor.is_required(user),
    }
    return render(request, "accounts/account.html", context)


def turn_codes_on(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    if two_factor.is_on(user):
        return redirect("account")
    form = CodeForm(request, user)
    if form.is_valid():
        messages.success(request, "Two-factor codes are on.")
        return redirect("account")
    # A phone may reload this page while the user is in the app, so an offered key stays.
    if not two_factor.describe_offered_key(user):
        two_factor.offer_key(user=user)
    context = {"form": form, "key": two_factor.describe_offered_key(user)}
    return render(request, "accounts/enter_code.html", context)


def turn_codes_off(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    if not two_factor.is_on(user) or two_factor.is_required(user):
        return redirect("account")
    form = CodeForm(request, user)
    if form.is_valid():
        two_factor.turn_off(user=user, actor=user)
        messages.success(request, "Two-factor codes are off.")
        return redirect("account")
    return render(request, "accounts/codes_off.html", {"form": form})
