from helpdesk.inbox.models.answers import SavedAnswer
from helpdesk.inbox.models.channels import Channel
from helpdesk.inbox.models.conversations import Contact, Conversation, Wait
from helpdesk.inbox.models.desk import Desk
from helpdesk.inbox.models.imports import Import, ImportPart
from helpdesk.inbox.models.messages import Decision, Message
from helpdesk.inbox.models.records import Draft, Event, Note
from helpdesk.inbox.models.replies import Reply
from helpdesk.inbox.models.reviews import Draw, Review, Withdrawal

__all__ = [
    "Channel",
    "Contact",
    "Conversation",
    "Decision",
    "Desk",
    "Draft",
    "Draw",
    "Event",
    "Import",
    "ImportPart",
    "Message",
    "Note",
    "Reply",
    "Review",
    "SavedAnswer",
    "Wait",
    "Withdrawal",
]
