"""The look-ups that nearly every page and action of a nurse makes, compiled once."""

from collections.abc import Iterable, Sequence

from django.db.models import Model

from helpdesk.accounts.authentication import find_users
from helpdesk.inbox.models import Contact, Conversation, Decision, Message, Wait
from helpdesk.prepared import PreparedFilter

CONTACT = Conversation._meta.get_field("contact")

_find_contacts = PreparedFilter(Contact.objects.all(), "pk__in")
find_decisions = PreparedFilter(Decision.objects.order_by("id"), "message__in")
_find_conversations = PreparedFilter(Conversation.objects.all(), "pk__in")
_find_messages = PreparedFilter(Message.objects.all(), "pk__in")
_find_waits = PreparedFilter(Wait.objects.order_by("-id"), "conversation__in")


def load_contacts(conversations: Iterable[Conversation]) -> None:
    """As `prefetch_related_objects` does. A mother who has just been erased stays unloaded."""
    rows = [row for row in conversations if not CONTACT.is_cached(row)]
    contacts = {each.pk: each for each in _find_contacts({row.contact_id for row in rows})}
    for row in rows:
        if contact := contacts.get(row.contact_id):
            row.contact = contact


def load_people(records: Sequence[Model], *names: str) -> None:
    """Fill in these foreign keys to users, all with one query."""
    links = [(each, name, getattr(each, f"{name}_id")) for each in records for name in names]
    people = {person.pk: person for person in find_users({pk for _, _, pk in links if pk})}
    for record, name, pk in links:
        if pk:
            setattr(record, name, people[pk])


def load_conversations(ids: Iterable[int]) -> list[Conversation]:
    """With their contacts, and with no lock."""
    conversations = _find_conversations(ids)
    load_contacts(conversations)
    return list(filter(CONTACT.is_cached, conversations))


def load_conversation(pk: int) -> Conversation:
    if found := load_conversations([pk]):
        return found[0]
    raise Conversation.DoesNotExist


def load_message(conversation: Conversation, pk: int) -> Message:
    """The same as `conversation.messages.get(pk=pk)`."""
    message = _find_messages.first(pk)
    if message is None or message.conversation_id != conversation.pk:
        raise Message.DoesNotExist
    message.conversation = conversation
    return message


def last_wait(conversation: Conversation) -> Wait | None:
    return _find_waits.first(conversation.pk)
