"""Pairing each suggestion made on arrival with the label that a nurse then gave.

The two sources are read apart. A message labelled in the queue and later in the blind sample
counts once in each, and a later change made with the suggestion in view never alters the sample.
"""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import groupby
from math import ceil
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, OuterRef, QuerySet, TextChoices, When

from helpdesk.inbox.decisions import standing_decisions
from helpdesk.inbox.models import Decision, Message
from helpdesk.inbox.review.blind_sample import RECENT
from helpdesk.inbox.withdrawing import span_days, withdrawn
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules

MOST_MESSAGES = 6_000
"""Beyond this, every second or third message and so on is read, so a page stays quick."""

MOST_MISSES = 200
Kind = Decision.Kind


class Source(TextChoices):
    BLIND = "blind", "Random sample"
    QUEUE = "queue", "Everyday labels"


class Verdict(NamedTuple):
    message_id: int
    label_id: int
    kind: str
    written_at: datetime
    language: str
    arrival_band: int
    arrival_risk: float | None
    arrival_topic_id: int | None


class Evidence(NamedTuple):
    verdicts: list[Verdict]
    one_in: int
    """1 if every message was read."""


class Miss(NamedTuple):
    message: Message
    band: int
    source: Source


def gather_evidence(
    source: Source, since: date, until: date, scheme: str = Scheme.URGENCY
) -> Evidence:
    first, last = span_days(since, until)
    ids: QuerySet[Any]
    if source == Source.BLIND:
        blind = _blind_since(first)
        one_in = _thinning(blind.filter(made_at__lte=last + RECENT))
        ids = blind.alias(rest=F("message_id") % one_in).values("message")
    else:
        judged = _judged_between(first, last)
        one_in = _thinning(judged)
        ids = judged.alias(rest=F("id") % one_in).values("id")
    verdicts = _read_verdicts(ids.filter(rest=0) if one_in > 1 else ids, source, scheme)
    return Evidence([each for each in verdicts if first <= each.written_at <= last], one_in)


def list_misses(since: date, until: date, rules: Rules) -> tuple[list[Miss], bool]:
    """The newest urgent messages that arrived unflagged, and whether there may be older ones."""
    first, last = span_days(since, until)
    urgent = {pk: band for pk, band in rules.urgency_bands.items() if band <= Band.URGENT}
    now_urgent = _judged_between(first, last).filter(
        arrival_band__gt=Band.URGENT, band__lte=Band.URGENT
    )
    # Where the two sources differ, the message itself holds only the later label.
    once_urgent = _blind_since(first).filter(
        Exists(Decision.objects.filter(message=OuterRef("message"), label__in=urgent)),
        message__arrival_band__gt=Band.URGENT,
    )
    newest = (
        list(now_urgent.order_by("-written_at").values_list("id", flat=True)[:MOST_MISSES]),
        list(
            once_urgent.filter(made_at__lte=last + RECENT)
            .order_by("-made_at")
            .values_list("message", flat=True)[:MOST_MISSES]
        ),
    )
    messages = Message.objects.in_bulk({*newest[0], *newest[1]})
    misses = {
        verdict.message_id: Miss(messages[verdict.message_id], urgent[verdict.label_id], source)
        for source in (Source.QUEUE, Source.BLIND)
        for verdict in _read_verdicts(list(messages), source, Scheme.URGENCY)
        if verdict.label_id in urgent and first <= verdict.written_at <= last
    }
    listed = sorted(misses.values(), key=attrgetter("message.written_at"), reverse=True)
    return listed[:MOST_MISSES], max(len(listed), *map(len, newest)) >= MOST_MISSES


def _judged_between(first: datetime, last: datetime) -> QuerySet[Message]:
    live = Message.objects.filter(is_history=False, urgency__isnull=False)
    return live.filter(written_at__range=(first, last))


def _blind_since(first: datetime) -> QuerySet[Decision]:
    return Decision.objects.filter(kind=Kind.BLIND, scheme=Scheme.URGENCY, made_at__gte=first)


def _thinning(rows: QuerySet[Any]) -> int:
    return max(ceil(rows.count() / MOST_MESSAGES), 1)


def _read_verdicts(ids: Iterable[Any], source: Source, scheme: str) -> Iterator[Verdict]:
    is_withdrawn = Case(When(withdrawn("made_by", "made_at"), then=True), default=False)
    rows = (
        Decision.objects.filter(message__in=ids, scheme=scheme, message__is_history=False)
        .annotate(is_withdrawn=is_withdrawn)
        .order_by("message", "id")
        .values_list(
            *("message_id", "label_id", "kind"),
            *(f"message__{name}" for name in Verdict._fields[3:]),
            *("scheme", "is_withdrawn"),
            named=True,
        )
    )
    for _, history in groupby(rows, attrgetter("message_id")):
        if decision := _choose(history, source):
            yield Verdict._make(decision[: len(Verdict._fields)])


def _choose(history: Iterable[Any], source: Source) -> Any:
    """The source's latest decision that still counts, if there is one."""
    for decision in reversed(list[Any](standing_decisions(history))):
        if decision.label_id is None:
            return None
        if (decision.kind == Kind.BLIND) == (source == Source.BLIND):
            return None if decision.is_withdrawn or decision.kind == Kind.IMPORTED else decision
    return None
