from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from helpdesk.accounts.access import signed_in_user
from helpdesk.accounts.admin.secrets_page import show_once
from helpdesk.accounts.models import ApiToken, User
from helpdesk.accounts.tokens import issue_token, revoke_token


class TokenForm(forms.ModelForm[ApiToken]):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True),
        label="Acts as",
        help_text="The token can do whatever this user can. For a gateway, add a gateway user.",
    )

    class Meta:
        model = ApiToken
        fields = ["name", "user"]


@admin.register(ApiToken)
class TokenAdmin(admin.ModelAdmin[ApiToken]):
    form = TokenForm
    list_display = ["name", "user", "created_at", "status"]
    list_display_links = None
    list_select_related = ["user"]
    actions = ["revoke"]

    @admin.display(description="status")
    def status(self, token: ApiToken) -> str:
        return "Revoked" if token.revoked_at else "Working"

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        form = TokenForm(request.POST)
        if not form.is_valid():
            buttons = {"show_save_and_continue": False, "show_save_and_add_another": False}
            return super().add_view(request, form_url, buttons)
        secret = issue_token(actor=signed_in_user(request), **form.cleaned_data)
        return show_once(
            request,
            title="Copy the token now",
            advice="It will not be shown again. Send it in the header Authorization: Token ...",
            secrets=[(form.cleaned_data["name"], secret)],
            back="admin:accounts_apitoken_changelist",
        )

    @admin.action(description="Revoke the selected tokens")
    def revoke(self, request: HttpRequest, tokens: QuerySet[ApiToken]) -> None:
        for token in tokens:
            revoke_token(token=token, actor=signed_in_user(request))
        self.message_user(request, "Those tokens no longer work.")

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False
