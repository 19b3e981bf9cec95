"""Which messages a review may touch: never one whose label would change the live queue."""

from django.db.models import QuerySet

from helpdesk.inbox.models import Conversation, Message
from helpdesk.inbox.ranking import WORDED_KINDS
from helpdesk.triage.models import Scheme


def worded_messages() -> QuerySet[Message]:
    return Message.objects.filter(kind__in=WORDED_KINDS).exclude(text="")


def off_the_queue(scheme: str) -> QuerySet[Message]:
    """A topic can also flag her conversation, so for topics all of it must be closed."""
    answered = Message.objects.filter(is_waiting=False)
    if scheme == Scheme.TOPIC:
        return answered.filter(conversation__status=Conversation.Status.CLOSED)
    return answered
