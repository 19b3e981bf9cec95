"""Naive Bayes over facts that each take one of a few values, such as stage of pregnancy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self, TypeAlias

import numpy as np

from classifier.arrays import Floats, Hashes, Ints, softmax
from classifier.counting import tally
from classifier.counts import Counts, Label
from classifier.examples import read_answers
from classifier.hashing import WHOLE, WORDS, hash_values, in_family
from classifier.views import RULED_OUT

Facts: TypeAlias = Mapping[str, str]


class Categorical:
    """Each fact is one witness:

        P(value | label) = (count + smoothing) / (examples with the fact + smoothing * values)

    A fact that is absent, empty, or has a value never seen says nothing. Facts share one table of
    counts, where each value is a feature, and so is each fact's name.
    """

    def __init__(self, smoothing: float = 1.0) -> None:
        if not smoothing >= 0:
            raise ValueError("Smoothing cannot be below zero.")
        self.smoothing = smoothing
        self.counts = Counts()
        self._values: dict[str, set[str]] = {}

    @property
    def labels(self) -> list[Label]:
        return list(self.counts.labels)

    def learn(
        self, cases: Sequence[Facts], labels: Iterable[Label], weights: Iterable[int] | None = None
    ) -> Self:
        self.counts.add(_count(cases, labels, weights))
        for case in cases:
            for name, value in case.items():
                self._values.setdefault(name, set()).add(value)
        return self

    def unlearn(
        self, cases: Sequence[Facts], labels: Iterable[Label], weights: Iterable[int] | None = None
    ) -> Self:
        self.counts.subtract(_count(cases, labels, weights))
        return self

    def predict_proba(self, cases: Sequence[Facts]) -> Floats:
        """(cases, labels) Probabilities, with columns in the order of `labels`."""
        return softmax(np.log(self.counts.examples) + self.weigh(cases).sum(axis=0))

    def weigh(self, cases: Sequence[Facts], own_labels: Sequence[Label] = ()) -> Floats:
        """(facts, cases, labels) log P(value | label), for the facts in the order first learned.

        Given the labels that these cases were learned with, each is left out of its own counts.
        """
        own = np.zeros((len(cases), len(self.labels)))
        own[np.arange(len(own_labels)), self.counts.columns_of(tuple(own_labels))] = 1
        weights = np.zeros((len(self._values), *own.shape))
        for fact, (name, values) in enumerate(self._values.items()):
            choices = self.counts.are_known(_hash([(name, value) for value in values if value]))
            stated = self.counts.rows(_hash([(name, "")])) - own
            rows = self.counts.rows(_hash([(name, case.get(name, "")) for case in cases])) - own
            speaks = (rows > 0).any(axis=1) & np.array(
                [case.get(name, "") != "" for case in cases], bool
            )
            with np.errstate(divide="ignore", invalid="ignore"):
                shares = (rows + self.smoothing) / (stated + self.smoothing * choices.sum())
                weights[fact, speaks] = np.fmax(np.log(shares[speaks]), RULED_OUT)
        return weights


def _hash(facts: list[tuple[str, str]]) -> Hashes:
    """The feature for each name and value. With an empty value, it counts the name alone."""
    return in_family(WORDS, hash_values([repr(fact) for fact in facts]))


def _count(
    cases: Sequence[Facts], labels: Iterable[Label], weights: Iterable[int] | None
) -> Counts:
    answers = read_answers(len(cases), labels, weights)
    stated = [sorted(fact for fact in case.items() if fact[1]) for case in cases]
    owners: Ints = np.arange(len(cases)).repeat([len(facts) for facts in stated])
    values = [fact for facts in stated for fact in facts]
    columns, times = answers.columns[owners], answers.weights[owners]
    fingerprints = in_family(WHOLE, hash_values([repr(facts) for facts in stated]))
    cells = tally(
        [
            (_hash(values), columns, times),
            (_hash([(name, "") for name, _ in values]), columns, times),
            (fingerprints, answers.columns, answers.weights),
        ]
    )
    return Counts(answers.labels, cells)
