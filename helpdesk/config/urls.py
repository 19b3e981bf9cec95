from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("accounts/", include("helpdesk.accounts.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", include("helpdesk.api.urls")),
    path("", include("helpdesk.web.urls")),
]
