import numpy as np
import pytest
from hypothesis import given

from classifier import Blend, NotLearnedError, TextClassifier, calibration
from tests.classifier.samples import by_label, columns, examples, make_corpus, quick


@pytest.mark.parametrize("make", [TextClassifier, TextClassifier.textbook])
@quick
@given(rows=examples)
def test_leaving_out_equals_training_without_any_copy(make, rows):
    model = make().fit(*columns(rows))
    held_out = by_label(model, model.leave_one_out_proba(*columns(rows)))
    for (text, _, _), chances in zip(rows, held_out, strict=True):
        without = make().learn(*columns([row for row in rows if row[0] != text]))
        without.blend = model.blend
        if without.labels:
            (expected,) = by_label(without, without.predict_proba([text]))
            assert chances == pytest.approx(dict.fromkeys(chances, 0) | expected, abs=1e-4)


def test_copies_that_are_not_passed_are_left_out_too():
    texts, labels = make_corpus(50)
    model = TextClassifier().learn(texts, labels)
    expected = model.predict_proba(["odd one"])
    model.learn(["odd one", "ODD  one"], ["urgent", "routine"], [3, 2])
    np.testing.assert_allclose(model.leave_one_out_proba(["odd one"], ["urgent"]), expected, 1e-5)


def test_random_labels_in_equal_numbers_teach_no_confidence():
    texts, _ = make_corpus(900)
    model = TextClassifier().fit(texts * 2, [number % 3 for number in range(900)] * 2)
    assert model.predict_proba(make_corpus(200, seed=1)[0]).max(axis=1).mean() < 0.42


def test_a_large_set_is_calibrated_on_the_same_sample_each_time(monkeypatch):
    texts, labels = make_corpus(300, noise=0.2)
    on_everything = TextClassifier().fit(texts, labels).blend
    monkeypatch.setattr(calibration, "MAX_EXAMPLES", 100)
    first, second = (TextClassifier().fit(texts, labels).blend for _ in range(2))
    assert first == second != on_everything


def test_labels_with_one_text_each_leave_the_default_weights():
    assert TextClassifier().fit(["a", "b"], [1, 2]).blend.weights == Blend().weights


def test_calibrating_on_an_unknown_label_is_refused():
    with pytest.raises(NotLearnedError, match="'other'"):
        TextClassifier().learn(["a"], ["one"]).calibrate(["a"], ["other"])


def test_a_wrong_label_heads_the_disagreements():
    texts, labels = make_corpus(300)
    texts += ["unconscious and bleeding", "the only one of its kind"]
    labels += ["routine", "lonely"]
    found = TextClassifier().fit(texts, labels).disagreements(texts, labels)
    assert found[0][:3] == (300, "routine", "emergency")
    assert found[0].label_probability < 0.01 < 0.9 < found[0].suggested_probability
    assert "lonely" not in [one.label for one in found]
