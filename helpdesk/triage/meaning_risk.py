"""What a message's meaning adds to the risk in `risk.py`, on a desk that has meaning turned on.

In a language that the starter model knows, its words and its meaning both count. In any other, its
words' score is noise, so only meaning does. `python -m benchmarks.fit_meaning` gives the weights.
"""

from collections.abc import Sequence

from classifier import Features, TextClassifier
from helpdesk.triage.risk import Evidence, discount_drift, to_log_odds

WORDS_WEIGHT = 0.78
MEANING_WEIGHT = 0.56
# For a short text these two come to more than the fit gives, so that what meaning gains is spent
# on missing fewer dangers and not only on fewer false alarms.
LENGTH_WEIGHT = -0.35
BASELINE = 0.35

# The same for meaning alone. An encoder is less sure in another language, so it is scaled up.
ALONE_WEIGHT = 1.5
ALONE_LENGTH_WEIGHT = -1.5
ALONE_BASELINE = 1.25

FOREIGN, NATIVE = 0.65, 0.85
"""Between these familiarities, words count more and more. One text in five in another language
passes the first by chance, and nearly none the second."""


def trust_in_words(familiarity: float) -> float:
    """From 0 in a language that a model has never seen, to 1 in one that it knows."""
    return min(max((familiarity - FOREIGN) / (NATIVE - FOREIGN), 0.0), 1.0)


def measure_meaning(model: TextClassifier, routine_id: int, features: Features) -> list[float]:
    """The log-odds that each text is urgent, by its vector alone."""
    return _against(model.predict_by_meaning(features)[:, model.labels.index(routine_id)].tolist())


def weigh(
    starter: TextClassifier,
    desk: TextClassifier,
    routine_id: int,
    features: Features,
    evidence: Sequence[Evidence],
) -> list[float]:
    """The starter model's log-odds for each text, moved by what the desk has clearly taught.

    One correction hardly moves a mean of thousands of vectors, so lessons still come by words.
    """
    meanings = measure_meaning(starter, routine_id, features)
    safe = desk.predict_proba(features.without_vectors())[:, desk.labels.index(routine_id)]
    rows = zip(evidence, meanings, _against(safe.tolist()), desk.has_learned(features), strict=True)
    log_odds = []
    for words, meaning, own, is_labelled in rows:
        both = WORDS_WEIGHT * words.weigh() + MEANING_WEIGHT * meaning
        both += LENGTH_WEIGHT * words.length + BASELINE
        alone = ALONE_WEIGHT * meaning + ALONE_LENGTH_WEIGHT * words.length + ALONE_BASELINE
        share = trust_in_words(words.familiarity)
        lesson = discount_drift(own - words.whole, words.length)
        if lesson < 0 and not is_labelled:
            # Sixty routine labels in a new language make every word of that language look safe.
            lesson *= share
        log_odds.append(share * both + (1 - share) * alone + lesson)
    return log_odds


def limit_trust(
    trust: float,
    desk: TextClassifier,
    routine_id: int,
    features: Features,
    evidence: Sequence[Evidence],
) -> list[float]:
    """The desk's model takes over in a new language only once it has seen danger in it."""
    if not trust:
        return [0.0] * len(features)
    in_danger = desk.familiarity(features, set(desk.labels) - {routine_id}).tolist()
    return [
        trust * trust_in_words(max(words.familiarity, known))
        for words, known in zip(evidence, in_danger, strict=True)
    ]


def _against(chances: list[float]) -> list[float]:
    return [to_log_odds(1 - chance) for chance in chances]
