import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpdesk.triage import risk
from helpdesk.triage.bands import URGENCIES, Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.prediction import give_reasons
from helpdesk.triage.suggestions import Reading, Suggestion
from tests.desk_fixtures import EMERGENCY, ROUTINE

LONG = " ".join([ROUTINE] * 4)


def judge(text, emergency, urgent):
    assessor = current_assessor()
    ids = [assessor.rules.urgencies[band].pk for band in URGENCIES]
    chances = [emergency, urgent, 1 - emergency - urgent]
    return assessor.judge(text, Reading(1.0, Suggestion(None, ids, chances)))


@pytest.mark.parametrize(
    ("text", "emergency", "urgent", "band"),
    [
        (ROUTINE, 0.25, 0.0, Band.URGENT),
        (ROUTINE, 0.8, 0.1, Band.EMERGENCY),
        (ROUTINE, 0.3, 0.69, Band.EMERGENCY),
        (ROUTINE, 0.05, 0.94, Band.URGENT),
        (ROUTINE, 0.0, 0.15, Band.ROUTINE),
        (LONG, 0.0, 0.15, Band.REVIEW),
        (LONG, 0.0, 0.05, Band.ROUTINE),
    ],
)
def test_the_band_is_the_choice_of_least_cost(desk, text, emergency, urgent, band):
    assert judge(text, emergency, urgent).band == band


def test_a_doubtful_long_message_says_why_it_needs_a_look(desk):
    reasons = give_reasons(LONG, judge(LONG, 0, 0.15), current_assessor())
    assert reasons == ["The model is unsure of this long message"]


def test_a_sign_raises_the_risk_and_the_probabilities_still_add_up(desk):
    assessment = judge(EMERGENCY, 0.05, 0.05)
    assert assessment.risk > judge(ROUTINE, 0.05, 0.05).risk
    assert sum(assessment.urgency.probabilities) == pytest.approx(1)
    assert sum(assessment.urgency.probabilities[:2]) == pytest.approx(assessment.risk, abs=1e-3)
    assert not any(
        "Reads like" in r for r in give_reasons(EMERGENCY, assessment, current_assessor())
    )


def test_a_text_gets_the_same_risk_alone_and_in_a_batch(desk):
    texts = [LONG, "", f"{LONG} {EMERGENCY}", ROUTINE, "мне нужен совет"]
    assessor = current_assessor()
    alone = [assessor.assess([text])[0].risk for text in texts]
    assert [each.risk for each in assessor.assess(texts)] == pytest.approx(alone, abs=1e-3)


@given(st.integers(risk.LONG_WORDS + 1, 200))
def test_every_word_of_a_long_text_is_in_a_passage(length):
    words = list(map(str, range(length)))
    assert set(" ".join(risk.split_passages(" ".join(words))).split()) == set(words)


def test_drift_is_ignored_and_a_clear_lesson_is_kept():
    assert [risk.discount_drift(change, 0) for change in (-1.9, 0, 1.9)] == [0, 0, 0]
    assert [risk.discount_drift(change, 0) for change in (-8, 8)] == [-7.5, 7.5]


def test_routine_labels_earn_the_desks_model_no_trust():
    assert risk.trust_in_desk(urgent=60, routine=2_940) < 0.05
    assert risk.trust_in_desk(urgent=150, routine=1_000) == 1
    assert risk.trust_in_desk(urgent=500, routine=90_000) == 1
