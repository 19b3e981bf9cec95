from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from helpdesk.inbox.models import Contact, Conversation
from helpdesk.sql import among, for_update, select_all, select_by_id, update_all


def locked_conversations() -> QuerySet[Conversation]:
    """Locked in id order, so that two writers never wait for each other."""
    return (
        Conversation.objects.select_related("contact")
        .select_for_update(of=("self", "contact"))
        .order_by("id")
    )


def lock_by_address(addresses: Collection[str]) -> list[Conversation]:
    theirs = f"SELECT id FROM inbox_contact WHERE address IN {among(addresses)}"
    return _lock(f"contact_id IN ({theirs})", addresses)


def _lock(where: str, values: Collection[object]) -> list[Conversation]:
    """Contacts are read once the lock is held, since only its holder changes them."""
    return with_contacts(select_all(Conversation, f"{where} ORDER BY id{for_update()}", values))


def with_contacts(conversations: list[Conversation]) -> list[Conversation]:
    contacts = select_by_id(Contact, [each.contact_id for each in conversations])
    found = [each for each in conversations if each.contact_id in contacts]
    for conversation in found:
        conversation.contact = contacts[conversation.contact_id]
    return found


@contextmanager
def changing(conversation_id: int) -> Iterator[Conversation]:
    """One transaction that locks a conversation, and saves it at the end.

    Everything that touches her messages, decisions or replies goes through this lock.
    """
    with transaction.atomic():
        found = _lock("id = %s", [conversation_id]) if conversation_id < 2**63 else []
        if not found:
            raise Conversation.DoesNotExist
        [conversation] = found
        yield conversation
        conversation.revision += 1
        update_all([conversation])
