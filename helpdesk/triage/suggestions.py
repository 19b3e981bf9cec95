"""What the models make of a text, by its words or also by its meaning. No band is chosen here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from classifier import Features, TextClassifier, featurise
from helpdesk.triage import meaning_risk
from helpdesk.triage import risk as risks
from helpdesk.triage.models import STARTER, Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.understanding import GUESSED, UNDERSTOOD, measure_understanding

FAMILIAR = 0.65
"""Below this familiarity a text needs a look. Other languages mostly score under 0.6, and
misspelt messages in a known one over 0.75."""

HALF_READ = FAMILIAR / 2
"""The familiarity of a text whose risk may raise it, but which otherwise needs a look."""

MOST_CACHED_TEXTS = 30_000

Score = TypeVar("Score")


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

    def risk(self, rules: Rules) -> float:
        """Of a suggested urgency: the chance that it is Urgent or an Emergency."""
        emergency, urgent = rules.alarming_ids
        return min(self.chance_of(emergency) + self.chance_of(urgent), 1.0)

    def log_odds(self, rules: Rules) -> float:
        return risks.to_log_odds(self.risk(rules))

    def at_log_odds(self, log_odds: float, rules: Rules) -> "Suggestion":
        """The same odds between Emergency and Urgent, scaled to another risk."""
        risk = risks.to_risk(log_odds)
        scale = risk / (self.risk(rules) or 1)
        chances = [
            chance * scale if pk in rules.alarming_ids else 1 - risk
            for pk, chance in zip(self.label_ids, self.probabilities, strict=True)
        ]
        return Suggestion(self.label_id, self.label_ids, chances)


class Reading(NamedTuple):
    """What the models alone make of a text."""

    familiarity: float = 0.0
    urgency: Suggestion = Suggestion()
    topic: Suggestion = Suggestion()
    syndrome: Suggestion = Suggestion()


class ScoreCache:
    """What each model made of the words of recent texts, kept until that model changes.

    A relabel moves one or two models, so rescoring the queue need not ask the others again.
    Texts are known by their hash, so no mother's words are kept.
    """

    def __init__(self) -> None:
        self._known: dict[str, tuple[object, dict[int, Any]]] = {}

    def scores(
        self, name: str, basis: object, score: Callable[[Features], list[Score]], features: Features
    ) -> list[Score]:
        """`basis` is all that `score` depends on, apart from the texts."""
        last_basis, known = self._known.get(name, (None, {}))
        if basis != last_basis or len(known) > MOST_CACHED_TEXTS:
            known = {}
            self._known[name] = (basis, known)
        if new := [text for text in features if hash(text) not in known]:
            # Features that the other models have worked out are worth a few repeated texts.
            wanted = features if 2 * len(new) > len(features) else featurise(new)
            known.update(zip(map(hash, wanted), score(wanted), strict=True))
        return [known[hash(text)] for text in features]


@dataclass(frozen=True)
class Suggester:
    """The part of an `Assessor` that asks the models. Its fields are described there."""

    rules: Rules
    models: Mapping[str, TextClassifier]
    trust: float
    shortfalls: Mapping[str, str]
    cache: ScoreCache
    baselines: bytes

    def read(self, features: Features) -> list[Reading]:
        """Unless the encoder understood a text, it ranks no lower than with meaning off."""
        if not any(features.vectors):
            return self._read_words(features)
        if not (desk := self._model_for_meaning()):
            return self._read_words(features.without_vectors())
        familiarity = desk.familiarity(features)
        understanding = measure_understanding(features, self.baselines)
        readings: dict[int, Reading] = {}
        if places := np.flatnonzero(understanding < UNDERSTOOD).tolist():
            by_words = self._read_words(features.pick(places).without_vectors())
            readings.update(zip(places, by_words, strict=True))
        # The encoder's guess is worth having where the words are unknown.
        needed = np.where(familiarity >= FAMILIAR, UNDERSTOOD, GUESSED)
        if places := np.flatnonzero(understanding >= needed).tolist():
            by_meaning = self._read_meaning(
                desk, features.pick(places), familiarity[places].tolist()
            )
            for place, reading in zip(places, by_meaning, strict=True):
                words = readings.get(place)
                readings[place] = self._only_raise(words, reading) if words else reading
        return [readings[place] for place in range(len(features))]

    def _only_raise(self, words: Reading, guess: Reading) -> Reading:
        # With no known word at all, the risk by words is only the desk's base rate.
        if words.familiarity and words.urgency.risk(self.rules) > guess.urgency.risk(self.rules):
            return words
        return guess._replace(familiarity=HALF_READ)

    def _model_for_meaning(self) -> TextClassifier | None:
        """The desk's urgency model, or early warning's syndrome model, if vectors can be scored."""
        desk = next(filter(None, map(self.models.get, Scheme)), None)
        starter = self.models.get(STARTER)
        is_starter_ready = starter is None or not starter.labels or starter.reads_meaning
        return desk if desk and desk.reads_meaning and is_starter_ready else None

    def _read_words(self, features: Features) -> list[Reading]:
        urgencies, topics, syndromes = (self._suggest_once(each, features) for each in Scheme)
        familiarity, urgencies = self._anchor_to_starter(features, urgencies)
        return list(map(Reading, familiarity, urgencies, topics, syndromes))

    def _read_meaning(
        self,
        desk: TextClassifier,
        features: Features,
        familiarity: list[float],
    ) -> list[Reading]:
        """By words and meaning, at the risk that `meaning_risk.py` describes."""
        starter, routine_id = self.models.get(STARTER), self.rules.routine_id
        shares = list(map(meaning_risk.trust_in_words, familiarity))
        urgencies, topics, syndromes = (self._suggest(each, features, shares) for each in Scheme)
        if starter and routine_id in starter.labels and routine_id in urgencies[0].label_ids:
            evidence = self._measure_evidence(starter, features.without_vectors())
            steady = meaning_risk.weigh(starter, desk, routine_id, features, evidence)
            trusts = meaning_risk.limit_trust(self.trust, desk, routine_id, features, evidence)
            own = [urgency.log_odds(self.rules) for urgency in urgencies]
            urgencies = list(map(self._mix, urgencies, own, steady, trusts))
            familiarity = [1.0] * len(features)
        else:
            # Only the starter model has been measured in languages that it was never taught.
            familiarity = [max(each, HALF_READ) for each in familiarity]
        return list(map(Reading, familiarity, urgencies, topics, syndromes))

    def _anchor_to_starter(
        self, features: Features, urgencies: list[Suggestion]
    ) -> tuple[list[float], list[Suggestion]]:
        """Each text's familiarity, and its urgency at the risk that `risk.py` describes."""
        desk, starter = self.models.get(Scheme.URGENCY), self.models.get(STARTER)
        routine_id = self.rules.routine_id
        if desk is None or routine_id not in urgencies[0].label_ids:
            return [0.0] * len(features), urgencies
        if starter is None or routine_id not in starter.labels or self.trust == 1:
            return desk.familiarity(features).tolist(), urgencies

        evidence = self._measure_evidence(starter, features)
        anchored = []
        for urgency, each in zip(urgencies, evidence, strict=True):
            own = urgency.log_odds(self.rules)
            steady = each.weigh() + risks.discount_drift(own - each.whole, each.length)
            # In a language that only the desk has taught, the starter model has nothing to say.
            trust = self.trust if each.familiarity >= FAMILIAR else 1
            anchored.append(self._mix(urgency, own, steady, trust))
        familiarity = [each.familiarity for each in evidence]
        if places := [place for place, each in enumerate(familiarity) if each < FAMILIAR]:
            by_desk = desk.familiarity(features.pick(places)).tolist()
            for place, known in zip(places, by_desk, strict=True):
                familiarity[place] = known
        return familiarity, anchored

    def _mix(self, urgency: Suggestion, own: float, steady: float, trust: float) -> Suggestion:
        """The desk's own log-odds, drawn to the starter model's unless it is trusted."""
        return urgency.at_log_odds(trust * own + (1 - trust) * steady, self.rules)

    def _measure_evidence(
        self, starter: TextClassifier, features: Features
    ) -> list[risks.Evidence]:
        measure = partial(risks.measure_evidence, starter, self.rules.routine_id)
        return self.cache.scores(
            STARTER, (starter.revision, self.rules.routine_id), measure, features
        )

    def _suggest_once(self, scheme: str, features: Features) -> list[Suggestion]:
        model = self.models.get(scheme)
        basis = (model and model.revision, self.rules.offered_ids, scheme in self.shortfalls)
        return self.cache.scores(scheme, basis, partial(self._suggest, scheme), features)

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
