"""What the API gives back. The OpenAPI schema is read from these same types.

They are plain dictionaries, because an output serializer would take longer over a list of 1,000
messages than storing them does. Input is checked by serializers, which sit beside their views.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, TypedDict

from drf_spectacular.plumbing import resolve_type_hint

from helpdesk.inbox.cases import open_cases
from helpdesk.inbox.models import Case, Conversation, Message, Reply
from helpdesk.inbox.questions import last_replies
from helpdesk.inbox.thanks import only_thanks
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules

BAND_SLUGS = {band.value: band.slug for band in Band}
SCHEMES = tuple(Scheme.values)


class LabelSlugs(TypedDict):
    urgency: str | None
    topic: str | None
    syndrome: str | None


class MessageData(TypedDict):
    id: int
    conversation: int
    sender: str | None
    text: str
    kind: str
    external_id: str | None
    sent_at: datetime | None
    received_at: datetime
    language: str
    place: str
    band: str
    risk: float | None
    danger_signs: list[str]
    labels: LabelSlugs
    decided: list[str]


class OpenCaseData(TypedDict):
    id: int
    band: str
    opened_at: datetime
    check_back_at: datetime


class CaseData(OpenCaseData):
    conversation: int
    nurse: str | None
    referred_to: str
    outcome: str | None
    note: str
    closed_at: datetime | None


class RowData(TypedDict):
    conversation: int
    sender: str | None
    status: str
    band: str
    risk: float | None
    waiting_since: datetime | None
    due_at: datetime | None
    owner: str | None
    escalated_to: str | None
    snoozed_until: datetime | None
    danger_signs: list[str]
    may_be_unsafe: bool
    has_lost_baby: bool
    may_have_lost_baby: bool
    opted_out: bool
    case: OpenCaseData | None
    is_check: bool
    is_backlog: bool
    last_message: int | None
    last_reply: str | None
    is_acknowledgement: bool
    messages: list[MessageData]


class AnswerData(TypedDict):
    id: int
    title: str
    text: str
    language: str


class ReplyData(TypedDict):
    id: int
    conversation: int
    to: str | None
    text: str
    status: str
    problem: str
    created_at: datetime


class Refusal(TypedDict):
    code: str
    detail: str


def describe_message(message: Message, sender: str | None, rules: Rules) -> MessageData:
    """`labels` holds decisions where there are any, named in `decided`, and else suggestions."""
    topic, syndrome = message.shown_topic_id, message.shown_syndrome_id
    return {
        "id": message.pk,
        "conversation": message.conversation_id,
        "sender": message.sent_from or sender,
        "text": message.text,
        "kind": message.kind,
        "external_id": message.external_id or None,
        "sent_at": message.sent_at,
        "received_at": message.received_at,
        "language": message.language,
        "place": message.place,
        "band": BAND_SLUGS[message.band],
        "risk": message.risk,
        "danger_signs": [sign.slug for sign in rules.named_signs(message.signs)],
        "labels": {
            "urgency": None if message.band == Band.REVIEW else BAND_SLUGS[message.band],
            "topic": rules.labels[topic].slug if topic else None,
            "syndrome": rules.labels[syndrome].slug if syndrome else None,
        },
        "decided": [scheme for scheme in SCHEMES if message.decided_label_id(scheme)],
    }


def describe_rows(conversations: Iterable[Conversation], rules: Rules) -> list[RowData]:
    conversations = list(conversations)
    waiting = defaultdict(list)
    messages = Message.objects.filter(is_waiting=True, conversation__in=conversations)
    for message in messages.order_by("written_at", "id"):
        waiting[message.conversation_id].append(message)
    followed = [each for each in conversations if each.case_band is not None]
    cases = {case.conversation_id: case for case in open_cases().filter(conversation__in=followed)}
    replies, thanks = last_replies(conversations, rules), set(only_thanks(conversations, rules))
    return [
        {
            "conversation": row.pk,
            "sender": row.contact.address,
            "status": row.status,
            "band": BAND_SLUGS[row.band],
            "risk": row.risk,
            "waiting_since": row.waiting_since,
            "due_at": row.due_at,
            "owner": row.holder.username if row.holder else None,
            "escalated_to": row.escalated_to.username if row.escalated_to else None,
            "snoozed_until": row.snoozed_until,
            "danger_signs": [sign.slug for sign in rules.named_signs(row.signs)],
            "may_be_unsafe": row.may_be_unsafe,
            "has_lost_baby": row.has_lost_baby,
            "may_have_lost_baby": row.may_have_lost_baby,
            "opted_out": row.contact.opted_out_at is not None,
            "case": _describe_open_case(cases[row.pk]) if row.pk in cases else None,
            "is_check": row.is_check,
            "is_backlog": row.is_backlog,
            "last_message": row.last_message_id,
            "last_reply": replies[row.pk].text if row.pk in replies else None,
            "is_acknowledgement": row in thanks,
            "messages": [describe_message(m, row.contact.address, rules) for m in waiting[row.pk]],
        }
        for row in conversations
    ]


def _describe_open_case(case: Case) -> OpenCaseData:
    return {
        "id": case.pk,
        "band": BAND_SLUGS[case.band],
        "opened_at": case.opened_at,
        "check_back_at": case.check_back_at,
    }


def describe_case(case: Case) -> CaseData:
    return {
        **_describe_open_case(case),
        "conversation": case.conversation_id,
        "nurse": case.nurse.username if case.nurse else None,
        "referred_to": case.referred_to,
        "outcome": case.outcome or None,
        "note": case.note,
        "closed_at": case.closed_at,
    }


def describe_reply(reply: Reply) -> ReplyData:
    return {
        "id": reply.pk,
        "conversation": reply.conversation_id,
        "to": reply.conversation.contact.address,
        "text": reply.text,
        "status": reply.status,
        "problem": reply.problem,
        "created_at": reply.created_at,
    }


def listing(results: Sequence[object], next_page: str | None = None) -> dict[str, object]:
    """The body of every list, paged or not."""
    return {"results": results, "next": next_page}


def schema_of(data_type: object) -> dict[str, Any]:
    schema: dict[str, Any] = resolve_type_hint(data_type)  # type: ignore[no-untyped-call]
    return schema


def list_schema(item: dict[str, Any], **more: dict[str, Any]) -> dict[str, Any]:
    properties = {
        "results": {"type": "array", "items": item},
        "next": {"type": "string", "format": "uri", "nullable": True},
        **more,
    }
    return {"type": "object", "properties": properties, "required": list(properties)}


ROW, REPLY, REFUSAL = schema_of(RowData), schema_of(ReplyData), schema_of(Refusal)
