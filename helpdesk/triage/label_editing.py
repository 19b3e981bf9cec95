"""What admins do to labels. Each change is audited, and every process follows it.

A refusal is a `ValidationError` worded for the admin. Nothing is changed by it.
"""

import itertools
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model
from django.utils import timezone
from django.utils.text import slugify

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.triage.bands import URGENCIES, Band
from helpdesk.triage.models import Label, Policy, Scheme
from helpdesk.triage.rules import announce_rule_change

EDITABLE_SCHEMES = (Scheme.TOPIC, Scheme.SYNDROME)
MOST_LABELS = 200
LONGEST_SLUG_STEM = 50
LONGEST_TARGET_MINUTES = 30 * 24 * 60


@contextmanager
def changing_rules() -> Iterator[None]:
    """One transaction, which locks `TriageState` so that admins change rules one at a time."""
    with transaction.atomic():
        announce_rule_change()
        yield


@changing_rules()
def add_label(
    *,
    scheme: str,
    name: str,
    admin: User | None,
    description: str = "",
    minimum_band: int | None = None,
) -> Label:
    if scheme not in EDITABLE_SCHEMES:
        raise ValidationError("The three urgencies are fixed.")
    others = list(Label.objects.filter(scheme=scheme))
    _require_room(scheme)
    label = Label(
        scheme=scheme,
        slug=_free_slug(name, scheme, {other.slug for other in others}),
        name=_tidy(name),
        description=_tidy(description),
        minimum_band=minimum_band,
        position=max((other.position for other in others), default=-1) + 1,
    )
    _validate(label, others)
    label.save()
    audit.record(actor=admin, action="add label", target=label, detail=f"{scheme} “{label}”")
    return label


@changing_rules()
def edit_label(
    *, label_id: int, name: str, description: str, admin: User, minimum_band: int | None = None
) -> Label:
    """The slug stays, so programs and files that use it go on working."""
    label = _load_editable(label_id)
    changes = _assign(
        label, name=_tidy(name), description=_tidy(description), minimum_band=minimum_band
    )
    _validate(label, list(Label.objects.filter(scheme=label.scheme)))
    _save(label, changes, "edit label", admin)
    return label


@changing_rules()
def move_label(*, label_id: int, places: int, admin: User) -> Label:
    """Move a label down the nurses' list, or up it if `places` is negative."""
    label = _load_in_use(label_id)
    order = list(Label.objects.filter(scheme=label.scheme, is_retired=False))
    was = order.index(label)
    order.insert(max(was + places, 0), order.pop(was))
    for position, each in enumerate(order):
        each.position = position
    Label.objects.bulk_update(order, ["position"])
    label = order[order.index(label)]
    if label.position != was:
        detail = f"“{label}” from place {was + 1} to {label.position + 1}"
        audit.record(actor=admin, action="move label", target=label, detail=detail)
    return label


@changing_rules()
def retire_label(*, label_id: int, admin: User | None) -> Label:
    """Stop offering and suggesting a label. The model keeps its counts, in case it is restored."""
    label = _load_editable(label_id)
    if not label.is_retired:
        label.is_retired = True
        label.save(update_fields=["is_retired"])
        audit.record(actor=admin, action="retire label", target=label, detail=f"“{label}”")
    return label


@changing_rules()
def restore_label(*, label_id: int, admin: User | None) -> Label:
    label = _load_editable(label_id)
    _require_unmerged(label)
    if label.is_retired:
        _require_room(label.scheme)
        label.is_retired = False
        label.save(update_fields=["is_retired"])
        audit.record(actor=admin, action="restore label", target=label, detail=f"“{label}”")
    return label


@changing_rules()
def mark_merged(*, label_id: int, into_id: int, admin: User) -> Label:
    """The first step of `label_merging.merge_label`, which also moves the label's uses."""
    label, into = _load_editable(label_id), _load_in_use(into_id)
    if label.merged_into == into:
        return label  # A double click.
    _require_unmerged(label)
    if into == label or into.scheme != label.scheme:
        raise ValidationError(f"Choose another {label.scheme} to merge it into.")
    label.is_retired, label.merged_into, label.merged_at = True, into, timezone.now()
    label.save(update_fields=["is_retired", "merged_into", "merged_at"])
    audit.record(actor=admin, action="merge label", target=label, detail=f"“{label}” into “{into}”")
    return label


