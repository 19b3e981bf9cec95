from helpdesk.inbox.models.channels import Channel, Route
from helpdesk.inbox.models.conversations import Case, Contact, Conversation, KeptFlags, Wait
from helpdesk.inbox.models.desk import Clinic, Desk, Spelling
from helpdesk.inbox.models.messages import Attachment, Decision, Message
from helpdesk.inbox.models.records import Action, Draft, Event, Note
from helpdesk.inbox.models.replies import PastReply, Reply, SavedAnswer
from helpdesk.inbox.models.supervision import ComplaintRecord, ReplyReview, SecondLook
from helpdesk.inbox.models.vectors import AnswerVector, JoinedVector, MessageVector

__all__ = [
    "Action",
    "AnswerVector",
    "Attachment",
    "Case",
    "Channel",
    "Clinic",
    "ComplaintRecord",
    "Contact",
    "Conversation",
    "Decision",
    "Desk",
    "Draft",
    "Event",
    "JoinedVector",
    "KeptFlags",
    "Message",
    "MessageVector",
    "Note",
    "PastReply",
    "Reply",
    "ReplyReview",
    "Route",
    "SavedAnswer",
    "SecondLook",
    "Spelling",
    "Wait",
]
