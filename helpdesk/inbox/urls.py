from django.urls import path

from helpdesk.inbox.views import actions, attachments, saved_answers, screen, set_up, shift

urlpatterns = [
    path("accounts/welcome/<token>/", set_up.welcome, name="welcome"),
    path("country/", set_up.edit_country, name="country"),
    path("", screen.queue, name="queue"),
    path("live/", screen.live, name="live"),
    path("next/", actions.take_next, name="take-next"),
    path("cases/", shift.cases, name="cases"),
    path("handover/", shift.handover, name="handover"),
    path("acknowledgements/", shift.acknowledgements, name="acknowledgements"),
    path("conversations/<int:pk>/", screen.conversation, name="conversation"),
    path("conversations/<int:pk>/done/", screen.done, name="done"),
    path("conversations/<int:pk>/answers/", screen.answers, name="answers"),
    path("conversations/<int:pk>/draft/", actions.save_draft, name="draft"),
    path("conversations/<int:pk>/do/<slug:name>/", actions.act, name="act"),
    path("conversations/<int:pk>/template/", actions.send_template, name="send-template"),
    path("attachments/<int:pk>/", attachments.attachment, name="attachment"),
    path("saved-answers/", saved_answers.answer_list, name="saved-answers"),
    path("saved-answers/add/", saved_answers.edit_answer, name="add-saved-answer"),
    path("saved-answers/<int:pk>/", saved_answers.edit_answer, name="saved-answer"),
]
