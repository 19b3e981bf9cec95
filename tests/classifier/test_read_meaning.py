import json
import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier import (
    Blend,
    DamagedModelError,
    NotLearnedError,
    TextClassifier,
    featurise,
    round_vectors,
    vectors,
)
from classifier.evaluation import Case, evaluate
from tests.classifier.samples import THEMES, make_corpus, quick, texts

SIZE = 12
POOL = [row.tobytes() for row in round_vectors(np.random.default_rng(0).normal(size=(8, SIZE)))]
examples = st.lists(
    st.tuples(
        texts,
        st.sampled_from([None, *POOL]),
        st.sampled_from(["urgent", "routine", 7]),
        st.sampled_from([1, 2, 1_000_000]),
    ),
    max_size=10,
)


@pytest.fixture(scope="module", autouse=True)
def few_listed():
    """So that small models hold their vectors both ways, and cross from one to the other."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vectors, "MOST_LISTED", 4)
        yield


@pytest.fixture(scope="module", params=["shared", "own"])
def make(request):
    return partial(TextClassifier, covariance=request.param)


def columns(rows):
    messages, meanings, labels, weights = ([row[part] for row in rows] for part in range(4))
    return featurise(messages, meanings), labels, weights


def encode(labels, *, seed=0, signal=2.0):
    """Vectors that lean towards a direction of their label's."""
    noise = np.random.default_rng(seed).normal(size=(len(labels), SIZE))
    return round_vectors(noise + signal * np.eye(SIZE)[[*map(list(THEMES).index, labels)]])


@quick
@given(kept=examples, erased=examples)
def test_unlearning_leaves_what_never_learning_would(make, kept, erased):
    model = make().learn(*columns(erased + kept)).unlearn(*columns(erased))
    fresh = make().learn(*columns(kept))
    assert (model.counts, model.vectors) == (fresh.counts, fresh.vectors)
    assert model.vector_size == fresh.vector_size
    question, order = featurise(["baby"], POOL[:1]), [*map(model.labels.index, fresh.labels)]
    np.testing.assert_allclose(
        model.predict_proba(question)[:, order], fresh.predict_proba(question), atol=1e-4
    )
    for vector in {row[1] for row in erased} - {None, *(row[1] for row in kept)}:
        assert vector not in model.to_bytes()


@quick
@given(first=examples, second=examples)
def test_saved_changes_add_up_to_the_whole(make, first, second):
    def saved(rows):
        return TextClassifier.from_bytes(make().learn(*columns(rows)).to_bytes())

    model, change = saved(first), saved(second)
    assert model.merge(change).vectors == make().learn(*columns(first + second)).vectors
    assert model.subtract(change).vectors == saved(first).vectors
    assert change.vectors == saved(second).vectors


@pytest.mark.parametrize("vector", [None, POOL[1], POOL[2]])
def test_unlearning_with_another_vector_is_refused_and_changes_nothing(vector):
    model = TextClassifier().learn(featurise(["a", "b"], POOL[:2]), ["urgent", "routine"])
    before = model.to_bytes()
    with pytest.raises(NotLearnedError):
        model.unlearn(featurise(["a"], [vector]), ["urgent"])
    assert model.to_bytes() == before


def test_a_text_without_a_vector_scores_as_in_a_model_that_has_none():
    messages, labels = make_corpus(120, noise=0.2)
    plain = TextClassifier().fit(messages, labels)
    model = TextClassifier().fit(featurise(messages, encode(labels)), labels)
    light = TextClassifier.from_bytes(model.to_bytes(), with_vectors=False)
    mixed = featurise(messages[:3], [None, POOL[0], None])
    expected = plain.predict_proba(messages[:3])
    np.testing.assert_array_equal(model.predict_proba(mixed)[::2], expected[::2])
    assert not np.allclose(model.predict_proba(mixed)[1], expected[1])
    np.testing.assert_array_equal(light.predict_proba(mixed), expected)
    assert light.vector_size == 0


def test_meaning_reads_words_that_were_never_seen(make):
    messages, labels = make_corpus(200, noise=0.3)
    some = [vector if place % 5 else None for place, vector in enumerate(encode(labels, signal=4))]
    model = make().fit(featurise(messages, some), labels)
    foreign = featurise(["xqz"] * 30, encode(truth := list(THEMES) * 10, seed=1, signal=4))
    assert model.score(foreign, truth) > 0.9
    for copy in (TextClassifier.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(foreign), model.predict_proba(foreign))
    assert Blend.from_dict(json.loads(json.dumps(model.blend.to_dict()))) == model.blend


