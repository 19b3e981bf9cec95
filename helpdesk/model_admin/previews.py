"""What a change to a label, a sign or a pack would do to recent messages. Nothing is stored."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from django.db.models import F, Q
from django.utils.timezone import localdate

from helpdesk.inbox.models import Message, SavedAnswer
from helpdesk.triage.bands import Band
from helpdesk.triage.label_stats import Tally, count_examples
from helpdesk.triage.models import DangerSign, Example, Label, Scheme
from helpdesk.triage.pack_editing import PackChange
from helpdesk.triage.rules import Rules
from helpdesk.triage.sign_editing import SignDraft
from helpdesk.triage.signs import Packs
from helpdesk.triage.signs.stages import Stage, recorded_stages

TOPIC_EFFECTS = {
    "abuse": "Choosing this topic flags a conversation as “May not be safe to reply”.",
    "baby-loss": "Choosing this topic raises the baby-loss flag, which hides unsuitable answers.",
    "acknowledgement": "“Close thank-yous” lists the routine conversations that have this topic.",
    "complaint": "Reports count complaints by place from this topic.",
    "compliment": "Reports count compliments by place from this topic.",
}
"""What the desk does because of a topic's slug. A merge does not pass it on."""


MOST_MESSAGES = 2_000
MOST_CHARACTERS = 300_000
_NEW_SIGN = 0
_CONTACT = "conversation__contact"

Spans = tuple[tuple[int, int], ...]


class Preview(NamedTuple):
    examples: Tally
    waiting: int
    saved_answers: int
    warnings: list[str]


class Match(NamedTuple):
    message: Message
    spans: Spans
    decided: Band | None
    """The urgency a nurse gave it, if any."""
    band: int
    """The minimum that the sign gives it, or gave it if it is lost."""


@dataclass
class SignPreview:
    checked: int = 0
    kept: int = 0
    gained: list[Match] = field(default_factory=list)
    lost: list[Match] = field(default_factory=list)
    raised: list[Match] = field(default_factory=list)
    lowered: list[Match] = field(default_factory=list)
    """Those of the kept whose minimum would change."""
    sentence_spans: Spans = ()

    @property
    def before(self) -> int:
        return self.kept + len(self.lost)

    @property
    def after(self) -> int:
        return self.kept + len(self.gained)

    @property
    def gained_routine(self) -> int:
        """New matches that nurses called routine: likely false alarms."""
        return sum(match.decided is Band.ROUTINE for match in self.gained)

    @property
    def lost_urgent(self) -> int:
        """Lost matches that nurses called urgent or an emergency: likely misses."""
        return sum(match.decided in (Band.EMERGENCY, Band.URGENT) for match in self.lost)

    @property
    def raised_wrongly(self) -> int:
        return sum(each.decided is not None and each.decided > each.band for each in self.raised)

    @property
    def lowered_wrongly(self) -> int:
        return sum(each.decided is not None and each.decided < each.band for each in self.lowered)


def find_effect(label: Label) -> str:
    return TOPIC_EFFECTS.get(label.slug, "") if label.scheme == Scheme.TOPIC else ""


def count_waiting(label: Label) -> int:
    """Unanswered messages that show this label, whether decided or suggested."""
    scheme = label.scheme
    shown = Q(**{scheme: label}) | Q(**{scheme: None, f"suggested_{scheme}": label})
    return Message.objects.filter(shown, is_waiting=True).count()


def preview_retirement(label: Label, rules: Rules) -> Preview:
    warnings = _warn_of_lost_effect(label)
    if label.minimum_band is not None:
        warnings.append(
            f"Messages about this are always at least {rules.band_name(label.minimum_band)} today."
            " New ones, and those where it is only suggested, could drop to"
            f" {rules.band_name(Band.ROUTINE)}. Danger signs still apply."
        )
    return _preview(label, warnings, rules)


def preview_merge(label: Label, into: Label, rules: Rules) -> Preview:
    warnings = _warn_of_lost_effect(label)
    if effect := find_effect(into):
        warnings.append(f"Messages about “{label}” will be treated like “{into}”. {effect}")
    return _preview(label, warnings + _warn_of_floor(label, into, rules), rules)


def preview_minimum(label: Label, minimum_band: int | None, rules: Rules) -> Preview:
    changed = copy.copy(label)
    changed.minimum_band = minimum_band
    return _preview(label, _warn_of_floor(label, changed, rules), rules)


