"""Early warning's counts and alerts, for admins."""

from datetime import date, datetime, timedelta
from typing import Any, TypedDict

import numpy as np
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from helpdesk.accounts.access import CanSupervise, signed_in_user
from helpdesk.api.fields import IdField, TextField, validated
from helpdesk.api.pagination import CursorQuery, NewestFirstPagination, OffsetPagination, PageQuery
from helpdesk.api.representations import REFUSAL, list_schema, listing, schema_of
from helpdesk.surveillance.alerts import LONGEST_NOTE, acknowledge_alert
from helpdesk.surveillance.counts import ALL, MOST_DAYS, Counts
from helpdesk.surveillance.models import Alert
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Scheme

DEFAULT_DAYS = 30
EARLIEST = date(1900, 1, 1)


class CountData(TypedDict):
    day: date
    place: str | None
    contacts: int
    syndromes: dict[str, int]


class AlertData(TypedDict):
    id: int
    syndrome: str
    place: str | None
    wording: str
    since: date
    until: date
    count: int
    usual_low: int
    usual_high: int
    detector: str
    first_day: date
    last_day: date
    raised_at: datetime
    reopened_at: datetime | None
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    note: str
    earlier_notes: str


class CountQuery(PageQuery):
    since = serializers.DateField(required=False, help_text="By default, 30 days are given.")
    until = serializers.DateField(required=False, help_text="Included. By default, today.")
    place = TextField(required=False, max_length=150, help_text="One place, in any spelling.")
    by_place = serializers.BooleanField(default=False, help_text="A row for each place.")
    by_district = serializers.BooleanField(default=False, help_text="A row for each district.")
    offset = IdField(default=0, help_text="Given in `next`.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        until = attrs.setdefault("until", timezone.localdate())
        if min(until, attrs.get("since", until)) < EARLIEST:
            raise serializers.ValidationError(f"Dates must be in {EARLIEST.year} or later.")
        since = attrs.setdefault("since", until - timedelta(DEFAULT_DAYS - 1))
        if not 0 <= (until - since).days < MOST_DAYS:
            limit = f"`since` to `until` must cover from 1 to {MOST_DAYS} days."
            raise serializers.ValidationError({"since": limit})
        return attrs


class AlertQuery(CursorQuery):
    acknowledged = serializers.BooleanField(required=False, allow_null=True, default=None)


class AcknowledgementSerializer(serializers.Serializer[Any]):
    note = TextField(max_length=LONGEST_NOTE)


class SyndromeCounts(APIView):
    permission_classes = (CanSupervise,)

    @extend_schema(parameters=[CountQuery], responses={200: list_schema(schema_of(CountData))})
    def get(self, request: Request) -> Response:
        """Distinct contacts a day, in all and by syndrome. A day with none is left out."""
        query = validated(CountQuery, request.query_params)
        counts = Counts(query["since"], query["until"])
        places = _choose_places(counts, query)
        everyone = counts.daily(ALL, places)
        paginator = OffsetPagination()
        shown = paginator.paginate_queryset(np.argwhere(everyone.T).tolist(), request) or []
        first, last = (shown[0][0], shown[-1][0]) if shown else (0, 0)
        grids = {
            label.slug: counts.daily(label.pk, places, counts.days[first : last + 1])
            for label in current_rules().choices(Scheme.SYNDROME)
        }
        results = [
            CountData(
                day=counts.days[day],
                place=counts.places[places[row]] or None,
                contacts=int(everyone[row, day]),
                syndromes={slug: int(grid[row, day - first]) for slug, grid in grids.items()},
            )
            for day, row in shown
        ]
        return Response(listing(results, paginator.get_next_link()))


class Alerts(APIView):
    permission_classes = (CanSupervise,)

    @extend_schema(parameters=[AlertQuery], responses={200: list_schema(schema_of(AlertData))})
    def get(self, request: Request) -> Response:
        """One for each episode of a syndrome above its usual range, newest first."""
        query = validated(AlertQuery, request.query_params)
        alerts = Alert.objects.select_related("syndrome", "acknowledged_by")
        if query["acknowledged"] is not None:
            alerts = alerts.filter(acknowledged_at__isnull=not query["acknowledged"])
        paginator = NewestFirstPagination()
        page = paginator.paginate_queryset(alerts, request) or []
        return paginator.get_paginated_response([_describe(alert) for alert in page])


class Acknowledgement(APIView):
    permission_classes = (CanSupervise,)

    @extend_schema(
        request=AcknowledgementSerializer, responses={200: schema_of(AlertData), 409: REFUSAL}
    )
    def post(self, request: Request, pk: int) -> Response:
        """Acknowledge an alert with a note. 409 if a colleague already has."""
        note = validated(AcknowledgementSerializer, request.data)["note"]
        alert = acknowledge_alert(alert_id=pk, note=note, admin=signed_in_user(request))
        return Response(_describe(alert))


def _choose_places(counts: Counts, query: dict[str, Any]) -> list[int]:
    if (query["by_place"] or query["by_district"]) and "place" not in query:
        return counts.each_place(by_district=query["by_district"])
    place = counts.find_place(query.get("place", ""))
    return [] if place is None else [place]


def _describe(alert: Alert) -> AlertData:
    return AlertData(
        id=alert.pk,
        syndrome=alert.syndrome.slug,
        place=alert.place or None,
        wording=alert.wording,
        since=alert.since,
        until=alert.until,
        count=alert.count,
        usual_low=alert.usual_low,
        usual_high=alert.usual_high,
        detector=alert.detector,
        first_day=alert.first_day,
        last_day=alert.last_day,
        raised_at=alert.raised_at,
        reopened_at=alert.reopened_at,
        acknowledged_at=alert.acknowledged_at,
        acknowledged_by=alert.acknowledged_by.username if alert.acknowledged_by else None,
        note=alert.note,
        earlier_notes=alert.earlier_notes,
    )
