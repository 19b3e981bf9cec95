"""Changing a password, and choosing a new one from a link."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import views as auth_views
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse_lazy

from helpdesk.accounts.forms import ChangePasswordForm, ForgottenPasswordForm, NewPasswordForm


class ChangePassword(SuccessMessageMixin[Any], auth_views.PasswordChangeView):
    form_class = ChangePasswordForm
    template_name = "accounts/password_change.html"
    success_url = reverse_lazy("account")
    success_message = "Your password is changed. Your other devices are signed out."


class ForgotPassword(SuccessMessageMixin[Any], auth_views.PasswordResetView):
    form_class = ForgottenPasswordForm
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
    success_url = reverse_lazy("login")
    success_message = "Your password is saved. Sign in with it."

    def get_template_names(self) -> list[str]:
        return ["accounts/password_set.html" if self.validlink else "accounts/link_spent.html"]


def _can_mail_links() -> bool:
    return bool(settings.MAIL_CONFIGURED and settings.PUBLIC_URL)
