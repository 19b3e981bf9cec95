from datetime import timedelta
from typing import Any

from django import forms
from django.apps import apps
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest
from django.utils import timezone

from helpdesk.accounts import audit, two_factor
from helpdesk.accounts.models import AuditEntry, User
from helpdesk.stale_forms import ModelEditForm

PASSWORD_ADVICE = "At least 10 characters. Three unrelated words work well."
TIME_BETWEEN_RESET_MAILS = timedelta(minutes=5)


class SignInForm(auth_forms.AuthenticationForm):
    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": "The username or password is wrong. Check both and try again.",
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.error_messages["required"] = f"Enter your {name}."


class CodeForm(forms.Form):
    code = forms.CharField(
        label="Six-digit code",
        max_length=12,
        error_messages={"required": "Enter the code that your app shows."},
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )

    def __init__(self, request: HttpRequest, user: User) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.user = user

    def clean_code(self) -> None:
        code = "".join(self.cleaned_data["code"].split())  # Apps show it as "123 456".
        if not two_factor.check_code(user=self.user, code=code):
            raise forms.ValidationError(
                "That code did not work. Wait for the next one, then enter it."
            )


class FirstAdminForm(forms.ModelForm[User]):
    password = forms.CharField(
        strip=False,
        help_text=PASSWORD_ADVICE,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    class Meta:
        model = User
        fields = ["display_name", "username"]
        labels = {"display_name": "Your name"}
        help_texts = {"username": "What you will type to sign in."}
        widgets = {"username": forms.TextInput({"autocomplete": "username"})}

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        names = {name: self.cleaned_data.get(name, "") for name in self.Meta.fields}
        validate_password(password, User(**names))
        return password


def _list_languages() -> list[tuple[str, str]]:
    """By the model's name, since its app lies above this one."""
    languages = apps.get_model("triage", "Language").objects.filter(is_on=True)
    return sorted(languages.values_list("code", "name"), key=lambda each: each[1].casefold())


class LanguagesReadForm(ModelEditForm):
    """For a nurse's own account page, and for an admin's page about that nurse."""

    languages = forms.MultipleChoiceField(
        required=False,
        choices=_list_languages,
        widget=forms.CheckboxSelectMultiple,
        label="Languages read",
        help_text="Take next prefers mothers who write in these, among those of the same urgency. "
        "Emergencies go to whoever is free. Tick none to have no preference.",
    )

    class Meta:
        model = User
        fields = ["languages"]


class NewPasswordForm(auth_forms.SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_ADVICE
        self.fields["new_password2"].help_text = ""
        self.fields["new_password2"].label = "New password again"

    def save(self, commit: bool = True) -> User:
        user: User = super().save(commit)
        audit.record(actor=user, action="change password", target=user, detail=user.username)
        return user


class ChangePasswordForm(NewPasswordForm, auth_forms.PasswordChangeForm):
    pass


class ForgottenPasswordForm(auth_forms.PasswordResetForm):
    def get_users(self, email: str) -> list[User]:
        """Leaves out anyone just mailed, so that the form cannot flood an inbox."""
        just_mailed = AuditEntry.objects.filter(
            action="mail password link", at__gt=timezone.now() - TIME_BETWEEN_RESET_MAILS
        )
        return [
            user
            for user in User.objects.on_staff().filter(email__iexact=email)
            if not just_mailed.filter(target_id=str(user.pk)).exists()
        ]

    def save(self, *args: Any, **kwargs: Any) -> None:
        users = self.get_users(self.cleaned_data["email"])
        super().save(*args, **kwargs)
        for user in users:
            audit.record(actor=None, action="mail password link", target=user, detail=user.username)
