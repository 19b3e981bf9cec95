"""The one way into the inbox, for the API, webhooks and files alike.

Messages are cleaned and scored before any transaction. Then one transaction leaves out the
repeats, finds each mother's conversation, stores her messages and moves her row in the queue.
"""

import hashlib
import json
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.bulk import build, insert_all, update_all
from helpdesk.inbox.claims import give_to_case_nurses
from helpdesk.inbox.cleaning import LONGEST_TEXT, clean_sender, clean_text, time_written
from helpdesk.inbox.commits import retry_races, share_commit
from helpdesk.inbox.events import announce
from helpdesk.inbox.kept_flags import recall_flags
from helpdesk.inbox.languages import detect, guess_language
from helpdesk.inbox.locking import lock_conversations, locked_conversation
from helpdesk.inbox.models import Channel, Contact, Conversation, Message
from helpdesk.inbox.opt_outs import apply_keyword
from helpdesk.inbox.questions import read_as_answers
from helpdesk.inbox.ranking import RANKED_FIELDS, apply_stages, rank_with_new, score_message
from helpdesk.inbox.rescoring import mark_for_rescore, rerank
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.assessment import Assessment
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor, current_triage_version

CONTACT_FIELDS = ("name", "language", "language_lead", "place", "opted_out_at", "opt_chosen_at")
_read_details = attrgetter(*CONTACT_FIELDS)
QUEUED_FIELDS = (
    *("status", "snoozed_until", "snooze_reason", "last_message_id", "last_activity_at"),
    *("revision", "is_settled", "owner_id", "claimed_until", "handed_over_by_id", *RANKED_FIELDS),
)

_find_ids = PreparedFilter(Message.objects.only("id"), "fingerprint__in")
_find_bands = PreparedFilter(Message.objects.only("conversation_id", "band"), "pk__in")


@dataclass(frozen=True, kw_only=True, slots=True)
class Incoming:
    text: str
    sender: str = ""  # With none, the message gets a contact of its own.
    external_id: str = ""
    fingerprint: UUID | None = None  # Given by a caller with its own rule for repeats.
    sent_at: datetime | None = None
    is_time_doubtful: bool = False
    language: str = ""
    place: str = ""
    name: str = ""
    kind: str = Message.Kind.TEXT
    quoted_id: str = ""


class Received(NamedTuple):
    message: Message
    is_new: bool


class Arrival(NamedTuple):
    """A message that is ready to store, with its place in the batch and its sender."""

    position: int
    address: str
    name: str
    message: Message


FindConversations = Callable[[Sequence[Arrival]], list[Conversation]]


def receive_messages(
    *, incoming: Sequence[Incoming], posted_by: User | None = None, as_history: bool = False
) -> list[Received]:
    """Clean, score and commit messages. A repeat gives back the message first stored."""

    def store(items: Sequence[Incoming]) -> list[Received]:
        return retry_races(IntakeBatch(items, posted_by=posted_by, as_history=as_history).store)

    return share_commit((posted_by, as_history), incoming, store)


def find_by_address(arrivals: Sequence[Arrival]) -> list[Conversation]:
    return find_addresses([each.address for each in arrivals])


def find_addresses(senders: Sequence[str]) -> list[Conversation]:
    """Each sender's conversation: locked, or still unsaved if the mother is new."""
    addresses = set(senders) - {""}
    locked = lock_conversations(contact__address__in=addresses)
    found = {conversation.contact.address: conversation for conversation in locked}
    newcomers = {each: new_conversation(each) for each in addresses if each not in found}
    recall_flags(list(newcomers.values()))
    return [found.get(each) or newcomers.get(each) or new_conversation("") for each in senders]


def new_conversation(address: str) -> Conversation:
    """An unsaved conversation with an unsaved contact, for `insert_conversations`."""
    conversation = build(Conversation)
    conversation.contact = build(Contact, address=address or None)
    return conversation


