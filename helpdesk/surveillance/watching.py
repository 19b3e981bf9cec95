"""The worker's round: count, compare, alert."""

from datetime import date, timedelta

from django.db import transaction
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import one_at_a_time
from helpdesk.imports.models import Import
from helpdesk.surveillance.alerts import (
    Rise,
    email_new_alerts,
    find_rises,
    is_news,
    record_rises,
)
from helpdesk.surveillance.counting import (
    Reader,
    count_days,
    encode_since,
    take_reader,
    watched_syndromes,
)
from helpdesk.surveillance.counts import Counts
from helpdesk.surveillance.detectors import DETECTORS, LONGEST_MEMORY
from helpdesk.surveillance.models import CountedDay, Watch

DAYS_JUDGED = 7
"""Late messages can raise an alert for this long. An imported past raises none."""
DAYS_WATCHED = DAYS_JUDGED + LONGEST_MEMORY - 1

REREAD_EVERY = timedelta(minutes=10)
"""Nurses may change the model every minute. Only a new alert is worth rereading sooner."""


@one_at_a_time
def check_for_rises() -> None:
    is_encoded = encode_since(timezone.localdate() - timedelta(DAYS_WATCHED - 1))
    if reader := take_reader(with_meaning=is_encoded):
        _count_and_judge(reader)
    email_new_alerts()


@one_at_a_time
def count_older_days() -> None:
    """No alert rests on these, so they are corrected, but not reread by each new model."""
    until = timezone.localdate() - timedelta(DAYS_WATCHED)
    count_days(since=date(1900, 1, 1), until=until, reader=None)


@transaction.atomic
def choose_detector(*, detector: str, admin: User) -> None:
    Watch.objects.update_or_create(pk=1, defaults={"detector": detector})
    audit.record(actor=admin, action="choose detector", detail=DETECTORS[detector].name)


def _count_and_judge(reader: Reader) -> None:
    """A rise seen across two models' readings is checked again once one has read every day."""
    today, detector = timezone.localdate(), Watch.load().detector
    since = today - timedelta(DAYS_WATCHED - 1)
    for patience in (REREAD_EVERY, timedelta(0)):
        count_days(since=since, until=today, reader=reader, patience=patience)
        if _is_importing():
            return
        counts = Counts(today - timedelta(DAYS_JUDGED - 1), today)
        rises = _find_all(counts, detector, reader)
        if not CountedDay.objects.filter(day__range=(since, today)).exclude(reader=reader.stamp):
            record_rises(rises=rises, judged_since=counts.days[0], detector=detector)
            break
        if not any(map(is_news, rises)):
            break
    Watch.objects.update_or_create(pk=1, defaults={"checked_at": timezone.now()})


def _find_all(counts: Counts, detector: str, reader: Reader) -> list[Rise]:
    syndromes = watched_syndromes(reader.assessor.rules)
    return [
        rise for label in syndromes for rise in find_rises(counts, DETECTORS[detector], label.pk)
    ]


def _is_importing() -> bool:
    """Half a file can hold this week's messages and not yet their baseline."""
    at_work = Import.objects.filter(claimed_until__gt=timezone.now())
    return at_work.filter(status=Import.Status.IMPORTING).exists()
