"""What a change to a label would do, for the admin to read before she makes it."""

import copy
from typing import NamedTuple

from django.db.models import Q

from helpdesk.inbox.models import Message, SavedAnswer
from helpdesk.triage.bands import Band
from helpdesk.triage.label_portraits import Tally, count_examples
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.rules import Rules

TOPIC_DUTIES = {
    "abuse": "Choosing this topic flags a conversation as “May not be safe to reply”.",
    "baby-loss": "Choosing this topic raises the baby-loss flag, which hides unsuitable answers.",
    "acknowledgement": "“Close thank-yous” lists the routine conversations that have this topic.",
    "complaint": "Reports count complaints by place from this topic.",
    "compliment": "Reports count compliments by place from this topic.",
}
"""What the desk does because of a topic's slug. A merge does not pass it on."""


class Preview(NamedTuple):
    examples: Tally
    waiting: int
    saved_answers: int
    warnings: list[str]


def find_duty(label: Label) -> str:
    return TOPIC_DUTIES.get(label.slug, "") if label.scheme == Scheme.TOPIC else ""


def count_waiting(label: Label) -> int:
    """Unanswered messages that show this label, whether decided or suggested."""
    scheme = label.scheme
    shown = Q(**{scheme: label}) | Q(**{scheme: None, f"suggested_{scheme}": label})
    return Message.objects.filter(shown, is_waiting=True).count()


def preview_retirement(label: Label, rules: Rules) -> Preview:
    warnings = _warn_of_lost_duty(label)
    if label.minimum_band is not None:
        warnings.append(
            f"Messages about this are always at least {rules.band_name(label.minimum_band)} today."
            " New ones, and those where it is only suggested, could drop to"
            f" {rules.band_name(Band.ROUTINE)}. Danger signs still apply."
        )
    return _preview(label, warnings)


def preview_merge(label: Label, into: Label, rules: Rules) -> Preview:
    warnings = _warn_of_lost_duty(label)
    if duty := find_duty(into):
        warnings.append(f"Messages about “{label}” will be treated like “{into}”. {duty}")
    return _preview(label, warnings + _warn_of_floor(label, into, rules))


def preview_minimum(label: Label, minimum_band: int | None, rules: Rules) -> Preview:
    changed = copy.copy(label)
    changed.minimum_band = minimum_band
    return _preview(label, _warn_of_floor(label, changed, rules))


def _preview(label: Label, warnings: list[str]) -> Preview:
    return Preview(
        examples=count_examples([label])[label.pk],
        waiting=count_waiting(label),
        saved_answers=SavedAnswer.objects.filter(topics=label).count(),
        warnings=warnings,
    )


def _warn_of_lost_duty(label: Label) -> list[str]:
    duty = "" if label.is_retired else find_duty(label)
    return [f"{duty} That will stop: no other topic takes it over."] if duty else []


def _warn_of_floor(before: Label, after: Label, rules: Rules) -> list[str]:
    old, new = (Band.ROUTINE if x.minimum_band is None else x.minimum_band for x in (before, after))
    if old == new:
        return []
    if new < old:
        effect = f"will always be at least {rules.band_name(new)}, so some may move up the queue"
    else:
        effect = (
            f"will no longer always be at least {rules.band_name(old)},"
            f" so some may drop to {rules.band_name(new)}"
        )
    return [f"Messages about “{before}” {effect}. An urgency that a nurse chose stays as it is."]
