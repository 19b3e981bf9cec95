"""What a restore must not undo, read from the desk that the backup replaces.

The default database is the backup. `replaced` is the alias of the other.
"""

import re
import sqlite3
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from django.contrib.sessions.models import Session
from django.db import DatabaseError, transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from helpdesk.accounts import audit
from helpdesk.accounts.models import ApiToken, AuditEntry, SignInRule, User
from helpdesk.bulk import update_all
from helpdesk.config.copying import desk_models, raise_last_ids, read_last_ids
from helpdesk.delivery.models import ErasedSender, OutgoingWebhook, UnparsedWebhook, WebhookEndpoint
from helpdesk.imports.models import Import
from helpdesk.inbox.kept_flags import keep_flags_of, recall_flags
from helpdesk.inbox.models import Channel, Contact, Conversation, KeptFlags, Message, Reply
from helpdesk.inbox.outbox import hold_reply, record_status
from helpdesk.privacy import erasing, retention
from helpdesk.privacy.holdings import find_conversations, find_unparsed_webhooks
from helpdesk.triage.models import TriageState

RESTORED = "restore backup"
UNFINISHED = (Reply.Status.HELD, Reply.Status.QUEUED, Reply.Status.SENDING, Reply.Status.UNKNOWN)
MAY_HAVE_GONE = "The desk was restored from a backup, and this may have gone already."
LOST = """\
No later state of this desk could be read, so nothing done since the backup is known. Erase again
any mother erased since, record any STOP, revoke tokens and deactivate people."""

# When the ids given out since the backup are unknown, those of the inbox's tables jump by more
# than any desk could have used. The others are given out by hand, a few at a time.
INBOX_GAP = 1_000_000
INBOX_GAP_PER_SECOND = 100
OTHER_GAP = 1_000


class Entry(NamedTuple):
    """An entry of the audit log. A desk that has a backup's last one is a later state of it."""

    at: datetime
    action: str


def find_last_entry(database: Path) -> Entry | None:
    """Read before the backup is upgraded, which may add entries of its own."""
    with closing(sqlite3.connect(database)) as backup:
        last = backup.execute("SELECT at, action FROM accounts_auditentry ORDER BY id DESC LIMIT 1")
        row = last.fetchone()
    return Entry(datetime.fromisoformat(row[0]).replace(tzinfo=UTC), row[1]) if row else None


def has_entry(entry: Entry | None, *, using: str) -> bool:
    return entry is not None and AuditEntry.objects.using(using).filter(**entry._asdict()).exists()


def carry_forward(*, replaced: str | None, last_entry: Entry | None) -> list[str]:
    """Call inside the restore's transaction. Returns what was, and was not, carried forward."""
    is_later = False
    OutgoingWebhook.objects.filter(status=OutgoingWebhook.Status.PENDING).update(
        status=OutgoingWebhook.Status.FAILED, problem=MAY_HAVE_GONE, is_in_flight=False
    )
    if replaced:
        with suppress(DatabaseError):
            raise_last_ids(read_last_ids(replaced))
            is_later = has_entry(last_entry, using=replaced)
    if replaced and last_entry and is_later:
        notes = _carry_all(replaced, last_entry)
    else:
        _skip_ids(since=last_entry.at if last_entry else timezone.now())
        notes = [LOST]
    if held := _hold_queued_replies():
        notes.append(f"Replies that were queued are held for a nurse: {held:,}.")
    Session.objects.all().delete()
    User.objects.update(active_at=None)
    # Processes on other hosts then drop the model and the rules that they hold.
    TriageState.change(lineage=uuid.uuid4(), rules_stamp=uuid.uuid4())
    audit.record(actor=None, action=RESTORED)
    return [*notes, "Everyone is signed out."]


