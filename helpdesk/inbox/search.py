"""Finding conversations by her number, or by words inside her messages."""

from django.db import connection
from django.db.models import F, Max, Q

from helpdesk.inbox.cleaning import clean_sender, clean_text
from helpdesk.inbox.models import Conversation, Message

MOST_MATCHES = 500
LATEST_MESSAGES = 30_000


def search(words: str) -> set[int]:
    """Conversations with this number, or with one of the newest messages that hold every word."""
    by_address = Conversation.objects.filter(contact__address=clean_sender(words))
    if found := set(by_address.values_list("id", flat=True)):
        return found
    holding = Message.objects.filter(*(Q(text__icontains=w) for w in clean_text(words).split()))
    newest_first = holding.order_by("-id").values_list("id", "conversation")

    # A common word is quickest found by reading the latest messages, and a rare one by the index.
    cut = 0
    if connection.vendor == "postgresql":
        cut = Message.objects.aggregate(last=Max("id", default=0))["last"] - LATEST_MESSAGES
    matches = list(newest_first.filter(id__gt=cut)[:MOST_MATCHES])
    if len(matches) < MOST_MATCHES and cut > 0:
        # Sorted by the bare id, PostgreSQL would read every row in order and ignore the index.
        older = newest_first.filter(id__lte=cut).order_by(0 - F("id"))
        for is_waiting in (True, False):
            matches += older.filter(is_waiting=is_waiting)[:MOST_MATCHES]
    return {conversation for _, conversation in sorted(matches)[-MOST_MATCHES:]}
