"""Bringing the queue into line with the newest model and rules, after each round of learning."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet

from helpdesk.background import enqueue_learning
from helpdesk.bulk import Row, update_changed
from helpdesk.inbox.languages import detect_waiting
from helpdesk.inbox.models import Conversation, Message
from helpdesk.inbox.ranking import (
    RANKED_FIELDS,
    SCORED_FIELDS,
    Thread,
    raise_flags,
    rank_afresh,
    rank_scored,
    score_threads,
)
from helpdesk.inbox.vectors import share_with_examples
from helpdesk.prepared import PreparedFilter, PreparedQuery
from helpdesk.triage.assessment import Assessor, TriageVersion
from helpdesk.triage.bands import Band
from helpdesk.triage.detection import learn_languages, local_detector
from helpdesk.triage.learning import BATCH, OvertakenError, learn_pending
from helpdesk.triage.model_cache import current_assessor, current_triage_version
from helpdesk.triage.models import DangerSign, Example, TriageState
from helpdesk.triage.rules import Rules
from helpdesk.triage.upkeep import rebuild, refit_blends, take_snapshots

CHUNK = 3_500
Status = Conversation.Status
WRITTEN_FIELDS = (*RANKED_FIELDS, "is_settled", "status", "snoozed_until", "revision")
READ_FIELDS = (*WRITTEN_FIELDS, "contact_id", "case_band", "check_due_at")
READ_MESSAGE_FIELDS = (
    *("conversation_id", "kind", "text", "written_at", "reopened_at"),
    *("import_id", "is_follow_up", "question_band"),
    *("urgency_id", "topic_id", "covers_through", *SCORED_FIELDS),
)
scores = attrgetter(*SCORED_FIELDS)
standing = attrgetter(*WRITTEN_FIELDS)
_find_rows = PreparedFilter(Conversation.objects.only(*READ_FIELDS), "pk__in")
_find_waiting = PreparedFilter(
    Message.objects.filter(is_waiting=True).only(*READ_MESSAGE_FIELDS), "conversation__in"
)


class Move(NamedTuple):
    """A rescored row and those of its messages that changed, each with the values that it had."""

    row: Conversation
    was_standing: Row
    messages: list[tuple[Message, Row]]


def rerank(conversation: Conversation, assessor: Assessor) -> None:
    """Rank one conversation afresh. The caller holds its lock, and saves it."""
    threads = _threads([conversation])
    before = [(message, scores(message)) for message in threads[0][1]]
    rank_afresh(threads, assessor)
    _wake_if_emergency(conversation)
    update_changed(before, SCORED_FIELDS)
    conversation.is_settled = False


def rescore_queue(assessor: Assessor, *, keep_signs: bool = False) -> None:
    """Rescore everything that waits. `keep_signs` says that only the model has changed."""
    for status in (Status.WAITING, Status.SNOOZED):
        _rescore(Conversation.objects.filter(status=status), assessor, keep_signs)


def rescore_unsettled(assessor: Assessor) -> None:
    """Rescore rows that changed lately, in case a new model overtook the request that did it."""
    _rescore(Conversation.objects.filter(is_settled=False), assessor, keep_signs=False)


def rescore_rows(ids: Collection[int], assessor: Assessor) -> None:
    _rescore(Conversation.objects.filter(pk__in=ids), assessor, keep_signs=False)


def rescore_mothers(contact_ids: Collection[int]) -> None:
    """Have the worker rescore the rows of mothers whose due date or birth date has changed."""
    rows = Conversation.objects.filter(contact__in=contact_ids, waiting_count__gt=0)
    if ids := list(rows.values_list("id", flat=True)):
        mark_for_rescore(ids)
        enqueue_learning()


def apply_new_warnings() -> None:
    """Give a sign's new warning to the mothers who already wait with that sign.

    It is done once, so that a warning which a nurse then clears stays cleared.
    """
    changed = DangerSign.objects.filter(is_flag_new=True)
    if not changed.exists():
        return
    with transaction.atomic():
        signs = {sign.pk for sign in changed.select_for_update()}
        rules = Rules.load()
        waiting = Conversation.objects.filter(status__in=(Status.WAITING, Status.SNOOZED))
        ids = [pk for pk, found in waiting.values_list("id", "signs") if signs & set(found)]
        mark_for_rescore(ids)
        for conversation in Conversation.objects.filter(pk__in=ids):
            raise_flags(conversation, signs & set(conversation.signs), (), rules)
            conversation.save(update_fields=RANKED_FIELDS)
        DangerSign.objects.filter(pk__in=signs).update(is_flag_new=False)


@transaction.atomic
def mark_for_rescore(ids: Collection[int]) -> None:
    """Have these rows rescored, and any score that is being worked out for them thrown away."""
    if ids:
        _lock_revisions(ids)
        rows = Conversation.objects.filter(pk__in=ids)
        rows.update(is_settled=False, revision=F("revision") + 1)


def _lock_revisions(ids: Collection[int]) -> list[tuple[int, int]]:
    """Lock these rows in the order that `lock_conversations` does, without loading them."""
    rows = Conversation.objects.select_for_update().filter(pk__in=ids).order_by("id")
    return list(rows.values_list("id", "revision"))


def _rescore(conversations: QuerySet[Conversation], assessor: Assessor, keep_signs: bool) -> None:
    find_revisions = PreparedQuery(conversations.only("revision", "contact_id"))
    rows = sorted(find_revisions(), key=attrgetter("id"))
    for start in range(0, len(rows), CHUNK):
        _write_moved(_find_moved(rows[start : start + CHUNK], assessor, keep_signs))


def _find_moved(
    listed: Sequence[Conversation], assessor: Assessor, keep_signs: bool
) -> dict[int, Move]:
    """Score with no lock held. Returns each row that changed, with the messages that did."""
    threads = _threads(listed)
    before = iter([scores(message) for _, messages in threads for message in messages])
    score_threads(threads, assessor, keep_signs=keep_signs)

    to_rank = {}
    for row, messages in threads:
        changed = [(m, was) for m in messages if (was := next(before)) != scores(m)]
        # Under the same rules, a lone message whose scores stand leaves its row where it was.
        if changed or len(messages) != 1 or not keep_signs:
            to_rank[row.pk] = (row.revision, messages, changed)
    rows = _find_rows(to_rank)
    for row in rows:
        row.revision = to_rank[row.pk][0]  # As it was before the messages were read.
    standings = list(map(standing, rows))
    rank_scored([(row, to_rank[row.pk][1]) for row in rows], assessor)

    moved = {}
    for row, was_standing in zip(rows, standings, strict=True):
        changed = to_rank[row.pk][2]
        # Kept signs may have been found under older rules, so only a full rescore settles a row.
        row.is_settled |= not keep_signs
        _wake_if_emergency(row)
        if changed or standing(row) != was_standing:
            moved[row.pk] = Move(row, was_standing, changed)
    return moved


def _write_moved(moved: dict[int, Move]) -> None:
    """Write the rows that nobody has touched since they were read. The rest are rescored again."""
    if not moved:
        return
    with transaction.atomic():
        untouched, touched = [], []
        for pk, revision in _lock_revisions(moved):
            if revision == moved[pk].row.revision:
                moved[pk].row.revision += 1
                untouched.append(moved[pk])
            else:
                touched.append(pk)
        update_changed(((move.row, move.was_standing) for move in untouched), WRITTEN_FIELDS)
        update_changed((each for move in untouched for each in move.messages), SCORED_FIELDS)
        Conversation.objects.filter(pk__in=touched).update(is_settled=False)


def _threads(conversations: Sequence[Conversation]) -> list[Thread]:
    waiting: dict[int, list[Message]] = {conversation.id: [] for conversation in conversations}
    for message in sorted(_find_waiting(waiting), key=attrgetter("id")):
        waiting[message.conversation_id].append(message)
    return [(conversation, waiting[conversation.id]) for conversation in conversations]


def _wake_if_emergency(conversation: Conversation) -> None:
    if conversation.status == Status.SNOOZED and conversation.band == Band.EMERGENCY:
        conversation.status, conversation.snoozed_until = Status.WAITING, None


class Retrainer:
    """The learning worker's round: learn what is pending, then rescore the queue."""

    def __init__(self) -> None:
        # Kept in memory on purpose: a worker that has just started rescores everything, which
        # also finishes whatever a killed one left half done.
        self.rescored_for: TriageVersion | None = None
        self.detected_with: object = None
        self.is_outpaced = False
        """Whether more labels came during the last round."""

    def catch_up(self) -> None:
        """Safe to run in any number of processes at once."""
        while not self._learn():
            pass
        self._rescore()
        self._detect()
        with suppress(OvertakenError):
            if refit_blends():
                self._rescore()
            take_snapshots()
        self.is_outpaced = Example.objects.filter(is_pending=True).exists()

    def _learn(self) -> bool:
        """Take one step. Returns whether that was the last."""
        try:
            state = TriageState.load()
            if state.rebuild_percent is not None:
                rebuild()
            elif state.has_meaning:
                share_with_examples(state.encoder)
            if learn_pending() >= BATCH:
                return False
            if current_triage_version() != self.rescored_for:
                learn_languages()
        except OvertakenError:
            return False
        return True

    def _detect(self) -> None:
        assessor = current_assessor()
        detector_and_languages = (local_detector.current(assessor), assessor.rules.languages)
        if detector_and_languages != self.detected_with:
            detect_waiting(assessor)
            self.detected_with = detector_and_languages

    def _rescore(self) -> None:
        assessor = current_assessor()
        last, triage_version = self.rescored_for, assessor.triage_version
        if triage_version != last:
            apply_new_warnings()
            same_rules = bool(
                last and triage_version and last.rules_stamp == triage_version.rules_stamp
            )
            rescore_queue(assessor, keep_signs=same_rules)
            self.rescored_for = triage_version
        rescore_unsettled(assessor)


retrainer = Retrainer()
