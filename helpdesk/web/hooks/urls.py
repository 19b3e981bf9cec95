from django.urls import path

from helpdesk.web.hooks.views import hook

urlpatterns = [
    path("<slug:kind>/<slug:key>/", hook, name="hook"),
    path("<slug:kind>/<slug:key>", hook),  # Providers do not follow redirects.
]
