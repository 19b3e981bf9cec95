from django.urls import path

from helpdesk.web.miss_cost.views import miss_cost

urlpatterns = [path("", miss_cost, name="miss-cost")]