def _carry_all(replaced: str, last_entry: Entry) -> list[str]:
    """Each part stands alone, so that damage to one table loses only its own part."""
    log = AuditEntry.objects.using(replaced)
    last_id = log.filter(**last_entry._asdict()).values("id")[:1]
    later = log.filter(id__gt=last_id).order_by("id")
    parts: dict[str, Callable[[], None]] = {
        "people and tokens": lambda: _carry_access(replaced),
        "channels": lambda: _carry_channels(replaced),
        "the audit log": lambda: _carry_entries(later),
        "erasures": lambda: _carry_erasures(replaced, later, last_entry.at),
        "opt-outs and safety warnings": lambda: _carry_flags(replaced),
        "which replies have gone": lambda: _carry_statuses(replaced),
        "webhooks": lambda: _carry_webhooks(replaced),
    }
    newest = Message.objects.aggregate(newest=Max("id", default=0))["newest"]
    failed = []
    for name, carry in parts.items():
        try:
            with transaction.atomic():
                carry()
        except DatabaseError:
            failed.append(name)
    notes = [f"Carried forward: {', '.join(name for name in parts if name not in failed)}."]
    if failed:
        notes.append(f"COULD NOT be read, so check them by hand: {', '.join(failed)}.")
    with suppress(DatabaseError):
        since = Message.objects.using(replaced).filter(id__gt=newest).count()
        notes.append(f"Messages that arrived after the backup, and are not in it: {since:,}.")
    return notes


def _skip_ids(*, since: datetime) -> None:
    seconds = max(int((timezone.now() - since).total_seconds()), 0)
    last_ids, raised = read_last_ids(), {}
    for options in (model._meta for model in desk_models() if model._meta.auto_field):
        is_busy = options.app_label == "inbox"
        gap = INBOX_GAP + INBOX_GAP_PER_SECOND * seconds if is_busy else OTHER_GAP
        raised[options.db_table] = last_ids.get(options.db_table, 0) + gap
    raise_last_ids(raised)


def _carry_access(replaced: str) -> None:
    """Who may sign in, and how, stays as it is now."""
    TOTPDevice.objects.all().delete()
    for model in (User, ApiToken, TOTPDevice, SignInRule):
        for row in model._base_manager.using(replaced).all():
            row.save(using="default")


def _carry_channels(replaced: str) -> None:
    """Providers go on calling the address, and signing with the secret, that they have now."""
    for channel in Channel.objects.using(replaced).all():
        if channel.settings and not Channel.objects.filter(pk=channel.pk).update(
            name=channel.name,
            is_active=channel.is_active,
            encrypted_settings=channel.encrypted_settings,
            hook_digest=channel.hook_digest,
        ):
            channel.save(using="default")


def _carry_entries(later: QuerySet[AuditEntry]) -> None:
    rows = later.values("at", "actor_id", "action", "target_type", "target_id", "detail")
    people = set(User.objects.values_list("id", flat=True))
    AuditEntry.objects.bulk_create(
        AuditEntry(**{**row, "actor_id": row["actor_id"] if row["actor_id"] in people else None})
        for row in rows
    )


def _carry_erasures(replaced: str, later: QuerySet[AuditEntry], backed_up_at: datetime) -> None:
    # Without these, an erased mother's messages would be fetched from the provider again.
    ErasedSender.objects.bulk_create(
        ErasedSender.objects.using(replaced).all(), ignore_conflicts=True
    )
    erased = set(map(int, later.filter(action=erasing.ERASED).values_list("target_id", flat=True)))
    for detail in later.filter(action=retention.ERASED).values_list("detail", flat=True):
        erased.update(map(int, re.findall(r"\d+", detail.partition(":")[2])))
    if not erased:
        return
    # After an earlier restore, a missing conversation need not have been erased.
    if not later.filter(action=RESTORED).exists():
        erased |= _find_joined_and_erased(replaced, known=erased)
    for pk in sorted(erased):
        if found := Conversation.objects.select_related("contact").filter(pk=pk).first():
            UnparsedWebhook.objects.filter(pk__in=find_unparsed_webhooks(found.contact)).delete()
            # What a mother has written since her erasure must still be fetched.
            erasing.delete_conversations([found], written_before=backed_up_at)
    # Any file that was still on its way in could bring one of them back.
    Import.objects.exclude(status__in=(Import.Status.DONE, Import.Status.FAILED)).delete()
    erasing.start_forgetting()


