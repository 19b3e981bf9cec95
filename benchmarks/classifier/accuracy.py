"""Errors and calibration on each test split, and how errors fall as examples arrive."""

from collections.abc import Callable
from random import Random
from statistics import geometric_mean, mean
from typing import NamedTuple

import numpy as np

from benchmarks.classifier.datasets import Dataset, Sample
from benchmarks.classifier.peers import PEERS, Model
from classifier import TextClassifier, metrics

OURS = "This classifier"
MODELS: dict[str, Callable[[], Model]] = {**PEERS, OURS: TextClassifier}
CURVE_SIZES = (100, 1_000)
CURVE_SAMPLES = 3


class Result(NamedTuple):
    error: float  # One minus accuracy, or one minus AUC for two labels.
    calibration_error: float
    by_chance: float  # The calibration error that perfect probabilities would show, on average.


def measure(model: Model, train: Sample, test: Sample) -> Result:
    probabilities = model.fit(train.texts, train.labels).predict_proba(test.texts)
    truth, confidence = np.array(test.labels), probabilities.max(axis=1)
    right = np.array(model.labels)[probabilities.argmax(axis=1)] == truth
    if len(set(test.labels)) == 2:
        # The log odds, since a probability near one rounds to ties that would spoil the ranking.
        odds = np.log(probabilities + 1e-300) @ [1, -1]
        score = metrics.auc(truth == model.labels[0], odds)
    else:
        score = right.mean()
    draws = np.random.default_rng(0).random((50, len(truth))) < confidence
    return Result(
        1 - (score or 0.0),
        metrics.calibration_error(right, confidence) or 0.0,
        mean(metrics.calibration_error(draw, confidence) or 0.0 for draw in draws),
    )


def compare_accuracy(datasets: list[Dataset]) -> dict[str, dict[str, dict[str, str]]]:
    """Return three tables by title."""
    results = {
        name: {data.name: measure(make(), data.train, data.test) for data in datasets}
        for name, make in MODELS.items()
    }
    errors = {name: {data: r.error for data, r in row.items()} for name, row in results.items()}
    textbook = geometric_mean(errors["Textbook"].values())
    calibration = {
        name: {data: result.calibration_error for data, result in results[name].items()}
        for name in ("Textbook", "fastText", OURS)
    }
    calibration["Chance alone"] = {data: r.by_chance for data, r in results[OURS].items()}
    curves = {}
    for size in CURVE_SIZES:
        for name in ("Textbook", "Linear SVM", OURS):
            curves[f"{name}, {size:,}"] = {d.name: _error_at(size, name, d) for d in datasets}
    return {
        "Errors": {
            name: _format(row)
            | {"Against textbook": f"{geometric_mean(row.values()) / textbook:.3f}"}
            for name, row in errors.items()
        },
        "Calibration error": {name: _format(row) for name, row in calibration.items()},
        "Errors with few examples": {name: _format(row) for name, row in curves.items()},
    }


def _error_at(size: int, name: str, data: Dataset) -> float:
    rows = range(len(data.train.texts))
    picks = (Random(seed).sample(rows, min(size, len(rows))) for seed in range(CURVE_SAMPLES))
    return mean(measure(MODELS[name](), data.train.pick(pick), data.test).error for pick in picks)


def _format(row: dict[str, float]) -> dict[str, str]:
    return {name: f"{value:.3f}" for name, value in row.items()}
