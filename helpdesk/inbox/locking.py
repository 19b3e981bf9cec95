"""A mother's conversation row is her lock. Whatever changes her records takes it first."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from django.db import transaction

from helpdesk.bulk import update_all
from helpdesk.inbox.events import announce_changes, standing
from helpdesk.inbox.loading import load_contacts
from helpdesk.inbox.models import Conversation
from helpdesk.prepared import PreparedFilter


def lock_conversations(**lookup: Iterable[object]) -> list[Conversation]:
    """Lock what one `__in` lookup matches until the transaction ends, and load the contacts.

    They are locked in id order, so that two writers cannot deadlock. Contacts are read in a
    second query, because a join would show them as they were before the wait for the lock.
    """
    [(name, values)] = lookup.items()
    conversations = _locking_filter(name)(values)
    load_contacts(conversations)
    return conversations


def lock_conversation(pk: int) -> Conversation:
    if found := lock_conversations(pk__in=[pk]):
        return found[0]
    raise Conversation.DoesNotExist


@contextmanager
def locked_conversation(conversation_id: int) -> Iterator[Conversation]:
    """One transaction that locks a conversation, and saves it at the end.

    An opt-out or a loss that changes inside it is announced, whichever action or undo did it.
    """
    with transaction.atomic():
        conversation = lock_conversation(conversation_id)
        before = standing(conversation)
        yield conversation
        announce_changes(conversation, since=before)
        conversation.revision += 1
        update_all([conversation])


@cache
def _locking_filter(lookup: str) -> PreparedFilter[Conversation]:
    rows = Conversation.objects.select_for_update(of=("self",)).order_by("id")
    return PreparedFilter(rows, lookup)
