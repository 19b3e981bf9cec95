from django.urls import include, path

from helpdesk.web.hours import hours

urlpatterns = [
    path("", include("helpdesk.web.desk.urls")),
    path("hours/", hours, name="hours"),
]
