"""Django's admin, for people, tokens, sign-in rules and the audit log."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from django import forms
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import Exists, Model, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.formats import date_format
from django.utils.html import escape, format_html
from django.utils.text import Truncator, capfirst
from django_otp.plugins.otp_totp.models import TOTPDevice

from helpdesk.accounts import audit
from helpdesk.accounts.access import IsAdmin, public_origin, signed_in_user
from helpdesk.accounts.authentication import issue_token, revoke_token
from helpdesk.accounts.forms import LanguagesReadForm
from helpdesk.accounts.models import ApiToken, AuditEntry, Role, SignInRule, User
from helpdesk.accounts.users import (
    forget_phone,
    is_locked_out,
    issue_password_path,
    save_user,
    unlock_user,
)
from helpdesk.stale_forms import ModelEditForm

Record = TypeVar("Record", bound=Model)

LONGEST_UNFOLDED = 120
THE_DESK = "Nursedesk"
ONLY_SAVE = {"show_save_and_continue": False, "show_save_and_add_another": False}
ID = re.compile("[0-9]{1,18}")
BAD_FILTER = re.compile(r"\x00|^0001-|^9999-12-31")  # A NUL, or a time that overflows in UTC.


class DeskAdminSite(admin.AdminSite):
    site_header = site_title = "Nursedesk"
    index_title = "Administration"
    enable_nav_sidebar = False

    def has_permission(self, request: HttpRequest) -> bool:
        """Every admin page calls this, so it also refuses values that would crash their queries."""
        filters = (value for _, values in request.GET.lists() for value in values)
        ticked = request.POST.getlist(ACTION_CHECKBOX_NAME)
        if any(map(BAD_FILTER.search, filters)) or not all(map(ID.fullmatch, ticked)):
            raise BadRequest
        return super().has_permission(request)

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Use the desk's sign-in page, so that nobody gets round the two-factor step."""
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied(IsAdmin.message)
        return redirect_to_login(request.GET.get("next", reverse("admin:index")))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("password_change")


# Only our own models: roles replace groups, and nobody may read a colleague's two-factor key.
site = DeskAdminSite()


class DeskAdmin(admin.ModelAdmin[Record]):
    """Nothing is deleted here: decisions, replies and the audit log name users and tokens."""

    show_facets = admin.ShowFacets.NEVER

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False


def show_once(
    request: HttpRequest, *, title: str, advice: str, secrets: list[tuple[str, str]], back: str
) -> TemplateResponse:
    """Show named secrets in the response itself: a flashed message would rest in a cookie."""
    context = {"title": title, "advice": advice, "secrets": secrets, "back": back}
    return TemplateResponse(
        request, "accounts/shown_once.html", site.each_context(request) | context
    )


