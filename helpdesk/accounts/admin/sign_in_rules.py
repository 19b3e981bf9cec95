from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from helpdesk.accounts import audit
from helpdesk.accounts.access import signed_in_user
from helpdesk.accounts.models import SignInRule


@admin.register(SignInRule)
class SignInRuleAdmin(admin.ModelAdmin[SignInRule]):
    radio_fields = {"two_factor": admin.VERTICAL}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        rule, _ = SignInRule.objects.get_or_create(pk=1)
        return redirect("admin:accounts_signinrule_change", rule.pk)

    def save_model(self, request: HttpRequest, obj: SignInRule, form: Any, change: bool) -> None:
        obj.save()
        audit.record(
            actor=signed_in_user(request),
            action="edit sign-in rules",
            detail=f"Two-factor codes required of: {obj.two_factor}",
        )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False
