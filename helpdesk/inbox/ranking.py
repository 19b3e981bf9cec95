"""From a mother's waiting messages to her place in the queue. Nothing here is saved."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from helpdesk.inbox.cleaning import LONGEST_TEXT
from helpdesk.inbox.loading import load_contacts
from helpdesk.inbox.models import Conversation, Message
from helpdesk.inbox.vectors import joined_vectors, message_vectors
from helpdesk.triage.assessment import Assessment, Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.models import DangerSign
from helpdesk.triage.rules import Rules

Kind = Message.Kind
WORDED_KINDS = frozenset({Kind.TEXT, Kind.CHOICE, Kind.EDIT})
GESTURE_KINDS = frozenset({Kind.REACTION, Kind.STICKER, Kind.REVOKE, Kind.SYSTEM})

LONGEST_JOINED_TEXT = 2_000
JOINER = "\n"

SCORED_FIELDS = ("band", "risk", "signs", "suggested_topic_id", "suggested_syndrome_id")
PLACE_FIELDS = (
    *("band", "risk", "waiting_since", "due_at", "waiting_count", "lead_message_id", "topic_id"),
    *("signs", "undecided_text", "raised_by", "is_backlog", "is_check", "is_follow_up"),
)
RANKED_FIELDS = (*PLACE_FIELDS, "may_be_unsafe", "may_have_lost_baby")

RaisedBy = Conversation.RaisedBy
Thread = tuple[Conversation, Sequence[Message]]
Written = tuple[Conversation, str, datetime]
"""A text, between whose it is and when it was written."""


def score_message(message: Message, assessment: Assessment, rules: Rules) -> None:
    """Set the `SCORED_FIELDS`. A nurse's decision on the message outranks everything else."""
    message.risk = assessment.risk
    message.signs = list(assessment.signs)
    message.suggested_topic_id = assessment.topic.label_id
    message.suggested_syndrome_id = assessment.syndrome.label_id

    topic_id = message.topic_id
    band = assessment.band_without_topic if topic_id else assessment.band
    if message.kind in GESTURE_KINDS and not assessment.signs:
        band, message.risk = Band.ROUTINE, 0.0
    elif message.kind not in WORDED_KINDS:
        band = min(band, Band.REVIEW)  # The model has seen only the caption.
    if len(message.text) >= LONGEST_TEXT:
        band = min(band, Band.REVIEW)  # Whatever was cut off has not been read.
    if message.urgency_id:
        message.band = rules.urgency_bands[message.urgency_id]
    else:
        message.band = min(band, rules.topic_floor(topic_id))


def apply_stages(
    assessments: Sequence[Assessment],
    written: Sequence[Written],
    assessor: Assessor,
    vectors: Sequence[bytes | None] | None = None,
) -> list[Assessment]:
    """Assess again the few texts whose signs depend on a stage that the mother's details give."""
    staged = assessor.rules.stage_minimums.keys()
    rows = {
        at: written[at][0]
        for at, each in enumerate(assessments)
        if each.signs and not staged.isdisjoint(each.signs) and written[at][0].contact_id
    }
    load_contacts(rows.values())
    recorded = {
        at: stages for at, row in rows.items() if (stages := row.contact.stages_at(written[at][2]))
    }
    if not recorded:
        return list(assessments)
    again = assessor.assess(
        [written[at][1] for at in recorded],
        recorded=recorded.values(),
        vectors=[vectors[at] for at in recorded] if vectors else None,
    )
    changed = dict(zip(recorded, again, strict=True))
    return [changed.get(at, each) for at, each in enumerate(assessments)]


def assess_as_written(
    conversation: Conversation, message: Message, assessor: Assessor, joined_text: str = ""
) -> Assessment:
    """A message, or the joined text that holds it, at the stage that the mother was then at."""
    if joined_text:
        vectors = joined_vectors([(conversation.pk, joined_text)], assessor.encoder)
    else:
        vectors = message_vectors([message.pk], assessor.encoder)
    written = (conversation, joined_text or message.text, message.written_at)
    return _assess_written([written], vectors, assessor)[0]


def assess_messages(messages: Sequence[Message], assessor: Assessor) -> list[Assessment]:
    """Stored messages, each by itself and with no regard to the mother's details."""
    vectors = message_vectors([message.pk for message in messages], assessor.encoder)
    return assessor.assess([message.text for message in messages], vectors=vectors)