@changing_rules()
def edit_urgencies(*, names: Mapping[Band, str], minutes: Mapping[Band, int], admin: User) -> None:
    """Rename the three urgencies, and set the response targets of all four bands."""
    if not all(1 <= minutes[band] <= LONGEST_TARGET_MINUTES for band in Band):
        raise ValidationError("Enter targets between 1 minute and 30 days.")
    for higher, lower in pairwise(URGENCIES):
        if minutes[higher] > minutes[lower]:
            refusal = "A higher urgency cannot have a longer target than a lower one."
            raise ValidationError({f"{higher.slug}_minutes": refusal})

    labels = {band: Label.objects.get(scheme=Scheme.URGENCY, slug=band.slug) for band in URGENCIES}
    changes = {
        label: _assign(label, name=_tidy(names[band]), target_minutes=minutes[band])
        for band, label in labels.items()
    }
    review = Label(scheme=Scheme.URGENCY, name=Band.REVIEW.label)
    for label in changes:
        _validate(label, [*changes, review])
        _save(label, changes[label], "edit label", admin)
    policy = Policy.load()
    _save(policy, _assign(policy, review_target_minutes=minutes[Band.REVIEW]), "edit policy", admin)


@changing_rules()
def set_miss_cost(*, miss_cost: int, admin: User) -> None:
    policy = Policy.load()
    changes = _assign(policy, miss_cost=miss_cost)
    policy.clean_fields()
    _save(policy, changes, "edit policy", admin)


def _load_editable(label_id: int) -> Label:
    label = Label.objects.get(pk=label_id)
    if label.scheme not in EDITABLE_SCHEMES:
        raise ValidationError("The three urgencies are fixed.")
    return label


def _load_in_use(label_id: int) -> Label:
    label = _load_editable(label_id)
    if label.is_retired:
        raise ValidationError(f"“{label}” is no longer in use.")
    return label


def _require_unmerged(label: Label) -> None:
    if label.merged_into:
        raise ValidationError(f"“{label}” has been merged into “{label.merged_into}”, for good.")


def _require_room(scheme: str) -> None:
    if Label.objects.filter(scheme=scheme, is_retired=False).count() >= MOST_LABELS:
        raise ValidationError(f"A desk can use {MOST_LABELS} {scheme}s. Retire or merge one first.")


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _fold(name: str) -> str:
    """What a reader sees of a name. Done here because SQLite ignores case in ASCII alone."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(filter(str.isprintable, folded)).strip()


def _free_slug(name: str, scheme: str, taken: set[str]) -> str:
    stem = slugify(name)[:LONGEST_SLUG_STEM].strip("-_")
    if not any(map(str.isalpha, stem)):
        stem = f"{scheme}-{stem or len(taken) + 1}"[:LONGEST_SLUG_STEM]
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(slug for slug in itertools.chain([stem], numbered) if slug not in taken)


def _validate(label: Label, others: list[Label]) -> None:
    if not _fold(label.name) or "\0" in label.name:
        raise ValidationError({"name": "Enter a name."})
    label.clean_fields()
    if label.minimum_band is not None and label.scheme != Scheme.TOPIC:
        raise ValidationError("Only a topic can have a minimum urgency.")
    for other in others:
        if other != label and _fold(other.name) == _fold(label.name):
            kind = f"retired {other.scheme}" if other.is_retired else other.scheme
            raise ValidationError(
                {"name": f"Another {kind} is already called “{other}”. Choose a different name."}
            )


def _assign(record: Model, **values: object) -> dict[str, str]:
    """Set fields, and describe those that changed for the audit log."""
    changes = {}
    for field, value in values.items():
        was = _display(record, field)
        setattr(record, field, value)
        if was != (now := _display(record, field)):
            changes[field] = f"{field.replace('_', ' ')} from “{was}” to “{now}”"
    return changes


def _display(record: Model, field: str) -> object:
    display = getattr(record, f"get_{field}_display", None)
    return display() or "not set" if display else getattr(record, field)


def _save(record: Model, changes: dict[str, str], action: str, admin: User) -> None:
    if changes:
        record.save(update_fields=list(changes))
        audit.record(actor=admin, action=action, target=record, detail="; ".join(changes.values()))
