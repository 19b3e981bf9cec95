"""From a text to a band: the one rule behind the queue, `predict/`, `triage` and `replay`."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, repeat
from typing import NamedTuple
from uuid import UUID

from classifier import TextClassifier, Vectors, featurise, split_by_length
from helpdesk.triage import risk as risks
from helpdesk.triage.bands import URGENCIES, Band
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs import SignMatch
from helpdesk.triage.signs.stages import Stage
from helpdesk.triage.suggestions import FAMILIAR, Reading, ScoreCache, Suggester, Suggestion

logger = logging.getLogger(__name__)

LIKELY = 0.5
"""A suggested topic sets its minimum urgency only if it is likelier than not."""

DOUBTFUL_SHARE = 0.5
"""A long message needs a look from this share of the threshold: the model is least sure there."""

LATE_EMERGENCY_COST = 5
FALSE_EMERGENCY_COST = 10
"""The costs of an emergency called Urgent, and of a routine message called Emergency and not just
Urgent, where an urgent message called Emergency costs 1."""

FEWEST_TO_BATCH = 3
"""Fewer texts than this are quicker scored one by one."""


class TriageVersion(NamedTuple):
    """Changes whenever the rules or the models do."""

    rules_stamp: UUID
    lineage: UUID
    version: int


class Assessment(NamedTuple):
    band: int
    band_without_topic: int
    band_from_words: int
    """What the urgency model would choose with no sign or topic."""
    risk: float | None
    signs: tuple[int, ...]
    is_readable: bool
    urgency: Suggestion
    topic: Suggestion
    syndrome: Suggestion
    stages: tuple[Stage, ...] = ()
    """Where the mother may be in her pregnancy or after it, if one of the signs depends on that."""


@dataclass(frozen=True)
class Assessor:
    """Rules and models together. A scheme with no model gets no suggestion."""

    rules: Rules
    models: Mapping[str, TextClassifier]
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held while the models are read, because new versions are applied to them in place."""
    triage_version: TriageVersion | None = None
    """What was published when this was made."""
    trust: float = 0.0
    """How far the desk's urgency model replaces the starter model, from 0 to 1."""
    shortfalls: Mapping[str, str] = field(default_factory=dict)
    """Why a scheme's model has too little to go on, for each that must suggest nothing."""
    cache: ScoreCache = field(default_factory=ScoreCache)
    encoder: str = ""
    """The one whose vectors the models have learned. Empty while meaning is off."""
    baselines: bytes = b""
    """That encoder's, from `understanding.py`. Without them, no vector is believed."""

    def assess(
        self,
        texts: Sequence[str],
        known_signs: Iterable[Sequence[SignMatch] | None] | None = None,
        recorded: Iterable[Sequence[Stage]] | None = None,
        vectors: Vectors | None = None,
    ) -> list[Assessment]:
        """Never raises: a message must reach the queue even if scoring fails.

        `known_signs` spares matching a text whose signs were found under these same rules.
        `recorded` gives, for each text, the stages in the mother's details.
        `vectors` gives each text's meaning, or None for one that is to be read by words alone.
        """
        assessments: list[Assessment] = []
        signs = iter(known_signs or repeat(None))
        stages = iter(recorded or repeat(()))
        meanings = iter(repeat(None) if vectors is None else vectors)
        chunks = split_by_length(texts) if len(texts) >= FEWEST_TO_BATCH else zip(texts)
        for chunk in chunks:
            own_vectors = list(islice(meanings, len(chunk)))
            try:
                readings = self._read(chunk, own_vectors)
            except Exception as error:
                logger.error("The model failed (%s)", type(error).__name__)
                readings = [Reading()] * len(chunk)
            judged = map(self.judge, chunk, readings, signs, stages)
            assessments += map(self._reconsider, chunk, judged)
        return assessments

    def _reconsider(self, text: str, first: Assessment) -> Assessment:
        """The model sees only words. If misleading ones alone raise a text, it is wrong."""
        if first.band > Band.URGENT:
            return first
        try:
            second = (
                self._overlook_staged(text, first) if first.signs else self._overlook_denials(text)
            )
        except Exception as error:
            logger.error("Reading a message again failed (%s)", type(error).__name__)
            return first
        return second if second and second.band > first.band else first

    def _overlook_denials(self, text: str) -> Assessment | None:
        """The model sees "bleeding" in "I am not bleeding"."""
        rest = self.rules.remove_denied(text)
        return None if rest == text else self.judge(rest, self._read([rest])[0], ())

    def _overlook_staged(self, text: str, first: Assessment) -> Assessment | None:
        """The model fears "no kicks" as much at 13 weeks as at 34, so it reads only the rest."""
        matches = self.rules.find_signs(text) if first.stages else ()
        floors = [self.rules.weigh_sign(match, first.stages) for match in matches]
        # "Not pregnant" is only inferred, so there the model still reads every word.
        spans = [
            span
            for match, floor in zip(matches, floors, strict=True)
            if floor.stage and floor.stage.days is not None
            for span in match.spans
        ]
        if not spans or any(floor.band == first.band for floor in floors):
            return None
        letters = list(text)
        for start, end in spans:
            letters[start:end] = " " * (end - start)
        reading = self._read(["".join(letters)])[0]._replace(syndrome=first.syndrome)
        recorded = [stage for stage in first.stages if stage.is_recorded]
        return self.judge(text, reading, matches, recorded)

    def _read(self, texts: Sequence[str], vectors: Vectors | None = None) -> list[Reading]:
        features = featurise(texts, vectors)
        with self.lock:
            return self._suggester.read(features)

    @cached_property
    def _suggester(self) -> Suggester:
        return Suggester(
            self.rules, self.models, self.trust, self.shortfalls, self.cache, self.baselines
        )

    def judge(
        self,
        text: str,
        reading: Reading,
        matches: Sequence[SignMatch] | None = None,
        recorded: Sequence[Stage] = (),
    ) -> Assessment:
        """The highest of the model's choice, "Needs a look", and the signs' and topic's floors."""
        rules = self.rules
        familiarity, urgency, topic, syndrome = reading if text.strip() else Reading()
        stages: tuple[Stage, ...] = ()
        try:
            if certain := rules.keyword_topic(text):
                topic = Suggestion(certain.pk, [certain.pk], [1.0])
            if matches is None:
                matches = rules.find_signs(text)
            stages = rules.find_stages(text, matches, recorded) if matches else ()
        except Exception as error:
            logger.error("Matching danger signs failed (%s)", type(error).__name__)
            matches, familiarity = matches or (), 0.0

        sign_floor = rules.sign_floor(matches, stages) if matches else Band.ROUTINE
        risk, choice, from_words = None, Band.REVIEW, Band.REVIEW
        # A model can weigh nothing unless it knows Routine and another urgency.
        if len(urgency.label_ids) > 1 and rules.routine_id in urgency.label_ids:
            risk, from_words = self._weigh(text, urgency)
            choice = from_words
            if sign_floor <= Band.URGENT:
                # A desk's model that is trusted has learned what the sign's words mean there.
                log_odds = urgency.log_odds(rules) + (1 - self.trust) * risks.SIGN_WEIGHT
                urgency = urgency.at_log_odds(log_odds, rules)
                risk, choice = self._weigh(text, urgency)
            label_id = rules.urgencies[choice].id if choice in URGENCIES else rules.routine_id
            urgency = Suggestion(label_id, urgency.label_ids, urgency.probabilities)
        is_readable = risk is not None and familiarity >= FAMILIAR

        # With no known word at all, the risk is only the desk's base rate.
        band: int = choice if familiarity > 0 else Band.REVIEW
        if not is_readable:
            band = min(band, Band.REVIEW)
        band = min(band, sign_floor)
        signs = tuple(sorted(int(match.key) for match in matches)) if matches else ()

        floor = rules.topic_floor(topic.label_id)
        is_floored = floor < band and max(topic.probabilities) >= LIKELY and is_readable
        # "I had a miscarriage in 2019" is about a loss, but its sign is known to be past.
        is_floored = is_floored and rules.sign_floor(matches) != Band.REVIEW
        lifted = floor if is_floored else band
        suggestions = (urgency, topic, syndrome)
        return Assessment(lifted, band, from_words, risk, signs, is_readable, *suggestions, stages)

    def _weigh(self, text: str, urgency: Suggestion) -> tuple[float, Band]:
        """The risk, and the band of least expected cost. The cost of a miss sets the threshold."""
        risk, threshold = round(urgency.risk(self.rules), 3), self.rules.threshold
        if risk < threshold:
            is_doubtful = risk >= DOUBTFUL_SHARE * threshold and risks.is_long(text)
            return risk, Band.REVIEW if is_doubtful else Band.ROUTINE
        emergency = urgency.chance_of(self.rules.urgencies[Band.EMERGENCY].pk)
        cost_of_raising = (risk - emergency) + FALSE_EMERGENCY_COST * (1 - risk)
        is_worth_raising = LATE_EMERGENCY_COST * emergency > cost_of_raising
        return risk, Band.EMERGENCY if is_worth_raising else Band.URGENT
