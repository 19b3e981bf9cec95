"""Storing a checked file, in batches short enough that messages keep arriving meanwhile."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from uuid import UUID

from django.utils import timezone

from helpdesk.bulk import insert_all, insert_rows, update_all
from helpdesk.channels.messages import SMS, WHATSAPP, ReturnPath
from helpdesk.imports.entries import Entry
from helpdesk.imports.labels import LabelNames
from helpdesk.imports.layouts import Layout
from helpdesk.imports.models import ContactChange, Import
from helpdesk.inbox.cleaning import time_written
from helpdesk.inbox.commits import retry_races
from helpdesk.inbox.intake import (
    CONTACT_FIELDS,
    Arrival,
    Incoming,
    IntakeBatch,
    find_addresses,
    insert_conversations,
)
from helpdesk.inbox.labelling import DECIDED_FIELDS, TOPIC_FLAGS, apply_decision, example_update
from helpdesk.inbox.locking import lock_conversations
from helpdesk.inbox.models import (
    Attachment,
    Channel,
    Contact,
    Conversation,
    Decision,
    Message,
    PastReply,
    Route,
)
from helpdesk.inbox.ranking import SCORED_FIELDS, assess_messages, score_message
from helpdesk.inbox.rescoring import mark_for_rescore
from helpdesk.triage.models import Scheme
from helpdesk.triage.teaching import ExampleUpdate, teach

BATCH_ROWS = 2_000
BATCH_CHARACTERS = 500_000
RECORD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

Added = dict[str, int]
"""What to add to each of the import's counts."""


class ContactLog:
    """Finds mothers' conversations, and records what the import then does to their details."""

    def __init__(self, job: Import) -> None:
        self.job = job
        self.before: list[tuple[Contact, bool, list[object]]] = []

    def find(self, addresses: Sequence[str]) -> list[Conversation]:
        conversations = find_addresses(addresses)
        contacts = {id(each): each.contact for each in conversations}.values()
        self.before = [(c, not c.pk, [getattr(c, f) for f in CONTACT_FIELDS]) for c in contacts]
        return conversations

    def find_for(self, arrivals: Sequence[Arrival]) -> list[Conversation]:
        return self.find([arrival.address for arrival in arrivals])

    def save(self) -> None:
        rows = []
        for contact, is_new, values in self.before:
            pairs = (
                (f, was, getattr(contact, f)) for f, was in zip(CONTACT_FIELDS, values, strict=True)
            )
            changed = {field: [was, now] for field, was, now in pairs if was != now}
            if changed or is_new:
                rows.append((contact.pk, self.job.pk, is_new, changed))
        insert_rows(ContactChange, ("contact_id", "job_id", "is_new", "fields"), rows)


