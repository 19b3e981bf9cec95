from django.apps import apps
from django.contrib import admin
from django.contrib.admin.apps import AdminConfig


class DeskAdminConfig(AdminConfig):
    default_site = "helpdesk.accounts.admin_site.DeskAdminSite"

    def ready(self) -> None:
        super().ready()
        # Roles take the place of groups, and nobody may read a colleague's two-factor key.
        admin.site.unregister([apps.get_model("auth.Group"), apps.get_model("otp_totp.TOTPDevice")])