def insert_conversations(conversations: Sequence[Conversation]) -> None:
    contacts = [conversation.contact for conversation in conversations]
    # In address order, so that overlapping batches cannot deadlock on the unique index.
    insert_all(sorted(contacts, key=lambda contact: contact.address or ""))
    for conversation, contact in zip(conversations, contacts, strict=True):
        conversation.contact = contact  # Again, now that the contact has an id.
    insert_all(conversations)


class IntakeBatch:
    """Messages that have been cleaned and scored, ready to store.

    A caller with rows of its own to commit makes the batch first, so that scoring holds no lock,
    and then calls `store` inside `retry_races`.
    """

    def __init__(
        self,
        incoming: Sequence[Incoming],
        *,
        channel: Channel | None = None,
        posted_by: User | None = None,
        as_history: bool = False,
        has_clean_senders: bool = False,
    ) -> None:
        self.now = timezone.now()
        self.assessor = current_assessor()
        self.channel_id = channel.pk if channel else None
        self.poster_id = posted_by.pk if posted_by else None
        self.as_history = as_history
        self.arrivals = [
            self._clean(n, item, item.sender if has_clean_senders else clean_sender(item.sender))
            for n, item in enumerate(incoming)
        ]
        self.messages = [arrival.message for arrival in self.arrivals]
        self._first_fingerprints = [message.fingerprint for message in self.messages]
        self.assessments = self.assessor.assess([message.text for message in self.messages])
        for message, assessment in zip(self.messages, self.assessments, strict=True):
            self._score(message, assessment)
        self._stated_languages = [message.language for message in self.messages]
        self._detections = detect(self.messages, self.assessor)

    @transaction.atomic(savepoint=False)
    def store(self, find_conversations: FindConversations = find_by_address) -> list[Received]:
        """Store the messages that are new. Returns a result for each one given, in order."""
        received, placeholders = self._sort_out_repeats()
        new = [arrival for arrival in self.arrivals if received[arrival.position].is_new]
        if not new:
            return received
        threads = self._save_senders(new, find_conversations(new))
        replaced_in = _delete_placeholders(placeholders)
        for conversation, messages in threads:
            for message in messages:
                message.conversation = conversation
                message.is_follow_up = conversation.case_band is not None and not self.as_history
        self._score_by_stage(new)
        insert_all([arrival.message for arrival in new])
        if not self.as_history:
            self._put_in_queue(threads)
        for conversation_id in replaced_in:
            with locked_conversation(conversation_id) as conversation:
                rerank(conversation, self.assessor)
        return received

    def _score(self, message: Message, assessment: Assessment) -> None:
        score_message(message, assessment, self.assessor.rules)
        message.arrival_band, message.arrival_risk = message.band, message.risk
        message.arrival_topic_id = message.suggested_topic_id
        message.arrival_syndrome_id = message.suggested_syndrome_id

    def _score_by_stage(self, arrivals: Sequence[Arrival]) -> None:
        """A mother's details are known only once her conversation is found."""
        signed = [each for each in arrivals if each.message.signs and not each.message.urgency_id]
        messages, before = (
            [a.message for a in signed],
            [self.assessments[a.position] for a in signed],
        )
        written = [(each.conversation, each.text, each.written_at) for each in messages]
        after = apply_stages(before, written, self.assessor)
        for message, was, now in zip(messages, before, after, strict=True):
            if now is not was:
                self._score(message, now)

    def _clean(self, position: int, item: Incoming, sender: str) -> Arrival:
        address = sender[:255]
        believed_at = None if item.is_time_doubtful else item.sent_at
        message = build(
            Message,
            channel_id=self.channel_id,
            posted_by_id=self.poster_id,
            sent_from=address if self.channel_id else "",
            external_id=clean_text(item.external_id)[:255],
            quoted_id=clean_text(item.quoted_id)[:255],
            fingerprint=item.fingerprint or self._fingerprint(address, item.external_id),
            kind=item.kind,
            text=clean_text(item.text)[:LONGEST_TEXT],
            language=self.assessor.rules.language_code(clean_text(item.language).strip())[:35],
            place=" ".join(clean_text(item.place).split())[:150],
            is_place_assumed=not item.place.strip(),
            sent_at=item.sent_at,
            received_at=self.now,
            written_at=time_written(believed_at, self.now, is_history=self.as_history),
            is_history=self.as_history,
            is_waiting=not self.as_history,
        )
        return Arrival(position, address, clean_text(item.name).strip()[:150], message)

    def _fingerprint(self, address: str, external_id: str) -> UUID | None:
        if not external_id:
            return None
        # A provider may repeat a message under another of the mother's addresses.
        sender = "" if self.channel_id else address
        return _digest(self.channel_id, self.poster_id, sender, external_id)

    def _sort_out_repeats(self) -> tuple[list[Received], list[Message]]:
        """What each message amounts to, and the stored placeholders that new ones replace.

        The first message with an id is fingerprinted by that id. Any that reuses the id for other
        words is a new message, and is fingerprinted by the id and those words.
        """
        stored = _find_stored([each for each in self._first_fingerprints if each])
        first = {message.fingerprint: message for message in stored}
        reusing: list[tuple[UUID, Message]] = []
        for message, fingerprint in zip(self.messages, self._first_fingerprints, strict=True):
            message.fingerprint = fingerprint  # An attempt that lost a race may have changed it.
            if fingerprint is None:
                continue
            earlier = first.setdefault(fingerprint, message)
            if earlier is message or _adds_nothing(message, earlier):
                continue
            if _adds_nothing(earlier, message):
                first[fingerprint] = message
            else:
                message.fingerprint = _digest(fingerprint.hex, message.kind, _words(message))
                reusing.append((message.fingerprint, message))
        first |= {each.fingerprint: each for each in _find_stored([key for key, _ in reusing])}
        for key, message in reusing:
            first.setdefault(key, message)

        received = []
        for message in self.messages:
            original = first.get(message.fingerprint, message)
            received.append(Received(original, is_new=original is message))
        return received, [each for each in stored if first[each.fingerprint] is not each]

    def _save_senders(
        self, arrivals: Sequence[Arrival], conversations: Sequence[Conversation]
    ) -> list[tuple[Conversation, list[Message]]]:
        """Save new mothers and changed details. Returns each conversation with its messages."""
        threads: dict[int, tuple[Conversation, list[Message]]] = {}
        changed, choices, rules = set(), [], self.assessor.rules
        for arrival, conversation in zip(arrivals, conversations, strict=True):
            # By identity, since an unsaved conversation cannot be hashed.
            threads.setdefault(id(conversation), (conversation, []))[1].append(arrival.message)
            contact = conversation.contact
            before = _read_details(contact)
            self._update_contact(contact, arrival)
            if not self.as_history and (choice := apply_keyword(contact, arrival.message, rules)):
                choices.append((conversation, choice))
            if conversation.pk and _read_details(contact) != before:
                changed.add(contact)
        update_all(list(changed), CONTACT_FIELDS)

        # A registered mother has a conversation before her first message.
        first = [
            (row, new) for row, new in threads.values() if not (row.pk and row.last_activity_at)
        ]
        for conversation, messages in first:
            # History keeps its own date, so that an import does not head the list of closed rows.
            written_at = max(message.written_at for message in messages)
            conversation.last_activity_at = written_at if self.as_history else self.now
        update_all([row for row, _ in first if row.pk], ("last_activity_at",))
        insert_conversations([row for row, _ in first if not row.pk])
        for conversation, choice in choices:
            announce(conversation, choice)
        return list(threads.values())

    def _update_contact(self, contact: Contact, arrival: Arrival) -> None:
        """Live messages replace details; history only fills blanks."""
        message = arrival.message
        given = {"name": arrival.name, "place": message.place}
        if contact.registered_on and contact.name:
            del given["name"]  # A WhatsApp profile's name is often a nickname.
        for field, value in given.items():
            if value and not (self.as_history and getattr(contact, field)):
                setattr(contact, field, value)
        if not (stated := self._stated_languages[arrival.position]):
            guess_language(message, contact, self._detections[arrival.position])
        elif not (self.as_history and contact.is_language_stated):
            contact.state_language(stated)
        message.place = message.place or contact.place

    def _put_in_queue(self, threads: list[tuple[Conversation, list[Message]]]) -> None:
        conversations = [conversation for conversation, _ in threads]
        # A mother who has never written before cannot be answering a nurse's question.
        known = [each for row, messages in threads if row.last_message_id for each in messages]
        update_all(read_as_answers(known, self.assessor.rules), ("question_band", "is_follow_up"))
        rank_with_new(threads, self.assessor)
        record_joined_bands(threads)
        give_to_case_nurses(conversations)
        for conversation, messages in threads:
            conversation.status = Conversation.Status.WAITING
            conversation.snoozed_until, conversation.snooze_reason = None, ""
            conversation.last_message_id = messages[-1].pk
            conversation.last_activity_at = self.now
            conversation.revision += 1
            # The worker must rescore a row that also holds older messages, or got no score.
            if conversation.waiting_count > len(messages) or conversation.risk is None:
                conversation.is_settled = False
        update_all(conversations, QUEUED_FIELDS)
        if settled := [each.pk for each in conversations if each.is_settled]:
            transaction.on_commit(lambda: self._rescore_if_outdated(settled), robust=True)

    def _rescore_if_outdated(self, ids: list[int]) -> None:
        """A model published since scoring may have rescored the queue without these rows."""
        if current_triage_version() != self.assessor.triage_version:
            mark_for_rescore(ids)


