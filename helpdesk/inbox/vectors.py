"""Finding stored vectors. A text that has none is scored by its words alone.

`encoder` is the assessor's. It is empty while meaning is off, and then nothing is looked up.
"""

import hashlib
from collections.abc import Sequence

from django.db.models import Exists, F, OuterRef, QuerySet

from helpdesk.inbox.models import AnswerVector, JoinedVector, Message, MessageVector
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.meaning import store_example_vectors
from helpdesk.triage.models import Example

IDS_PER_QUERY = 5_000

_find_for_messages = PreparedFilter(MessageVector.objects.all(), "pk__in")
_find_joined = PreparedFilter(JoinedVector.objects.all(), "pk__in")


def message_vectors(ids: Sequence[int], encoder: str) -> list[bytes | None]:
    if not encoder:
        return [None] * len(ids)
    found = {
        each.message_id: bytes(each.numbers)
        for start in range(0, len(ids), IDS_PER_QUERY)
        for each in _find_for_messages(ids[start : start + IDS_PER_QUERY])
        if each.encoder == encoder
    }
    return list(map(found.get, ids))


def joined_vectors(texts: Sequence[tuple[int, str]], encoder: str) -> list[bytes | None]:
    """For each conversation's id, and the text of its messages read together."""
    if not encoder:
        return [None] * len(texts)
    found = {
        (each.conversation_id, each.digest): bytes(each.numbers)
        for each in _find_joined({pk for pk, _ in texts})
        if each.encoder == encoder
    }
    return [found.get((pk, digest_of(text))) for pk, text in texts]


def answer_vectors(encoder: str) -> dict[int, bytes]:
    """By the saved answer's id. One that has just been edited has none."""
    rows = current_answer_vectors(encoder).values_list("answer", "numbers") if encoder else ()
    return {pk: bytes(numbers) for pk, numbers in rows}


def current_answer_vectors(encoder: str) -> QuerySet[AnswerVector]:
    return AnswerVector.objects.filter(encoder=encoder, saved_at=F("answer__saved_at"))


def without_vectors(messages: QuerySet[Message], encoder: str) -> QuerySet[Message]:
    stored = MessageVector.objects.filter(message=OuterRef("pk"), encoder=encoder)
    return messages.filter(~Exists(stored)).exclude(text="")


def digest_of(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def share_with_examples(encoder: str) -> None:
    """Give each new label its message's vector, so that it is learned once and not twice."""
    own = MessageVector.objects.filter(
        message=OuterRef("source_id"), message__text=OuterRef("text"), encoder=encoder
    )
    new = Example.objects.filter(is_pending=True, vector=None, label__isnull=False)
    found = new.annotate(numbers=own.values("numbers")).filter(Exists(own))
    store_example_vectors(
        {pk: bytes(each) for pk, each in found.values_list("id", "numbers")}, encoder
    )