@admin.register(User, site=site)
class UserAdmin(DeskAdmin[User]):
    form = LanguagesReadForm
    fields = [
        *("display_name", "username", "email", "phone", "role", "languages"),
        *("is_on_call", "call_order", "is_active", "shown"),
    ]
    list_display = ["display_name", "username", "role", "on_call", "uses_codes", "status"]
    list_filter = ["role", "is_active"]
    search_fields = ["display_name", "username", "email"]
    actions = ["make_password_links", "unlock", "turn_codes_off"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        devices = TOTPDevice.objects.filter(user=OuterRef("pk"), confirmed=True)
        return User.objects.annotate(has_device=Exists(devices))

    @admin.display(description="on call", ordering="is_on_call")
    def on_call(self, user: User) -> str:
        return "Yes" if user.is_on_call else "No"

    @admin.display(description="two-factor", ordering="has_device")
    def uses_codes(self, user: Any) -> str:
        return "On" if user.has_device else "Off"

    @admin.display(description="status", ordering="is_active")
    def status(self, user: User) -> str:
        if not user.is_active:
            return "Deactivated"
        return "Locked out" if is_locked_out(user) else "Active"

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # Admins cannot demote or deactivate themselves, so the desk always keeps one.
        return ["role", "is_active"] if obj == request.user else []

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        changed = [str(form.fields[name].label).lower() for name in form.changed_data if change]
        save_user(user=obj, actor=signed_in_user(request), changed=", ".join(changed))

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        return super().add_view(request, form_url, ONLY_SAVE)

    def response_add(
        self, request: HttpRequest, obj: User, post_url_continue: str | None = None
    ) -> HttpResponse:
        if obj.role != Role.GATEWAY:
            return self.make_password_links(request, [obj])
        self.message_user(request, f"{obj} is added. Now give it a token.")
        return redirect(f"{reverse('admin:accounts_apitoken_add')}?user={obj.pk}")

    @admin.action(description="Make a link to choose a password")
    def make_password_links(self, request: HttpRequest, users: Iterable[User]) -> HttpResponse:
        address = public_origin(request)
        actor = signed_in_user(request)
        return show_once(
            request,
            title="Pass on the link",
            advice="It sets a password. It works once, within a day, and ends older links.",
            secrets=[
                (str(user), address + issue_password_path(user=user, actor=actor))
                for user in users
                if user.is_on_staff
            ],
            back="admin:accounts_user_changelist",
        )

    @admin.action(description="Unlock after wrong passwords")
    def unlock(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            unlock_user(user=user, actor=signed_in_user(request))
        self.message_user(request, "They can try to sign in again now.")

    @admin.action(description="Forget their authenticator app (lost phone)")
    def turn_codes_off(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            forget_phone(user=user, actor=signed_in_user(request))
        self.message_user(request, "They are signed out everywhere, and can now set up a new app.")


class TokenForm(forms.ModelForm[ApiToken]):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True),
        label="Acts as",
        help_text="The token can do whatever this user can. For a gateway, add a gateway user.",
    )

    class Meta:
        model = ApiToken
        fields = ["name", "user"]

    def clean(self) -> None:
        """So that reloading the page that shows a new token does not issue another."""
        super().clean()
        same = {field: self.cleaned_data.get(field) for field in self.Meta.fields}
        if ApiToken.objects.filter(revoked_at=None, **same).exists():
            advice = "Choose another name, or revoke that token first."
            self.add_error("name", f"This user already has a working token of that name. {advice}")


@admin.register(ApiToken, site=site)
class TokenAdmin(DeskAdmin[ApiToken]):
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
            return super().add_view(request, form_url, ONLY_SAVE)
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


@admin.register(SignInRule, site=site)
class SignInRuleAdmin(DeskAdmin[SignInRule]):
    form = ModelEditForm
    radio_fields = {"two_factor": admin.VERTICAL}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one record, so its form stands in place of the list."""
        rule, _ = SignInRule.objects.get_or_create(pk=1)
        context = {**ONLY_SAVE, "title": "Sign-in rules", "subtitle": None}
        return self.change_view(request, str(rule.pk), extra_context=context)

    def response_change(self, request: HttpRequest, obj: SignInRule) -> HttpResponse:
        self.message_user(request, "The sign-in rules are saved.")
        return redirect("admin:accounts_signinrule_changelist")

    def save_model(self, request: HttpRequest, obj: SignInRule, form: Any, change: bool) -> None:
        obj.save()
        audit.record(
            actor=signed_in_user(request),
            action="edit sign-in rules",
            detail=f"Two-factor codes required of: {obj.get_two_factor_display()}",
        )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@cache
def _model_names() -> dict[str, str]:
    return {model._meta.label_lower: str(model._meta.verbose_name) for model in apps.get_models()}


class WhoFilter(admin.RelatedFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title, self.empty_value_display = "person", escape(THE_DESK)


@admin.register(AuditEntry, site=site)
class AuditLogAdmin(DeskAdmin[AuditEntry]):
    list_display = ["when", "who", "what", "subject", "folded_detail"]
    list_display_links = None
    empty_value_display = ""
    list_filter = ["at", ("actor", WhoFilter), "action"]
    list_select_related = ["actor"]
    search_fields = ["detail", "=target_id"]
    search_help_text = "Search the details, or give a record's number."
    sortable_by = ["when"]

    @admin.display(description="when", ordering="at")
    def when(self, entry: AuditEntry) -> str:
        return date_format(timezone.localtime(entry.at), "j M Y, H:i")

    @admin.display(description="who")
    def who(self, entry: AuditEntry) -> str:
        return str(entry.actor or THE_DESK)

    @admin.display(description="what")
    def what(self, entry: AuditEntry) -> str:
        return capfirst(entry.action)

    @admin.display(description="record")
    def subject(self, entry: AuditEntry) -> str:
        kind = _model_names().get(entry.target_type, entry.target_type)
        return capfirst(f"{kind} {entry.target_id}".strip())

    @admin.display(description="detail")
    def folded_detail(self, entry: AuditEntry) -> str:
        opening = Truncator(entry.detail).chars(LONGEST_UNFOLDED)
        if opening == entry.detail:
            return opening
        return format_html("<details><summary>{}</summary>{}</details>", opening, entry.detail)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False
