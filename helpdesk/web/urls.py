from django.urls import include, path

from helpdesk.web.hours import hours

urlpatterns = [
    path("", include("helpdesk.web.desk.urls")),
    path("files/", include("helpdesk.web.files.urls")),
    path("hours/", hours, name="hours"),
    path("reports/", include("helpdesk.web.reports.urls")),
    path("signs/", include("helpdesk.web.signs.urls")),
    path("labels/", include("helpdesk.web.labels.urls")),
    path("miss-cost/", include("helpdesk.web.miss_cost.urls")),
]
