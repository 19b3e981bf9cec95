from django.urls import path

from helpdesk.supervision import views

urlpatterns = [
    path("team/", views.team_now, name="team"),
    path("team/second-looks/<int:pk>/", views.clear_look, name="clear-look"),
    path("team/replies/", views.feed, name="replies"),
    path("team/replies/<int:pk>/", views.review, name="review-reply"),
    path("team/complaints/", views.complaint_list, name="complaints"),
    path("team/complaints/<int:pk>/", views.mark_complaint, name="mark-complaint"),
    path("your-replies/", views.own_reviews, name="own-reviews"),
    path("your-replies/<int:pk>/read/", views.read_review, name="read-review"),
]
