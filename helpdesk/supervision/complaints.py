"""The messages behind the charts of complaints and mistreatment, and what is done about each."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from django.db import transaction
from django.db.models import TextChoices
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.clinics import Directory
from helpdesk.inbox.locking import lock_conversation
from helpdesk.inbox.models import ComplaintRecord, Message
from helpdesk.reports import feedback
from helpdesk.reports.periods import whole_days
from helpdesk.triage.rules import Rules

NEW = "new"


class Step(TextChoices):
    REFERRED = "referred"
    RESOLVED = "resolved"


NOTE_FIELDS = {Step.REFERRED.value: "referred_to", Step.RESOLVED.value: "resolution"}


class Complaint(NamedTuple):
    message: Message
    clinic: str
    is_mistreatment: bool
    record: ComplaintRecord | None


def find_complaints(
    since: date,
    until: date,
    rules: Rules,
    *,
    kind: str = "",
    clinic: str | None = None,
    district: str | None = None,
) -> dict[int, str]:
    """Each message's id, newest first, with its last `Step` or `NEW`.

    An empty `clinic` or `district` asks for the messages whose own is not known.
    """
    sources = []
    if kind != feedback.MISTREATMENT and (topic := feedback.find_topic(feedback.COMPLAINT, rules)):
        sources += feedback.messages_about(topic, since, until, rules)
    if kind != feedback.COMPLAINT:
        sources.append(feedback.mistreatment_reports(since, until, rules))
    if not kind:  # A later change of topic must not drop one that someone is following up.
        referred = ComplaintRecord.objects.exclude(referred_at=None).values("message")
        days = whole_days(since, until).on("written_at")
        sources.append(Message.objects.filter(pk__in=referred, **days))
    rows = {row for each in sources for row in each.values_list("written_at", "id", "place")}

    clinics = Directory()
    places = {place for *_, place in rows}
    if clinic is not None:
        places = {place for place in places if clinics.key_of(place) == clinics.key_of(clinic)}
    if district is not None:
        places = {place for place in places if clinics.district_of(place) == district}

    steps: dict[int, str] = {}
    for step in Step.values:
        taken = ComplaintRecord.objects.filter(**{f"{step}_at__isnull": False})
        steps |= dict.fromkeys(taken.values_list("message", flat=True), step)
    return {
        pk: steps.get(pk, NEW) for _, pk, place in sorted(rows, reverse=True) if place in places
    }


def load_complaints(message_ids: Sequence[int], rules: Rules) -> list[Complaint]:
    people = ("complaint_record__referred_by", "complaint_record__resolved_by")
    messages = Message.objects.select_related("conversation__contact", *people).in_bulk(message_ids)
    clinics = Directory()
    return [
        Complaint(
            message,
            clinics.name_of(message.place),
            feedback.mistreatment_sign(rules) in message.signs,
            getattr(message, "complaint_record", None),
        )
        for message in filter(None, map(messages.get, message_ids))
    ]


@transaction.atomic
def mark_complaint(
    *, message_id: int, supervisor: User, step: str, note: str = "", take_back: bool = False
) -> None:
    """Mark a complaint as referred, with to whom, or as resolved, with how. Or take that back."""
    conversation = lock_conversation(Message.objects.get(pk=message_id).conversation_id)
    record, _ = ComplaintRecord.objects.get_or_create(message_id=message_id)
    fields, note = (f"{step}_by", f"{step}_at", NOTE_FIELDS[step]), clean_text(note).strip()
    marked_by, _, earlier_note = (getattr(record, field) for field in fields)
    if (marked_by, earlier_note) == ((None, "") if take_back else (supervisor, note)):
        return  # A double click.
    if marked_by and not take_back:
        raise RefusedError("changed_since", f"{marked_by} has already marked it as {step}.")
    values = (None, None, "") if take_back else (supervisor, timezone.now(), note)
    ComplaintRecord.objects.filter(pk=record.pk).update(**dict(zip(fields, values, strict=True)))
    action = f"{'unmark' if take_back else 'mark'} complaint {step}"
    audit.record(actor=supervisor, action=action, target=conversation, detail=str(record))
