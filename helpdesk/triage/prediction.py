"""Assessments in words and slugs, for people and programs outside the desk."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from helpdesk.triage.assessment import Assessment, Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.detection import detect_languages
from helpdesk.triage.meaning_risk import NATIVE
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.suggestions import Suggestion

READS_URGENT = "Reads like urgent messages"
MOST_TELLING_WORDS = 4
WEAKEST_TELLING_SHARE = 0.25
"""A word is shown only if it pushes at least this hard, compared with the strongest."""


class Span(NamedTuple):
    start: int
    end: int


class SchemePrediction(TypedDict):
    label: str | None
    probabilities: dict[str, float]


class Prediction(TypedDict):
    band: str
    risk: float | None
    danger_signs: list[str]
    reasons: list[str]
    language: str | None
    urgency: SchemePrediction
    topic: SchemePrediction
    syndrome: SchemePrediction


def predict(
    texts: Sequence[str], assessor: Assessor, vectors: Sequence[bytes] | None = None
) -> list[Prediction]:
    rules, assessments = assessor.rules, assessor.assess(texts, vectors=vectors)
    detections = detect_languages(texts, assessor)
    return [
        Prediction(
            band=Band(assessment.band).slug,
            risk=assessment.risk,
            danger_signs=[sign.slug for sign in rules.named_signs(assessment.signs)],
            reasons=give_reasons(text, assessment, assessor),
            language=detection.language,
            urgency=_in_slugs(assessment.urgency, rules),
            topic=_in_slugs(assessment.topic, rules),
            syndrome=_in_slugs(assessment.syndrome, rules),
        )
        for text, assessment, detection in zip(texts, assessments, detections, strict=True)
    ]


def give_reasons(
    text: str, assessment: Assessment, assessor: Assessor, *, name_words: bool = True
) -> list[str]:
    """What lifted a text above routine."""
    rules = assessor.rules
    matches = rules.find_signs(text) if assessment.signs else ()
    reasons = rules.sign_reasons(matches, assessment.stages)
    if assessment.topic.label_id and assessment.band < assessment.band_without_topic:
        topic, floor = rules.labels[assessment.topic.label_id], rules.band_name(assessment.band)
        reasons.append(f"Topic: {topic.name} is always at least {floor}")
    if Scheme.URGENCY in assessor.shortfalls:
        reasons.append("The model has too few examples to go on")
    elif not assessment.is_readable:
        reasons.append("The model cannot read this message well")
    elif assessment.band_from_words == Band.REVIEW and assessment.band == Band.REVIEW:
        reasons.append("The model is unsure of this long message")
    if max(assessment.band_without_topic, assessment.band_from_words) <= Band.URGENT:
        spans = telling_words(text, assessor, of_urgency=True) if name_words else []
        words = [text[start:end] for start, end in spans]
        reasons.append(f"{READS_URGENT}: {', '.join(words)}" if words else READS_URGENT)
    return reasons


def telling_words(text: str, assessor: Assessor, *, of_urgency: bool) -> list[Span]:
    """The words that push hardest towards urgent, or towards routine, in the order written."""
    model = assessor.models.get(Scheme.URGENCY)
    routine = assessor.rules.routine_id
    if model is None or routine not in model.labels or len(model.labels) < 2:
        return []
    with assessor.lock:
        if model.reads_meaning and model.familiarity([text])[0] < NATIVE:
            return []  # Its meaning counted for more than words that it shares by chance.
        explanation = model.explain(text)
    pushes = []
    for word in explanation:
        alarm = max(weight for label, weight in word.weights.items() if label != routine)
        push = alarm - word.weights[routine]
        pushes.append((push if of_urgency else -push, Span(word.start, word.end)))
    strongest = sorted(pushes, reverse=True)[:MOST_TELLING_WORDS]
    weakest = max(strongest[0][0], 0) * WEAKEST_TELLING_SHARE if strongest else 0
    return sorted(span for push, span in strongest if push > weakest)


def _in_slugs(suggestion: Suggestion, rules: Rules) -> SchemePrediction:
    chances = suggestion.by_label()
    return SchemePrediction(
        label=rules.labels[suggestion.label_id].slug if suggestion.label_id else None,
        probabilities={rules.labels[pk].slug: chance for pk, chance in chances.items()},
    )
