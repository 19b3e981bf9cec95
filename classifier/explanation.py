"""Why a text got its scores, in the writer's own words."""

from collections.abc import Iterator
from dataclasses import dataclass

from classifier.counts import Label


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
