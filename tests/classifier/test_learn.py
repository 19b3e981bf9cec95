from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given

from classifier import Blend, Counts, NotLearnedError, TextClassifier, featurise
from classifier.features import SHARED_BATCH_CHARACTERS
from tests.classifier.samples import by_label, columns, examples, make_corpus, quick

both_kinds = pytest.mark.parametrize("make", [TextClassifier, TextClassifier.textbook])
PROBES = ["baby bleeding", "😀 a", "", "ngiyopha blood pain"]


def assert_same_model(ours, theirs):
    assert ours.counts == theirs.counts
    assert ours.examples == theirs.examples
    assert ours.counts.vocabulary.tolist() == theirs.counts.vocabulary.tolist()
    expected = by_label(theirs, theirs.predict_proba(PROBES))
    assert by_label(ours, ours.predict_proba(PROBES)) == [
        pytest.approx(row, abs=1e-5) for row in expected
    ]


@both_kinds
@quick
@given(kept=examples, passing=examples)
def test_unlearning_leaves_no_trace(make, kept, passing):
    model = make().learn(*columns(passing)).learn(*columns(kept))
    model.predict_proba(PROBES)
    assert_same_model(model.unlearn(*columns(passing)), make().learn(*columns(kept)))


@both_kinds
@quick
@given(first=examples, second=examples)
def test_merging_equals_learning_everything_and_subtracting_undoes_it(make, first, second):
    model, other = make().learn(*columns(first)), make().learn(*columns(second))
    assert_same_model(model.merge(other), make().learn(*columns(second + first)))
    assert_same_model(model.subtract(other), make().learn(*columns(first)))
    assert_same_model(other, make().learn(*columns(second)))


@quick
@given(examples)
def test_a_weight_counts_as_that_many_copies(rows):
    copies = [(text, label, 1) for text, label, weight in rows for _ in range(weight)]
    assert_same_model(
        TextClassifier().learn(*columns(rows)), TextClassifier().learn(*columns(copies))
    )


def test_many_small_changes_equal_one_large_one():
    texts, labels = make_corpus(400)
    texts = [f"{text} word{number}" for number, text in enumerate(texts)]
    model = TextClassifier()
    for number, (text, label) in enumerate(zip(texts, labels, strict=True)):
        model.learn([text], [label])
        if number % 2:
            model.unlearn([texts[number - 1]], [labels[number - 1]])
    assert_same_model(model, TextClassifier().learn(texts[1::2], labels[1::2]))


def test_several_batches_equal_their_parts():
    texts, labels = make_corpus(SHARED_BATCH_CHARACTERS // 18)
    texts = [f"{text} {number * 7919}" for number, text in enumerate(texts)]
    assert len(featurise(texts).batches) > 2
    in_parts = TextClassifier()
    for start in range(0, len(texts), 2_000):
        in_parts.learn(texts[start : start + 2_000], labels[start : start + 2_000])
    assert_same_model(TextClassifier().learn(texts, labels), in_parts)


def test_a_model_can_be_merged_with_and_subtracted_from_itself():
    model = TextClassifier().learn(["baby", "blood"], [1, 2])
    assert_same_model(model.merge(model), TextClassifier().learn(["baby", "blood"], [1, 2], [2, 2]))
    assert model.subtract(model).counts == Counts()


def test_different_examples_give_different_counts():
    learned = [(["a b"], [1]), (["b a"], [1]), (["a b"], ["1"]), (["a b", "a b"], [1, 1])]
    counts = [TextClassifier().learn(*one).counts for one in learned]
    assert [counts.count(one) for one in counts] == [1] * 4


@both_kinds
@pytest.mark.parametrize(
    "wrong",
    [
        (["baby has fever", "never seen"], ["urgent", "routine"], None),
        (["baby has fever"], ["routine"], None),
        (["baby has fever"], ["unknown"], None),
        (["baby has fever"], ["urgent"], [3]),
        (["baby"], ["urgent"], None),
        ([""], ["urgent"], None),
    ],
)
def test_unlearning_what_was_never_learned_changes_nothing(make, wrong):
    model = make().learn(["baby has fever", "thanks"], ["urgent", "routine"], [2, 1])
    before = model.to_bytes()
    with pytest.raises(NotLearnedError):
        model.unlearn(*wrong)
    assert model.to_bytes() == before


@pytest.mark.parametrize("method", ["learn", "fit", "unlearn", "calibrate"])
@pytest.mark.parametrize(
    ("texts", "labels", "weights", "cause"),
    [
        ("abc", [1, 1, 1], None, "not one string"),
        (["a", None], [1, 1], None, "must be a string"),
        (["a", "b"], [1], None, "2 texts but 1 labels"),
        (["a", "b"], "ab", None, "not one string"),
        (["a", "b"], [1, None], None, "string or an integer"),
        (["a", "b"], [1, 1], [1], "2 texts but 1 weights"),
        (["a", "b"], [1, 1], [1, 0], "whole numbers"),
        (["a", "b"], [1, 1], [1, 1.5], "whole numbers"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(method, texts, labels, weights, cause):
    model = TextClassifier().learn(["a", "b"], [1, 1])
    before = model.to_bytes()
    with pytest.raises((TypeError, ValueError), match=cause):
        getattr(model, method)(texts, labels, weights)
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ((["a"] * 1_000, [1] * 1_000, [1_000_000] * 1_000), "cannot be counted more than"),
        ((["a"] * 1_000, range(2, 1_002)), "up to 1,000 labels"),
    ],
)
def test_going_past_a_limit_changes_nothing(more, cause):
    model = TextClassifier().learn(["a"] * 2_000, [1] * 2_000, [1_000_000] * 2_000)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=cause):
        model.learn(*more)
    assert model.to_bytes() == before


def test_a_fit_that_is_interrupted_learns_nothing(monkeypatch):
    model = TextClassifier().learn(["a"], [1])
    before = model.to_bytes()
    monkeypatch.setattr("classifier.model.fit_blend", Mock(side_effect=MemoryError))
    with pytest.raises(MemoryError):
        model.fit(["a", "b"], [1, 2])
    assert model.to_bytes() == before


def test_the_heaviest_weights_still_give_probabilities():
    texts, labels = make_corpus(200, noise=0.1)
    model = TextClassifier().fit(texts, labels, [1_000_000, 1] * 100)
    np.testing.assert_allclose(model.predict_proba(texts).sum(axis=1), 1)


def test_the_two_kinds_of_model_do_not_merge():
    with pytest.raises(ValueError, match="different features"):
        TextClassifier().merge(TextClassifier.textbook())


def test_only_calibrating_changes_the_blend():
    texts, labels = make_corpus(60)
    model = TextClassifier().learn(texts, labels)
    assert model.blend == Blend()
    fitted = model.calibrate(texts, labels).blend
    assert fitted != Blend()
    assert model.learn(["new"], ["label"]).unlearn(texts[:9], labels[:9]).blend == fitted


def test_generators_and_numpy_arrays_are_accepted():
    model = TextClassifier().fit(iter(["a", "b"]), np.array([4, 5]), iter([1, 2]))
    assert model.examples == {4: 1, 5: 2}
    assert {type(label) for label in model.labels} == {int}
