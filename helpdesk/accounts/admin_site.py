"""Django's admin, which serves the desk's plain records."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator

from helpdesk.accounts.access import IsAdmin


class DeskAdminSite(admin.AdminSite):
    site_header = site_title = "Nursedesk"
    index_title = "Administration"
    enable_nav_sidebar = False

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one way in, so that nobody gets round the two-factor step."""
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied(IsAdmin.message)
        return redirect_to_login(request.GET.get("next", reverse("admin:index")))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("password_change")
