"""From a text to a band: the one rule behind the queue, `predict/`, `triage` and `replay`."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat
from typing import NamedTuple
from uuid import UUID

from classifier import Features, TextClassifier, Vectors, featurise, split_by_length
from helpdesk.triage import meaning_risk
from helpdesk.triage import risk as risks
from helpdesk.triage.bands import URGENCIES, Band
from helpdesk.triage.models import STARTER, Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs import SignMatch
from helpdesk.triage.signs.stages import Stage

logger = logging.getLogger(__name__)

FAMILIAR = 0.65
"""Below this familiarity a text needs a look. Other languages mostly score under 0.6, and
misspelt messages in a known one over 0.75."""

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

MOST_CACHED_TEXTS = 30_000


class TriageVersion(NamedTuple):
    """Changes whenever the rules or the models do."""

    rules_stamp: UUID
    lineage: UUID
    version: int


class Suggestion(NamedTuple):
    """One scheme's answer. `label_id` is None where the model has nothing to go on."""

    label_id: int | None = None
    label_ids: Sequence[int] = ()
    probabilities: Sequence[float] = ()

    def by_label(self) -> dict[int, float]:
        return dict(zip(self.label_ids, self.probabilities, strict=True))

    def chance_of(self, label_id: int) -> float:
        ids = self.label_ids
        return self.probabilities[ids.index(label_id)] if label_id in ids else 0.0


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


class Reading(NamedTuple):
    """What the models alone make of a text."""

    familiarity: float = 0.0
    urgency: Suggestion = Suggestion()
    topic: Suggestion = Suggestion()
    syndrome: Suggestion = Suggestion()


