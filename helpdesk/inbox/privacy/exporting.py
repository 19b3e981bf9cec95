"""Her copy: a zip of her dossier and her media, made as it is sent so that no disk holds it."""

import io
import json
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.inbox.models import Attachment, Conversation
from helpdesk.inbox.privacy.dossier import Record, compile_dossier, name_file
from helpdesk.triage.serving import current_rules


class Export(NamedTuple):
    parts: Iterator[bytes]
    headers: dict[str, str]


class Spout(io.BytesIO):
    """Says that it cannot seek, so that `ZipFile` never goes back over what has been sent."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def export_contact(*, conversation_id: int, admin: User) -> Export:
    """Audits at once, then yields the zip a file at a time."""
    conversation = Conversation.objects.select_related("contact").get(pk=conversation_id)
    audit.record(actor=admin, action="export contact", target=conversation)
    headers = {
        "Content-Type": "application/zip",
        "Content-Disposition": f'attachment; filename="conversation-{conversation.pk}.zip"',
    }
    return Export(_write_zip(conversation, compile_dossier(conversation, current_rules())), headers)


def _write_zip(conversation: Conversation, dossier: Record) -> Iterator[bytes]:
    stored = Attachment.objects.filter(
        message__conversation=conversation, status=Attachment.Status.STORED
    )
    spout, now = Spout(), timezone.localtime().timetuple()[:6]
    with ZipFile(spout, "w") as archive:
        text = json.dumps(dossier, indent=2, ensure_ascii=False, default=_write_date)
        archive.writestr(ZipInfo("contact.json", now), text, ZIP_DEFLATED)
        for pk in stored.order_by("id").values_list("id", flat=True):
            # She may have been erased while the earlier files were being sent.
            if found := stored.filter(pk=pk).values_list("content_type", "content").first():
                content_type, content = found
                entry = ZipInfo(name_file(pk, content_type), now)
                archive.writestr(entry, content, ZIP_DEFLATED, compresslevel=1)
                yield spout.drain()
    yield spout.drain()


def _write_date(value: date) -> str:
    if isinstance(value, datetime):
        return timezone.localtime(value).isoformat(timespec="seconds")
    return value.isoformat()
