"""The Model page's answer and advice, for samples of known make-up."""

import pytest
from django.utils import timezone

from helpdesk.model_admin.accuracy import UrgencyFigures
from helpdesk.model_admin.comparisons import Comparison
from helpdesk.model_admin.verdict import Verdict
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules, model_status
from helpdesk.triage.models import TriageState

pytestmark = pytest.mark.usefixtures("desk")
SAMPLE = "Label the random sample"


def sample(*, caught=0, missed=0, false_alarms=0, routine=0, language="en"):
    urgencies, now = current_rules().urgencies, timezone.now()
    return [
        Comparison(0, urgencies[said].pk, "blind", now, language, arrived, None, None)
        for said, arrived, count in [
            (Band.URGENT, Band.URGENT, caught),
            (Band.URGENT, Band.ROUTINE, missed),
            (Band.ROUTINE, Band.URGENT, false_alarms),
            (Band.ROUTINE, Band.ROUTINE, routine),
        ]
        for _ in range(count)
    ]


def judge(comparisons, **status):
    verdict = Verdict(UrgencyFigures(comparisons, current_rules()), model_status() | status)
    return verdict.answer.headline, [step.title for step in verdict.steps]


@pytest.mark.parametrize(
    ("counts", "opening"),
    [
        ({}, "Too early"),
        ({"routine": 500, "caught": 19}, "Too early"),
        ({"missed": 4}, "Too early"),
        ({"missed": 5, "caught": 3}, "No:"),
        ({"caught": 34}, "Probably"),
        ({"caught": 35}, "Yes"),
        ({"caught": 18, "missed": 2}, "Probably"),
        ({"caught": 17, "missed": 3}, "Not yet"),
        ({"caught": 80, "missed": 20}, "No:"),
        ({"caught": 100, "false_alarms": 25, "routine": 75}, "Yes"),
        ({"caught": 100, "false_alarms": 100}, "Partly"),
    ],
)
def test_the_answer_claims_no_more_than_the_sample_shows(counts, opening):
    headline, steps = judge(sample(**counts))
    assert headline.startswith(opening)
    assert SAMPLE in steps


def test_a_good_share_overall_does_not_hide_a_failing_language():
    headline, steps = judge(sample(caught=300) + sample(caught=4, missed=6, language="zu"))
    assert headline == "Not in isiZulu"
    assert "Improve isiZulu" in steps


def test_a_language_that_mothers_use_and_the_desk_lacks_is_named():
    assert judge(sample(routine=5, language="sw"))[1][0].startswith("Add ")
    assert judge(sample(routine=5, language=""))[1] == [SAMPLE]


def test_misses_are_never_answered_with_a_lower_cost():
    _, steps = judge(sample(caught=50, missed=50, false_alarms=100))
    assert [step for step in steps if "cost" in step] == ["Raise the cost of a miss"]


def test_a_good_past_does_not_vouch_for_a_model_that_now_knows_too_little():
    headline, steps = judge(sample(caught=100), shortfalls={"urgency": "Too few."})
    assert (headline[:3], steps[0]) == ("No:", "Restore the starter examples")


@pytest.mark.parametrize(
    ("wanted", "has", "is_running", "words", "advice"),
    [
        (False, False, False, "meaning is off", ["turn meaning on"]),
        (True, False, False, "is being turned on", []),
        (True, True, True, "their meaning, with LaBSE", []),
        (True, True, False, "meaning is not working", ["mend meaning"]),
    ],
)
def test_the_page_follows_meaning(as_admin, wanted, has, is_running, words, advice):
    seen_at = timezone.now() if is_running else None
    TriageState.change(
        wants_meaning=wanted, has_meaning=has, encoder_name="LaBSE", encoder_seen_at=seen_at
    )
    assert words in as_admin.get("/model/").text
    _, steps = judge(sample(missed=20))
    assert [step.partition("server to ")[2] for step in steps if "meaning" in step] == advice
