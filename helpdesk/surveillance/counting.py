"""Keeping each day's counts true to its messages.

A message keeps the suggestion of whichever model last scored it. Counting those would show a rise
whenever the model learned to move a common phrase to another syndrome. So one copy of the model
reads all the recent days, and each message gets a `Reading`.

Intake, relabelling and erasure do nothing for these counts. The worker compares each day's
readings with its messages, and counts the day again if they differ.
"""

import copy
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from helpdesk.bulk import insert_rows
from helpdesk.encoder import EncoderError
from helpdesk.inbox.clinics import place_key
from helpdesk.inbox.models import Message
from helpdesk.inbox.refining import OLDER_AT_ONCE, encode_messages
from helpdesk.inbox.vectors import message_vectors, without_vectors
from helpdesk.reports.periods import count_by_day, whole_days
from helpdesk.surveillance.models import CountedDay, DailyCount, Reading
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import Label, ModelVersion, Scheme, TriageState
from helpdesk.triage.rules import Rules
from helpdesk.triage.shortfalls import NO_SYNDROME

BATCHES_PER_ROUND = 15
ENCODED_WITHIN = timedelta(seconds=10)

READINGS_PER_WRITE = 500
"""Each write commits alone. SQLite has one writer, and messages must keep arriving."""


class Row(NamedTuple):
    """A `Reading` as bare values, since a busy day has many thousands."""

    message_id: int
    conversation_id: int
    place: str
    place_key: str
    suggested_id: int | None
    chosen_id: int | None
    syndrome_id: int | None


class Reader(NamedTuple):
    """A copy of the syndrome model that does not change while the worker counts."""

    stamp: str
    """Equal for two readers only if they read every text alike."""
    assessor: Assessor

    def read(self, texts: Mapping[int, str]) -> list[int | None]:
        """The syndrome of each text, given by message id: 0 for none, or None if scoring failed."""
        if Scheme.SYNDROME in self.assessor.shortfalls:
            return [0] * len(texts)
        vectors = message_vectors(list(texts), self.assessor.encoder)
        no_signs = [()] * len(texts)
        assessments = self.assessor.assess(list(texts.values()), no_signs, vectors=vectors)
        return [assessment.syndrome.label_id for assessment in assessments]


def take_reader(*, with_meaning: bool = False) -> Reader | None:
    """None while the model is being published or rebuilt. The next round will try again."""
    version = _published_version()
    serving = current_assessor()
    with serving.lock:  # New versions are applied to the serving model in place.
        model = copy.deepcopy(serving.models.get(Scheme.SYNDROME))
    if model is None or version != _published_version():
        return None
    offered = sorted(label.pk for label in serving.rules.choices(Scheme.SYNDROME))
    encoder = serving.encoder if with_meaning else ""
    assessor = Assessor(
        serving.rules,
        {Scheme.SYNDROME: model},
        shortfalls=serving.shortfalls,
        encoder=encoder,
        baselines=serving.baselines,
    )
    stamp = hashlib.blake2b(repr((version, offered, encoder)).encode(), digest_size=16).hexdigest()
    return Reader(stamp, assessor)


def encode_since(day: date) -> bool:
    """Give some of these days' messages their vectors. Returns whether all then have one.

    Reading this week by meaning and its baseline by words would show a rise that is not there.
    """
    if not (encoder := TriageState.load().encoder_in_use):
        return False
    written = Message.objects.filter(**whole_days(day, timezone.localdate()).on("written_at"))
    lacking = without_vectors(written, encoder)
    try:
        batches = range(BATCHES_PER_ROUND)
        return any(encode_messages(lacking, encoder) < OLDER_AT_ONCE for _ in batches)
    except EncoderError:  # The worker reports it. Another host may be doing the work.
        return not lacking.filter(received_at__lt=timezone.now() - ENCODED_WITHIN).exists()


def watched_syndromes(rules: Rules) -> list[Label]:
    return [label for label in rules.choices(Scheme.SYNDROME) if label.slug != NO_SYNDROME]


def merged_syndromes(rules: Rules) -> dict[int, int]:
    """Each merged syndrome's id, and the id of the one that it now counts under."""
    return {
        pk: rules.follow_merges(pk).pk
        for pk, label in rules.labels.items()
        if label.scheme == Scheme.SYNDROME and label.merged_into_id
    }


