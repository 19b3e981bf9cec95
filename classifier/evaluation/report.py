"""Measure the default model and the published baselines on one split, as plain JSON data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from classifier import metrics
from classifier.arrays import Floats, Ints
from classifier.classic import Bernoulli
from classifier.counts import MAX_LABELS, Label
from classifier.evaluation.cases import Case
from classifier.evaluation.facts import predict_with_facts
from classifier.features import featurise
from classifier.model import TextClassifier


def evaluate(train: Sequence[Case], test: Sequence[Case]) -> dict[str, Any]:
    """Return the default model's figures, with the same figures for each of `baselines`.

    If the cases have facts the model uses them, and the model without them joins the baselines.
    """
    labels = sorted({case.label for case in (*train, *test)})
    _check(train, test, labels)
    texts, answers = featurise(case.text for case in train), [case.label for case in train]
    questions = featurise(case.text for case in test)
    columns: dict[Label, int] = {label: column for column, label in enumerate(labels)}
    truth = np.array([columns[case.label] for case in test])

    def measure(learned: list[Label], probabilities: Floats) -> dict[str, Any]:
        # A label that only the test cases have gets no probability, and counts as missed.
        every_label = np.zeros((len(test), len(labels)))
        every_label[:, [columns[label] for label in learned]] = probabilities
        return _measure(labels, truth, every_label)

    textbook = TextClassifier.textbook().learn(texts, answers)
    coco = Bernoulli().learn(texts, answers)
    baselines = {
        "textbook": measure(textbook.labels, textbook.predict_proba(questions)),
        "coco": measure(coco.labels, coco.predict_proba(questions)),
    }
    model = TextClassifier().fit(texts, answers)
    figures = measure(model.labels, model.predict_proba(questions))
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
