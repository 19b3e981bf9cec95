import numpy as np
import pytest
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

from classifier import (
    Bernoulli,
    Categorical,
    Complement,
    Counts,
    Multinomial,
    NotLearnedError,
    TextClassifier,
)
from tests.classifier.samples import by_label, make_corpus

MOODS = {
    "Happy baby chuckling": "positive",
    "Happy bear rolls": "positive",
    "Chuckling baby smiles": "positive",
    "Angry baby cries": "negative",
    "Angry bear growls": "negative",
}
COMPLAINTS = {
    "Shortness of breath": "resp",
    "Difficulty breathing": "resp",
    "Sore neck and difficulty breathing": "resp",
    "Rash on neck": "rash",
    "Just plain ugly": "other",
}


def assert_agrees(ours, theirs, texts, labels, questions):
    words = CountVectorizer()
    theirs.fit(words.fit_transform(texts), labels)
    ours.learn(texts, labels)
    order = [ours.labels.index(label) for label in theirs.classes_]
    expected = theirs.predict_proba(words.transform(questions))
    np.testing.assert_allclose(ours.predict_proba(questions)[:, order], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (TextClassifier.textbook(), 0.6907),
        (Multinomial(), 0.6907),
        (Multinomial(unseen_slot=False), 0.6575),
    ],
)
def test_an_angry_baby_owl_is_negative(model, expected):
    model.learn(MOODS, MOODS.values())
    (chances,) = by_label(model, model.predict_proba(["Angry baby owl"]))
    assert chances["negative"] == pytest.approx(expected, abs=5e-5)


def test_bernoulli_counts_absent_words_as_scikit_learn_does():
    texts, labels = list(COMPLAINTS), list(COMPLAINTS.values())
    assert_agrees(Bernoulli(), naive_bayes.BernoulliNB(), texts, labels, ["Just sore breath"])


@pytest.mark.parametrize("smoothing", [0.03, 1.0])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda smoothing: Multinomial(smoothing, unseen_slot=False), naive_bayes.MultinomialNB),
        (Complement, naive_bayes.ComplementNB),
        (Bernoulli, naive_bayes.BernoulliNB),
    ],
)
def test_word_models_agree_with_scikit_learn(ours, theirs, smoothing):
    texts, labels = make_corpus(200, noise=0.2)
    texts[0] += " fever, fever!"
    questions = [*make_corpus(30, seed=1)[0], "", "blood blood unheard"]
    assert_agrees(ours(smoothing), theirs(alpha=smoothing), texts, labels, questions)


def test_headache_and_soreness_without_a_cough_rarely_mean_flu():
    cases, labels = [], []
    for label, size, having in [("flu", 12, (6, 8, 9)), ("well", 468, (42, 78, 156))]:
        signs = dict(zip(["headache", "cough", "sore"], having, strict=True))
        cases += [{sign: str(i < n) for sign, n in signs.items()} for i in range(size)]
        labels += [label] * size
    model = Categorical(smoothing=0).learn(cases, labels)
    chances = model.predict_proba([{"headache": "True", "sore": "True", "cough": "False"}])
    assert chances[0, 0] == pytest.approx(0.1139, abs=5e-5)


def test_a_smudged_menu_suggests_a_bad_restaurant():
    menus = [{"menu": "smudged"}, {"menu": "clean"}] * 2
    model = Categorical(smoothing=0).learn(menus, ["bad", "bad", "good", "good"], [9, 3, 4, 8])
    assert model.predict_proba(menus[:1])[0, 0] == pytest.approx(9 / 13)


def test_categorical_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    matrix, labels = random.integers(0, [2, 3, 5], (200, 3)), np.sort(random.integers(0, 3, 200))
    cases = [dict(zip("abc", map(str, row), strict=True)) for row in matrix]
    expected = naive_bayes.CategoricalNB().fit(matrix, labels).predict_proba(matrix)
    np.testing.assert_allclose(Categorical().learn(cases, labels).predict_proba(cases), expected)


def test_a_missing_or_unseen_fact_says_nothing():
    model = Categorical().learn([{"stage": "early"}, {"stage": "late"}], ["a", "b"], [3, 1])
    chances = model.predict_proba([{}, {"stage": ""}, {"stage": "other"}, {"place": "here"}])
    np.testing.assert_allclose(chances, [[0.75, 0.25]] * 4)


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [
        (Categorical(), [{"stage": "early"}], [{"stage": "late"}]),
        (Bernoulli(), ["sore neck"], ["sore"]),
    ],
)
def test_classic_models_unlearn_only_what_they_learned(model, first, second):
    model.learn(first, ["a"])
    with pytest.raises(NotLearnedError):
        model.unlearn(second, ["a"])
    assert model.unlearn(first, ["a"]).counts == Counts()