def count_days(
    *, since: date, until: date, reader: Reader | None, patience: timedelta = timedelta(0)
) -> None:
    """Recount the days that have changed, and those last read by another model than `reader`.

    Another model's reading is left for as long as `patience`. With no reader, a message keeps
    the reading that it has, or else takes the suggestion stored with it.
    """
    merges = merged_syndromes(current_rules())
    sizes = count_by_day(Message, "written_at", since, until)
    counted = {each.day: each for each in CountedDay.objects.filter(day__range=(since, until))}
    before_merge = set(DailyCount.objects.filter(syndrome__in=merges).values_list("day", flat=True))

    for day in sorted(sizes.keys() | counted.keys(), reverse=True):
        last = counted.get(day) or CountedDay(day=day, read_at=timezone.now())
        is_new_reader = reader is not None and reader.stamp != last.reader
        if (
            last.claimed_at
            or last.messages != sizes.get(day)
            or day in before_merge
            or (is_new_reader and timezone.now() - last.read_at >= patience)
            or _has_changed_messages(day)
        ):
            _count_day(last, reader, merges)


def _published_version() -> object:
    """Changes with the syndrome model alone, and not with each urgency that a nurse confirms."""
    steps = ModelVersion.objects.filter(scheme=Scheme.SYNDROME).order_by("-number")
    return TriageState.objects.values_list("lineage", Subquery(steps.values("number")[:1])).get()


def _written_on(day: date) -> QuerySet[Message]:
    return Message.objects.filter(**whole_days(day, day).on("written_at"))


def _has_changed_messages(day: date) -> bool:
    """Whether any is new, was relabelled or placed, or moved when two mothers were merged."""
    current = Reading.objects.alias(chosen_or_0=Coalesce("chosen", 0)).filter(
        message=OuterRef("pk"),
        day=day,
        conversation_id=OuterRef("conversation"),
        place=OuterRef("place"),
        chosen_or_0=Coalesce(OuterRef("syndrome"), 0),
    )
    return _written_on(day).filter(~Exists(current)).exists()


def _count_day(counted: CountedDay, reader: Reader | None, merges: dict[int, int]) -> None:
    """Read with no lock held. What changes meanwhile is noticed in the next round."""
    day, now = counted.day, timezone.now()
    # If this worker is stopped from here on, the next round reads and counts the day afresh.
    CountedDay(day=day, claimed_at=now, reader="", read_at=counted.read_at).save()
    readings = Reading.objects.filter(day=day)
    stored = {row[0]: Row(*row) for row in readings.values_list(*Row._fields)}
    fields = ("id", "conversation", "place", "text", "syndrome", "suggested_syndrome")
    messages = list(_written_on(day).order_by("written_at").values_list(*fields))

    known: dict[int, int | None] = {pk: row.suggested_id or 0 for pk, row in stored.items()}
    if reader and reader.stamp != counted.reader:
        known, counted.read_at = {}, now
    if reader:
        unread = {pk: text for pk, _, _, text, _, _ in messages if pk not in known}
        known.update(zip(unread, reader.read(unread), strict=True))

    rows = []
    for pk, conversation_id, place, _, chosen, on_record in messages:
        suggested = on_record if known.get(pk) is None else known[pk] or None
        syndrome = chosen or suggested
        syndrome = syndrome and merges.get(syndrome, syndrome)
        rows.append(Row(pk, conversation_id, place, place_key(place), suggested, chosen, syndrome))

    _store_readings(day, [row for row in rows if stored.get(row.message_id) != row])
    counts = _daily_counts(day, rows)
    with transaction.atomic():
        if not CountedDay.objects.filter(day=day, claimed_at=now).update(claimed_at=None):
            return  # Another worker began later, so its counts are the newer.
        if stored.keys() - {row.message_id for row in rows}:
            readings.exclude(message__in=_written_on(day)).delete()
        DailyCount.objects.filter(day=day).delete()
        insert_rows(DailyCount, ("day", "place", "syndrome_id", "mothers"), counts)
        counted.messages, counted.claimed_at = len(rows), None
        counted.reader = reader.stamp if reader else ""
        if rows:
            counted.save()
        else:
            counted.delete()


def _store_readings(day: date, rows: Sequence[Row]) -> None:
    for start in range(0, len(rows), READINGS_PER_WRITE):
        Reading.objects.bulk_create(
            [Reading(day=day, **row._asdict()) for row in rows[start : start + READINGS_PER_WRITE]],
            update_conflicts=True,
            unique_fields=["message"],
            update_fields=["day", *Row._fields[1:]],
        )


def _daily_counts(day: date, rows: Sequence[Row]) -> list[tuple[date, str, int | None, int]]:
    """Different mothers for each place and syndrome, and for all of either."""
    # Least common first, so that each key ends with its commonest spelling.
    spellings = reversed(Counter(row.place for row in rows).most_common())
    names = {place_key(place): place for place, _ in spellings}
    seen = {
        (place, syndrome_id, row.conversation_id)
        for row in rows
        for place in ("", names[row.place_key])
        for syndrome_id in (None, row.syndrome_id)
    }
    mothers = Counter((place, syndrome_id) for place, syndrome_id, _ in seen)
    return [(day, place, syndrome_id, count) for (place, syndrome_id), count in mothers.items()]
