"""A mother's copy of all that is held on her: a zip of her records, in words, and her media.

It is made as it is sent, so that no copy is left on the server.
"""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import AuditEntry, User
from helpdesk.inbox.clinics import describe_place
from helpdesk.inbox.models import (
    Attachment,
    ComplaintRecord,
    Conversation,
    Decision,
    JoinedVector,
    ReplyReview,
)
from helpdesk.inbox.models.messages import SHOWN_TYPES
from helpdesk.privacy.holdings import find_unparsed_webhooks
from helpdesk.review.models import Review
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Example
from helpdesk.triage.rules import Rules

Record = dict[str, Any]

FILE_ENDINGS = {**SHOWN_TYPES, "application/pdf": "pdf", "audio/amr": "amr", "video/3gpp": "3gp"}


class StreamBuffer(io.BytesIO):
    """Says that it cannot seek, so that `ZipFile` never goes back over what has been sent."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def export_contact(*, conversation_id: int, admin: User) -> StreamingHttpResponse:
    """Audits at once, then yields the zip a file at a time."""
    conversation = Conversation.objects.select_related("contact").get(pk=conversation_id)
    audit.record(actor=admin, action="export contact", target=conversation)
    name = f"conversation-{conversation.pk}.zip"
    return StreamingHttpResponse(
        _write_zip(conversation, describe_contact(conversation, current_rules())),
        content_type="application/zip",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def describe_contact(conversation: Conversation, rules: Rules) -> Record:
    contact = conversation.contact
    waits = _read(
        conversation.waits.all(),
        "started_at ended_at outcome language place",
        urgency="band",
        topic="topic__name",
        nurse="nurse__display_name",
    )
    cases = _read(
        conversation.cases.all(),
        "opened_at check_back_at referred_to outcome note closed_at",
        urgency="band",
        nurse="nurse__display_name",
        closed_by="closed_by__display_name",
    )
    return {
        "exported_at": timezone.now(),
        "contact": {
            **_pick(contact, "address name language place due_on baby_born_on registered_on"),
            "is_language_detected": bool(contact.language) and not contact.is_language_stated,
            "clinic": describe_place(contact.place),
            **_pick(contact, "opted_out_at opt_chosen_at"),
            "other_addresses": _read(contact.aliases.all(), "address held_until"),
            "changes_by_imports": _read(contact.import_changes.all(), "is_new fields"),
            "channels": _read(
                contact.routes.all(),
                "via number user_id record_id link_id written_at",
                channel="channel__name",
            ),
        },
        "conversation": _pick(
            conversation,
            "id status waiting_since snoozed_until may_be_unsafe has_lost_baby may_have_lost_baby",
        ),
        "messages": _describe_messages(conversation, rules),
        "meaning_of_messages_together": _write_vector(
            JoinedVector.objects.filter(pk=conversation.pk)
            .values_list("numbers", flat=True)
            .first()
        ),
        "replies": _read(
            conversation.replies.all(), "created_at text status problem", by="author__display_name"
        ),
        "replies_from_earlier_systems": _read(
            conversation.past_replies.all(), "created_at text external_id"
        ),
        "notes": _read(
            conversation.notes.all(), "created_at kind text reached_her", by="author__display_name"
        ),
        "unsent_drafts": _read(conversation.drafts.all(), "text", by="author__display_name"),
        "events": _read(
            conversation.events.all(),
            "created_at kind detail",
            by="actor__display_name",
            colleague="colleague__display_name",
        ),
        "cases": [{**case, "urgency": rules.band_name(case["urgency"])} for case in cases],
        "waits": [{**wait, "urgency": rules.band_name(wait["urgency"])} for wait in waits],
        "second_looks": _read(
            conversation.second_looks.all(),
            "made_at kind detail cleared_at",
            nurse="nurse__display_name",
            cleared_by="cleared_by__display_name",
        ),
        "sent_to_our_platform": _read(
            conversation.outgoing_webhooks.all(), "created_at type outcome status"
        ),
        "audit_log": _read(
            AuditEntry.objects.filter(
                target_type=Conversation._meta.label_lower, target_id=str(conversation.pk)
            ),
            "at action",
            by="actor__display_name",
        ),
        # Only counted: they are about a nurse's work, and were written for that nurse alone.
        "reviews_of_replies": ReplyReview.objects.filter(reply__conversation=conversation).count(),
        # Only counted: one call may hold several mothers' messages.
        "unread_webhook_calls": len(find_unparsed_webhooks(contact)),
    }


def _name_file(attachment_id: int, content_type: str) -> str:
    """Never the name that came with it, which anyone could have chosen."""
    return f"media/{attachment_id}.{FILE_ENDINGS.get(content_type, 'bin')}"


def _describe_messages(conversation: Conversation, rules: Rules) -> list[Record]:
    message_ids = conversation.messages.values("id")
    parts = {
        "attachments": _read(
            Attachment.objects.filter(message__in=message_ids),
            "message id description latitude longitude content_type status",
        ),
        "decisions": _read(
            Decision.objects.filter(message__in=message_ids),
            "message made_at scheme kind",
            label="label__name",
            by="made_by__display_name",
        ),
        "reviews": _read(
            Review.objects.filter(message__in=message_ids),
            "message made_at scheme kind",
            label="label__name",
            by="nurse__display_name",
        ),
        "complaint": _read(
            ComplaintRecord.objects.filter(message__in=message_ids),
            "message referred_at referred_to resolved_at resolution",
            referred_by="referred_by__display_name",
            resolved_by="resolved_by__display_name",
        ),
        "taught_to_the_model": _read(
            Example.objects.filter(source_id__in=message_ids, label__isnull=False),
            "scheme is_withheld",
            message="source_id",
            label="label__name",
        ),
    }
    for attachment in parts["attachments"]:
        name = _name_file(attachment.pop("id"), attachment["content_type"])
        attachment["file"] = name if attachment["status"] == Attachment.Status.STORED else None
    by_message: defaultdict[tuple[int, str], list[Record]] = defaultdict(list)
    for part, records in parts.items():
        for record in records:
            by_message[record.pop("message"), part].append(record)

    messages = _read(
        conversation.messages.all(),
        "id text kind sent_at received_at sent_from external_id quoted_id language place risk",
        is_language_detected="is_language_guessed",
        second_id="alias__external_id",
        channel="channel__name",
        urgency="band",
        urgency_on_arrival="arrival_band",
        danger_signs="signs",
        suggested_topic="suggested_topic__name",
        suggested_syndrome="suggested_syndrome__name",
        meaning="vector__numbers",
    )
    for message in messages:
        for key in ("urgency", "urgency_on_arrival"):
            message[key] = rules.band_name(message[key])
        message["danger_signs"] = [sign.name for sign in rules.named_signs(message["danger_signs"])]
        message["meaning"] = _write_vector(message["meaning"])
        message |= {part: by_message[message["id"], part] for part in parts}
    return messages


def _read(rows: QuerySet[Any], fields: str, **renamed: str) -> list[Record]:
    """Each row, oldest first, as its named fields and then the renamed ones."""
    names = [*fields.split(), *renamed]
    values = rows.order_by("id").values_list(*fields.split(), *renamed.values())
    return [dict(zip(names, row, strict=True)) for row in values]


def _pick(record: object, fields: str) -> Record:
    return {field: getattr(record, field) for field in fields.split()}


def _write_zip(conversation: Conversation, records: Record) -> Iterator[bytes]:
    stored = Attachment.objects.filter(
        message__conversation=conversation, status=Attachment.Status.STORED
    )
    buffer, now = StreamBuffer(), timezone.localtime().timetuple()[:6]
    with ZipFile(buffer, "w") as archive:
        text = json.dumps(records, indent=2, ensure_ascii=False, default=_write_date)
        archive.writestr(ZipInfo("contact.json", now), text, ZIP_DEFLATED)
        for pk in stored.order_by("id").values_list("id", flat=True):
            # The mother may have been erased while the earlier files were being sent.
            if found := stored.filter(pk=pk).values_list("content_type", "content").first():
                content_type, content = found
                entry = ZipInfo(_name_file(pk, content_type), now)
                archive.writestr(entry, content, ZIP_DEFLATED, compresslevel=1)
                yield buffer.drain()
    yield buffer.drain()


def _write_vector(numbers: bytes | memoryview | None) -> str | None:
    return " ".join(map(str, memoryview(numbers).cast("b"))) if numbers else None


def _write_date(value: date) -> str:
    if isinstance(value, datetime):
        return timezone.localtime(value).isoformat(timespec="seconds")
    return value.isoformat()
