from django.urls import path

from helpdesk.reports.views import report

urlpatterns = [
    path("", report, name="reports"),
    path("volume/", report, {"name": "volume"}, name="volume"),
    path("<slug:name>/", report, name="report"),
]
