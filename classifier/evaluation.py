"""Train a fresh model on part of some labelled texts, and measure it on the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from classifier import metrics
from classifier._storage.arrays import Floats, Ints, softmax
from classifier.calibration import fit_softmax, pick_sample
from classifier.counts import MAX_LABELS, Label
from classifier.features import Features, featurise, split_words
from classifier.model import TextClassifier
from classifier.textbook import Bernoulli, Categorical

TEST_SHARE = 0.25


@dataclass(frozen=True)
class Case:
    text: str
    label: str
    facts: Mapping[str, str] = field(default_factory=dict)
    vector: bytes | None = None

    @property
    def wording(self) -> str:
        """The same for copies: texts that differ only in case, accents, spacing or punctuation."""
        words = split_words(self.text)
        return " ".join([word for word in words if word[0].isalnum()] or words)


def split_cases(cases: Sequence[Case], *, seed: int = 0) -> tuple[list[Case], list[Case]]:
    """Return about three quarters of each label to train on, and the rest to test on.

    A model that is tested on a copy of what it learned looks better than it is, so copies stay on
    one side. The order of the cases makes no difference to which side that is.
    """
    copies: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        copies[case.wording].append(case)
    by_label: defaultdict[str, list[list[Case]]] = defaultdict(list)
    for _, group in sorted(copies.items()):
        by_label[min(case.label for case in group)].append(group)

    random = Random(seed)
    train: list[Case] = []
    test: list[Case] = []
    owed = 0.0  # Carried from label to label, so that rounding does not add up.
    for _, groups in sorted(by_label.items()):
        random.shuffle(groups)
        owed += TEST_SHARE * sum(map(len, groups))
        train += groups.pop()
        for group in groups:
            is_tested = len(group) < 2 * owed
            (test if is_tested else train).extend(group)
            owed -= is_tested * len(group)
    return train, test


def evaluate(train: Sequence[Case], test: Sequence[Case]) -> dict[str, Any]:
    """Return the default model's figures, with the same figures for each of `baselines`.

    If the cases have facts the model uses them, and the model without them joins the baselines.
    So does the model by words alone, if they have vectors.
    """
    labels = sorted({case.label for case in (*train, *test)})
    _check(train, test, labels)
    texts, questions, targets = _featurise(train), _featurise(test), [case.label for case in train]
    columns: dict[Label, int] = {label: column for column, label in enumerate(labels)}
    truth = np.array([columns[case.label] for case in test])

    def measure(learned: list[Label], probabilities: Floats) -> dict[str, Any]:
        # A label that only the test cases have gets no probability, and counts as missed.
        every_label = np.zeros((len(test), len(labels)))
        every_label[:, [columns[label] for label in learned]] = probabilities
        return _measure(labels, truth, every_label)

    textbook = TextClassifier.textbook().learn(texts, targets)
    coco = Bernoulli().learn(texts, targets)
    baselines = {
        "textbook": measure(textbook.labels, textbook.predict_proba(questions)),
        "coco": measure(coco.labels, coco.predict_proba(questions)),
    }
    model = TextClassifier().fit(texts, targets)
    figures = measure(model.labels, model.predict_proba(questions))
    if model.vector_size:
        baselines["words_only"] = measure(model.labels, model.predict_proba(questions.texts))
    facts = sorted({name for case in train for name in case.facts})
    if facts:
        baselines["text_only"] = figures
        figures = measure(model.labels, predict_with_facts(model, train, test))

    seen = {case.wording for case in train}
    return {
        "train": len(train),
        "test": len(test),
        "test_distinct_texts": len({case.wording for case in test}),
        "test_copies_of_train": sum(case.wording in seen for case in test),
        "labels": labels,
        "facts": facts,
        **figures,
        "baselines": baselines,
    }


def predict_with_facts(
    model: TextClassifier, train: Sequence[Case], test: Sequence[Case]
) -> Floats:
    """(test cases, labels) Probabilities from the text and the facts together.

    A fact often repeats what the text says. So each fact gets a weight, fitted like the blend's on
    leave-one-out scores, and one that adds nothing is given little say.
    """
    facts = Categorical().learn([case.facts for case in train], [case.label for case in train])
    columns = facts.counts.columns_of(model.counts.labels)

    def stack(from_text: Floats, from_facts: Floats) -> Floats:
        return np.concatenate([np.log(from_text + 1e-12)[None], from_facts[..., columns]])

    sample = [train[position] for position in pick_sample(len(train), len(columns))]
    labels = [case.label for case in sample]
    truth = model.counts.columns_of(labels)
    left_out = model.leave_one_out_proba(_featurise(sample), labels)
    inputs = stack(left_out, facts.weigh([case.facts for case in sample], labels))
    weights, biases = fit_softmax(
        inputs,
        truth,
        np.sign(left_out[np.arange(len(sample)), truth]),  # A label's only text teaches nothing.
        offsets=np.zeros_like(left_out),
        start=np.ones(len(inputs)),
    )
    inputs = stack(
        model.predict_proba(_featurise(test)),
        facts.weigh([case.facts for case in test]),
    )
    return softmax(np.tensordot(weights, inputs, 1) + biases)


def _featurise(cases: Sequence[Case]) -> Features:
    return featurise([case.text for case in cases], [case.vector for case in cases])


def _check(train: Sequence[Case], test: Sequence[Case], labels: list[str]) -> None:
    if len(labels) > MAX_LABELS:
        raise ValueError(f"There are {len(labels):,} labels. The limit is {MAX_LABELS:,}.")
    if len({case.label for case in train}) < 2:
        raise ValueError("The training rows need at least two different labels.")
    if not test:
        raise ValueError("No rows are left to test on. Add more different texts for each label.")


def _measure(labels: list[str], truth: Ints, probabilities: Floats) -> dict[str, Any]:
    predicted = probabilities.argmax(axis=1)
    confusion = metrics.confusion_matrix(truth, predicted, len(labels))
    accuracy = metrics.accuracy(confusion)
    per_label = {
        label: {
            "test": int(confusion[column].sum()),
            **_describe(metrics.label_rates(confusion, column)),
            "auc": metrics.auc(truth == column, probabilities[:, column]),
        }
        for column, label in enumerate(labels)
    }
    aucs = [figures["auc"] for figures in per_label.values() if figures["auc"] is not None]
    return {
        "accuracy": accuracy.value,
        "accuracy_interval": list(accuracy.interval),
        "no_information_rate": metrics.no_information_rate(confusion),
        "kappa": metrics.kappa(confusion),
        "mean_auc": sum(aucs) / len(aucs) if aucs else None,
        "calibration_error": metrics.calibration_error(
            predicted == truth, probabilities.max(axis=1)
        ),
        "per_label": per_label,
        "confusion_matrix": confusion.tolist(),
    }


def _describe(rates: metrics.LabelRates) -> dict[str, Any]:
    described: dict[str, Any] = {}
    for name, rate in vars(rates).items():
        described |= {name: rate.value, f"{name}_interval": list(rate.interval)}
    return described
