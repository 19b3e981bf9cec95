"""From the models' probabilities to a message's risk. All the arithmetic is in log-odds.

Two models judge urgency. The starter model knows only the shipped examples, so it never drifts.
The desk's model also knows the desk's own labels. The risk is the starter model's, moved by
whatever the desk's model has clearly learned. `python -m benchmarks.fit_risk` fits the weights.
"""

from __future__ import annotations

from itertools import chain, islice
from math import exp, log
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # Every command imports this module, and few of them need numpy.
    from classifier import Features, TextClassifier

LONG_WORDS = 15
PASSAGE_WORDS = 8

WHOLE_WEIGHT = 0.64
PASSAGE_WEIGHT = 0.26
LENGTH_WEIGHT = -0.91
BASELINE = -0.64

PLAINLY_ROUTINE = -3.0
"""Below this, a passage hardly ever lifts a text enough to change its band, so none is scored."""

SIGN_WEIGHT = 2.0
"""What a danger sign adds. Its absence takes nothing away, since signs miss unusual wording."""

DRIFT = 2.0
"""Thousands of routine labels make everyday words look safe, which moves every message by up to
about this much. A few corrections move the messages that they are about much further."""

MOST_ROUTINE_PER_URGENT = 10
FEWEST_URGENT_TO_TRUST, MOST_URGENT_TO_TRUST = 120, 500


class Evidence(NamedTuple):
    """What the starter model makes of a text: log-odds, whole and at worst, and the log length."""

    whole: float
    worst_passage: float
    length: float
    familiarity: float

    def weigh(self) -> float:
        """Any long message holds some alarming words, and a real danger may be one line of it."""
        words = WHOLE_WEIGHT * self.whole + PASSAGE_WEIGHT * self.worst_passage
        return words + LENGTH_WEIGHT * self.length + BASELINE


def to_log_odds(risk: float) -> float:
    return log((risk + 1e-12) / (max(1 - risk, 0) + 1e-12))


def to_risk(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))


def is_long(text: str) -> bool:
    return len(text.split()) > LONG_WORDS


def split_passages(text: str) -> list[str]:
    """Overlapping runs of words, as many mothers write no full stops. A short text has none."""
    if not is_long(text):
        return []
    words, step = text.split(), PASSAGE_WORDS // 2
    return [" ".join(words[i : i + PASSAGE_WORDS]) for i in range(0, len(words) - step, step)]


def measure_evidence(model: TextClassifier, routine_id: int, features: Features) -> list[Evidence]:
    column = model.labels.index(routine_id)

    def score(texts: Features | list[str]) -> list[float]:
        return [to_log_odds(1 - safe) for safe in model.predict_proba(texts)[:, column].tolist()]

    wholes = score(features)
    passages = [
        split_passages(text) if whole > PLAINLY_ROUTINE else []
        for text, whole in zip(features.texts, wholes, strict=True)
    ]
    passage_scores = iter(score(list(chain(*passages))) if any(passages) else ())
    familiarity = model.familiarity(features).tolist()
    return [
        Evidence(
            whole=whole,
            worst_passage=max(islice(passage_scores, len(own)), default=_guess_worst(text, whole)),
            length=log(max(len(text.split()) / PASSAGE_WORDS, 1)),
            familiarity=known,
        )
        for text, whole, own, known in zip(features, wholes, passages, familiarity, strict=True)
    ]


def _guess_worst(text: str, whole: float) -> float:
    """A short text is its own worst passage. A plainly routine long one's is typically this."""
    return whole / 2 + 1.5 if is_long(text) else whole


def discount_drift(change: float, length: float) -> float:
    """Nothing of a small change, and nearly all of a large one: the non-negative garrote.

    A long message holds more everyday words, so it drifts further towards routine.
    """
    margin = DRIFT + length if change < 0 else DRIFT
    return change - margin**2 / change if abs(change) > margin else 0.0


def trust_in_desk(urgent: int, routine: int) -> float:
    """How far the desk's model replaces the starter model, from 0 to 1, given its blind labels.

    Only urgent labels show that it still finds danger, and a flood of routine ones calls for more.
    """
    needed = routine / MOST_ROUTINE_PER_URGENT
    needed = min(max(needed, FEWEST_URGENT_TO_TRUST), MOST_URGENT_TO_TRUST)
    return min(urgent / needed, 1.0) ** 2
