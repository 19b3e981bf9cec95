from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from classifier import TextClassifier
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import Label, Policy
from helpdesk.triage.prediction import predict
from helpdesk.triage.rules import announce_rule_change
from helpdesk.triage.teaching import ExampleUpdate, teach
from tests.desk_fixtures import EMERGENCY, ROUTINE, URGENT, find_label

pytestmark = pytest.mark.usefixtures("desk")


def assess(text):
    return current_assessor().assess([text])[0]


def test_the_model_sorts_what_it_knows():
    bands = [assess(text).band for text in (EMERGENCY, URGENT, ROUTINE)]
    assert bands == [Band.EMERGENCY, Band.URGENT, Band.ROUTINE]


def test_the_model_cannot_lower_a_danger_sign(catch_up):
    text, routine = "my baby is not breathing", find_label("urgency", "routine")
    teach(ExampleUpdate(source, "urgency", routine.pk, text) for source in range(1, 30))
    catch_up()
    assessment = assess(text)
    assert assessment.risk < current_rules().threshold
    assert assessment.band == Band.EMERGENCY


@pytest.mark.parametrize("text", ["", "   ", "мне нужен совет", "请问诊所几点开门"])
def test_what_the_model_cannot_read_needs_a_look(text):
    assert assess(text).band == Band.REVIEW


def test_a_text_that_only_the_desk_has_taught_is_readable_in_any_company(catch_up):
    taught, unknown = "мне нужен совет", "请问诊所几点开门"
    teach([ExampleUpdate(1, "urgency", find_label("urgency", "routine").pk, taught)])
    catch_up()
    together = current_assessor().assess([ROUTINE, unknown, URGENT, taught])
    assert [each.is_readable for each in together] == [True, False, True, True]


def test_a_scoring_failure_needs_a_look_and_keeps_signs(monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError(ROUTINE)

    monkeypatch.setattr(TextClassifier, "predict_proba", fail)
    assert [assess(ROUTINE).band, assess(EMERGENCY).band] == [Band.REVIEW, Band.EMERGENCY]
    assert ROUTINE not in caplog.text


def test_a_topic_sets_its_minimum_urgency():
    Label.objects.filter(slug="clinic-visits").update(minimum_band=Band.URGENT)
    announce_rule_change()
    [prediction] = predict([ROUTINE], current_assessor())
    assert prediction["band"] == "urgent"
    assert prediction["reasons"] == ["Topic: Clinic visits is always at least Urgent"]


def test_a_retired_topic_is_never_suggested():
    Label.objects.filter(slug="clinic-visits").update(is_retired=True)
    announce_rule_change()
    chances = predict([ROUTINE], current_assessor())[0]["topic"]["probabilities"]
    assert "clinic-visits" not in chances
    assert sum(chances.values()) == pytest.approx(1)


def test_the_cost_of_a_miss_sets_the_threshold():
    Policy.change(miss_cost=9)
    announce_rule_change()
    assert current_rules().threshold == pytest.approx(0.1)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(Band), st.floats(0, 1), st.floats(0, 1))
def test_the_allowance_shrinks_as_risk_rises(band, one, other):
    rules = current_rules()
    lower, higher = sorted([one, other])
    allowances = [rules.allowance(band, higher), rules.allowance(band, lower)]
    assert timedelta(0) <= allowances[0] <= allowances[1] <= rules.targets[band]
