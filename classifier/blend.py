"""Add up the weightings of a text's features, and turn the sum into probabilities.

Naive Bayes treats overlapping features as independent witnesses, so it is far too sure of itself.
The blend says how much to believe each weighting, and corrects for labels chosen too often.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

import numpy as np

from classifier._storage.arrays import Floats, Hashes, below_best
from classifier._storage.hashing import EXAMPLES, families_of
from classifier.counts import Counts, Label, list_all_features
from classifier.features import Batch, OneText, damp
from classifier.weightings import WEIGHTINGS, LabelSizes, log_prior, score_left_out, weigh_cells

# What to believe before there is data to fit on. The rows are for words, pairs and fragments.
DEFAULT_WEIGHTS = (
    *(0.4, 0.3, 0.5, 0.0, 0.2),
    *(0.4, 0.0, 1.0, 0.5, 0.2),
    *(0.1, 0.0, 1.5, 0.5, 0.1),
)
DEFAULT_MEANING_WEIGHT = 0.1
NO_WORDS = (0.0,) * len(DEFAULT_WEIGHTS)
# Within these limits, more evidence for one of two labels always makes it likelier.
LEAST_SHARPNESS, MOST_SHARPNESS = 0.5, 2.5
MAX_PRECOMPUTED_BYTES = 16_000_000
_INNER_BLENDS = ("with_meaning", "without_words")


@dataclass(frozen=True)
class Blend:
    """The few numbers that turn counts into probabilities that can be believed.

    Attributes:
        weights: One for each weighting of each family.
        biases: Added to each label's score. A label that is not listed has none.
        sharpness: What multiplies the scores of a text that is a pure guess, and of one that is a
            certainty. Even when blended, Naive Bayes doubts too much at one end and too little at
            the other.
        meaning_weight: What multiplies the Gaussian's scores of a text's vector.
        with_meaning: The blend for a text that has a vector, once one has been fitted.
        without_words: The same for a text whose words cannot be trusted.
    """

    weights: tuple[float, ...] = DEFAULT_WEIGHTS
    biases: tuple[tuple[Label, float], ...] = ()
    sharpness: tuple[float, float] = (1.0, 1.0)
    meaning_weight: float = 0.0
    with_meaning: "Blend | None" = None
    without_words: "Blend | None" = None

    def __post_init__(self) -> None:
        if len(self.weights) != len(DEFAULT_WEIGHTS):
            raise ValueError(f"A blend has {len(DEFAULT_WEIGHTS)} weights.")
        if not all(
            map(isfinite, [*self.weights, self.meaning_weight, *dict(self.biases).values()])
        ):
            raise ValueError("A blend's weights and biases must be finite.")
        if not all(LEAST_SHARPNESS <= value <= MOST_SHARPNESS for value in self.sharpness):
            raise ValueError(f"Sharpness must be from {LEAST_SHARPNESS} to {MOST_SHARPNESS}.")

    def for_vectors(self) -> "Blend":
        return self.with_meaning or replace(self, meaning_weight=DEFAULT_MEANING_WEIGHT)

    def for_vectors_alone(self) -> "Blend":
        return self.without_words or Blend(NO_WORDS, meaning_weight=DEFAULT_MEANING_WEIGHT)

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data. Biases are pairs, since JSON would turn integer keys to text."""
        data: dict[str, Any] = {
            "weights": list(self.weights),
            "biases": [list(pair) for pair in self.biases],
            "sharpness": list(self.sharpness),
        }
        if self.meaning_weight:
            data["meaning_weight"] = self.meaning_weight
        inner = {name: getattr(self, name) for name in _INNER_BLENDS}
        return data | {name: blend.to_dict() for name, blend in inner.items() if blend}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Blend":
        """Read what `to_dict` returned, or raise `ValueError`."""
        try:
            biases = tuple((label, float(bias)) for label, bias in data["biases"])
            guess, certainty = map(float, data["sharpness"])
            return cls(
                tuple(map(float, data["weights"])),
                biases,
                (guess, certainty),
                float(data.get("meaning_weight", 0)),
                *(cls.from_dict(data[name]) if name in data else None for name in _INNER_BLENDS),
            )
        except (KeyError, TypeError) as error:
            raise ValueError("A blend needs lists of weights, biases and sharpness.") from error


