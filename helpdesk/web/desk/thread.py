"""Everything that has happened in a conversation, in order."""

from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Model, Prefetch, prefetch_related_objects
from django.utils.safestring import SafeString

from helpdesk.inbox.models import Attachment, Conversation, Decision, Message
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.prediction import telling_words
from helpdesk.web.highlights import Span, highlight, sign_spans

RECENT = 60
MOST = 2_000
MOST_EXPLAINED = 8


class Entry(NamedTuple):
    at: datetime
    kind: str
    record: Model
    text: SafeString | str = ""


class Thread(NamedTuple):
    entries: list[Entry]
    is_cut: bool


def present_thread(
    conversation: Conversation, focus: Message, assessor: Assessor, *, whole: bool
) -> Thread:
    """The latest of each kind of entry, or with `whole` all of them."""
    limit = MOST if whole else RECENT
    messages = list(conversation.messages.order_by("-written_at", "-id")[: limit + 1])
    is_cut = len(messages) > limit and not whole
    if is_cut:  # A reply or a close says that she saw everything that waits.
        older = conversation.messages.filter(is_waiting=True).exclude(
            pk__in=[m.pk for m in messages]
        )
        messages += older.order_by("-written_at", "-id")[:MOST]
    if focus not in messages:
        messages.append(focus)
    messages.reverse()
    prefetch_related_objects(
        [message for message in messages if message.kind != Message.Kind.TEXT],
        Prefetch("attachments", Attachment.objects.defer("content").order_by("id")),
    )

    texts = _highlight(messages, focus, assessor)
    entries = [Entry(m.written_at, "message", m, texts.get(m.pk, m.text)) for m in messages]
    replies = conversation.replies.select_related("author").order_by("-id")[:limit]
    entries += (Entry(reply.created_at, "reply", reply) for reply in replies)
    notes = conversation.notes.select_related("author").order_by("-id")[:limit]
    entries += (Entry(note.created_at, "note", note) for note in notes)
    events = conversation.events.select_related("actor", "colleague").order_by("-id")[:limit]
    entries += (Entry(event.created_at, "event", event) for event in list(events)[::-1])
    decisions = Decision.objects.filter(message__in=messages).select_related("label", "made_by")
    entries += (Entry(each.made_at, "decision", each) for each in decisions.order_by("id"))
    return Thread(sorted(entries, key=attrgetter("at")), is_cut)


def _highlight(
    messages: list[Message], focus: Message, assessor: Assessor
) -> dict[int, SafeString]:
    """Signs are sought in her waiting messages together, since one may run across two."""
    rules = assessor.rules
    waiting = [message for message in messages if message.is_waiting][-MOST_EXPLAINED:]
    together = sign_spans("\n".join(message.text for message in waiting), rules)
    shared: dict[int, list[Span]] = {}
    offset = 0
    for message in waiting:
        end = offset + len(message.text)
        shared[message.pk] = [
            (max(a - offset, 0), min(b, end) - offset)
            for a, b in together
            if a < end and b > offset
        ]
        offset = end + 1

    texts = {}
    for message in {*waiting, focus}:
        signs = sign_spans(message.text, rules) + shared.get(message.pk, [])
        words = []
        if message == focus and message.band != Band.REVIEW:
            words = telling_words(message.text, assessor, of_urgency=message.band != Band.ROUTINE)
        texts[message.pk] = highlight(message.text, signs, words)
    return texts
