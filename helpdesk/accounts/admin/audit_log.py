from django.contrib import admin
from django.http import HttpRequest

from helpdesk.accounts.models import AuditEntry


@admin.register(AuditEntry)
class AuditLogAdmin(admin.ModelAdmin[AuditEntry]):
    list_display = ["at", "who", "what", "subject", "detail"]
    list_display_links = None
    list_filter = ["at", "actor", "action"]
    list_select_related = ["actor"]
    search_fields = ["detail", "=target_id"]
    search_help_text = "Search the details, or give a record's number."
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ["at"]

    @admin.display(description="who")
    def who(self, entry: AuditEntry) -> str:
        return str(entry.actor or "Nursedesk")

    @admin.display(description="what")
    def what(self, entry: AuditEntry) -> str:
        return entry.action.capitalize()

    @admin.display(description="record")
    def subject(self, entry: AuditEntry) -> str:
        kind = entry.target_type.partition(".")[2]
        return f"{kind} {entry.target_id}".strip().capitalize() or "None"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False
