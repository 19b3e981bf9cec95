from django.urls import path
from django.views.decorators.cache import never_cache

from helpdesk.web.desk import actions, shift, views

ROUTES = [
    ("", views.queue, "queue"),
    ("live/", views.live, "live"),
    ("next/", actions.take_next, "take-next"),
    ("handover/", shift.handover, "handover"),
    ("acknowledgements/", shift.acknowledgements, "acknowledgements"),
    ("conversations/<int:pk>/", views.conversation, "conversation"),
    ("conversations/<int:pk>/done/", views.done, "done"),
    ("conversations/<int:pk>/answers/", views.answers, "answers"),
    ("conversations/<int:pk>/draft/", actions.save_draft, "draft"),
    ("conversations/<int:pk>/do/<slug:name>/", actions.act, "act"),
]

# Clinic computers are shared, so no browser may keep a mother's words.
urlpatterns = [path(route, never_cache(view), name=name) for route, view, name in ROUTES]
