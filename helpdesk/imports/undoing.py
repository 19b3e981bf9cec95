"""Taking an import back: its messages, its labels, its mothers and what the model learned.

Each step commits alone, so that messages keep arriving, and can be repeated after a crash.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.dateparse import parse_datetime

from helpdesk.bulk import update_all
from helpdesk.imports.models import ContactChange, Import
from helpdesk.inbox.closing import leave_queue
from helpdesk.inbox.events import Change, announce
from helpdesk.inbox.kept_flags import keep_flags
from helpdesk.inbox.labelling import DECIDED_FIELDS, apply_decision, example_update
from helpdesk.inbox.languages import LANGUAGE_FIELDS
from helpdesk.inbox.locking import lock_conversations
from helpdesk.inbox.models import (
    Case,
    Contact,
    Conversation,
    Decision,
    JoinedVector,
    Message,
    Note,
    PastReply,
    Reply,
    Route,
    SecondLook,
    Wait,
)
from helpdesk.inbox.ranking import SCORED_FIELDS, assess_messages, score_message
from helpdesk.inbox.rescoring import rerank
from helpdesk.inbox.undo_log import end_undo
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.label_editing import retire_label
from helpdesk.triage.models import Label
from helpdesk.triage.teaching import forget, teach

CONVERSATIONS_PER_STEP = 400
PURGE_WITHIN = timedelta(minutes=10)
"""The model is purged once, at the end. This covers an undo that is long, or is killed."""


def touched_conversations(job: Import) -> list[int]:
    tagged = {"import_id": job.pk}
    ids = {
        *Message.objects.filter(**tagged).values_list("conversation", flat=True),
        *PastReply.objects.filter(**tagged).values_list("conversation", flat=True),
        *Decision.objects.filter(**tagged).values_list("message__conversation", flat=True),
        *job.contact_changes.values_list("contact__conversation", flat=True),
    }
    return sorted(ids)


def undo_in(job: Import, conversation_ids: Sequence[int], assessor: Assessor) -> int:
    """Call in a transaction. Returns how many messages stay, because a nurse has acted on them."""
    conversations = lock_conversations(pk__in=conversation_ids)
    in_these = {"conversation__in": conversation_ids}
    imported = Message.objects.filter(import_id=job.pk, **in_these)
    was_queued = Q(is_history=False) | Q(reopened_at__isnull=False)
    is_in_hand = Q(was_queued, conversation__in=_acted_on(job, conversation_ids))
    is_unmarked = Q(complaint_record__referred_at=None, complaint_record__resolved_at=None)
    kept = imported.filter(is_in_hand | ~is_unmarked)
    doomed = imported.exclude(pk__in=kept.values("id"))

    rows = list(doomed.values_list("id", "conversation", "is_waiting", "wait"))
    if rows:
        forget([pk for pk, *_ in rows], purge_within=PURGE_WITHIN)
        SecondLook.objects.filter(message_id__in=doomed.values("id"), **in_these).delete()
    doomed.delete()
    JoinedVector.objects.filter(conversation__in={pk for _, pk, *_ in rows}).delete()
    PastReply.objects.filter(import_id=job.pk, **in_these).delete()
    Wait.objects.filter(pk__in={wait for *_, wait in rows if wait}, reply=None).filter(
        ~Exists(Message.objects.filter(conversation=OuterRef("conversation"), wait=OuterRef("pk")))
    ).delete()
    Route.objects.filter(contact__conversation__in=conversation_ids, channel=job.channel_id).filter(
        ~Exists(
            Message.objects.filter(conversation__contact=OuterRef("contact"), channel=job.channel)
        )
    ).delete()

    changed = {pk for _, pk, is_waiting, wait in rows if is_waiting or wait}
    changed |= _withdraw_labels(job, conversation_ids, assessor)
    changed -= _restore_contacts(job, conversations)
    for conversation in conversations:
        if conversation.pk in changed:
            _rank_again(conversation, assessor)
    return kept.count()


def retire_created_labels(job: Import) -> None:
    """Labels are never deleted. One that a nurse or another file has used since stays on offer."""
    used = Decision.objects.filter(label__in=job.created_labels).values("label")
    for label in Label.objects.filter(pk__in=job.created_labels).exclude(pk__in=used):
        retire_label(label_id=label.pk, admin=job.admin)


def _acted_on(job: Import, conversation_ids: Sequence[int]) -> set[int]:
    since = {"conversation__in": conversation_ids, "created_at__gte": job.created_at}
    cases = Case.objects.filter(conversation__in=conversation_ids, opened_at__gte=job.created_at)
    return {
        *Reply.objects.filter(**since).exclude(author=None).values_list("conversation", flat=True),
        *Note.objects.filter(**since).values_list("conversation", flat=True),
        *cases.values_list("conversation", flat=True),
    }


def _withdraw_labels(job: Import, conversation_ids: Sequence[int], assessor: Assessor) -> set[int]:
    """From the messages that stay, unless someone has decided since. Returns who still waits."""
    given = Decision.objects.filter(import_id=job.pk, message__conversation__in=conversation_ids)
    later = Decision.objects.filter(
        message=OuterRef("message"), scheme=OuterRef("scheme"), pk__gt=OuterRef("pk")
    )
    standing = list(given.filter(~Exists(later)))
    messages = Message.objects.in_bulk({decision.message_id for decision in standing})
    for decision in standing:
        decision.label = None
        apply_decision(messages[decision.message_id], decision)
    teach(example_update(messages[decision.message_id], decision) for decision in standing)
    given.delete()

    assessments = assess_messages(list(messages.values()), assessor)
    for message, assessment in zip(messages.values(), assessments, strict=True):
        score_message(message, assessment, assessor.rules)
    update_all(list(messages.values()), (*DECIDED_FIELDS, *SCORED_FIELDS))
    return {message.conversation_id for message in messages.values() if message.is_waiting}


def _restore_contacts(job: Import, conversations: Sequence[Conversation]) -> set[int]:
    """Put back details that nobody has changed since. Returns the conversations that it deleted.

    An opt-out is never lifted, since the mother may have asked again in the meantime.
    """
    contacts = {each.contact_id: each.contact for each in conversations}
    changes = ContactChange.objects.filter(job=job, contact__in=contacts)
    restored = set()
    for change in changes.order_by("-id"):
        contact = contacts[change.contact_id]
        _restore_language(contact, change.fields)
        restored.add(contact)
        for field, (before, after) in change.fields.items():
            if field == "opted_out_at":
                has_chosen_since = contact.opt_chosen_at and contact.opt_chosen_at > job.created_at
                if before and not (contact.opted_out_at or has_chosen_since):
                    contact.opted_out_at = parse_datetime(before)
                    announce(contact.conversation, Change.OPTED_OUT)
            elif field not in LANGUAGE_FIELDS and getattr(contact, field) == after:
                setattr(contact, field, before)

    has_nothing = [
        ~Exists(model.objects.filter(conversation=OuterRef("pk")))
        for model in (Message, PastReply, Note, Case)
    ]
    new = changes.filter(is_new=True).values("contact")
    candidates = Conversation.objects.filter(*has_nothing, contact__in=new)
    # Details that are left were given by someone else, such as the register of mothers.
    empty = {
        pk: contact
        for pk, contact_id in candidates.values_list("id", "contact")
        for contact in [contacts[contact_id]]
        if not (contact.name or contact.place or contact.due_on or contact.baby_born_on)
        and not contact.registered_on
    }
    keep_flags(each for each in conversations if each.pk in empty)
    Contact.objects.filter(conversation__in=empty).delete()
    update_all(list(restored.difference(empty.values())))
    changes.delete()
    return set(empty)


def _restore_language(contact: Contact, changes: dict[str, list[Any]]) -> None:
    """Her language and its lead go back together, or a stated language could become a guess."""
    changed = {field: changes[field] for field in LANGUAGE_FIELDS if field in changes}
    if all(getattr(contact, field) == after for field, (_, after) in changed.items()):
        for field, (before, _) in changed.items():
            setattr(contact, field, before)


def _rank_again(conversation: Conversation, assessor: Assessor) -> None:
    end_undo(conversation)
    live = conversation.messages.filter(Q(is_history=False) | Q(is_waiting=True))
    conversation.last_message_id = live.order_by("id").values_list("id", flat=True).last()
    if conversation.is_open:
        rerank(conversation, assessor)
    if conversation.is_open and not conversation.waiting_since:
        leave_queue(conversation)
        conversation.escalated_to = None
    conversation.revision += 1
    conversation.save()
