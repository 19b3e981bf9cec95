"""Taking messages in, listing them and labelling them."""

from collections.abc import Iterable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from helpdesk.accounts.access import IsStaff, IsStaffOrGateway, signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.api.fields import (
    IdField,
    LabelsSerializer,
    SentAtField,
    TextField,
    TimeField,
    validated,
)
from helpdesk.api.pagination import CursorQuery, NewestFirstPagination
from helpdesk.api.representations import (
    MessageData,
    describe_message,
    list_schema,
    listing,
    schema_of,
)
from helpdesk.inbox.cleaning import LONGEST_TEXT, clean_sender
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Message
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules, last_rules
from helpdesk.triage.rules import Rules

LARGEST_BATCH = 1_000
OPTIONAL: dict[str, Any] = {"required": False, "allow_blank": True, "allow_null": True}
MESSAGE = schema_of(MessageData)
ITEM_ERROR = {"type": "object", "properties": {"error": {"type": "object"}}, "required": ["error"]}
LOOKUPS = {
    "sender": "conversation__contact__address",
    "channel": "channel__name",
    "since": "written_at__gte",
    "until": "written_at__lt",
    "waiting": "is_waiting",
}


class IncomingSerializer(serializers.Serializer[Any]):
    sender = TextField(max_length=255, help_text="A phone number, or any other id.")
    text = TextField(max_length=LONGEST_TEXT, allow_blank=True, trim_whitespace=False)
    external_id = TextField(max_length=255, trim_whitespace=False, **OPTIONAL)
    sent_at = SentAtField(required=False, allow_null=True)
    language = TextField(max_length=35, **OPTIONAL)
    place = TextField(max_length=150, **OPTIONAL)

    def read(self, item: object) -> Incoming:
        if not isinstance(item, dict):
            raise serializers.ValidationError({"message": ["Must be an object."]})
        if item.get("sent_at") == "":
            item = {**item, "sent_at": None}
        values = self.to_internal_value(item)
        return Incoming(**{name: value for name, value in values.items() if value is not None})


class MessageQuery(CursorQuery):
    sender = TextField(required=False)
    conversation = IdField(required=False)
    channel = TextField(required=False, help_text="A channel's name.")
    external_id = TextField(required=False, trim_whitespace=False)
    band = serializers.ChoiceField([band.slug for band in Band], required=False)
    language = TextField(required=False)
    since = TimeField(required=False)
    until = TimeField(required=False)
    waiting = serializers.BooleanField(required=False, allow_null=True, default=None)


# Shared, since building its fields costs more than using them.
incoming_serializer = IncomingSerializer()


class Messages(APIView):
    def get_permissions(self) -> list[BasePermission]:
        return [IsStaffOrGateway() if self.request.method == "POST" else IsStaff()]

    @extend_schema(parameters=[MessageQuery], responses={200: list_schema(MESSAGE)})
    def get(self, request: Request) -> Response:
        """Messages received from every channel, newest first."""
        query = validated(MessageQuery, request.query_params)
        query["limit"] = query["cursor"] = None  # The paginator reads these; the rest are filters.
        if "sender" in query:
            query["sender"] = clean_sender(query["sender"])
        if "band" in query:
            query["band"] = Band.from_slug(query["band"])
        filters = {LOOKUPS.get(name, name): v for name, v in query.items() if v is not None}
        matching = Message.objects.filter(**filters).select_related("conversation__contact")
        paginator = NewestFirstPagination()
        page = paginator.paginate_queryset(matching, request) or []
        record_view(actor=signed_in_user(request), action="list messages")
        return paginator.get_paginated_response(_describe(page))

    @extend_schema(
        request=IncomingSerializer,
        responses={
            200: MESSAGE,
            201: {"anyOf": [MESSAGE, list_schema({"anyOf": [MESSAGE, ITEM_ERROR]})]},
        },
    )
    def post(self, request: Request) -> Response:
        """Take in one message, or a list of up to 1,000.

        A repeat (the same caller, sender, `external_id` and text) gives 200 and the first message.
        A list gives 201 and, in `results`, a message or an `error` for each item.
        """
        body: object = request.data
        poster = signed_in_user(request)
        if not isinstance(body, list):
            [received] = receive_messages(
                incoming=[incoming_serializer.read(body)], posted_by=poster
            )
            if received.is_new:  # It has only the labels that it was just scored with.
                return Response(
                    _describe([received.message], last_rules())[0], status.HTTP_201_CREATED
                )
            return Response(_describe([received.message])[0])
        if len(body) > LARGEST_BATCH:
            limit = f"A list may hold at most {LARGEST_BATCH:,} messages."
            raise serializers.ValidationError({"detail": limit})

        results: list[object] = [None] * len(body)
        accepted: dict[int, Incoming] = {}
        for index, item in enumerate(body):
            try:
                accepted[index] = incoming_serializer.read(item)
            except serializers.ValidationError as error:
                results[index] = {"error": error.detail}
        stored = receive_messages(incoming=[*accepted.values()], posted_by=poster)
        for index, message in zip(accepted, _describe(m for m, _ in stored), strict=True):
            results[index] = message
        return Response(listing(results), status.HTTP_201_CREATED)


class MessageLabels(APIView):
    @extend_schema(request=LabelsSerializer, responses={200: MESSAGE})
    def patch(self, request: Request, pk: int) -> Response:
        """Decide any of a message's labels. The model learns them, and unlearns the old ones."""
        labels = validated(LabelsSerializer, request.data)
        nurse = signed_in_user(request)
        message = relabel_message(message_id=pk, labels=labels, nurse=nurse)
        record_view(actor=nurse, action="view conversation", target=message.conversation)
        return Response(_describe([message])[0])


def _describe(messages: Iterable[Message], rules: Rules | None = None) -> list[MessageData]:
    rules = rules or current_rules()
    return [describe_message(each, each.conversation.contact.address, rules) for each in messages]