def _assess_written(
    written: Sequence[Written],
    vectors: Sequence[bytes | None],
    assessor: Assessor,
    known_signs: Iterable[tuple[()] | None] | None = None,
) -> list[Assessment]:
    assessments = assessor.assess([text for _, text, _ in written], known_signs, vectors=vectors)
    return apply_stages(assessments, written, assessor, vectors)


def rank_afresh(threads: Sequence[Thread], assessor: Assessor) -> None:
    """Rescore each conversation's waiting messages, oldest first, and rank it from them alone."""
    score_threads(threads, assessor)
    rank_scored(threads, assessor)


def score_threads(
    threads: Sequence[Thread], assessor: Assessor, *, keep_signs: bool = False
) -> None:
    """`keep_signs` says that the rules have not changed since the messages were last scored."""
    messages = [message for _, waiting in threads for message in waiting]
    # Only "no signs" is taken on trust, as a sign's floor depends on the words around it.
    # "Needs a look" may mean that matching failed, so that is always tried again.
    kept = [() if keep_signs and not m.signs and m.band != Band.REVIEW else None for m in messages]
    vectors = message_vectors([message.id for message in messages], assessor.encoder)
    written = [(row, each.text, each.written_at) for row, waiting in threads for each in waiting]
    assessments = _assess_written(written, vectors, assessor, kept)
    for message, assessment in zip(messages, assessments, strict=True):
        score_message(message, assessment, assessor.rules)


def rank_scored(threads: Sequence[Thread], assessor: Assessor) -> None:
    """Rank each conversation from its waiting messages alone, as they are scored."""
    known_signs = [set(conversation.signs) for conversation, _ in threads]
    for conversation, _ in threads:
        clear_rank(conversation)
    _add_messages(threads, assessor)
    for (conversation, waiting), known in zip(threads, known_signs, strict=True):
        # Only a sign that is news raises a flag, as a nurse may have cleared an earlier one.
        raise_flags(conversation, set(conversation.signs) - known, waiting, assessor.rules)


def rank_with_new(threads: Sequence[Thread], assessor: Assessor) -> None:
    """Move each conversation up for its newly scored messages, without rereading the rest."""
    for conversation, _ in threads:
        if conversation.is_check:
            clear_rank(conversation)  # The wait starts with the message, not with the due check.
    known_signs = [set(conversation.signs) for conversation, _ in threads]
    _add_messages(threads, assessor)
    for (conversation, new), known in zip(threads, known_signs, strict=True):
        news = (set(conversation.signs) - known).union(*(message.signs for message in new))
        raise_flags(conversation, news, new, assessor.rules)


def clear_rank(conversation: Conversation) -> None:
    conversation.waiting_count = 0
    conversation.waiting_since = conversation.due_at = conversation.lead_message_id = None
    conversation.signs, conversation.undecided_text = [], ""
    conversation.raised_by = ""
    conversation.is_backlog = conversation.is_check = conversation.is_follow_up = False


def raise_flags(
    conversation: Conversation, signs: Iterable[int], messages: Sequence[Message], rules: Rules
) -> None:
    for sign in signs:
        texts = [message.text for message in messages if sign in message.signs]
        flag = rules.find_warning(sign, texts or [conversation.undecided_text])
        conversation.may_be_unsafe |= flag == DangerSign.Flag.UNSAFE
        conversation.may_have_lost_baby |= flag == DangerSign.Flag.BABY_LOSS


