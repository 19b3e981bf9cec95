from django.urls import path

from helpdesk.web.model import controls, views

urlpatterns = [
    path("", views.accuracy, name="model"),
    path("missed/", views.missed, name="model-missed"),
    path("topics/", views.topics, name="model-topics"),
    path("examples/", views.examples, name="model-examples"),
    path("controls/", controls.controls, name="model-controls"),
    path("controls/withdraw/", controls.withdraw, name="model-withdraw"),
    path("controls/restore/<int:pk>/", controls.restore, name="model-restore"),
    path("controls/starter/", controls.starter, name="model-starter"),
    path("controls/rebuild/", controls.rebuild, name="model-rebuild"),
    path("controls/rebuild/progress/", controls.progress, name="model-progress"),
]
