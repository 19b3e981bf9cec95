"""The look-ups that nearly every page and action of a nurse makes, compiled once."""

from collections.abc import Iterable

from helpdesk.bulk import PreparedFilter
from helpdesk.inbox.models import Contact, Conversation, Decision, Message

CONTACT = Conversation._meta.get_field("contact")

_find_contacts = PreparedFilter(Contact.objects.all(), "pk__in")
find_decisions = PreparedFilter(Decision.objects.order_by("id"), "message__in")
_find_conversations = PreparedFilter(Conversation.objects.all(), "pk__in")
_find_messages = PreparedFilter(Message.objects.all(), "pk__in")


def load_contacts(conversations: Iterable[Conversation]) -> None:
    """As `prefetch_related_objects` does. A mother who has just been erased stays unloaded."""
    rows = [row for row in conversations if not CONTACT.is_cached(row)]
    contacts = {each.pk: each for each in _find_contacts({row.contact_id for row in rows})}
    for row in rows:
        if contact := contacts.get(row.contact_id):
            row.contact = contact


def load_conversation(pk: int) -> Conversation:
    """With its contact, and with no lock."""
    conversation = _find_conversations.first(pk)
    contact = _find_contacts.first(conversation.contact_id) if conversation else None
    if conversation is None or contact is None:
        raise Conversation.DoesNotExist
    conversation.contact = contact
    return conversation


def load_message(conversation: Conversation, pk: int) -> Message:
    """The same as `conversation.messages.get(pk=pk)`."""
    message = _find_messages.first(pk)
    if message is None or message.conversation_id != conversation.pk:
        raise Message.DoesNotExist
    message.conversation = conversation
    return message
