"""Reading messages for their meaning, just after they have been ranked by their words.

This runs in the outside worker, where no rebuild or large import of labels can hold it up. It
stores each vector and rescores the row. Whatever follows from a band, such as paging, is found
by the usual sweeps.
"""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from itertools import islice
from typing import TypeVar

from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from classifier import average_vectors
from helpdesk.encoder import EncoderError
from helpdesk.inbox.answer_index import PLACEHOLDER
from helpdesk.inbox.intake import record_joined_bands
from helpdesk.inbox.locking import lock_conversations
from helpdesk.inbox.models import (
    AnswerVector,
    Conversation,
    JoinedVector,
    Message,
    MessageVector,
    SavedAnswer,
)
from helpdesk.inbox.models.vectors import Vector
from helpdesk.inbox.queue import waiting
from helpdesk.inbox.ranking import JOINER
from helpdesk.inbox.rescoring import mark_for_rescore, rescore_rows
from helpdesk.inbox.vectors import current_answer_vectors, digest_of, without_vectors
from helpdesk.triage.meaning import encode, encode_examples, unload_encoder
from helpdesk.triage.model_cache import current_assessor, current_triage_version
from helpdesk.triage.models import TriageState

logger = logging.getLogger(__name__)

NEW_AT_ONCE = 40
OLDER_AT_ONCE = 200
SECONDS_AFTER_FAILURE = 10

COUNTS_AS_ARRIVAL = timedelta(seconds=2)
"""The queue is polled this often. Any later, and a nurse has been shown the first suggestion."""

Stored = TypeVar("Stored", bound=Vector)


def waiting_to_encode(encoder: str) -> QuerySet[Message]:
    return without_vectors(Message.objects.filter(is_waiting=True), encoder)


def encode_waiting(encoder: str) -> int:
    return encode_messages(waiting_to_encode(encoder), encoder)


def encode_messages(lacking: QuerySet[Message], encoder: str, most: int = OLDER_AT_ONCE) -> int:
    """Store vectors for the newest few, and rescore those that wait. Returns how many it took."""
    texts = dict(lacking.order_by("-id").values_list("id", "text")[:most])
    if not texts:
        return 0
    waiting_in = Message.objects.filter(pk__in=texts, is_waiting=True).values("conversation")
    joined = _joined_to_encode(Conversation.objects.filter(pk__in=waiting_in), encoder)
    return _refine(texts, joined, encoder)


def encode_joined(encoder: str) -> int:
    """A label on one of her messages changes the joined text too, with no new message."""
    joined = _joined_to_encode(waiting(), encoder)
    return _refine({}, dict(islice(joined.items(), OLDER_AT_ONCE)), encoder) if joined else 0


def _joined_to_encode(rows: QuerySet[Conversation], encoder: str) -> dict[int, str]:
    several = rows.filter(waiting_count__gt=1, undecided_text__contains=JOINER)
    found = several.values_list(
        "id", "undecided_text", "joined_vector__encoder", "joined_vector__digest"
    )
    return {pk: text for pk, text, *stored in found if stored != [encoder, digest_of(text)]}


def _refine(texts: Mapping[int, str], joined: Mapping[int, str], encoder: str) -> int:
    """`texts` are by message id, and `joined` by conversation id."""
    messages = Message.objects.filter(pk__in=texts)
    vectors = dict(zip(texts, encode(list(texts.values()), encoder), strict=True))
    together = dict(zip(joined, encode(list(joined.values()), encoder), strict=True))

    with transaction.atomic():
        # A mother may have been erased, or have written again, while her words were being read.
        rows = lock_conversations(
            pk__in={*joined, *messages.values_list("conversation", flat=True)}
        )
        if TriageState.load("encoder").encoder != encoder:
            return 0
        kept = list(messages.filter(conversation__in=rows).only("conversation", "is_waiting"))
        _store([MessageVector(pk=m.pk, encoder=encoder, numbers=vectors[m.pk]) for m in kept])
        _store(
            [
                JoinedVector(
                    pk=row.pk, encoder=encoder, numbers=together[row.pk], digest=digest_of(text)
                )
                for row in rows
                if (text := row.undecided_text) == joined.get(row.pk)
            ],
            "digest",
        )
        open_ids = {*joined, *(each.conversation_id for each in kept if each.is_waiting)}
        mark_for_rescore(open_ids)  # If this worker stops here, the learning worker does it.

    assessor = current_assessor()
    if assessor.encoder == encoder:
        rescore_rows(open_ids, assessor)
        _count_as_arrival(messages)
        if current_triage_version() != assessor.triage_version:
            mark_for_rescore(open_ids)
    return len(texts) or len(joined)


