"""The admins' labels, languages, danger signs and policy, as one unchanging value."""

import operator
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar
from unicodedata import normalize

from helpdesk.triage.bands import URGENCIES, Band
from helpdesk.triage.models import DangerSign, Label, Language, Policy, Scheme, TriageState
from helpdesk.triage.short_replies import ShortReplies
from helpdesk.triage.signs import Context, Packs, SignMatch, SignMatcher, SignRule, shipped_packs
from helpdesk.triage.signs.lexicon import as_keyword
from helpdesk.triage.signs.packs import SHORTHAND, Pack
from helpdesk.triage.signs.stages import (
    Stage,
    StageMinimum,
    choose_minimum,
    parse_stage_minimum,
    read_stages,
)

REMEMBERED_TEXTS = 40_000
LONGEST_REMEMBERED_TEXT = 500

Result = TypeVar("Result")

SIGN_REASONS = {
    Context.PRESENT: "Danger sign",
    Context.PAST: "Danger sign, told as past",
    Context.OVER: "Danger sign, told as over",
    Context.GENERAL: "Danger sign, in a general question",
    Context.HEARSAY: "Danger sign, told as hearsay or a dream",
}


class SignFloor(NamedTuple):
    """The band that one sign guarantees one message, and why."""

    sign: DangerSign
    band: int
    context: Context
    stage: Stage | None
    """The mother's stage, if that is what set the band."""


class UnknownLabelError(ValueError):
    def __init__(self, scheme: str, slug: str, known: Iterable[Label]) -> None:
        choices = ", ".join(label.slug for label in known)
        super().__init__(f"There is no {scheme} “{slug}”. Choose from: {choices}.")


