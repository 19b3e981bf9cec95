"""Erasing a mother. Her rows go at once; the worker then takes her words out of the model."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_learning
from helpdesk.delivery.missed import remember_erased
from helpdesk.delivery.models import PendingReport, UnparsedWebhook
from helpdesk.errors import RefusedError
from helpdesk.imports.importing import discard_import, forget_file_names
from helpdesk.imports.models import Import
from helpdesk.inbox.kept_flags import keep_flags
from helpdesk.inbox.locking import lock_conversation
from helpdesk.inbox.models import Contact, Conversation, Desk, Message, Reply
from helpdesk.inbox.search_index import empty_search_index
from helpdesk.privacy.holdings import find_unparsed_webhooks, newest_message_id
from helpdesk.privacy.wiping import empty_log
from helpdesk.triage.rules import announce_rule_change
from helpdesk.triage.teaching import forget, request_purge

ERASED = "erase contact"
"""The audit log's action. A restore reads these entries to erase the same mothers again."""


def erase_contact(
    *, conversation_id: int, admin: User, seen: int, despite_waiting: bool = False
) -> None:
    """Erase a mother for good. `seen` is her newest message that the admin knows of.

    A message that arrives meanwhile is never lost. If it locks the conversation first, the erasure
    is refused; if not, it starts a new conversation.
    """
    webhook_ids = find_unparsed_webhooks(Contact.objects.get(conversation=conversation_id))
    with transaction.atomic():
        conversation = lock_conversation(conversation_id)
        _require_erasable(conversation, seen, despite_waiting)
        state = "while waiting" if conversation.is_open else "closed"
        detail = f"Messages: {conversation.messages.count():,}; {state}"
        audit.record(actor=admin, action=ERASED, target=conversation, detail=detail)
        UnparsedWebhook.objects.filter(pk__in=webhook_ids).delete()
        delete_conversations([conversation])
        start_forgetting()
    for job_id in unimported_files().values_list("id", flat=True):
        discard_import(job_id=job_id)
    transaction.on_commit(empty_log, robust=True)  # The worker does too, but may be down.


def delete_conversations(
    conversations: Sequence[Conversation],
    *,
    purge_within: timedelta = timedelta(),
    written_before: datetime | None = None,
) -> None:
    """The caller holds their locks, and calls `start_forgetting` after its last batch."""
    contacts = [conversation.contact for conversation in conversations]
    keep_flags(conversations)
    remember_erased(contacts, until=written_before or timezone.now())
    forget_file_names()
    messages = Message.objects.filter(conversation__in=conversations)
    forget(messages.values_list("id", flat=True), purge_within=purge_within)
    # A provider's id for a reply can hold the mother's number.
    sent = Reply.objects.filter(conversation__in=conversations).exclude(external_id="")
    PendingReport.objects.filter(external_id__in=sent.values("external_id")).delete()
    Contact.objects.filter(pk__in=[contact.pk for contact in contacts]).delete()
    empty_search_index()
    Desk.change(erased_at=timezone.now())


def start_forgetting() -> None:
    """Have the model purged now, and every process drop the texts that it remembers."""
    request_purge()
    announce_rule_change()
    enqueue_learning()


def unimported_files() -> QuerySet[Import]:
    """Uploads that await a go-ahead. Any may name the mother, and a search takes minutes."""
    return Import.objects.filter(status__in=(Import.Status.CHECKING, Import.Status.CHECKED))


def is_importing() -> bool:
    return Import.objects.filter(status=Import.Status.IMPORTING).exists()


def _require_erasable(conversation: Conversation, seen: int, despite_waiting: bool) -> None:
    if seen < newest_message_id(conversation):
        raise RefusedError(
            "written_again", "She has written again, so nothing was erased. Read her message first."
        )
    if conversation.is_open and not despite_waiting:
        raise RefusedError(
            "still_waiting", "She is still waiting for a nurse. Confirm that you mean to erase her."
        )
    if conversation.case_band is not None and not despite_waiting:
        raise RefusedError("open_case", "She has an open case. Confirm that you mean to erase her.")
    if is_importing():
        raise RefusedError(
            "importing", "A file is being imported, and could bring her back. Wait until it ends."
        )
