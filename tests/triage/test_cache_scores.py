from dataclasses import replace

import pytest

from classifier import TextClassifier
from helpdesk.inbox.labelling import relabel_message
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.suggestions import ScoreCache
from tests.desk_fixtures import ROUTINE, THANKS, URGENT, labels

pytestmark = pytest.mark.usefixtures("desk")
TEXTS = [ROUTINE, THANKS, URGENT]


@pytest.mark.parametrize("decided", [{"urgency": "urgent"}, {"topic": "feeding"}])
def test_after_a_relabel_the_scores_are_those_of_a_fresh_process(receive, nurse, catch_up, decided):
    before = current_assessor().assess(TEXTS)
    relabel_message(message_id=receive(ROUTINE).pk, labels=labels(**decided), nurse=nurse)
    catch_up()
    assessor = current_assessor()
    assert before != assessor.assess(TEXTS) == replace(assessor, cache=ScoreCache()).assess(TEXTS)


def test_only_a_model_that_has_changed_is_asked_again(receive, nurse, catch_up, monkeypatch):
    message, asked, predict = receive(), [], TextClassifier.predict_proba
    current_assessor().assess(["is it safe"])
    relabel_message(message_id=message.pk, labels=labels(urgency="urgent"), nurse=nurse)
    catch_up()
    assessor = current_assessor()

    def note_and_predict(model, texts):
        asked.append(model)
        return predict(model, texts)

    monkeypatch.setattr(TextClassifier, "predict_proba", note_and_predict)
    assessor.assess(["is it safe"])
    assessor.assess(["is it safe"])
    assert asked == [assessor.models["urgency"]]