def _add_messages(threads: Sequence[Thread], assessor: Assessor) -> None:
    """Rank each row by its most urgent message, or by its undecided ones read as one text."""
    rules = assessor.rules
    joined: list[Written] = []
    before_last: list[Written] = []
    for conversation, messages in threads:
        covered = max((message.covers_through or 0 for message in messages), default=0)
        undecided = [conversation.undecided_text] if conversation.undecided_text else []
        for message in messages:
            # A decision on the row speaks for what the nurse saw, and for nothing later.
            is_undecided = not message.urgency_id and message.pk > covered
            _count_as_waiting(conversation, message)
            if is_undecided or message.urgency_id:
                _lead_if_most_urgent(conversation, message)
            if is_undecided and message.kind not in GESTURE_KINDS and message.text.strip():
                undecided.append(message.text)
        conversation.undecided_text = JOINER.join(undecided)[-LONGEST_JOINED_TEXT:]
        if len(undecided) > 1:
            joined.append((conversation, conversation.undecided_text, messages[-1].written_at))
        if len(undecided) > 2 and assessor.encoder:
            text = JOINER.join(undecided[:-1])[-LONGEST_JOINED_TEXT:]
            before_last.append((conversation, text, messages[-2].written_at))

    for conversation, together in _assess_joined(joined, before_last, assessor):
        _add_signs(conversation, together.signs)
        if together.band < conversation.band:
            conversation.band, conversation.risk = together.band, together.risk
            conversation.raised_by = ""

    for conversation, _ in threads:
        _add_due_check(conversation)
        if conversation.waiting_since:
            # The risk of "yes" by itself says nothing about how long the mother can wait.
            risk = conversation.risk
            if conversation.raised_by:
                risk = max(risk or 0, rules.threshold)
            allowance = rules.allowance(conversation.band, risk)
            conversation.due_at = conversation.waiting_since + allowance


def _assess_joined(
    joined: list[Written], before_last: list[Written], assessor: Assessor
) -> list[tuple[Conversation, Assessment]]:
    """Until her newest message has been read for its meaning, what the others meant still holds."""
    written = joined + before_last
    vectors = joined_vectors([(row.pk, text) for row, text, _ in written], assessor.encoder)
    kept = [at for at, vector in enumerate(vectors) if vector or at < len(joined)]
    written, vectors = [written[at] for at in kept], [vectors[at] for at in kept]
    assessments = _assess_written(written, vectors, assessor)
    return [(row, each) for (row, _, _), each in zip(written, assessments, strict=True)]


def _add_due_check(conversation: Conversation) -> None:
    if conversation.check_due_at is None or conversation.case_band is None:
        return
    if not conversation.waiting_count:
        conversation.is_check = conversation.is_follow_up = True
        conversation.waiting_since, conversation.risk = conversation.check_due_at, None
    if conversation.is_check or conversation.case_band < conversation.band:
        conversation.band, conversation.raised_by = conversation.case_band, RaisedBy.CASE


def _count_as_waiting(conversation: Conversation, message: Message) -> None:
    since = message.reopened_at or message.written_at
    conversation.waiting_since = min(conversation.waiting_since or since, since)
    if not conversation.waiting_count:
        conversation.is_follow_up = message.is_follow_up or message.reopened_at is not None
        conversation.is_backlog = True
    # A mother who has written since, or whom a nurse has taken up, is today's work.
    conversation.is_backlog &= message.import_id is not None and not (
        message.reopened_at or message.is_follow_up or conversation.case_band is not None
    )
    conversation.waiting_count += 1
    _add_signs(conversation, message.signs)


def _lead_if_most_urgent(conversation: Conversation, message: Message) -> None:
    """The message leads the row if its band is highest. Ties go to its own words, then to risk."""
    band, raised_by = _band_in_context(conversation, message)
    risk = float(band != Band.ROUTINE) if message.urgency_id else message.risk
    standing = (conversation.band, bool(conversation.raised_by), -(conversation.risk or 0))
    if conversation.lead_message_id is None or (band, bool(raised_by), -(risk or 0)) <= standing:
        conversation.band, conversation.risk, conversation.raised_by = band, risk, raised_by
        conversation.lead_message_id = message.pk
        conversation.topic_id = message.shown_topic_id


def _band_in_context(conversation: Conversation, message: Message) -> tuple[int, str]:
    """An open case and the nurse's question are floors under a follow-up, until it is decided."""
    band, raised_by = message.band, ""
    if message.is_follow_up and not message.urgency_id:
        floors = (conversation.case_band, RaisedBy.CASE), (message.question_band, RaisedBy.QUESTION)
        for floor, source in floors:
            if floor is not None and floor < band:
                band, raised_by = floor, source
    return band, raised_by


def _add_signs(conversation: Conversation, signs: Sequence[int]) -> None:
    if signs:
        conversation.signs = sorted({*conversation.signs, *signs})
