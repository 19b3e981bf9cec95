"""Why a text got its scores, in the writer's own words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from classifier.arrays import Floats
from classifier.counts import Label
from classifier.words import WORD


@dataclass(frozen=True)
class WordWeight:
    """A word as it was written, `text[start:end]`, and its push for (+) or against each label."""

    word: str
    start: int
    end: int
    weights: dict[Label, float]


@dataclass(frozen=True)
class Explanation:
    """The words of a text, in order. Their weights and the baseline add up to the scores."""

    words: tuple[WordWeight, ...]
    baseline: dict[Label, float]

    @classmethod
    def build(
        cls, text: str, labels: tuple[Label, ...], weights: Floats, baseline: Floats
    ) -> "Explanation":
        """Pair a text's words with their weights, (words, labels).

        Only differences between labels matter to a probability, so each row is centred on zero.
        """
        rows = np.vstack([baseline, weights])
        rows -= rows.sum(axis=1, keepdims=True) / max(len(labels), 1)
        base, *by_word = (dict(zip(labels, row, strict=True)) for row in rows.tolist())
        matches = zip(WORD.finditer(text), by_word, strict=True)
        return cls(tuple(WordWeight(match[0], *match.span(), row) for match, row in matches), base)

    def __iter__(self) -> Iterator[WordWeight]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def scores(self) -> dict[Label, float]:
        """The log score of each label. Their softmax is what `predict_proba` returns."""
        return {
            label: baseline + sum(word.weights[label] for word in self.words)
            for label, baseline in self.baseline.items()
        }
