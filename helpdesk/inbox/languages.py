"""Which language a message is in, and which is the mother's.

A language that a provider, a file, the register or a nurse has stated stands, and her messages
take it. Otherwise each is a vote, and `Contact.language_lead` says how far ahead her language is.
"""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, Q

from classifier import Detection
from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_learning
from helpdesk.bulk import update_all
from helpdesk.errors import RefusedError
from helpdesk.inbox.locking import lock_conversations, locked_conversation
from helpdesk.inbox.models import Action, Contact, Conversation, Message
from helpdesk.inbox.undo_log import end_undo
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.detection import detect_languages, language_label
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import LANGUAGE, Example
from helpdesk.triage.teaching import ExampleUpdate, teach
from helpdesk.triage.withdrawals import TAUGHT, withdrawn

LARGEST_VOTE, HEAD_START = 40, 20
"""In letters. After one full sentence, it takes two in another language to change hers."""

CHUNK = 1_000
MESSAGE_FIELDS = ("language", "is_language_guessed")
LANGUAGE_FIELDS = ("language", "language_lead")

Kind = Message.Kind
IN_HER_WORDS = {Kind.TEXT, Kind.EDIT, Kind.VOICE, Kind.AUDIO, Kind.IMAGE, Kind.VIDEO}
"""The text of other kinds, such as a menu choice, was written by the service or the provider."""


def detect(messages: Sequence[Message], assessor: Assessor) -> list[Detection]:
    texts = [
        each.text if each.kind in IN_HER_WORDS and not each.is_language_stated else ""
        for each in messages
    ]
    return detect_languages(texts, assessor)


def guess_language(message: Message, contact: Contact, detection: Detection) -> None:
    """Set the language of a message that came with none, and let it vote on the mother's."""
    # Close relatives are hard to tell apart in one message, so her own language gets any doubt.
    is_hers = contact.is_language_stated or contact.language in detection.candidates
    code = contact.language if is_hers else detection.language
    message.language, message.is_language_guessed = code or contact.language, True
    if not code or contact.is_language_stated:
        return
    vote, lead = min(detection.letters, LARGEST_VOTE), contact.language_lead or 0
    if code == contact.language:
        contact.language_lead = min(lead + vote, LARGEST_VOTE + HEAD_START)
    elif contact.language and vote <= lead:
        contact.language_lead = lead - vote
    else:
        contact.language, contact.language_lead = code, vote + HEAD_START


def detect_waiting(assessor: Assessor) -> None:
    """Look again at the messages that wait, after an upgrade, a correction or a new language."""
    unstated = Message.objects.filter(Q(language="") | Q(is_language_guessed=True), is_waiting=True)
    stated_for_her = ~Q(language="") & Q(
        language=F("conversation__contact__language"), conversation__contact__language_lead=None
    )
    ids = sorted(unstated.exclude(stated_for_her).values_list("id", flat=True))
    for start in range(0, len(ids), CHUNK):
        rows = unstated.only("conversation", "kind", "text", *MESSAGE_FIELDS).order_by("id")
        messages = list(rows.filter(pk__in=ids[start : start + CHUNK]))
        changed = {
            message: detection
            for message, detection in zip(messages, detect(messages, assessor), strict=True)
            if detection.language and message.language not in detection.candidates
        }
        if changed:
            with transaction.atomic():
                locked = lock_conversations(pk__in={each.conversation_id for each in changed})
                # Read again, in case one has been corrected, or moved by a merge, meanwhile.
                still = rows.filter(pk__in=[each.pk for each in changed], conversation__in=locked)
                _guess_again(locked, {each: changed[each] for each in still})


def correct_language(*, conversation_id: int, nurse: User, message_id: int, code: str) -> Message:
    """Say what a message is written in. That teaches the model, and settles a guess at hers."""
    languages = current_rules().languages
    if code not in languages:
        raise RefusedError("no_such_language", "This desk does not have that language.")
    label = language_label(code, languages[code])
    with locked_conversation(conversation_id) as conversation:
        message, contact = conversation.messages.get(pk=message_id), conversation.contact
        earlier = _correction_of(message)
        if earlier and earlier["label_id"] == label.pk and earlier["taught_by_id"] == nurse.pk:
            return message  # A second click must not take the place of the first in Undo.
        before = {
            "message_id": message.pk,
            "message": {name: getattr(message, name) for name in MESSAGE_FIELDS},
            "correction": earlier,
        }
        if not contact.is_language_stated or (earlier and contact.language == message.language):
            before["contact"] = {name: getattr(contact, name) for name in LANGUAGE_FIELDS}
            contact.state_language(code)
            contact.save(update_fields=LANGUAGE_FIELDS)
        message.language, message.is_language_guessed = code, False
        message.save(update_fields=MESSAGE_FIELDS)
        _teach(message, label.pk, nurse.pk)
        _offer_undo(conversation, nurse, before)
        detail = f"Message {message.pk}"
        audit.record(actor=nurse, action="correct language", target=conversation, detail=detail)
        return message


def revert_correction(conversation: Conversation, before: dict[str, Any]) -> None:
    """Undo `correct_language`. The caller holds the conversation's lock."""
    message = conversation.messages.filter(pk=before["message_id"]).first()
    if message is None:
        return
    hers = Contact.objects.filter(pk=conversation.contact_id, language=message.language)
    if "contact" in before:
        hers.update(**before["contact"])
    Message.objects.filter(pk=message.pk).update(**before["message"])
    if earlier := before["correction"]:
        _teach(message, earlier["label_id"], earlier["taught_by_id"])
        example = Example.objects.filter(source_id=message.pk, scheme=LANGUAGE)
        example.update(taught_at=earlier["taught_at"])
        example.filter(withdrawn(*TAUGHT)).update(is_withheld=True)
    else:
        _teach(message, None, None)


def _guess_again(conversations: Sequence[Conversation], changed: dict[Message, Detection]) -> None:
    contacts = {each.pk: each.contact for each in conversations}
    for message in changed:
        contact = contacts[message.conversation_id]
        if contact.language == message.language and not contact.is_language_stated:
            contact.language = ""  # Hers rested on the guess that is being replaced.
    for message, detection in changed.items():
        guess_language(message, contacts[message.conversation_id], detection)
    for conversation in conversations:
        conversation.revision += 1
    update_all(list(changed), MESSAGE_FIELDS)
    update_all(list(contacts.values()), LANGUAGE_FIELDS)
    update_all(conversations, ("revision",))


def _correction_of(message: Message) -> dict[str, Any] | None:
    examples = Example.objects.filter(source_id=message.pk, scheme=LANGUAGE, label__isnull=False)
    found = examples.values("label_id", "taught_by_id", "taught_at").first()
    return {**found, "taught_at": found["taught_at"].isoformat()} if found else None


def _teach(message: Message, label_id: int | None, nurse_id: int | None) -> None:
    teach([ExampleUpdate(message.pk, LANGUAGE, label_id, message.text, taught_by_id=nurse_id)])
    enqueue_learning()


def _offer_undo(conversation: Conversation, nurse: User, before: dict[str, Any]) -> None:
    end_undo(conversation)
    conversation.actions.create(
        nurse=nurse,
        kind=Action.Kind.LANGUAGE,
        seen=conversation.last_message_id or 0,
        row_changes={},
        decision_ids=[],
        case_before={},
        language_before=before,
    )