def preview_sign(
    *, sign_id: int | None, draft: SignDraft | None, rules: Rules, sentence: str = ""
) -> SignPreview:
    """Compare a sign as it is with `draft`. No id means a new sign; no draft, one switched off."""
    key = sign_id or _NEW_SIGN
    was = SignDraft.of(rules.signs[key]) if sign_id else None
    before, after = _try_rules(key, was, rules), _try_rules(key, draft, rules)
    tried = _find(key, after, Message(text=sentence), ())
    preview = _compare(key, before, after)
    preview.sentence_spans = tried.spans if tried else ()
    return preview


def preview_switching_off(code: str, rules: Rules) -> SignPreview:
    packs = Packs(pack for pack in rules.packs.values() if pack.code != code)
    after = Rules(rules.labels.values(), rules.signs.values(), rules.policy, packs)
    return _compare(None, rules, after)


def preview_pack(change: PackChange) -> tuple[SignPreview, list[tuple[str, str, bool]]]:
    """Also gives the starter messages, in any language, that the change would read worse.

    Each is a text, its language, and whether it loses its signs. If not, it is a false alarm.
    """
    rules, code = change.rules, change.language.code
    drafts = {
        pk: DangerSign(pk=pk, is_active=rules.signs[pk].is_active, **asdict(draft))
        for pk, draft in change.drafts.items()
    }
    before, after = (
        Rules(
            rules.labels.values(),
            signs.values(),
            rules.policy,
            Packs({**rules.packs, code: language.pack}.values()),
        )
        for signs, language in (
            (rules.signs, change.language),
            (rules.signs | drafts, change.changed_language),
        )
    )
    starter = Example.objects.filter(source_id=None, label__in=rules.urgency_bands)
    harmed = []
    for text, language, label_id in starter.values_list("text", "language", "label"):
        is_alarming = label_id in rules.alarming_ids
        # Only a message that is read rightly now can be read worse.
        if bool(before.matcher.find(text)) == is_alarming != bool(after.matcher.find(text)):
            harmed.append((text, language, is_alarming))
    return _compare(None, before, after), sorted(harmed, key=lambda each: not each[2])


def _compare(key: int | None, before: Rules, after: Rules) -> SignPreview:
    """For one sign, or with no `key` for all together."""
    preview, characters = SignPreview(), 0
    recent = (
        Message.objects.exclude(text="")
        .only("text", "conversation", "urgency", "written_at")
        .annotate(due_on=F(f"{_CONTACT}__due_on"), born_on=F(f"{_CONTACT}__baby_born_on"))
    )
    for message in recent.order_by("-written_at")[:MOST_MESSAGES].iterator(100):
        characters += len(message.text)
        if characters > MOST_CHARACTERS:
            break
        preview.checked += 1
        recorded = recorded_stages(message.due_on, message.born_on, localdate(message.written_at))
        old, new = _find(key, before, message, recorded), _find(key, after, message, recorded)
        if old and new:
            preview.kept += 1
            if new.band != old.band:
                (preview.raised if new.band < old.band else preview.lowered).append(new)
        elif found := old or new:
            (preview.gained if new else preview.lost).append(found)
    return preview


def _preview(label: Label, warnings: list[str], rules: Rules) -> Preview:
    return Preview(
        examples=count_examples(rules, label=label).everything,
        waiting=count_waiting(label),
        saved_answers=SavedAnswer.objects.filter(topics=label).count(),
        warnings=warnings,
    )


def _warn_of_lost_effect(label: Label) -> list[str]:
    effect = "" if label.is_retired else find_effect(label)
    return [f"{effect} That will stop: no other topic takes it over."] if effect else []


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


def _try_rules(key: int, draft: SignDraft | None, rules: Rules) -> Rules:
    """The other signs come too: a word that one of them knows is never taken for a misspelling."""
    signs = {**rules.signs, key: DangerSign(pk=key, **asdict(draft))} if draft else {}
    return Rules(rules.labels.values(), signs.values(), rules.policy, rules.packs)


def _find(
    key: int | None, rules: Rules, message: Message, recorded: Sequence[Stage]
) -> Match | None:
    matches = [match for match in rules.matcher.find(message.text) if key in (None, match.key)]
    if not matches:
        return None
    band = rules.sign_floor(matches, rules.find_stages(message.text, matches, recorded))
    return Match(message, matches[0].spans, rules.urgency_bands.get(message.urgency_id or 0), band)
