"""Everything that has happened in a conversation, in order."""

from datetime import datetime
from math import ceil, inf
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Model, Prefetch, Q, prefetch_related_objects
from django.utils.safestring import SafeString

from helpdesk.accounts.authentication import find_users
from helpdesk.accounts.models import User
from helpdesk.bulk import Record
from helpdesk.inbox.loading import find_decisions
from helpdesk.inbox.models import (
    Action,
    Attachment,
    Conversation,
    Decision,
    Event,
    Message,
    Note,
    PastReply,
    Reply,
)
from helpdesk.inbox.questions import find_quoted
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.prediction import telling_words
from helpdesk.ui.highlights import Span, danger_spans, highlight, symptom_spans

RECENT = 60
MOST = 2_000
MOST_EXPLAINED = 8
FOLDED_EVENTS = (
    Event.Kind.CLAIMED,
    Event.Kind.RELEASED,
    Event.Kind.ACKNOWLEDGED,
    Event.Kind.WOKEN,
    Event.Kind.REOPENED,
    Event.Kind.UNDONE,
    Event.Kind.CASE_OPENED,
    Event.Kind.CASE_CHANGED,
)
EVENT_OF_ACTION = {
    Action.Kind.CLOSE.label: Event.Kind.CLOSED,
    Action.Kind.OUTCOME.label: Event.Kind.CASE_CLOSED,
    Action.Kind.SNOOZE.label: Event.Kind.SNOOZED,
}

_find_messages = PreparedFilter(Message.objects.order_by("-written_at", "-id"), "conversation__in")
_find_replies = PreparedFilter(Reply.objects.order_by("id"), "conversation__in")
_find_notes = PreparedFilter(Note.objects.order_by("id"), "conversation__in")
_find_events = PreparedFilter(Event.objects.order_by("-id"), "conversation__in")
_find_past = PreparedFilter(PastReply.objects.order_by("-created_at", "-id"), "conversation__in")


class Marks(NamedTuple):
    """Ids: the last message when the nurse opened the thread, and the last that she has seen."""

    opened: int
    seen: int
    seen_reply: int


class Entry(NamedTuple):
    at: datetime
    kind: str
    record: Model
    text: SafeString | str = ""
    is_new: bool = False
    is_late: bool = False
    quoted: Message | Reply | None = None


class Thread(NamedTuple):
    entries: list[Entry]
    history: list[Entry]
    """Claims and labels, newest first, which would only crowd out the mother's words."""
    latest: str
    """The id of the element to keep in view."""
    earlier: int
    later: int
    earliest: int
    """Pages to link to. 0 means none."""


def present_thread(
    conversation: Conversation,
    focus: Message,
    assessor: Assessor,
    nurse: User,
    marks: Marks,
    page: int = 0,
) -> Thread:
    """The recent entries or, counting back from the latest, one page of `MOST` messages."""
    limit, start = (MOST, (page - 1) * MOST) if page else (RECENT, 0)
    newest_first = _find_messages.rows.filter(conversation=conversation)
    if start:
        messages = list(newest_first[start : start + limit + 1])
    else:
        messages = _find_messages([conversation.pk], limit + 1)
    is_cut = len(messages) > limit
    # The rest of the thread is cut where the messages are, so that no page leaves a gap.
    period = Q(created_at__gte=messages.pop().written_at) if is_cut else Q()
    if start and messages:
        period &= Q(created_at__lt=newest_first[start - 1].written_at)
    pages = ceil(newest_first.count() / MOST) if is_cut else 0
    if not start:
        # A reply or a close says that the nurse saw all that waits, the last to arrive above all.
        if is_cut:
            messages += newest_first.filter(is_waiting=True).order_by("-id")[:MOST]
        messages = list({*messages, *([focus] if focus.pk else ())})

    replies = _read(_find_replies, conversation, period)
    notes = _read(_find_notes, conversation, period)
    events = _read(_find_events, conversation, period, limit)[::-1]
    decisions = find_decisions(message.pk for message in messages)
    # One query for everyone who is named costs less than joining the users to each of those.
    named = find_users(
        {each.author_id for each in replies}.union(
            (note.author_id for note in notes),
            (pk for event in events for pk in (event.actor_id, event.colleague_id)),
            (decision.made_by_id for decision in decisions),
        )
        - {None}
    )
    people: dict[int | None, User] = {person.pk: person for person in named}

    entries = _messages(messages, focus, assessor, marks)
    for reply in replies:
        reply.author = people.get(reply.author_id)
        is_new = reply.pk > marks.seen_reply and reply.author not in (None, nurse)
        entries.append(Entry(reply.created_at, "reply", reply, is_new=is_new))
    for note in notes:
        note.author = people[note.author_id]
        entries.append(Entry(note.created_at, "note", note))

    past = _read(_find_past, conversation, period, MOST)
    entries += (Entry(each.created_at, "past-reply", each) for each in reversed(past))

    history: list[Entry] = []
    undone = _undone(events)
    for event in events:
        event.actor, event.colleague = people.get(event.actor_id), people.get(event.colleague_id)
        is_bare_close = event.kind == Event.Kind.CLOSED and not event.detail
        is_folded = event.kind in FOLDED_EVENTS or is_bare_close or event in undone
        place = history if is_folded else entries
        place.append(Entry(event.created_at, "event", event, _describe_event(event)))
    for each in decisions:
        each.made_by = people.get(each.made_by_id)
        each.label = assessor.rules.labels.get(each.label_id or 0)
        history.append(Entry(each.made_at, "decision", each, _describe_decision(each)))

    entries.sort(key=attrgetter("at"))
    return Thread(
        entries=entries,
        history=sorted(history, key=attrgetter("at"))[::-1],
        latest=_to_keep_in_view(entries, marks, is_start=page > 1 and not is_cut),
        earlier=page + 1 if is_cut else 0,
        later=max(page - 1, 0),
        earliest=pages,
    )


