"""Pairing each suggestion made on arrival with the label that a nurse then gave.

The two sources are read apart. A message labelled in the queue and later in the blind sample
counts once in each, and a later change made with the suggestion in view never alters the sample.
"""

from collections.abc import Collection, Iterable, Iterator
from datetime import date, datetime
from itertools import groupby
from math import ceil
from operator import attrgetter
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet, Subquery, TextChoices
from django.db.models.lookups import IsNull

from helpdesk.inbox.labelling import standing_decisions
from helpdesk.inbox.models import Case, Decision, Message
from helpdesk.reports.listing import Listed
from helpdesk.review.questions import LAPSES_AFTER
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.withdrawals import span_days, withdrawn

MOST_MESSAGES = 3_000
"""Beyond about this many, only every nth message is read."""

MOST_MISSES = 200
Kind = Decision.Kind


class Source(TextChoices):
    BLIND = "blind", "Random sample"
    QUEUE = "queue", "Everyday labels"


class Comparison(NamedTuple):
    """What the model said on arrival, beside the label that a nurse then gave."""

    message_id: int
    label_id: int
    kind: str
    written_at: datetime
    language: str
    arrival_band: int
    arrival_risk: float | None
    arrival_topic_id: int | None


class Evidence(NamedTuple):
    comparisons: list[Comparison]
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
    if source == Source.BLIND:
        ids, one_in = _thin(_blind_labels(first, last), "message_id")
    else:
        ids, one_in = _thin(_judged_between(first, last), "id")
    comparisons = _read_comparisons(ids, source, scheme)
    return Evidence([each for each in comparisons if first <= each.written_at <= last], one_in)


def list_misses(since: date, until: date, rules: Rules) -> tuple[list[Miss], bool]:
    """The newest urgent messages that arrived unflagged, and whether there may be older ones."""
    now_urgent, once_urgent = _find_misses(since, until, rules)
    newest = (
        list(now_urgent.order_by("-written_at").values_list("id", flat=True)[:MOST_MISSES]),
        list(once_urgent.order_by("-made_at").values_list("message", flat=True)[:MOST_MISSES]),
    )
    messages = Message.objects.in_bulk({*newest[0], *newest[1]})
    misses = {
        each.message_id: Miss(messages[each.message_id], rules.urgency_bands[each.label_id], source)
        for source, each in _called_urgent(list(messages), rules)
    }
    listed = sorted(misses.values(), key=attrgetter("message.written_at"), reverse=True)
    return listed[:MOST_MISSES], max(len(listed), *map(len, newest)) >= MOST_MISSES


def count_misses(
    since: date, until: date, rules: Rules, *, places: Collection[str] | None = None
) -> int:
    """How many `list_misses` would give if it had no limit, from these typed places or from all.

    Most have only ever been plainly called urgent, so only the others' histories are read.
    """
    now_urgent, once_urgent = _find_misses(since, until, rules, places)
    is_plain = Q(kind__in=(Kind.CHANGED, Kind.BLIND), label__in=rules.alarming_ids)
    doubts = Decision.objects.filter(message=OuterRef("pk"), scheme=Scheme.URGENCY).exclude(
        is_plain & ~withdrawn("made_by", "made_at")
    )
    listed = now_urgent.aggregate(ids=Listed("id"), doubted=Listed(Exists(doubts)))
    has_doubts = dict(zip(listed["ids"], listed["doubted"], strict=True))
    plain = {pk for pk, is_doubted in has_doubts.items() if not is_doubted}
    others = {*has_doubts, *once_urgent.values_list("message", flat=True)} - plain
    return len(plain) + len({each.message_id for _, each in _called_urgent(sorted(others), rules)})


def _find_misses(
    since: date, until: date, rules: Rules, places: Collection[str] | None = None
) -> tuple[QuerySet[Message], QuerySet[Decision]]:
    """Unflagged messages that are urgent now, and the blind labels of those that ever were.

    Where the two sources differ, the message itself holds only the later label.
    """
    first, last = span_days(since, until)
    is_unflagged = Q(arrival_band__gt=Band.URGENT, joined_band=None)
    if places is not None:
        is_unflagged &= Q(place__in=places)
    now_urgent = _judged_between(first, last).filter(
        is_unflagged, ~_was_raised(), band__lte=Band.URGENT
    )
    urgent = Decision.objects.filter(
        message=OuterRef("message"), scheme=Scheme.URGENCY, label__in=rules.alarming_ids
    )
    unflagged = Message.objects.filter(
        is_unflagged, pk=OuterRef("message"), written_at__range=(first, last)
    )
    # PostgreSQL would make `Exists` a join, and read all the span's messages to find these few.
    return now_urgent, _blind_labels(first, last).filter(
        IsNull(Subquery(urgent.values("message")[:1]), False),
        IsNull(Subquery(unflagged.values("id")), False),
    )


