from django.urls import path

from helpdesk.triage.models import Scheme
from helpdesk.web.labels import changes, views

urlpatterns = [
    path("", views.list_labels, {"scheme": Scheme.TOPIC}, name="labels"),
    path("syndromes/", views.list_labels, {"scheme": Scheme.SYNDROME}, name="syndromes"),
    path("urgencies/", views.urgencies, name="urgencies"),
    path("new-topic/", changes.add, {"scheme": Scheme.TOPIC}, name="add-topic"),
    path("new-syndrome/", changes.add, {"scheme": Scheme.SYNDROME}, name="add-syndrome"),
    path("<int:pk>/", views.show_label, name="label"),
    path("<int:pk>/edit/", changes.edit, name="edit-label"),
    path("<int:pk>/move/", changes.move, name="move-label"),
    path("<int:pk>/retire/", changes.retire, name="retire-label"),
    path("<int:pk>/restore/", changes.restore, name="restore-label"),
    path("<int:pk>/merge/", changes.merge, name="merge-label"),
]