def _read(
    find: PreparedFilter[Record], conversation: Conversation, period: Q, limit: int | None = None
) -> list[Record]:
    """Most threads are shown whole, with no period, so their query is ready made."""
    if period:
        return list(find.rows.filter(period, conversation=conversation)[:limit])
    return find([conversation.pk], limit)


def _messages(
    messages: list[Message], focus: Message, assessor: Assessor, marks: Marks
) -> list[Entry]:
    messages.sort(key=attrgetter("written_at", "pk"))
    prefetch_related_objects(
        [message for message in messages if message.kind != Message.Kind.TEXT],
        Prefetch("attachments", Attachment.objects.defer("content").order_by("id")),
    )
    texts, quoted = _highlight(messages, focus, assessor), find_quoted(messages)
    entries, first_below = [], inf
    for each in reversed(messages):
        entry = Entry(
            each.written_at,
            "message",
            each,
            texts.get(each.pk, each.text),
            is_new=each.is_waiting and each.pk > marks.opened,
            is_late=each.is_waiting and each.pk > first_below,
            quoted=quoted.get(each.pk),
        )
        entries.append(entry)
        first_below = min(first_below, each.pk)
    return entries[::-1]


def _to_keep_in_view(entries: list[Entry], marks: Marks, *, is_start: bool) -> str:
    """The first thing that the nurse has not read, or else the last message to arrive."""
    messages = [entry for entry in entries if entry.kind == "message"]
    unread = [entry for entry in messages if entry.is_new and entry.record.pk > marks.seen]
    unread += (entry for entry in entries if entry.kind == "reply" and entry.is_new)
    last_arrived = sorted(messages, key=lambda entry: entry.record.pk)[-1:]
    shown = unread or (messages if is_start else last_arrived)
    return f"{shown[0].kind}-{shown[0].record.pk}" if shown else ""


def _undone(events: list[Event]) -> set[Event]:
    """Left in the thread, "Case ended: Died" would mislead the next nurse after an Undo."""
    latest: dict[str, Event] = {}
    undone = set()
    for event in events:
        latest[event.kind] = event
        if event.kind == Event.Kind.UNDONE and EVENT_OF_ACTION.get(event.detail) in latest:
            undone.add(latest[EVENT_OF_ACTION[event.detail]])
    return undone


def _describe_event(event: Event) -> str:
    who = f" {event.colleague}" if event.colleague else ""
    by = f" by {event.actor}" if event.actor else ""
    detail = f": {event.detail}" if event.detail else ""
    return f"{event.get_kind_display()}{who}{by}{detail}"


def _describe_decision(decision: Decision) -> str:
    label = f": {decision.label}" if decision.label else ""
    by = f", by {decision.made_by}" if decision.made_by else ""
    return f"{decision.get_scheme_display()} {decision.get_kind_display().lower()}{label}{by}"


def _highlight(
    messages: list[Message], focus: Message, assessor: Assessor
) -> dict[int, SafeString]:
    """Signs are sought in the waiting messages together, since one may run across two."""
    rules = assessor.rules
    waiting = [message for message in messages if message.is_waiting][-MOST_EXPLAINED:]
    together = danger_spans("\n".join(message.text for message in waiting), rules)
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
        signs = danger_spans(message.text, rules) + shared.get(message.pk, [])
        words: list[Span] = []
        if message == focus and message.band <= Band.URGENT:
            telling = telling_words(message.text, assessor, of_urgency=True)
            words = symptom_spans(message.text, telling, rules)
        texts[message.pk] = highlight(message.text, signs, words)
    return texts