def _called_urgent(ids: list[int], rules: Rules) -> Iterator[tuple[Source, Comparison]]:
    for start in range(0, len(ids), MOST_MESSAGES):
        for source in (Source.QUEUE, Source.BLIND):
            some = _read_comparisons(ids[start : start + MOST_MESSAGES], source, Scheme.URGENCY)
            yield from ((source, each) for each in some if each.label_id in rules.alarming_ids)


def _judged_between(first: datetime, last: datetime) -> QuerySet[Message]:
    live = Message.objects.filter(is_history=False, urgency__isnull=False)
    return live.filter(written_at__range=(first, last))


def _blind_labels(first: datetime, last: datetime) -> QuerySet[Decision]:
    """The blind labels of all messages written in this span, and of some written near it."""
    blind = Decision.objects.filter(kind=Kind.BLIND, scheme=Scheme.URGENCY)
    return blind.filter(made_at__range=(first, last + LAPSES_AFTER))


def _thin(rows: QuerySet[Any], field: str) -> tuple[list[int], int]:
    """The message ids that divide by a number chosen to leave few enough, and that number.

    Counting a year's rows takes as long as thinning them, so a first thinning estimates the count.
    """

    def take(one_in: int) -> list[int]:
        spread = rows.alias(rest=F(field) % one_in).filter(rest=0)
        return list(spread.values_list(field, flat=True))

    newest = Message.objects.aggregate(newest=Max("id", default=1))["newest"]
    coarsest = ceil(newest / MOST_MESSAGES)
    ids = take(coarsest)
    one_in = max(ceil(len(ids) * coarsest / MOST_MESSAGES), 1)
    return (ids, coarsest) if 2 * one_in > coarsest else (take(one_in), one_in)


def _was_raised() -> Q:
    """Follow-ups whose band came from the mother's case or the nurse's question."""
    graver_case = Case.objects.filter(
        Q(closed_at=None) | Q(closed_at__gte=OuterRef("received_at")),
        conversation=OuterRef("conversation"),
        opened_at__lte=OuterRef("received_at"),
        band__lt=OuterRef("arrival_band"),
    )
    return Q(is_follow_up=True) & (Q(question_band__isnull=False) | Q(Exists(graver_case)))


def _read_comparisons(ids: list[int], source: Source, scheme: str) -> Iterator[Comparison]:
    decisions = Decision.objects.filter(message__in=ids, scheme=scheme, message__is_history=False)
    is_urgency = scheme == Scheme.URGENCY
    if is_urgency and source == Source.QUEUE:
        # The nurse judged the mother's situation there, and the model only the words.
        decisions = decisions.exclude(message__in=Message.objects.filter(_was_raised(), pk__in=ids))
    is_withdrawn = models.Case(
        models.When(withdrawn("made_by", "made_at"), then=True), default=False
    )
    rows = (
        decisions.annotate(is_withdrawn=is_withdrawn)
        .order_by("message", "id")
        .values_list(
            *("message_id", "label_id", "kind"),
            *(f"message__{name}" for name in Comparison._fields[3:]),
            *("scheme", "is_withdrawn", "covers_through", "judged_ids", "message__joined_band"),
            named=True,
        )
    )
    for _, history in groupby(rows, attrgetter("message_id")):
        if decision := _choose(history, source):
            comparison = Comparison._make(decision[: len(Comparison._fields)])
            if counted := _allow_for_joining(comparison, decision) if is_urgency else comparison:
                yield counted


def _allow_for_joining(comparison: Comparison, decision: Any) -> Comparison | None:
    """Where several messages were flagged only together, a label on the row is compared with that.

    A label on one unflagged part is left out. So is a confirmed row whose joined band was never
    recorded, as in version 0.1.0.
    """
    joined_band = decision.message__joined_band
    if joined_band is not None and decision.covers_through:
        return comparison._replace(arrival_band=joined_band, arrival_risk=None)
    is_part = joined_band is not None or (decision.judged_ids and decision.kind == Kind.CONFIRMED)
    return None if is_part and comparison.arrival_band > Band.URGENT else comparison


def _choose(history: Iterable[Any], source: Source) -> Any:
    """The source's latest decision that still counts, if there is one."""
    for decision in reversed(list[Any](standing_decisions(history))):
        if decision.label_id is None:
            return None
        if (decision.kind == Kind.BLIND) == (source == Source.BLIND):
            return None if decision.is_withdrawn or decision.kind == Kind.IMPORTED else decision
    return None
