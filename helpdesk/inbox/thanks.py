"""Finding the rows that hold nothing but thanks, and closing them together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice

from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox.claims import require_up_to_date
from helpdesk.inbox.closing import finish_without_reply
from helpdesk.inbox.events import record_event
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Conversation, Event, Message
from helpdesk.inbox.questions import last_replies
from helpdesk.inbox.queue import free
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.rules import Rules

TOPICS = ("acknowledgement", "compliment")
KINDS = (Message.Kind.TEXT, Message.Kind.REACTION)
ROWS_PER_READ = 200


def plain_acknowledgements(limit: int) -> list[Conversation]:
    """What "Close thank-yous" offers, in queue order."""
    rules = current_rules()
    likely = free().filter(band=Band.ROUTINE, topic__slug__in=TOPICS).select_related("contact")
    rows = likely.iterator(ROWS_PER_READ)
    found: list[Conversation] = []
    while len(found) < limit and (some := list(islice(rows, ROWS_PER_READ))):
        found += only_thanks(some, rules)
    return found[:limit]


def only_thanks(conversations: Iterable[Conversation], rules: Rules) -> list[Conversation]:
    """Those whose every waiting message is plain thanks, with no case and no open question."""
    rows = [each for each in conversations if _may_be_thanks(each, rules)]
    if not rows:
        return []
    waiting = defaultdict(list)
    for message in Message.objects.filter(is_waiting=True, conversation__in=rows):
        waiting[message.conversation_id].append(message)
    rows = [row for row in rows if all(_is_thanks(each, rules) for each in waiting[row.pk])]
    replies = last_replies(rows, rules).items()
    asked = {pk for pk, reply in replies if rules.short_replies.find_questions(reply.text)}
    return [row for row in rows if row.pk not in asked]


def thanking_in_a_case() -> set[int]:
    """The conversations that are in a case's band for nothing but the mother's thanks."""
    messages = Message.objects.filter(
        is_waiting=True,
        conversation__status=Conversation.Status.WAITING,
        conversation__raised_by=Conversation.RaisedBy.CASE,
    )
    is_plain_thanks = current_rules().short_replies.is_plain_thanks
    thanking, others = set[int](), set[int]()
    for message in messages:
        is_mild = message.kind in KINDS and message.band > Band.URGENT and not message.signs
        # After a nurse's question, even "ok" may be the answer that matters.
        is_thanks = is_mild and message.question_band is None and is_plain_thanks(message.text)
        (thanking if is_thanks else others).add(message.conversation_id)
    return thanking - others


def close_acknowledgements(*, seen_by_id: Mapping[int, int], nurse: User) -> list[int]:
    """Close many thank-yous, teaching nothing. Returns those closed; the rest stay."""
    closed = []
    for conversation_id, seen in seen_by_id.items():
        with suppress(RefusedError, Conversation.DoesNotExist):
            _close_if_plain(conversation_id, seen, nurse)
            closed.append(conversation_id)
    return closed


def _close_if_plain(conversation_id: int, seen: int, nurse: User) -> None:
    with locked_conversation(conversation_id) as conversation:
        require_up_to_date(conversation, nurse, seen)
        if not only_thanks([conversation], current_rules()):
            raise RefusedError("not_routine", "Only plain thank-yous can be closed together.")
        finish_without_reply(conversation, nurse)
        record_event(conversation, Event.Kind.CLOSED, nurse, detail="Plain acknowledgement")


def _may_be_thanks(row: Conversation, rules: Rules) -> bool:
    return (
        row.status == Conversation.Status.WAITING
        and row.band == Band.ROUTINE
        and _slug(row.topic_id, rules) in TOPICS
        and row.case_band is None
        and not (row.has_reply_trouble or row.escalated_to_id or row.holder)
    )


def _is_thanks(message: Message, rules: Rules) -> bool:
    """A thank-you is known by its words. Praise can take any words, so the topic must say so."""
    if message.kind not in KINDS or message.band != Band.ROUTINE or message.signs:
        return False
    has_symptom = _slug(message.shown_syndrome_id, rules) not in ("", "other")
    is_praise = _slug(message.shown_topic_id, rules) == "compliment" and not has_symptom
    reader, text = rules.short_replies, message.text
    return reader.is_plain_thanks(text) or (is_praise and reader.asks_for_nothing(text))


def _slug(label_id: int | None, rules: Rules) -> str:
    return rules.labels[label_id].slug if label_id else ""
