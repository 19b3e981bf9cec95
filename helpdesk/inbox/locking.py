from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from helpdesk.inbox.bulk import update_all
from helpdesk.inbox.models import Conversation


def locked_conversations() -> QuerySet[Conversation]:
    """Locked in id order, so that two writers never wait for each other."""
    return (
        Conversation.objects.select_related("contact")
        .select_for_update(of=("self", "contact"))
        .order_by("id")
    )


@contextmanager
def changing(conversation_id: int) -> Iterator[Conversation]:
    """One transaction that locks a conversation, and saves it at the end.

    Everything that touches her messages, decisions or replies goes through this lock.
    """
    with transaction.atomic():
        conversation = locked_conversations().get(pk=conversation_id)
        yield conversation
        conversation.revision += 1
        update_all([conversation])
