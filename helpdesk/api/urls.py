from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from helpdesk.api import contacts, conversations, messages, model, outbox, reports, surveillance
from helpdesk.api.conversations import action
from helpdesk.inbox import case_actions, claims, closing, notes_and_flags, snoozing

conversation_calls = [
    path("", conversations.ConversationDetail.as_view()),
    path("answers/", conversations.Answers.as_view()),
    path("replies/", conversations.Replies.as_view()),
    path("close/", action(closing.close_conversation, conversations.CloseSerializer)),
    path("reopen/", action(closing.reopen_conversation)),
    path("outcome/", action(case_actions.record_outcome, conversations.OutcomeSerializer)),
    path("case/", action(case_actions.change_case, conversations.CaseChangeSerializer)),
    path("claim/", action(claims.claim, conversations.ClaimSerializer)),
    path("release/", action(claims.release)),
    path("hand-over/", action(claims.hand_over, conversations.HandOverSerializer)),
    path("acknowledge/", action(claims.acknowledge_escalation)),
    path("snooze/", action(snoozing.snooze, conversations.SnoozeSerializer)),
    path("wake/", action(snoozing.wake)),
    path("notes/", action(notes_and_flags.add_note, conversations.NoteSerializer)),
    path("flags/", action(notes_and_flags.set_flag, conversations.FlagSerializer)),
]

urlpatterns = [
    path("messages/", messages.Messages.as_view()),
    path("messages/<int:pk>/labels/", messages.MessageLabels.as_view()),
    path("contacts/", contacts.Contacts.as_view()),
    path("queue/", conversations.Queue.as_view()),
    path("queue/next/", conversations.TakeNext.as_view()),
    path("conversations/<int:pk>/", include(conversation_calls)),
    path("cases/", conversations.Cases.as_view()),
    path("outbox/", outbox.Outbox.as_view()),
    path("outbox/<int:pk>/status/", outbox.OutboxStatus.as_view()),
    path("predict/", model.Predict.as_view()),
    path("model/", model.Model.as_view()),
    path("labels/", model.Labels.as_view()),
    path("privacy/", include("helpdesk.api.privacy")),
    path("reports/monthly/", reports.Monthly.as_view()),
    path("surveillance/counts/", surveillance.SyndromeCounts.as_view()),
    path("surveillance/alerts/", surveillance.Alerts.as_view()),
    path("surveillance/alerts/<int:pk>/acknowledge/", surveillance.Acknowledgement.as_view()),
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api-schema"), name="api-docs"),
]