def split_into_batches(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    start = characters = 0
    for end, entry in enumerate(entries, start=1):
        characters += len(entry.text)
        if end - start == BATCH_ROWS or characters > BATCH_CHARACTERS or end == len(entries):
            yield entries[start:end]
            start, characters = end, 0


def store_outgoing(entries: Sequence[Entry], job: Import) -> Added:
    """Call inside a transaction. They only go in the threads: nothing scores or counts them."""
    now = timezone.now()

    def store() -> Added:
        stored = PastReply.objects.filter(fingerprint__in=[entry.key for entry in entries])
        keys = {key.hex for key in stored.values_list("fingerprint", flat=True)}
        new = [entry for entry in entries if not entry.stored_id and entry.key not in keys]
        log = ContactLog(job)
        conversations = log.find([entry.sender for entry in new])
        times = [time_written(entry.sent_at, now, is_history=True) for entry in new]
        unsaved = {}
        for entry, conversation, sent_at in zip(new, conversations, times, strict=True):
            if not conversation.pk:
                unsaved[entry.sender] = conversation
                conversation.last_activity_at, conversation.contact.name = sent_at, entry.name[:150]
        insert_conversations(list(unsaved.values()))
        log.save()
        names = ("conversation_id", "text", "created_at", "external_id", "fingerprint", "import_id")
        rows = [
            (conversation.pk, e.text or e.attachment, sent_at, e.external_id, UUID(e.key), job.pk)
            for e, conversation, sent_at in zip(new, conversations, times, strict=True)
        ]
        insert_rows(PastReply, names, rows)
        return {"outgoing_added": len(rows)}

    return retry_races(store)


class Batch:
    """Mothers' messages, scored and labelled when this is made, outside any transaction."""

    def __init__(self, entries: Sequence[Entry], job: Import, layout: Layout) -> None:
        self.job, self.layout = job, layout
        self.new = new = [entry for entry in entries if not entry.stored_id]
        self.intake = IntakeBatch(
            list(map(_as_incoming, new)),
            channel=job.channel,
            as_history=job.as_history,
            has_clean_senders=True,
        )
        self.assessor = self.intake.assessor
        self.names = LabelNames(self.assessor.rules, job.label_matches)
        self._decided: dict[tuple[str, ...], list[Decision]] = {}
        self.decisions = [self._decide(entry.labels) for entry in new]
        for message, assessment, decisions in zip(
            self.intake.messages, self.intake.assessments, self.decisions, strict=True
        ):
            message.import_id = job.pk
            for decision in decisions:
                apply_decision(message, decision)
            score_message(message, assessment, self.assessor.rules)

        repeats = {entry.stored_id: entry for entry in entries if entry.stored_id}
        self.late_decisions = {pk: self._decide(entry.labels) for pk, entry in repeats.items()}
        self.undecided = self._find_undecided()
        self.assessments = assess_messages(self.undecided, self.assessor)

    def store(self) -> Added:
        """Call inside a transaction."""
        log = ContactLog(self.job)
        received = retry_races(lambda: self.intake.store(log.find_for))
        log.save()
        added, labelled = [], self._label_repeats()
        for entry, (message, is_new), decisions in zip(
            self.new, received, self.decisions, strict=True
        ):
            if is_new:
                added.append((entry, message))
                labelled += ((message, decision) for decision in decisions)
        _save_attachments(added)
        if self.job.channel:
            _save_routes(added, self.job.channel, self.layout)
        updates = [example_update(message, decision) for message, decision in labelled]
        self._record(updates)
        teach(updates)
        self._raise_flags(labelled)
        return {"added": len(added), "labels_added": len(labelled)}

    def _decide(self, names: tuple[str, ...]) -> list[Decision]:
        """Unsaved decisions with no message, shared by all the rows that have these labels."""
        if names not in self._decided:
            self._decided[names] = [
                Decision(
                    scheme=scheme,
                    label_id=label.pk,
                    kind=Decision.Kind.IMPORTED,
                    made_by_id=self.job.admin_id,
                )
                for scheme, name in zip(Scheme.values, names, strict=True)
                if (label := self.names.read_cell(scheme, name))
            ]
        return self._decided[names]

    def _record(self, updates: Sequence[ExampleUpdate]) -> None:
        names = ("message_id", "scheme", "label_id", "kind", "made_by_id", "made_at", "import_id")
        rest = (Decision.Kind.IMPORTED.value, self.job.admin_id, self.intake.now, self.job.pk)
        insert_rows(Decision, names, [update[:3] + rest for update in updates])

    def _find_undecided(self) -> list[Message]:
        """A file may label a message that is already here, but never overrules anyone."""
        ids = [pk for pk, decisions in self.late_decisions.items() if decisions]
        decided = set(Decision.objects.filter(message__in=ids).values_list("message", "scheme"))
        still_open = {
            pk: [each for each in self.late_decisions[pk] if (pk, each.scheme) not in decided]
            for pk in ids
        }
        self.late_decisions = {pk: decisions for pk, decisions in still_open.items() if decisions}
        return list(Message.objects.filter(pk__in=self.late_decisions))

    def _label_repeats(self) -> list[tuple[Message, Decision]]:
        if not self.undecided:
            return []
        assessments = {m.pk: each for m, each in zip(self.undecided, self.assessments, strict=True)}
        threads = {message.conversation_id for message in self.undecided}
        lock_conversations(pk__in=threads)
        messages = self._find_undecided()  # Again, now that no nurse can decide meanwhile.
        for message in messages:
            for decision in self.late_decisions[message.pk]:
                apply_decision(message, decision)
            score_message(message, assessments[message.pk], self.assessor.rules)
        update_all(messages, (*DECIDED_FIELDS, *SCORED_FIELDS))
        mark_for_rescore({message.conversation_id for message in messages if message.is_waiting})
        return [(m, decision) for m in messages for decision in self.late_decisions[m.pk]]

    def _raise_flags(self, labelled: Sequence[tuple[Message, Decision]]) -> None:
        for slug, flag in TOPIC_FLAGS.items():
            topic = self.names.find(Scheme.TOPIC, slug)
            threads = {
                message.conversation_id
                for message, decision in labelled
                if message.is_waiting and topic and decision.label_id == topic.pk
            }
            Conversation.objects.filter(pk__in=threads).update(**{flag: True})


def _as_incoming(entry: Entry) -> Incoming:
    return Incoming(
        text=entry.text,
        sender=entry.sender,
        external_id=entry.external_id,
        fingerprint=UUID(entry.key),  # A file's ids prove less than a provider's: see `repeats`.
        sent_at=entry.sent_at,
        language=entry.language,
        place=entry.place,
        name=entry.name,
        kind=entry.kind,
    )


def _save_attachments(added: Sequence[tuple[Entry, Message]]) -> None:
    """Only the link is kept. The desk fetches nothing from an address that a file gives it."""
    Attachment.objects.bulk_create(
        Attachment(
            message=message,
            description=f"Not imported. {entry.attachment}".strip()[:1_000],
            status=Attachment.Status.NO_FILE,
        )
        for entry, message in added
        if entry.kind != Message.Kind.TEXT
    )


def _save_routes(added: Sequence[tuple[Entry, Message]], channel: Channel, layout: Layout) -> None:
    """Let the channel reach each mother, as far as the file tells how."""
    latest = {m.conversation.contact_id: (entry, m) for entry, m in added}
    on_channel = Route.objects.filter(channel=channel)
    stored = {route.contact_id: route for route in on_channel.filter(contact__in=latest)}
    sample, provider = on_channel.order_by("id").last(), channel.provider
    usual = sample.path if sample else ReturnPath()
    routes = []
    for contact_id, (entry, message) in latest.items():
        if entry.sender.startswith("+"):
            path = provider.path_to(entry.sender, usual)
        elif channel.kind == "rapidpro" and RECORD_ID.fullmatch(entry.sender):
            path = ReturnPath(record_id=entry.sender, via=usual.via)
        else:
            continue
        if layout.provider == channel.kind:
            via = WHATSAPP if entry.is_whatsapp else SMS
            path = replace(path, via=via, our_number=entry.our_number or path.our_number)
        at = message.written_at
        route = stored.get(contact_id) or Route(
            contact_id=contact_id, channel=channel, written_at=at, **vars(path)
        )
        # With no believable time, WhatsApp's 24 hours cannot be taken to have begun.
        if route.is_whatsapp and path.via == WHATSAPP and at == entry.sent_at:
            route.window_opened_at = max(at, route.window_opened_at or at)
        routes.append(route)
    update_all([route for route in routes if route.pk], ("window_opened_at",))
    insert_all([route for route in routes if not route.pk])
