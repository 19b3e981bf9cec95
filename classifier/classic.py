"""The three classic Naive Bayes models for text, as the textbooks give them.

Bayes' rule says P(label | text) is proportional to P(label) * P(text | label). The naive step takes
words to be independent given the label, so P(text | label) is a product with a factor for each
word. In logarithms that is a sum. The models differ only in how they turn counts into the factors.
They read words alone, without punctuation or emoji.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

import numpy as np

from classifier.arrays import Floats, Ints, softmax, sum_rows
from classifier.counting import Sightings, count_examples
from classifier.counts import Counts, Label
from classifier.examples import read_answers
from classifier.features import Batch, Features, Uses, featurise
from classifier.hashing import WORDS


class WordModel(ABC):
    """What the classic models share: counting words, and adding up their weights."""

    def __init__(self, smoothing: float = 1.0, counts: Counts | None = None) -> None:
        if not smoothing > 0:
            raise ValueError("Smoothing must be above zero.")
        self.smoothing = smoothing
        self.counts = Counts() if counts is None else counts

    @abstractmethod
    def weigh(self, rows: Floats) -> Floats:
        """(words, labels) Turn words' counts into what each word adds to a label's log score."""

    @property
    def baseline(self) -> Floats:
        """(labels,) The log score of an empty text, which is the log prior."""
        prior: Floats = np.log(self.counts.examples / self.counts.examples.sum())
        return prior

    @property
    def labels(self) -> list[Label]:
        return list(self.counts.labels)

    def learn(self, texts: Iterable[str] | Features, labels: Iterable[Label]) -> Self:
        self.counts.add(self._count(texts, labels))
        return self

    def unlearn(self, texts: Iterable[str] | Features, labels: Iterable[Label]) -> Self:
        self.counts.subtract(self._count(texts, labels))
        return self

    def predict_proba(self, texts: Iterable[str] | Features) -> Floats:
        """(texts, labels) Probabilities, with columns in the order of `labels`."""
        scores = map(self.score, featurise(texts).batches)
        return softmax(np.concatenate([np.empty((0, len(self.labels))), *scores]))

    def score(self, batch: Batch) -> Floats:
        texts, words = self.read(batch)
        weights = self.weigh(self.counts.rows(batch.word_hashes))
        return self.baseline + sum_rows(weights, words, np.bincount(texts, minlength=batch.size))

    def read(self, batch: Batch) -> Uses:
        """The words that count in each text."""
        return _without_symbols(batch, batch.written_words())

    def sight(self, batch: Batch, columns: Ints, weights: Ints) -> list[Sightings]:
        texts, words = self.read(batch)
        return [(batch.word_hashes[words], columns[texts], weights[texts])]

    def _count(self, texts: Iterable[str] | Features, labels: Iterable[Label]) -> Counts:
        features = featurise(texts)
        return count_examples(features.batches, read_answers(len(features), labels), self.sight)


class Multinomial(WordModel):
    """A text is a series of words, each drawn from its label's bag.

        P(word | label) = (count + smoothing) / (words in the label + smoothing * vocabulary)

    With `unseen_slot` the vocabulary has one more entry, which stands for every word never seen.
    Without it such words are ignored, as in scikit-learn.
    """

    def __init__(
        self, smoothing: float = 1.0, counts: Counts | None = None, *, unseen_slot: bool = True
    ) -> None:
        super().__init__(smoothing, counts)
        self.unseen_slot = unseen_slot

    def weigh(self, rows: Floats) -> Floats:
        vocabulary = self.counts.vocabulary[WORDS] + self.unseen_slot
        weights = log_shares(rows, self.counts.totals[WORDS], vocabulary, self.smoothing)
        return weights if self.unseen_slot else _if_known(rows, weights)


class Complement(WordModel):
    """Choose the label whose rivals, taken together, explain the text worst (Rennie et al., 2003).

    Every label's rivals have plenty of data, so skew matters less. There is no prior.
    """

    @property
    def baseline(self) -> Floats:
        return np.zeros(len(self.labels))

    def weigh(self, rows: Floats) -> Floats:
        totals, vocabulary = self.counts.totals[WORDS], self.counts.vocabulary[WORDS]
        rivals = rows.sum(axis=1, keepdims=True) - rows
        weights = -log_shares(rivals, totals.sum() - totals, vocabulary, self.smoothing)
        return _if_known(rows, weights)


class Bernoulli(WordModel):
    """Every word of the vocabulary is present or absent, and absence is evidence too.

        P(present | label) = (examples with the word + smoothing) / (examples + 2 * smoothing)

    This is how CoCo sorted chief complaints into syndromes.
    """

    @property
    def baseline(self) -> Floats:
        """The log prior, and the log probability that every known word is absent."""
        hashes = self.counts.table.cells().features()
        rows = self.counts.rows(hashes[: self.counts.vocabulary[WORDS]])
        all_absent: Floats = np.log1p(-self._chances(rows)).sum(axis=0)
        return super().baseline + all_absent

    def weigh(self, rows: Floats) -> Floats:
        """A word that is present swaps its factor for absence for its factor for presence."""
        chances = self._chances(rows)
        return _if_known(rows, np.log(chances) - np.log1p(-chances))

    def read(self, batch: Batch) -> Uses:
        return _without_symbols(batch, batch.distinct_words())

    def _chances(self, rows: Floats) -> Floats:
        return (rows + self.smoothing) / (self.counts.examples + 2 * self.smoothing)


def log_shares(rows: Floats, totals: Ints | Floats, choices: int, smoothing: float) -> Floats:
    """Log shares of a total, as if each possible choice had been seen `smoothing` more times."""
    shares: Floats = np.log((rows + smoothing) / (totals + smoothing * max(choices, 1)))
    return shares


def _if_known(rows: Floats, weights: Floats) -> Floats:
    return np.where(rows.any(axis=1, keepdims=True), weights, 0.0)


def _without_symbols(batch: Batch, uses: Uses) -> Uses:
    kept = ~batch.is_symbol()[uses.items]
    return Uses(uses.texts[kept], uses.items[kept])
