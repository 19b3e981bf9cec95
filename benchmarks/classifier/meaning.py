"""Errors on each test split by words alone and with an encoder's vectors."""

from random import Random
from statistics import geometric_mean, mean

from benchmarks.classifier.accuracy import CURVE_SAMPLES, measure
from benchmarks.classifier.datasets import Dataset, Sample
from benchmarks.classifier.peers import PEERS
from benchmarks.vectors import CachedEncoder
from classifier import TextClassifier

FEW = 200


def compare_meaning(datasets: list[Dataset], model: str) -> dict[str, dict[str, str]]:
    encoder = CachedEncoder(model)

    def encoded(sample: Sample) -> Sample:
        return Sample(encoder.featurise(sample.texts), sample.labels)

    def few(data: Dataset) -> list[Sample]:
        rows = range(len(data.train.texts))
        return [data.train.pick(Random(seed).sample(rows, FEW)) for seed in range(CURVE_SAMPLES)]

    errors, calibration = {}, {}
    for data in datasets:
        test = encoded(data.test)
        with_meaning = measure(TextClassifier(), encoded(data.train), test)
        calibration[data.name] = f"{with_meaning.calibration_error:.3f}"
        results = {
            "Textbook": [measure(PEERS["Textbook"](), data.train, data.test)],
            "Words alone": [measure(TextClassifier(), data.train, data.test)],
            "With meaning": [with_meaning],
            f"Words alone, {FEW}": [measure(TextClassifier(), it, data.test) for it in few(data)],
            f"With meaning, {FEW}": [
                measure(TextClassifier(), encoded(it), test) for it in few(data)
            ],
        }
        for name, runs in results.items():
            errors.setdefault(name, {})[data.name] = mean(run.error for run in runs)
    textbook = geometric_mean(errors["Textbook"].values())
    table = {
        name: {data: f"{error:.3f}" for data, error in row.items()}
        | {"Against textbook": f"{geometric_mean(row.values()) / textbook:.3f}"}
        for name, row in errors.items()
    }
    return table | {"Calibration error with meaning": calibration | {"Against textbook": ""}}