def test_meaning_alone_ignores_misleading_words():
    messages, labels = make_corpus(200)
    model = TextClassifier().fit(featurise(messages, encode(labels, signal=4)), labels)
    [vector] = encode(["emergency"], seed=1, signal=4)
    rows = model.predict_by_meaning(featurise(["thanks", "", "fits"], [vector, vector, None]))
    assert [model.labels[row.argmax()] for row in rows] == ["emergency", "emergency", "routine"]
    np.testing.assert_allclose(rows[0], rows[1])


def test_vectors_that_could_only_be_memorised_get_no_say():
    messages, labels = make_corpus(150, noise=0.3)
    noise = round_vectors(np.random.default_rng(0).normal(size=(150, 200)))
    model = TextClassifier().fit(featurise(messages * 2, [*noise, *noise]), labels * 2)
    assert abs(model.blend.with_meaning.meaning_weight) < 0.15


def test_leaving_out_equals_unlearning_every_copy(make):
    messages, labels = make_corpus(30)
    rows = [*zip(messages, map(bytes, encode(labels)), labels, [1, 2, 3] * 10, strict=True)]
    rows += [(*rows[0][:2], label, 2) for label in THEMES] + [("alone", POOL[0], "rare", 1)]
    left_out = make().learn(*columns(rows)).leave_one_out_proba(*columns(rows))
    labels = make().learn(*columns(rows)).labels
    for row, probabilities in zip(rows, left_out, strict=True):
        rest = make().learn(*columns([other for other in rows if other[0] != row[0]]))
        expected = rest.predict_proba(columns([row])[0])[0]
        assert probabilities[[*map(labels.index, rest.labels)]] == pytest.approx(expected, abs=1e-4)


def test_one_more_example_is_saved_as_little_more_than_its_vector():
    vector = round_vectors(np.ones((1, 768)))
    plain = TextClassifier().learn(["bleeding"], [1]).to_bytes()
    saved = TextClassifier().learn(featurise(["bleeding"], vector), [1]).to_bytes()
    assert len(saved) - len(plain) < 1_000
    with pytest.raises(DamagedModelError):
        TextClassifier.from_bytes(saved[:-40] + b"\0" + saved[-39:])


def test_vectors_of_another_size_are_refused():
    model = TextClassifier().learn(featurise(["a"], POOL[:1]), [1])
    before, other = model.to_bytes(), featurise(["b"], [b"abc"])
    with pytest.raises(ValueError, match="12 numbers, not 3"):
        model.learn(other, [2])
    with pytest.raises(ValueError, match="12 numbers, not 3"):
        model.predict_proba(other)
    assert model.to_bytes() == before


@pytest.mark.parametrize("given", [np.ones((2, 3)), [b"abc"], [b"abc", b"ab"], ["abc", None]])
def test_unrounded_missing_or_uneven_vectors_are_refused(given):
    with pytest.raises((TypeError, ValueError), match="vector"):
        featurise(["a", "b"], given)


def test_rounding_keeps_the_direction_and_drops_the_length():
    rounded = round_vectors([[3, -4], [0.03, -0.04], [0, 0]])
    assert rounded.tolist() == [[20, -27], [20, -27], [0, 0]]
    with pytest.raises(ValueError, match="finite"):
        round_vectors([[1, np.nan]])


def test_evaluating_with_vectors_also_reports_words_alone():
    messages, labels = make_corpus(200, noise=0.5)
    rows = zip(messages, labels, encode(labels, signal=4), strict=True)
    cases = [Case(text, label, vector=bytes(vector)) for text, label, vector in rows]
    report = evaluate(cases[:150], cases[150:])
    assert report["accuracy"] > report["baselines"]["words_only"]["accuracy"] + 0.1


def test_its_own_covariance_finds_a_label_that_lies_on_both_sides_of_another():
    random = np.random.default_rng(0)
    sides = np.tile([-1, 0, 1, 0], 500)
    labels = ["urgent" if side else "routine" for side in sides]
    given = round_vectors(random.normal(size=(2000, SIZE)) + 4 * np.eye(SIZE)[0] * sides[:, None])
    features = featurise([f"{place}" for place in range(2000)], given)
    found = {}
    for covariance in ("shared", "own"):
        model = TextClassifier(covariance=covariance).fit(features, labels)
        found[covariance] = model.score(featurise([""] * 2000, given), labels)
    assert found["own"] > found["shared"] + 0.1


def test_a_model_without_vectors_adopts_a_covariance_but_two_are_never_mixed():
    shared, own = (
        TextClassifier(covariance=each).learn(featurise(["a"], POOL[:1]), [1])
        for each in ("shared", "own")
    )
    model = TextClassifier().learn(["b"], [2]).merge(own)
    assert TextClassifier.from_bytes(model.to_bytes()).covariance == "own"
    with pytest.raises(ValueError, match="covariance"):
        model.merge(shared)
