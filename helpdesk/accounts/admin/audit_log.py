from functools import cache

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.text import Truncator, capfirst

from helpdesk.accounts.models import AuditEntry

LONGEST_UNFOLDED = 120


@cache
def _model_names() -> dict[str, str]:
    return {model._meta.label_lower: str(model._meta.verbose_name) for model in apps.get_models()}


@admin.register(AuditEntry)
class AuditLogAdmin(admin.ModelAdmin[AuditEntry]):
    list_display = ["when", "who", "what", "subject", "folded_detail"]
    list_display_links = None
    list_filter = ["at", "actor", "action"]
    list_select_related = ["actor"]
    search_fields = ["detail", "=target_id"]
    search_help_text = "Search the details, or give a record's number."
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ["when"]

    @admin.display(description="when", ordering="at")
    def when(self, entry: AuditEntry) -> str:
        return date_format(timezone.localtime(entry.at), "j M Y, H:i")

    @admin.display(description="who")
    def who(self, entry: AuditEntry) -> str:
        return str(entry.actor or "Nursedesk")

    @admin.display(description="what")
    def what(self, entry: AuditEntry) -> str:
        return entry.action.capitalize()

    @admin.display(description="record")
    def subject(self, entry: AuditEntry) -> str:
        kind = _model_names().get(entry.target_type, entry.target_type)
        return capfirst(f"{kind} {entry.target_id}".strip()) or "None"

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

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False
