"""Let the plain multinomial model stand behind `TextClassifier`."""

import numpy as np

from classifier.arrays import Floats
from classifier.classic import Multinomial, log_shares
from classifier.counts import Counts
from classifier.features import Batch, Features
from classifier.hashing import WORDS
from classifier.views import RULED_OUT


class TextbookScorer(Multinomial):
    """Add-one smoothing and a slot for unseen words, with explanations and leave-one-out."""

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts=counts)

    def score_alone(self, features: Features) -> Floats:
        return self.score(features.batches[0]).ravel()

    def explain(self, batch: Batch) -> tuple[Floats, Floats]:
        weights = self.weigh(self.counts.rows(batch.word_hashes))
        weights[batch.is_symbol()] = 0
        return weights[batch.written_words().items], self.baseline

    def score_held_out(self, batch: Batch) -> Floats:
        rows, copies = self.counts.rows(batch.word_hashes), self.counts.rows(batch.fingerprints())
        examples = self.counts.examples - copies
        scores = np.where(examples > 0, np.log(np.maximum(examples, 1)), RULED_OUT)
        texts, words = self.read(batch)
        for text, written in enumerate(np.split(words, texts.searchsorted(range(1, batch.size)))):
            distinct, times = np.unique(written, return_counts=True)
            left = np.maximum(rows[distinct] - times[:, None] * copies[text], 0)
            forgotten = np.count_nonzero(rows[distinct].any(axis=1) & ~left.any(axis=1))
            totals = self.counts.totals[WORDS] - len(written) * copies[text]
            vocabulary = self.counts.vocabulary[WORDS] - forgotten + 1
            scores[text] += times @ log_shares(left, totals, vocabulary, self.smoothing)
        return scores