class Rules:
    def __init__(
        self,
        labels: Iterable[Label],
        signs: Iterable[DangerSign],
        policy: Policy,
        packs: Packs | None = None,
        switched_off: Iterable[Pack] = (),
    ) -> None:
        self.policy, self.packs = policy, packs or Packs.shipped()
        self.languages = {code: pack.name for code, pack in self.packs.items()}
        """The names of the languages that are switched on, by code."""
        self.known_packs = {**shipped_packs(), **{p.code: p for p in switched_off}, **self.packs}
        """Old messages and files may name a language that is off, or was never added."""
        self.labels = {label.pk: label for label in labels}
        self.signs = {sign.pk: sign for sign in signs}
        self.urgencies = {band: self.find_label(Scheme.URGENCY, band.slug) for band in URGENCIES}
        self.urgency_bands = {label.pk: band for band, label in self.urgencies.items()}
        self.alarming_ids = (self.urgencies[Band.EMERGENCY].pk, self.urgencies[Band.URGENT].pk)
        self.routine_id = self.urgencies[Band.ROUTINE].pk
        self.offered_ids = {label.pk for label in self.labels.values() if not label.is_retired}
        # Every poll highlights the same texts, and every rescore reads the same ones again.
        self._remembered = lru_cache(REMEMBERED_TEXTS)(operator.call)

    @classmethod
    def load(cls) -> "Rules":
        languages = Language.objects.defer("message_changes")
        packs = Packs(language.pack for language in languages if language.is_on)
        off = [language.pack for language in languages if not language.is_on]
        return cls(Label.objects.all(), DangerSign.objects.all(), Policy.load(), packs, off)

    @cached_property
    def phrase_languages(self) -> dict[str, str]:
        """The headings that a sign's phrases are listed under."""
        return {**self.languages, SHORTHAND: "SMS shorthand"}

    def language_code(self, typed: str) -> str:
        """The code for a language, as in isiZulu, Zulu or zu-ZA. Anything else is taken for one."""
        spelling = normalize("NFKC", typed).rstrip(".").lower()
        codes, without_region = self._language_codes, re.sub("[-_][a-z]{2}$", "", spelling)
        return codes.get(spelling) or codes.get(without_region, spelling)

    @cached_property
    def _language_codes(self) -> dict[str, str]:
        packs = (*shipped_packs().values(), *self.known_packs.values())
        codes = {name.lower(): p.code for p in packs for name in (*p.other_names, p.name)}
        return codes | {code: code for code in self.packs}

    @cached_property
    def short_replies(self) -> ShortReplies:
        return ShortReplies(self.packs.every)

    def choices(self, scheme: str) -> list[Label]:
        """The labels that can be suggested or chosen, in the admins' order."""
        return [
            label
            for label in self.labels.values()
            if label.scheme == scheme and not label.is_retired
        ]

    def find_label(self, scheme: str, slug: str) -> Label:
        choices = self.choices(scheme)
        for label in choices:
            if label.slug == slug:
                return label
        raise UnknownLabelError(scheme, slug, choices)

    def follow_merges(self, label_id: int) -> Label:
        """The label that stands for this one today."""
        label = self.labels[label_id]
        return self.follow_merges(label.merged_into_id) if label.merged_into_id else label

    def band_name(self, band: int) -> str:
        return str(Band.REVIEW.label) if band == Band.REVIEW else self.urgencies[Band(band)].name

    @cached_property
    def targets(self) -> dict[int, timedelta]:
        """How soon each band should be answered."""
        minutes = {band: label.target_minutes for band, label in self.urgencies.items()}
        minutes[Band.REVIEW] = self.policy.review_target_minutes
        return {band: timedelta(minutes=minutes[band] or 0) for band in Band}

    @property
    def threshold(self) -> float:
        """The risk at which flagging costs less than not flagging."""
        return 1 / (1 + self.policy.miss_cost)

    def allowance(self, band: int, risk: float | None) -> timedelta:
        """How long a message may wait before it is due: the target, shrinking as risk rises.

        It is the whole target at no risk, half of it at the threshold, and nothing at certainty.
        Routine risks all lie below the threshold, so there the fall comes earlier and is steeper:
        otherwise the doubtful ones could never overtake a night's backlog.
        """
        risk = self.threshold if risk is None else risk
        safety, danger = 1 - risk, self.policy.miss_cost * risk
        if band == Band.ROUTINE:
            safety, danger = safety**3, (4 * danger) ** 3  # Half at a quarter of the odds.
        return self.targets[band] * (safety / (safety + danger))

    def keyword_topic(self, text: str) -> Label | None:
        """Opt-out, for a message that opts her out, unless an admin has retired that topic."""
        if as_keyword(text) not in self.packs.every["stop"]:
            return None
        return next((each for each in self.choices(Scheme.TOPIC) if each.slug == "opt-out"), None)

    def topic_floor(self, topic_id: int | None) -> int:
        floor = self.labels[topic_id].minimum_band if topic_id else None
        return Band.ROUTINE if floor is None else floor

    @cached_property
    def matcher(self) -> SignMatcher:
        return SignMatcher(
            [
                SignRule(sign.pk, sign.phrases, sign.exceptions)
                for sign in self.signs.values()
                if sign.is_active
            ],
            self.packs,
        )

    def find_signs(self, text: str) -> tuple[SignMatch, ...]:
        return self._read_once(self._match_signs, text)

    def remove_denied(self, text: str) -> str:
        return self._read_once(self.matcher.remove_denied, text)

    @cached_property
    def stage_minimums(self) -> dict[int, list[StageMinimum]]:
        """By id, for the signs whose minimum depends on the mother's stage."""
        return {
            pk: list(map(parse_stage_minimum, sign.stage_minimums))
            for pk, sign in self.signs.items()
            if sign.stage_minimums
        }

    def find_stages(
        self, text: str, matches: Iterable[SignMatch], recorded: Sequence[Stage] = ()
    ) -> tuple[Stage, ...]:
        """From the text and the mother's details. They are read only if a sign depends on them."""
        is_needed = any(match.key in self.stage_minimums for match in matches)
        return self._read_once(self._read_stages, text, *recorded) if is_needed else ()

    def weigh_sign(self, match: SignMatch, stages: Sequence[Stage] = ()) -> SignFloor:
        """A sign that is not told as happening needs only a look."""
        sign = self.signs[int(match.key)]
        # A mother often tells of violence or self-harm as long past, or as someone else's.
        is_kept = sign.keeps_minimum or sign.flag == DangerSign.Flag.UNSAFE
        if match.context is not Context.PRESENT and not is_kept:
            return SignFloor(sign, Band.REVIEW, match.context, None)
        minimums = self.stage_minimums.get(sign.pk, ())
        band, stage = choose_minimum(sign.minimum_band, minimums, stages)
        return SignFloor(sign, band, Context.PRESENT, stage)

    def sign_floor(self, matches: Iterable[SignMatch], stages: Sequence[Stage] = ()) -> int:
        """The band that these signs guarantee."""
        return min((self.weigh_sign(each, stages).band for each in matches), default=Band.ROUTINE)

    def sign_reasons(self, matches: Iterable[SignMatch], stages: Sequence[Stage] = ()) -> list[str]:
        """The signs by name, in one line for each context, then each stage that set a minimum."""
        floors, reasons = [self.weigh_sign(match, stages) for match in matches], []
        for context, title in SIGN_REASONS.items():
            if names := [floor.sign.name for floor in floors if floor.context is context]:
                reasons.append(f"{title}: {', '.join(names)}")
        for sign, band, _, stage in floors:
            if stage:
                source = "her details" if stage.is_recorded else "her words"
                minimum = self.band_name(band)
                reasons.append(f"Stage: {stage}, by {source}, so “{sign}” is at least {minimum}")
        return reasons

    def find_warning(self, sign_id: int, texts: Iterable[str]) -> str:
        """A sign's flag. A loss that is long past, or only asked about, warns of nothing."""
        flag = self.signs[sign_id].flag if sign_id in self.signs else ""
        if flag != DangerSign.Flag.BABY_LOSS:
            return flag
        matches = [m for text in texts for m in self.find_signs(text) if m.key == sign_id]
        contexts = {self.weigh_sign(match).context for match in matches}
        return "" if contexts and contexts.isdisjoint({Context.PRESENT, Context.OVER}) else flag

    def named_signs(self, ids: Sequence[int]) -> list[DangerSign]:
        """The signs with these ids, the gravest first."""
        return [sign for pk, sign in self.signs.items() if pk in ids] if ids else []

    def forget_texts(self) -> None:
        self._remembered.cache_clear()

    def _read_once(self, read: Callable[..., Result], text: str, *more: Any) -> Result:
        is_short = len(text) <= LONGEST_REMEMBERED_TEXT
        result: Result = self._remembered(read, text, *more) if is_short else read(text, *more)
        return result

    def _read_stages(self, text: str, *recorded: Stage) -> tuple[Stage, ...]:
        return read_stages(text, recorded, self.packs.codes_for(text))

    def _match_signs(self, text: str) -> tuple[SignMatch, ...]:
        return tuple(self.matcher.find(text))


def announce_rule_change() -> None:
    """Call inside the transaction that changes a label, a language, a sign or the policy.

    Every process then reloads its rules, and the worker rescores the queue. An erasure calls it
    too, since the texts that a process remembers go with its old rules.
    """
    TriageState.change(rules_stamp=uuid.uuid4())