class BlendedScorer:
    """The default model's arithmetic, for one state of its counts and blend.

    Making one takes time in proportion to the labels, never the features, so learning one more
    example costs as little in a large model as in a small one.
    """

    list_features = staticmethod(list_all_features)

    def __init__(self, counts: Counts, blend: Blend) -> None:
        self._counts, self._blend = counts, blend
        self._sizes = LabelSizes.measure(counts.totals)
        self._weights = np.array(blend.weights, np.float32).reshape(-1, len(WEIGHTINGS))
        self._cell_weights = np.ascontiguousarray(self._weights[:, :-1])
        # A row for each family, and a last row of zeros for unknown features.
        self._size_rows = np.zeros((EXAMPLES + 1, len(counts.labels)), np.float32)
        self._size_rows[:EXAMPLES] = self._weights[:, -1:] * np.log(self._sizes.balance)
        biases = dict(blend.biases)
        self._biases = np.array([biases.get(label, 0.0) for label in counts.labels])
        self.baseline = log_prior(counts.examples) + self._biases
        self._precomputed: tuple[Hashes, Floats] | None = None

    def score(self, batch: Batch | OneText) -> Floats:
        """(texts, labels) Weigh each feature, add up each text's weights, and add the prior."""
        scores: Floats = batch.sum_by_text(self._weigh(batch.hashes)) + self.baseline
        return scores

    def score_left_out(self, batch: Batch) -> Floats:
        """(texts, labels) What each text would score had no copy of it been learned."""
        scores, examples = score_left_out(self._counts, batch)
        blended = np.tensordot(self._weights.ravel(), scores, 1)
        total: Floats = blended + log_prior(examples) + self._biases
        return total

    def explain(self, batch: Batch) -> tuple[Floats, Floats]:
        """The parts of the only text's scores: (written words, labels), and (labels,) the rest.

        A word takes its own weight, its fragments', and half of each pair that it is in (all of a
        pair with the text's edge). What is written twice is counted once, so the repeats share it.
        """
        words = batch.sequence[1:-1]
        fragments = self._weigh(batch.fragment_hashes)
        by_word = np.add.reduceat(fragments, batch.fragment_starts, dtype=np.float64)
        by_word *= damp(batch.fragment_lengths[1:].sum())
        by_word += self._weigh(batch.word_hashes) * damp(len(batch.words) - 1)
        pairs, places, repeats = np.unique(
            batch.written_pairs(), return_inverse=True, return_counts=True
        )
        halves = (self._weigh(pairs) * damp(len(pairs)) / repeats[:, None])[places] / 2
        halves[[0, -1]] *= 2
        weights = by_word[words] / np.bincount(words)[words, None] + halves[:-1] + halves[1:]
        sharpness = self._sharpness(below_best(weights.sum(axis=0) + self.baseline))
        return weights * sharpness, self.baseline * sharpness

    def precompute(self) -> None:
        """Weigh every known feature now, which makes a single text about twice as fast.

        It takes time in proportion to the whole model, so a large one is left as it is.
        """
        size, labels = self._counts.vocabulary[:EXAMPLES].sum(), len(self.baseline)
        if self._precomputed is None and size * (8 + 4 * labels) <= MAX_PRECOMPUTED_BYTES:
            # The last hash is above all others and weighs nothing. It stands for unknown features.
            hashes = np.append(self._counts.table.cells().features()[:size], ~np.uint64(0))
            parts = np.array_split(hashes, 1 + size // 10_000)
            self._precomputed = hashes, np.concatenate([self._weigh(part) for part in parts])

    def _weigh(self, hashes: Hashes) -> Floats:
        """(hashes, labels) The blended weight of each feature. An unknown one weighs nothing."""
        if self._precomputed:
            known_hashes, table = self._precomputed
            rows = known_hashes.searchsorted(hashes)
            rows[known_hashes.take(rows) != hashes] = -1
            return table.take(rows, axis=0)
        found = self._counts.table.find(hashes)
        families, labels = families_of(hashes), len(self.baseline)
        family = families.take(found.feature)
        cells, known = weigh_cells(found, len(hashes), self._sizes, family * labels + found.column)
        blended = (self._cell_weights @ cells).take(family * len(family) + np.arange(len(family)))
        weights = self._size_rows.take(np.where(known, families, EXAMPLES), axis=0)
        weights.ravel()[found.feature * labels + found.column] += blended
        return weights

    def _sharpness(self, gaps: Floats) -> Floats:
        """The factor for each row of scores. It grows with the likeliest label's probability."""
        guess, certainty = self._blend.sharpness
        one_in: Floats = np.add.reduce(np.exp(gaps), -1, keepdims=True, initial=1e-300)
        return guess + (certainty - guess) / one_in

    def to_probabilities(self, scores: Floats) -> Floats:
        gaps = below_best(scores)
        odds = np.exp(gaps * self._sharpness(gaps))
        return np.divide(odds, np.add.reduce(odds, -1, keepdims=True))
