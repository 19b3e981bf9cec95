from django.urls import include, path

from helpdesk.accounts import admin
from helpdesk.config.metrics import metrics
from helpdesk.config.set_up import set_up
from helpdesk.demo.views import phone
from helpdesk.monthly.views import month_page

urlpatterns = [
    # The busiest come first, since each is tried in turn.
    path("api/v1/", include("helpdesk.api.urls")),
    path("", include("helpdesk.delivery.urls")),
    path("", include("helpdesk.inbox.urls")),
    path("accounts/", include("helpdesk.accounts.urls")),
    path("admin/", admin.site.urls),
    path("set-up/", set_up, name="set-up"),
    path("metrics", metrics, name="metrics"),
    path("", include("helpdesk.model_admin.urls")),
    path("early-warning/", include("helpdesk.surveillance.urls")),
    path("files/", include("helpdesk.imports.urls")),
    path("", include("helpdesk.register.urls")),
    path("privacy/", include("helpdesk.privacy.urls")),
    path("reports/month/", month_page, name="month"),
    path("reports/", include("helpdesk.reports.urls")),
    path("review/", include("helpdesk.review.urls")),
    path("", include("helpdesk.supervision.urls")),
    path("demo/phone/", phone, name="demo-phone"),
]

handler400 = "helpdesk.config.errors.bad_request"
handler403 = "helpdesk.config.errors.forbidden"
handler404 = "helpdesk.config.errors.not_found"
handler500 = "helpdesk.config.errors.server_error"
