from django.urls import path
from django.views.decorators.cache import never_cache

from helpdesk.triage.models import Scheme
from helpdesk.web.labels import changes, views

urlpatterns = [
    path("", views.list_labels, {"scheme": Scheme.TOPIC}, name="labels"),
    path("syndromes/", views.list_labels, {"scheme": Scheme.SYNDROME}, name="syndromes"),
    path("urgencies/", views.urgencies, name="urgencies"),
    path("new-topic/", changes.add, {"scheme": Scheme.TOPIC}, name="add-topic"),
    path("new-syndrome/", changes.add, {"scheme": Scheme.SYNDROME}, name="add-syndrome"),
    path("<int:pk>/", never_cache(views.show_label), name="label"),  # It shows mothers' words.
    path("<int:pk>/edit/", changes.edit, name="edit-label"),
    path("<int:pk>/move/", changes.move, name="move-label"),
    path("<int:pk>/retire/", changes.retire, name="retire-label"),
    path("<int:pk>/restore/", changes.restore, name="restore-label"),
    path("<int:pk>/merge/", changes.merge, name="merge-label"),
]