def _find_joined_and_erased(replaced: str, *, known: set[int]) -> set[int]:
    """Conversations that were joined to another, which the audit log names in their place."""
    ids = Conversation.objects.values_list("id", flat=True)
    found = set()
    for pk in set(ids) - set(ids.using(replaced)) - known:
        if not _lives_on(pk, replaced):
            audit.record(actor=None, action=erasing.ERASED, target=Conversation(pk=pk))
            found.add(pk)
    return found


def _lives_on(conversation_id: int, replaced: str) -> bool:
    """A mother is traced by her first message, or by her address if she has never written."""
    if first := Message.objects.filter(conversation=conversation_id).order_by("id").first():
        return Message.objects.using(replaced).filter(pk=first.pk).exists()
    address = Contact.objects.get(conversation=conversation_id).address
    has_address = Q(address=address) | Q(aliases__address=address)
    return Contact.objects.using(replaced).filter(has_address).exists()


def _carry_flags(replaced: str) -> None:
    KeptFlags.objects.bulk_create(
        KeptFlags.objects.using(replaced).all(),
        update_conflicts=True,
        unique_fields=["digest"],
        update_fields=["opted_out_at", "may_be_unsafe"],
    )
    _recall_kept_flags()
    chosen = Q(opted_out_at__isnull=False) | Q(opt_chosen_at__isnull=False)
    for now in Contact.objects.using(replaced).filter(chosen):
        same_number = find_conversations(now.address) if now.address else []
        restored = Contact.objects.filter(pk__in=[now.pk, *(c.contact_id for c in same_number)])
        is_found = restored.update(opted_out_at=now.opted_out_at, opt_chosen_at=now.opt_chosen_at)
        if not is_found and now.address and now.opted_out_at:
            # The backup does not know this mother.
            keep_flags_of(now.address, opted_out_at=now.opted_out_at)
    for flag in ("may_be_unsafe", "has_lost_baby", "may_have_lost_baby"):
        flagged = Conversation.objects.using(replaced).filter(**{flag: True})
        for pk, address in flagged.values_list("id", "contact__address"):
            is_found = Conversation.objects.filter(pk=pk).update(**{flag: True})
            if not is_found and address and flag == "may_be_unsafe":
                keep_flags_of(address, may_be_unsafe=True)


def _recall_kept_flags() -> None:
    """The backup may hold a mother of whom the replaced desk held only her flags."""
    rows = Conversation.objects.select_related("contact").order_by("id")
    last_id = 0
    while KeptFlags.objects.exists() and (batch := list(rows.filter(id__gt=last_id)[:500])):
        recalled = recall_flags(batch)
        update_all(recalled, ("may_be_unsafe",))
        update_all([each.contact for each in recalled], ("opted_out_at",))
        last_id = batch[-1].pk


def _carry_statuses(replaced: str) -> None:
    for pk in list(Reply.objects.filter(status__in=UNFINISHED).values_list("id", flat=True)):
        if now := Reply.objects.using(replaced).filter(pk=pk).first():
            sending = ("external_id", "reference", "attempts", "attempted_at", "next_call_at")
            Reply.objects.filter(pk=pk).update(**{name: getattr(now, name) for name in sending})
            record_status(reply_id=pk, status=now.status, problem=now.problem)


def _carry_webhooks(replaced: str) -> None:
    """What the platform has heard, and has yet to hear, is as the replaced desk knew it."""
    for model in (WebhookEndpoint, OutgoingWebhook):
        model.objects.all().delete()
    WebhookEndpoint.objects.bulk_create(WebhookEndpoint.objects.using(replaced).all())
    restored = set(Conversation.objects.values_list("id", flat=True))
    log = OutgoingWebhook.objects.using(replaced).all()
    OutgoingWebhook.objects.bulk_create(each for each in log if each.conversation_id in restored)


def _hold_queued_replies() -> int:
    ids = list(Reply.objects.filter(status=Reply.Status.QUEUED).values_list("id", flat=True))
    for pk in ids:
        hold_reply(reply_id=pk, reason=MAY_HAVE_GONE)
    return len(ids)
