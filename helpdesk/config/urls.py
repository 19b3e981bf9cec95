from importlib import import_module

from django.contrib import admin
from django.urls import include, path

from helpdesk.config.metrics import metrics

# Only our own: roles take the place of groups, and nobody may read a colleague's two-factor key.
import_module("helpdesk.accounts.admin")
import_module("helpdesk.inbox.admin")

urlpatterns = [
    path("accounts/", include("helpdesk.accounts.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", include("helpdesk.api.urls")),
    path("metrics", metrics, name="metrics"),
    path("", include("helpdesk.web.urls")),
]

handler400 = "helpdesk.config.outages.answer_bad_request"
handler403 = "helpdesk.web.errors.forbidden"
handler404 = "helpdesk.web.errors.not_found"
handler500 = "helpdesk.config.outages.answer_server_error"