def answers_to_encode(encoder: str) -> QuerySet[SavedAnswer]:
    return SavedAnswer.objects.exclude(pk__in=current_answer_vectors(encoder).values("answer"))


def encode_answers(encoder: str) -> int:
    answers = list(answers_to_encode(encoder)[:OLDER_AT_ONCE])
    texts = [f"{answer.title}. {PLACEHOLDER.sub('', answer.text)}" for answer in answers]
    # A question is more like an answer's title than its advice, so the title counts for half.
    halves = encode([answer.title for answer in answers], encoder), encode(texts, encoder)
    vectors = [
        AnswerVector(answer=answer, encoder=encoder, numbers=numbers, saved_at=answer.saved_at)
        for answer, numbers in zip(answers, map(average_vectors, *halves), strict=True)
    ]
    if not vectors or TriageState.load("encoder").encoder != encoder:
        return 0
    _store(vectors, "saved_at", "made_at")
    return len(vectors)


def _store(vectors: Sequence[Stored], *more_fields: str) -> None:
    if vectors:
        type(vectors[0])._default_manager.bulk_create(
            vectors,
            update_conflicts=True,
            unique_fields=["pk"],
            update_fields=["encoder", "numbers", *more_fields],
        )


def _count_as_arrival(messages: QuerySet[Message]) -> None:
    """Accuracy figures take the refined suggestion only if it was the first that a nurse met."""
    now = timezone.now()
    unseen = messages.filter(
        ~Q(conversation__claimed_until__gt=now),
        received_at__gte=now - COUNTS_AS_ARRIVAL,
        is_waiting=True,
        import_id=None,
        decisions=None,
    )
    if not (row_ids := set(unseen.values_list("conversation", flat=True))):
        return
    with transaction.atomic():
        rows = lock_conversations(pk__in=row_ids)
        new = list(unseen.filter(conversation__in=rows).only("conversation", "band"))
        Message.objects.filter(pk__in=[each.pk for each in new]).update(
            arrival_band=F("band"),
            arrival_risk=F("risk"),
            arrival_topic=F("suggested_topic"),
            arrival_syndrome=F("suggested_syndrome"),
        )
        threads = [(row, [each for each in new if each.conversation_id == row.pk]) for row in rows]
        record_joined_bands([(row, own) for row, own in threads if own])


class Refiner:
    """The outside worker's part. `refine_new` and `catch_up` run in two threads, side by side."""

    def __init__(self) -> None:
        self.encoder = ""
        """Set while it is loaded and working. Until then, the other two methods do nothing."""
        self._problem, self._retry_at = "", 0.0
        self._newest_ids: list[int] = []

    def check_encoder(self) -> None:
        """Load or drop the encoder as the desk now wants, and report whether it works."""
        state = TriageState.load("encoder", "wants_meaning")
        if not state.wants_meaning:
            self.encoder, self._newest_ids = "", []
            unload_encoder()
        elif time.monotonic() >= self._retry_at:
            # PostgreSQL commits ids out of order, so "new" reaches back to the check before last.
            newest = Message.objects.aggregate(newest=Max("id", default=0))["newest"]
            self._newest_ids = [*self._newest_ids[-1:], newest]
            if self._attempt(lambda: encode(["hello"], state.encoder)):
                self.encoder, self._problem = state.encoder, ""
                TriageState.change(encoder_seen_at=timezone.now(), encoder_problem="")

    def refine_new(self) -> None:
        """Live messages that have just come, the newest first, so that no flood delays one."""
        if encoder := self.encoder:
            live = Message.objects.filter(is_history=False, import_id=None)
            new = without_vectors(live.filter(pk__gt=self._newest_ids[0]), encoder)
            self._attempt(lambda: encode_messages(new, encoder, NEW_AT_ONCE))

    def catch_up(self) -> None:
        """Whatever else lacks a vector, a little of each kind in turn."""
        steps = (encode_answers, encode_waiting, encode_joined, encode_examples)

        def do_some() -> int:
            return sum(step(encoder) for step in steps if (encoder := self.encoder))

        while self._attempt(do_some):
            pass

    def _attempt(self, step: Callable[[], object]) -> bool:
        """Whether the step did anything. After a failure, all work waits for the next check."""
        try:
            return bool(step())
        except EncoderError as error:
            if str(error) != self._problem:
                logger.error("New messages are ranked by their words alone. %s", error)
            # A host that never had the encoder must not deny that another has it.
            stopped = {"encoder_seen_at": None} if self.encoder else {}
            self.encoder, self._problem = "", str(error)
            self._retry_at = time.monotonic() + SECONDS_AFTER_FAILURE
            TriageState.change(encoder_problem=self._problem, **stopped)
            return False
        except Exception:
            self.encoder = ""
            raise