class EvidenceCache:
    """The starter model's evidence for recent texts. Clear it when that model changes.

    A relabel never moves the starter model, so rescoring the queue need not ask it again. That
    saves a third of the time. Texts are known by their hash, so no mother's words are kept.
    """

    def __init__(self) -> None:
        self._known: dict[int, risks.Evidence] = {}

    def measure(
        self, model: TextClassifier, routine_id: int, features: Features
    ) -> list[risks.Evidence]:
        if len(self._known) > MOST_CACHED_TEXTS:
            self.clear()
        if new := [text for text in features if hash(text) not in self._known]:
            # Features that the other models have worked out are worth a few repeated texts.
            wanted = features if 2 * len(new) > len(features) else featurise(new)
            evidence = risks.measure_evidence(model, routine_id, wanted)
            self._known.update(zip(map(hash, wanted), evidence, strict=True))
        return [self._known[hash(text)] for text in features]

    def clear(self) -> None:
        self._known.clear()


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
    evidence: EvidenceCache = field(default_factory=EvidenceCache)
    encoder: str = ""
    """The one whose vectors the models have learned. Empty while meaning is off."""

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
        rest = self.rules.matcher.remove_denied(text)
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
            if not any(features.vectors):
                return self._read_words(features)
            if not self._reads_meaning():
                return self._read_words(features.without_vectors())
            # An encoder makes little of emoji or figures alone, and must not pass them as read.
            has_meaning = [
                vector is not None and any(map(str.isalpha, text))
                for text, vector in zip(features, features.vectors, strict=True)
            ]
            readings: dict[int, Reading] = {}
            if places := [place for place, has in enumerate(has_meaning) if has]:
                readings.update(zip(places, self._read_meaning(features.pick(places)), strict=True))
            if places := [place for place, has in enumerate(has_meaning) if not has]:
                plain = features.pick(places).without_vectors()
                readings.update(zip(places, self._read_words(plain), strict=True))
        return [readings[place] for place in range(len(texts))]

    def _reads_meaning(self) -> bool:
        desk, starter = self.models.get(Scheme.URGENCY), self.models.get(STARTER)
        is_starter_ready = starter is None or not starter.labels or starter.reads_meaning
        return desk is not None and desk.reads_meaning and is_starter_ready

    def _read_words(self, features: Features) -> list[Reading]:
        urgency, topic, syndrome = (self._suggest(scheme, features) for scheme in Scheme)
        familiarity, urgency = self._anchor_to_starter(features, urgency)
        return list(map(Reading, familiarity, urgency, topic, syndrome))

    def _read_meaning(self, features: Features) -> list[Reading]:
        """By words and meaning, at the risk that `meaning_risk.py` describes."""
        desk, starter = self.models[Scheme.URGENCY], self.models.get(STARTER)
        routine_id = self.rules.urgencies[Band.ROUTINE].pk
        familiarity = desk.familiarity(features).tolist()
        shares = list(map(meaning_risk.trust_in_words, familiarity))
        urgencies, topics, syndromes = (self._suggest(each, features, shares) for each in Scheme)
        if starter and routine_id in starter.labels and routine_id in urgencies[0].label_ids:
            evidence = self.evidence.measure(starter, routine_id, features.without_vectors())
            steady = meaning_risk.weigh(starter, desk, routine_id, features, evidence)
            trusts = meaning_risk.limit_trust(self.trust, desk, routine_id, features, evidence)
            urgencies = [
                self._at_risk(
                    own, risks.to_risk(anchor + trust * (self._log_odds_of(own) - anchor))
                )
                for own, anchor, trust in zip(urgencies, steady, trusts, strict=True)
            ]
            familiarity = [1.0] * len(features)
        else:
            # Only the starter model has been measured in languages that it was never taught.
            # Without it, meaning can raise a text in one, but the rest still need a look.
            familiarity = [max(each, FAMILIAR / 2) for each in familiarity]
        return list(map(Reading, familiarity, urgencies, topics, syndromes))

    def _anchor_to_starter(
        self, features: Features, urgencies: list[Suggestion]
    ) -> tuple[list[float], list[Suggestion]]:
        """Each text's familiarity, and its urgency at the risk that `risk.py` describes."""
        desk, starter = self.models.get(Scheme.URGENCY), self.models.get(STARTER)
        routine_id = self.rules.urgencies[Band.ROUTINE].pk
        if desk is None or routine_id not in urgencies[0].label_ids:
            return [0.0] * len(features), urgencies
        if starter is None or routine_id not in starter.labels or self.trust == 1:
            return desk.familiarity(features).tolist(), urgencies

        evidence = self.evidence.measure(starter, routine_id, features)
        familiarity = [each.familiarity for each in evidence]
        anchored = []
        for urgency, each in zip(urgencies, evidence, strict=True):
            own = self._log_odds_of(urgency)
            steady = each.weigh() + risks.discount_drift(own - each.whole, each.length)
            # In a language that only the desk has taught, the starter model has nothing to say.
            trust = self.trust if each.familiarity >= FAMILIAR else 1
            log_odds = trust * own + (1 - trust) * steady
            anchored.append(self._at_risk(urgency, risks.to_risk(log_odds)))
        if min(familiarity) < FAMILIAR:
            familiarity = desk.familiarity(features).tolist()
        return familiarity, anchored

    def _suggest(
        self, scheme: str, features: Features, trust_in_words: Sequence[float] = ()
    ) -> list[Suggestion]:
        model = None if scheme in self.shortfalls else self.models.get(scheme)
        offered = self.rules.offered_ids
        labels = model.labels if model else ()
        columns = [column for column, label in enumerate(labels) if label in offered]
        if model is None or not columns:
            return [Suggestion()] * len(features)
        ids, table = list(map(int, labels)), model.predict_proba(features)
        if min(trust_in_words, default=1) < 1 and model.reads_meaning:
            by_meaning = model.predict_by_meaning(features)
            table = by_meaning + ((table - by_meaning).T * trust_in_words).T
        if len(columns) < len(ids):
            ids, table = [ids[column] for column in columns], table[:, columns] + 1e-300
            table /= table.sum(axis=1, keepdims=True)
        return [
            Suggestion(ids[best], ids, row)
            for best, row in zip(table.argmax(axis=1).tolist(), table.tolist(), strict=True)
        ]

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
            if matches is None:
                matches = rules.find_signs(text)
            stages = rules.find_stages(text, matches, recorded) if matches else ()
        except Exception as error:
            logger.error("Matching danger signs failed (%s)", type(error).__name__)
            matches, familiarity = matches or (), 0.0

        sign_floor = rules.sign_floor(matches, stages) if matches else Band.ROUTINE
        risk, choice, from_words = None, Band.REVIEW, Band.REVIEW
        # A model can weigh nothing unless it knows Routine and another urgency.
        if len(urgency.label_ids) > 1 and rules.urgencies[Band.ROUTINE].pk in urgency.label_ids:
            risk, from_words = self._weigh(text, urgency)
            choice = from_words
            if sign_floor <= Band.URGENT:
                # A desk's model that is trusted has learned what the sign's words mean there.
                log_odds = self._log_odds_of(urgency)
                log_odds += (1 - self.trust) * risks.SIGN_WEIGHT
                urgency = self._at_risk(urgency, risks.to_risk(log_odds))
                risk, choice = self._weigh(text, urgency)
            label = rules.urgencies[choice if choice in URGENCIES else Band.ROUTINE]
            urgency = Suggestion(label.pk, urgency.label_ids, urgency.probabilities)
        is_readable = risk is not None and familiarity >= FAMILIAR

        # With no known word at all, the risk is only the desk's base rate.
        band: int = choice if familiarity > 0 else Band.REVIEW
        if not is_readable:
            band = min(band, Band.REVIEW)
        band = min(band, sign_floor)
        signs = tuple(sorted(int(match.key) for match in matches))

        floor = rules.topic_floor(topic.label_id)
        is_floored = floor < band and max(topic.probabilities) >= LIKELY and is_readable
        # "I had a miscarriage in 2019" is about a loss, but its sign is known to be past.
        is_floored = is_floored and rules.sign_floor(matches) != Band.REVIEW
        lifted = floor if is_floored else band
        suggestions = (urgency, topic, syndrome)
        return Assessment(lifted, band, from_words, risk, signs, is_readable, *suggestions, stages)

    def _weigh(self, text: str, urgency: Suggestion) -> tuple[float, Band]:
        """The risk, and the band of least expected cost. The cost of a miss sets the threshold."""
        risk, threshold = round(self._risk_of(urgency), 3), self.rules.threshold
        if risk < threshold:
            is_doubtful = risk >= DOUBTFUL_SHARE * threshold and risks.is_long(text)
            return risk, Band.REVIEW if is_doubtful else Band.ROUTINE
        emergency = urgency.chance_of(self.rules.urgencies[Band.EMERGENCY].pk)
        cost_of_raising = (risk - emergency) + FALSE_EMERGENCY_COST * (1 - risk)
        is_worth_raising = LATE_EMERGENCY_COST * emergency > cost_of_raising
        return risk, Band.EMERGENCY if is_worth_raising else Band.URGENT

    def _risk_of(self, urgency: Suggestion) -> float:
        emergency, urgent = self.rules.alarming_ids
        return min(urgency.chance_of(emergency) + urgency.chance_of(urgent), 1.0)

    def _log_odds_of(self, urgency: Suggestion) -> float:
        return risks.to_log_odds(self._risk_of(urgency))

    def _at_risk(self, urgency: Suggestion, risk: float) -> Suggestion:
        """The same odds between Emergency and Urgent, scaled to add up to this risk."""
        scale = risk / (self._risk_of(urgency) or 1)
        chances = [
            chance * scale if pk in self.rules.alarming_ids else 1 - risk
            for pk, chance in zip(urgency.label_ids, urgency.probabilities, strict=True)
        ]
        return Suggestion(urgency.label_id, urgency.label_ids, chances)
