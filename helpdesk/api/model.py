"""Scoring texts, the model's status and its labels."""

from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from helpdesk.api.fields import TextField, validated
from helpdesk.api.messages import LARGEST_BATCH
from helpdesk.api.representations import list_schema, listing, schema_of
from helpdesk.inbox.cleaning import LONGEST_TEXT
from helpdesk.triage.model_cache import ModelStatus, current_assessor, current_rules, model_status
from helpdesk.triage.models import Scheme
from helpdesk.triage.prediction import Prediction, predict


class TextsSerializer(serializers.Serializer[Any]):
    texts = serializers.ListField(
        child=TextField(max_length=LONGEST_TEXT, allow_blank=True, trim_whitespace=False),
        max_length=LARGEST_BATCH,
    )


class LabelData(TypedDict):
    scheme: str
    slug: str
    name: str
    description: str


class Predict(APIView):
    @extend_schema(request=TextsSerializer, responses={200: list_schema(schema_of(Prediction))})
    def post(self, request: Request) -> Response:
        """Score texts exactly as the queue would on arrival, and store nothing."""
        texts = validated(TextsSerializer, request.data)["texts"]
        return Response(listing(predict(texts, current_assessor())))


class Model(APIView):
    @extend_schema(responses={200: schema_of(ModelStatus)})
    def get(self, request: Request) -> Response:
        """The published version, and how many examples are learned and waiting."""
        return Response(model_status())


class Labels(APIView):
    @extend_schema(responses={200: list_schema(schema_of(LabelData))})
    def get(self, request: Request) -> Response:
        """Every label that can be chosen."""
        rules = current_rules()
        labels = [
            LabelData(scheme=scheme, slug=each.slug, name=each.name, description=each.description)
            for scheme in Scheme.values
            for each in rules.choices(scheme)
        ]
        return Response(listing(labels))
