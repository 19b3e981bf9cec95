"""Taking a person's labels back from the model, restoring them, and rebuilding it.

An example is withheld while any withdrawal in force covers it, so overlapping withdrawals can be
restored in any order. Messages keep their labels, except as `model_admin.withdrawn_labels` says.
"""

import time
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_learning, enqueue_on_commit
from helpdesk.errors import RefusedError
from helpdesk.triage.model_cache import request_rebuild
from helpdesk.triage.models import Example, Withdrawal
from helpdesk.triage.teaching import withhold_starter_examples
from helpdesk.wording import count_of

CHUNK = 5_000
PAUSE_SECONDS = 0.05
"""Between chunks. SQLite has one writer, and messages must keep arriving."""

NEWEST_SHOWN = 10
TAUGHT = ("taught_by", "taught_at")


class Preview(NamedTuple):
    by_label: dict[int, int]
    already_withdrawn: int
    newest: list[Example]

    @property
    def total(self) -> int:
        return sum(self.by_label.values())


def span_days(since: date, until: date) -> tuple[datetime, datetime]:
    """The first and last moments of these days, in the programme's time zone."""
    zone = timezone.get_current_timezone()
    return (
        datetime.combine(since, datetime.min.time(), zone),
        datetime.combine(until, datetime.max.time(), zone),
    )


def preview_withdrawal(*, teacher: User, since: date, until: date) -> Preview:
    examples = _covered(_draft(teacher, since, until))
    tallies = examples.values_list("label").annotate(
        every=Count("*"), withheld=Count("id", filter=Q(is_withheld=True))
    )
    return Preview(
        {label_id: every for label_id, every, _ in tallies},
        sum(withheld for _, _, withheld in tallies),
        list(examples.select_related("label").order_by("-id")[:NEWEST_SHOWN]),
    )


@transaction.atomic
def withdraw_labels(*, teacher: User, since: date, until: date, admin: User) -> Withdrawal:
    """Withdraw the labels that a person gave on these days. Later ones are learned as usual.

    Withdrawing the same days again adds any new labels to that withdrawal, so one Restore ends it.
    """
    _lock(teacher.pk)
    withdrawal = _draft(teacher, since, until)
    withdrawal.made_by, withdrawal.examples = admin, _covered(withdrawal).count()
    if not withdrawal.examples:
        raise RefusedError("nothing_taught", f"{teacher} taught nothing on those days.")
    in_force = Withdrawal.objects.filter(teacher=teacher, restored_at=None)
    for earlier in in_force.filter(first_moment=withdrawal.first_moment):
        if timezone.localdate(earlier.last_moment) == timezone.localdate(withdrawal.last_moment):
            if not _covered(withdrawal).exclude(earlier.covers(*TAUGHT)).exists():
                return earlier
            withdrawal.pk = earlier.pk
    withdrawal.save()
    detail = f"{count_of(withdrawal.examples, 'label')} by {teacher.username}, {since} to {until}"
    audit.record(actor=admin, action="withdraw labels", target=withdrawal, detail=detail)
    _begin_applying(teacher.pk)
    return withdrawal


@transaction.atomic
def restore_labels(*, withdrawal_id: int, admin: User) -> Withdrawal:
    """End a withdrawal. Whatever another one still covers stays withdrawn."""
    withdrawal = Withdrawal.objects.get(pk=withdrawal_id)
    _lock(withdrawal.teacher_id)
    in_force = Withdrawal.objects.filter(pk=withdrawal_id, restored_at=None)
    if in_force.update(restored_at=timezone.now(), is_applied=False):
        audit.record(actor=admin, action="restore labels", target=withdrawal)
        _begin_applying(withdrawal.teacher_id)
    return withdrawal


def finish_withdrawals() -> None:
    """Apply the rest of any that were too large for one request."""
    unfinished = Withdrawal.objects.filter(is_applied=False)
    for teacher_id in set(unfinished.values_list("teacher", flat=True)):
        while not _apply_chunk(teacher_id):
            time.sleep(PAUSE_SECONDS)


def withdrawn(person: str, moment: str) -> Q:
    """The rows that a withdrawal in force covers, given their fields for who and when."""
    return _any_of(Withdrawal.objects.filter(restored_at=None), person, moment)


@transaction.atomic
def set_starter_examples(*, withheld: bool, admin: User) -> int:
    """Withdraw every starter example, or restore them. Returns how many changed."""
    if changed := withhold_starter_examples(withheld=withheld):
        action = "withdraw starter examples" if withheld else "restore starter examples"
        audit.record(actor=admin, action=action, detail=count_of(changed, "example"))
        enqueue_learning()
    return changed


@transaction.atomic
def start_rebuild(*, admin: User) -> None:
    request_rebuild()
    audit.record(actor=admin, action="rebuild model")
    enqueue_learning()


def _draft(teacher: User, since: date, until: date) -> Withdrawal:
    first, last = span_days(since, until)
    return Withdrawal(teacher=teacher, first_moment=first, last_moment=min(last, timezone.now()))


def _covered(withdrawal: Withdrawal) -> QuerySet[Example]:
    return Example.objects.filter(withdrawal.covers(*TAUGHT)).exclude(label=None)


def _any_of(withdrawals: Iterable[Withdrawal], person: str, moment: str) -> Q:
    spans = (withdrawal.covers(person, moment) for withdrawal in withdrawals)
    return Q(Q(pk__in=()), *spans, _connector=Q.OR)


def _lock(teacher_id: int) -> None:
    """One person's withdrawals change one at a time. The lock does not stop them labelling."""
    User.objects.select_for_update(no_key=True).get(pk=teacher_id)


def _begin_applying(teacher_id: int) -> None:
    enqueue_on_commit("helpdesk.model_admin.tasks.rerank_withdrawn_labels")
    if not _apply_chunk(teacher_id):
        enqueue_on_commit("helpdesk.triage.tasks.apply_withdrawals")


@transaction.atomic
def _apply_chunk(teacher_id: int) -> bool:
    """Withhold or restore some of a person's examples. Returns whether all are now done."""
    _lock(teacher_id)
    withdrawals = Withdrawal.objects.filter(teacher=teacher_id)
    covered = _any_of(withdrawals.filter(restored_at=None), *TAUGHT)
    taught = Example.objects.filter(taught_by=teacher_id)
    room = CHUNK
    for outdated, withheld in ((taught.filter(covered), True), (taught.exclude(covered), False)):
        outdated = outdated.exclude(is_withheld=withheld)
        ids = list(outdated.values_list("id", flat=True)[:room])
        outdated.filter(pk__in=ids).update(is_withheld=withheld)
        room -= len(ids)
    enqueue_learning()
    if room:
        withdrawals.update(is_applied=True)
    return room > 0
