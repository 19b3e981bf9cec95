"""What nurses record about a mother: notes, phone calls, flags and her details."""

from collections.abc import Mapping
from datetime import datetime

from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_on_commit
from helpdesk.inbox.cases import follow_if_urgent
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.clinics import place_recent_messages
from helpdesk.inbox.events import record_event
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Attachment, Contact, Conversation, Event, Message, Note
from helpdesk.inbox.opt_outs import record_choice
from helpdesk.inbox.rescoring import rerank
from helpdesk.inbox.undo_log import end_undo
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.model_cache import current_assessor

FLAGS = {
    "may_be_unsafe": "May not be safe to reply",
    "has_lost_baby": "Baby loss",
    "may_have_lost_baby": "Possible baby loss",
    "opted_out": "Opted out",
}

_find_opt_outs = PreparedFilter(Message.objects.filter(topic__slug="opt-out"), "conversation__in")


def add_note(
    *,
    conversation_id: int,
    nurse: User,
    text: str,
    kind: str = Note.Kind.NOTE,
    reached_her: bool = False,
) -> Note:
    """Add a private note, or log a phone call. Phoning an urgent mother opens a case."""
    with locked_conversation(conversation_id) as conversation:
        action = "log call" if kind == Note.Kind.CALL else "add note"
        audit.record(actor=nurse, action=action, target=conversation)
        if kind == Note.Kind.CALL:
            follow_if_urgent(conversation, nurse)
            end_undo(conversation)
        return conversation.notes.create(
            author=nurse, kind=kind, text=clean_text(text), reached_her=reached_her
        )


def set_flag(
    *, conversation_id: int, nurse: User | None, flag: str, raised: bool, at: datetime | None = None
) -> Conversation:
    """Raise or clear one of `FLAGS`. With no nurse, the provider has reported it.

    `at` is when the mother opted out or in, if that was earlier than now.
    """
    with locked_conversation(conversation_id) as conversation:
        was_raised = has_flag(conversation, flag)
        if flag == "opted_out":
            now = timezone.now()
            record_choice(conversation.contact, opts_out=raised, at=at or now, heard_at=now)
            conversation.contact.save(update_fields=["opted_out_at", "opt_chosen_at"])
        else:
            setattr(conversation, flag, raised)
        if has_flag(conversation, flag) == was_raised:
            return conversation
        if flag == "has_lost_baby":  # The nurse's word settles it, either way.
            conversation.may_have_lost_baby = False
        kind = Event.Kind.FLAGGED if raised else Event.Kind.UNFLAGGED
        record_event(conversation, kind, nurse, detail=FLAGS[flag])
        return conversation


def has_flag(conversation: Conversation, flag: str) -> bool:
    if flag == "opted_out":
        return conversation.contact.opted_out_at is not None
    return bool(getattr(conversation, flag))


def offers_opt_out(conversation: Conversation) -> bool:
    """Whether a nurse has filed her latest messages under Opt-out, yet she is not opted out."""
    if conversation.contact.opted_out_at or not (filed := _find_opt_outs([conversation.pk])):
        return False
    latest = conversation.messages.filter(pk=conversation.last_message_id or 0, wait__isnull=False)
    last_wait = latest.values_list("wait", flat=True)
    return any(message.is_waiting or message.wait_id in last_wait for message in filed)


def fetch_again(*, conversation_id: int, nurse: User, attachment_id: int) -> None:
    """Ask the provider afresh for a file that could not be fetched."""
    with locked_conversation(conversation_id) as conversation:
        unfetched = Attachment.objects.filter(pk=attachment_id, message__conversation=conversation)
        if unfetched.exclude(problem="").update(
            status=Attachment.Status.WAITING, problem="", attempts=0, next_call_at=timezone.now()
        ):
            audit.record(actor=nurse, action="fetch attachment again", target=conversation)
            enqueue_on_commit("helpdesk.delivery.tasks.fetch_media")


def edit_contact(*, conversation_id: int, nurse: User, details: Mapping[str, object]) -> Contact:
    assessor = current_assessor()
    with locked_conversation(conversation_id) as conversation:
        contact = conversation.contact
        for field, value in details.items():
            setattr(contact, field, value)
        if "language" in details:
            contact.state_language(contact.language)
        contact.save()
        if conversation.waiting_count:  # A sign's minimum may depend on the mother's stage.
            rerank(conversation, assessor)
        if "place" in details:
            place_recent_messages([conversation])
        audit.record(
            actor=nurse,
            action="edit contact",
            target=conversation,
            detail=audit.name_fields(details),
        )
        return contact
