from django.urls import path

from helpdesk.web.surveillance import alerts, messages, overview

urlpatterns = [
    path("", overview.overview, name="surveillance"),
    path("messages/", messages.messages_behind, name="surveillance-messages"),
    path("alerts/", alerts.all_alerts, name="surveillance-alerts"),
    path("alerts/<int:pk>/", alerts.one_alert, name="surveillance-alert"),
    path("detector/", overview.change_detector, name="surveillance-detector"),
]