def _digest(*parts: object) -> UUID:
    return UUID(bytes=hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).digest())


def _words(message: Message) -> str:
    return " ".join(unicodedata.normalize("NFC", message.text).split())


def _adds_nothing(message: Message, other: Message) -> bool:
    """Whether, of two messages with one id, the first is a copy or a placeholder of the other."""
    if message.is_placeholder:
        return _words(other).startswith(_words(message))  # It may hold the start of the text.
    return (message.kind, _words(message)) == (other.kind, _words(other))


def record_joined_bands(threads: list[tuple[Conversation, list[Message]]]) -> None:
    """Note a row that only its messages together have flagged, so that it is no missed one."""
    for band in (Band.EMERGENCY, Band.URGENT):
        lead_ids = [
            row.lead_message_id
            for row, new in threads
            if row.band == band and not row.raised_by and all(each.band > band for each in new)
        ]
        # Mostly it was an earlier message that flagged the row by itself, and now leads it.
        if ids := [lead.conversation_id for lead in _find_bands(lead_ids) if lead.band > band]:
            waiting = Message.objects.filter(conversation__in=ids, is_waiting=True)
            flagged_alone = waiting.filter(band__lte=band).values("conversation")
            joined = waiting.filter(urgency=None).exclude(conversation__in=flagged_alone)
            joined.exclude(joined_band__lte=band).update(joined_band=band)


def _find_stored(fingerprints: Sequence[UUID]) -> list[Message]:
    """Repeats are rare, so the wide query that loads them runs only if a narrow one finds any."""
    if not (ids := [message.pk for message in _find_ids(fingerprints)]):
        return []
    return list(Message.objects.filter(pk__in=ids).select_related("conversation__contact"))


def _delete_placeholders(placeholders: Sequence[Message]) -> set[int]:
    """Returns their conversations' ids.

    The real message is stored as a new one, so no label given to its placeholder can lower it.
    """
    if not placeholders:
        return set()
    found = Message.objects.filter(pk__in=[each.pk for each in placeholders])
    conversation_ids = set(found.values_list("conversation", flat=True))
    found.delete()
    return conversation_ids
