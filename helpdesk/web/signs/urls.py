from django.urls import path
from django.views.decorators.cache import never_cache

from helpdesk.web.signs import changes, views

# A preview shows mothers' words, so no browser may keep it.
urlpatterns = [
    path("", views.list_signs, name="signs"),
    path("new/", never_cache(changes.add), name="add-sign"),
    path("<int:pk>/", views.show_sign, name="sign"),
    path("<int:pk>/edit/", never_cache(changes.edit), name="edit-sign"),
    path("<int:pk>/switch-off/", never_cache(changes.switch_off), name="switch-off-sign"),
    path("<int:pk>/switch-on/", changes.switch_on, name="switch-on-sign"),
    path("<int:pk>/withdraw-sign-off/", changes.withdraw_sign_off, name="withdraw-sign-off"),
]
