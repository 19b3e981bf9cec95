"""Name a text's language, with Naive Bayes over the spelling of its words.

The counts are a `TextClassifier`'s, with languages for labels. Pairs of words are left out, so each
word's evidence stands alone and can be remembered. Most texts then cost a look-up for each word.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from classifier._storage import hashing
from classifier._storage.arrays import Floats
from classifier.counts import Counts
from classifier.features import Texts, list_texts, split_words

FEWEST_LETTERS = 7
"""Less than this, such as "ok" or "yes", is written the same way in many languages."""

LEAST_FIT, LEAD_WEIGHT = 0.8, 0.3
"""The best language's fit is the share of the text's fragments that it knows, plus this weight of
its lead over the middle language, by fragment. A language never learned is low on both."""

CLOSE = 20.0
"""A language whose log score is this near the best might be the right one."""

RAREST_FRAGMENT, RAREST_WORD = 2e-5, 1e-4
"""The chance of one never seen. It is the same in every language, however much each was taught."""

FEWEST_FRAGMENTS, FEWEST_WORDS = 3_000, 200
"""The least that a language's totals count as, so that one example does not claim every text."""

WORD_WEIGHT = 4
MOST_WORDS = 60
TEXTS_AT_ONCE = 200
MOST_REMEMBERED_WORDS = 30_000


class Detection(NamedTuple):
    language: str | None = None
    candidates: Sequence[str] = ()
    """That language, and any that fit nearly as well."""
    letters: int = 0
    """How much there was to go on."""


class LanguageDetector:
    """Gives no language for a text that is too short, or is spelt like none that it learned."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.languages = [str(label) for label in counts.labels]
        words, fragments = counts.totals[hashing.WORDS], counts.totals[hashing.FRAGMENTS]
        self._word_scale = 1 / RAREST_WORD / np.maximum(words, FEWEST_WORDS)
        self._fragment_scale = 1 / RAREST_FRAGMENT / np.maximum(fragments, FEWEST_FRAGMENTS)
        self._remembered: dict[int, bytes] = {}  # By hash, so that nobody's words are kept.

    def detect(self, texts: Texts) -> list[Detection]:
        worded = list(map(_distinct_words, list_texts(texts)))
        letters = [sum(map(len, words)) for words in worded]
        long_enough = [n for n, size in enumerate(letters) if size >= FEWEST_LETTERS]
        detections = [Detection()] * len(worded)
        for start in range(0, len(long_enough) if self.languages else 0, TEXTS_AT_ONCE):
            places = long_enough[start : start + TEXTS_AT_ONCE]
            for n, row in zip(places, self._sum([worded[n] for n in places]).tolist(), strict=True):
                detections[n] = self._choose(row, letters[n])
        return detections

    def _choose(self, sums: list[float], letters: int) -> Detection:
        size = len(self.languages)
        scores = sums[:size]
        ranked = sorted(scores, reverse=True)
        best, lead = scores.index(ranked[0]), ranked[0] - ranked[size // 2]
        if sums[size + best] + LEAD_WEIGHT * lead < LEAST_FIT * sums[-1]:
            return Detection()
        # In a short text every score is low, and only a near tie leaves any doubt.
        floor = ranked[0] - min(CLOSE, lead / 2)
        close = [self.languages[n] for n, score in enumerate(scores) if score >= floor]
        return Detection(self.languages[best], close, letters)

    def _sum(self, worded: Sequence[Sequence[str]]) -> Floats:
        """(texts, 2 * languages + 1) The sum of `_weigh` over each text's words."""
        if len(self._remembered) > MOST_REMEMBERED_WORDS:
            self._remembered = {}  # Replaced, not cleared: another thread may be reading it.
        remembered, words = self._remembered, list(chain.from_iterable(worded))
        keys = list(map(hash, words))
        if new := {k: word for k, word in zip(keys, words, strict=True) if k not in remembered}:
            rows = self._weigh(list(new.values())).astype(np.float32)
            remembered.update(zip(new, map(np.ndarray.tobytes, rows), strict=True))
        table = np.frombuffer(b"".join(map(remembered.__getitem__, keys)), np.float32)
        starts = [0, *accumulate(map(len, worded[:-1]))]
        sums: Floats = np.add.reduceat(table.reshape(len(words), -1), starts)
        return sums

    def _weigh(self, words: list[str]) -> Floats:
        """Each word's log score by language, its fragments that each knows, and its fragments."""
        whole = np.array(hashing.hash_words(words), np.uint64)
        rows = self.counts.rows(np.concatenate([whole, hashing.hash_fragments(words)]))
        by_word, by_fragment = rows[: len(words)], rows[len(words) :]
        sizes = hashing.count_fragments(words)
        starts = sizes.cumsum() - sizes
        scores = np.add.reduceat(np.log1p(by_fragment * self._fragment_scale), starts)
        scores += WORD_WEIGHT * np.log1p(by_word * self._word_scale)
        known = np.add.reduceat(by_fragment > 0, starts, dtype=np.intp)
        return np.concatenate([scores, known, sizes[:, None]], axis=1)


def _distinct_words(text: str) -> list[str]:
    """Numbers, punctuation and emoji belong to no language."""
    return [word for word in dict.fromkeys(split_words(text)) if word[0].isalpha()][:MOST_WORDS]
