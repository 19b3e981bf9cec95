"""The text classifier."""

from collections.abc import Iterable
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from classifier import storage
from classifier.arrays import Floats, softmax, sum_by_key
from classifier.blend import Blend, fit_softmax
from classifier.cells import Cells
from classifier.counts import Counts, Label
from classifier.examples import read_answers
from classifier.explanation import Explanation, WordWeight
from classifier.features import Features, featurise
from classifier.views import DEFAULT_WEIGHTS, read_views
from classifier.words import WORD

Texts: TypeAlias = Iterable[str] | Features
Labels: TypeAlias = Iterable[Label]
Weights: TypeAlias = Iterable[int] | None


class Disagreement(NamedTuple):
    """An example whose label the rest of the data contradicts."""

    position: int
    label: Label
    suggested: Label
    label_probability: float
    suggested_probability: float


class TextClassifier:
    def __init__(self) -> None:
        self.counts = Counts()
        self.blend = Blend()
        self._is_textbook = False

    @classmethod
    def textbook(cls) -> Self:
        model = cls()
        model._is_textbook = True
        return model

    @property
    def labels(self) -> list[Label]:
        return list(self.counts.labels)

    @property
    def examples(self) -> dict[Label, int]:
        return dict(zip(self.counts.labels, self.counts.examples.tolist(), strict=True))

    def _features(self, texts: Texts) -> Features:
        return texts if isinstance(texts, Features) else featurise(texts, self._is_textbook)

    def _count(self, texts: Texts, labels: Labels, weights: Weights) -> Counts:
        features = self._features(texts)
        answers = read_answers(len(features), labels, weights)
        rows = np.concatenate([features.rows, np.arange(len(features))])
        keys = np.concatenate([features.hashes, features.fingerprints])
        keys, sums = sum_by_key(
            keys | answers.columns[rows].astype(np.uint64), answers.weights[rows]
        )
        return Counts(answers.labels, Cells(keys, sums.astype(np.int32)))

    def fit(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        features, labels = self._features(texts), list(labels)
        return self.learn(features, labels, weights).calibrate(features, labels, weights)

    def learn(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        self.counts.add(self._count(texts, labels, weights))
        return self

    def unlearn(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        self.counts.subtract(self._count(texts, labels, weights))
        return self

    def merge(self, other: "TextClassifier") -> Self:
        self.counts.add(other.counts)
        return self

    def subtract(self, other: "TextClassifier") -> Self:
        self.counts.subtract(other.counts)
        return self

    def calibrate(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        features = self._features(texts)
        answers = read_answers(len(features), labels, weights)
        if len(features) and len(self.labels) > 1:
            truth = np.array([self.labels.index(label) for label in answers.labels])[
                answers.columns
            ]
            views = read_views(self.counts, features, leave_out=True)
            start = np.array(DEFAULT_WEIGHTS)
            fitted, biases = fit_softmax(views, truth, answers.weights * 1.0, start=start)
            pairs = zip(self.labels, biases.tolist(), strict=True)
            self.blend = Blend(tuple(fitted.tolist()), tuple(pairs))
        return self

    def _scores(self, texts: Texts, leave_out: bool = False) -> Floats:
        views = read_views(self.counts, self._features(texts), leave_out)
        return np.tensordot(self.blend.weights, views, 1) + self.blend.biases_of(self.counts.labels)

    def predict_proba(self, texts: Texts) -> Floats:
        return softmax(self._scores(texts))

    def leave_one_out_proba(self, texts: Texts, labels: Labels, weights: Weights = None) -> Floats:
        return softmax(self._scores(texts, leave_out=True))

    def disagreements(
        self, texts: Texts, labels: Labels, weights: Weights = None
    ) -> list[Disagreement]:
        labels, found = list(labels), []
        for position, row in enumerate(self.leave_one_out_proba(texts, labels, weights)):
            given, best = self.labels.index(labels[position]), int(row.argmax())
            if row[best] > row[given]:
                chances = float(row[given]), float(row[best])
                found.append(Disagreement(position, labels[position], self.labels[best], *chances))
        return sorted(found, key=lambda one: one.label_probability)

    def explain(self, text: str) -> Explanation:
        matches = list(WORD.finditer(text))
        scores = self._scores([text[:end] for end in [0, *(match.end() for match in matches)]])
        scores -= scores.sum(axis=1, keepdims=True) / max(1, len(self.labels))
        words = tuple(
            WordWeight(match[0], *match.span(), dict(zip(self.labels, row, strict=True)))
            for match, row in zip(matches, np.diff(scores, axis=0).tolist(), strict=True)
        )
        return Explanation(words, dict(zip(self.labels, scores[0].tolist(), strict=True)))

    def familiarity(self, texts: Texts) -> Floats:
        features = self._features(texts)
        known = self.counts.rows(features.hashes).any(axis=1)
        every = np.bincount(features.rows, minlength=len(features))
        return np.bincount(features.rows, known, len(features)) / np.maximum(every, 1)

    def to_bytes(self) -> bytes:
        return storage.dump(storage.Saved(self.counts, self.blend, self._is_textbook))

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> Self:
        model = cls()
        model.counts, model.blend, model._is_textbook = storage.load(data)
        return model
