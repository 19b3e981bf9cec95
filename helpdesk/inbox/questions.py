"""Reading a mother's answer together with the reply that she is answering or quoting."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.utils import timezone

from helpdesk.inbox.models import Conversation, Message, Reply
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules
from helpdesk.triage.short_replies import as_statement, is_courtesy
from helpdesk.triage.signs import SignMatch

ANSWERED_WITHIN = timedelta(days=14)
"""A message that comes later than this after a reply is taken to be about something new."""

_find_sent = PreparedFilter(
    Reply.objects.filter(author__isnull=False, is_template=False)
    .exclude(status__in=(Reply.Status.HELD, Reply.Status.FAILED))
    .order_by("id"),
    "conversation__in",
)


def find_quoted(messages: Iterable[Message]) -> dict[int, Message | Reply]:
    """The reply or earlier message that each one quotes, by the id of the message that quotes it.

    Only the same conversation is searched, so a wrong id never shows another mother's words.
    It is looked up on reading, because a quote can arrive before the desk has the id it names.
    """
    quoting = [message for message in messages if message.quoted_id]
    if not quoting:
        return {}
    named = {
        "conversation__in": {message.conversation_id for message in quoting},
        "external_id__in": {message.quoted_id for message in quoting},
    }
    candidates: list[Message | Reply] = [
        *Message.objects.filter(**named),
        *Reply.objects.filter(**named).select_related("author"),
    ]
    found = {(each.conversation_id, each.external_id): each for each in candidates}
    return {
        message.pk: quoted
        for message in quoting
        if (quoted := found.get((message.conversation_id, message.quoted_id)))
    }


def last_replies(conversations: Iterable[Conversation], rules: Rules) -> dict[int, Reply]:
    """The reply that each waiting mother is answering, by conversation id.

    It is the one that she quotes, or else the nurse's last question, or else the last reply.
    """
    rows = [each for each in conversations if each.is_open]
    recent, found = _recent_replies(rows), {}
    for row in rows:
        earlier = [r for r in recent[row.pk] if row.is_check or r.seen < (row.last_message_id or 0)]
        if together := _sent_together(earlier):
            asking = [reply for reply in together if rules.short_replies.find_questions(reply.text)]
            found[row.pk] = (asking or together)[-1]
    if several := [pk for pk, replies in recent.items() if len(replies) > 1]:
        quoting = Message.objects.filter(is_waiting=True, conversation__in=several)
        for quoted in find_quoted(quoting.exclude(quoted_id="").order_by("id")).values():
            if isinstance(quoted, Reply):
                found[quoted.conversation_id] = quoted
    return found


def read_as_answers(messages: Sequence[Message], rules: Rules) -> list[Message]:
    """Set `question_band` on the new messages that answer a question, and return those.

    Only a short answer costs a query, so most messages are taken in without one.
    """
    answers = [message for message in messages if rules.short_replies.is_short_answer(message.text)]
    recent = _recent_replies([message.conversation for message in answers])
    quotes = find_quoted(answers)
    for message in answers:
        quoted = quotes.get(message.pk)
        replies = _sent_together(recent[message.conversation_id])
        asked = [quoted] if isinstance(quoted, Reply) else replies
        message.question_band = _band_as_answer(message, asked, rules)
        message.is_follow_up |= message.question_band is not None
    return [message for message in answers if message.question_band is not None]


def _band_as_answer(answer: Message, replies: Iterable[Reply], rules: Rules) -> int | None:
    """A yes or a no that affirms a danger sign is that sign. Any other answer needs a look."""
    questions = [
        each for reply in replies for each in rules.short_replies.find_questions(reply.text)
    ]
    questions = [each for each in questions if not is_courtesy(each)]
    if not questions:
        return None
    affirmed = {pk for each in questions for pk in _signs_affirmed(answer.text, each, rules)}
    if not affirmed:
        return Band.REVIEW
    stages = answer.conversation.contact.stages_at(answer.written_at)
    return rules.sign_floor([SignMatch(pk, spans=()) for pk in affirmed], stages)


def _signs_affirmed(answer: str, question: str, rules: Rules) -> set[int]:
    """An answer with both words, such as "yes, not much", is read both ways."""

    def signs_in(text: str) -> set[int]:
        return {int(match.key) for match in rules.find_signs(text)}

    if_yes = signs_in(question) | signs_in(as_statement(question, is_denied=False))
    if_no = signs_in(as_statement(question, is_denied=True))
    if not rules.short_replies.is_reversed(question):
        if_no -= if_yes  # The phrases match "I am not bleeding" too.
    says_yes, says_no = rules.short_replies.says_yes(answer), rules.short_replies.says_no(answer)
    return (if_yes if says_yes else set()) | (if_no if says_no else set())


def _recent_replies(conversations: Sequence[Conversation]) -> defaultdict[int, list[Reply]]:
    """Nurses' replies that may have reached each mother, oldest first."""
    recent: defaultdict[int, list[Reply]] = defaultdict(list)
    now = timezone.now()
    since = {each.pk: (each.waiting_since or now) - ANSWERED_WITHIN for each in conversations}
    for reply in _find_sent(since):
        if reply.created_at >= since[reply.conversation_id]:
            recent[reply.conversation_id].append(reply)
    return recent


def _sent_together(replies: Sequence[Reply]) -> list[Reply]:
    """The last replies, with no message from the mother between them."""
    return [reply for reply in replies if reply.seen == replies[-1].seen]
