"""The text classifier: counts, a blend, and everything that can be asked of them."""

from collections.abc import Iterable
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from classifier import storage
from classifier.arrays import Floats, Ints, softmax
from classifier.blend import Blend
from classifier.calibration import fit_blend
from classifier.counting import count_examples
from classifier.counts import Counts, Label
from classifier.examples import Answers, read_answers
from classifier.explanation import Explanation
from classifier.familiarity import measure_familiarity
from classifier.features import Batch, Features, featurise, list_texts, make_batches
from classifier.held_out import make_small_batches
from classifier.scoring import BlendedScorer
from classifier.textbook import TextbookScorer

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
    """A Naive Bayes model that learns and unlearns exactly.

    An example with weight 3 counts as three copies. A call that raises changes nothing. Any number
    of threads may read a model, but none while another changes it.
    """

    def __init__(self) -> None:
        self._counts = Counts()
        self._blend = Blend()
        self._is_textbook = False
        self._cached_scorer: BlendedScorer | TextbookScorer | None = None

    @classmethod
    def textbook(cls) -> Self:
        """The published baseline: multinomial over words, add-one smoothing, no calibration."""
        model = cls()
        model._is_textbook = True
        return model

    @property
    def counts(self) -> Counts:
        """What was learned. Equal for models with the same examples, whatever their history."""
        return self._counts

    @property
    def labels(self) -> list[Label]:
        """The labels that have examples, in the order of every result's columns."""
        return list(self._counts.labels)

    @property
    def examples(self) -> dict[Label, int]:
        """The summed weight of each label's examples."""
        return dict(zip(self._counts.labels, self._counts.examples.tolist(), strict=True))

    @property
    def blend(self) -> Blend:
        return self._blend

    @blend.setter
    def blend(self, blend: Blend) -> None:
        if not isinstance(blend, Blend):
            raise TypeError("Set a Blend. `Blend.from_dict` makes one from saved data.")
        self._blend, self._cached_scorer = blend, None

    def fit(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        """Learn these examples, on top of any learned before, and then calibrate on them."""
        texts, answers = _read_examples(texts, labels, weights)
        added = self._count(texts, answers)
        self._add(added)
        try:
            return self._calibrate(list_texts(texts), answers)
        except BaseException:
            self._subtract(added)
            raise

    def learn(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        """Add these examples' counts. A new label may appear at any time."""
        return self._add(self._count(*_read_examples(texts, labels, weights)))

    def unlearn(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        """Undo `learn` exactly, or raise `NotLearnedError`. A label goes with its last example."""
        return self._subtract(self._count(*_read_examples(texts, labels, weights)))

    def merge(self, other: "TextClassifier") -> Self:
        """Learn all that another model has learned. The blend stays as it is."""
        return self._add(self._counts_of(other))

    def subtract(self, other: "TextClassifier") -> Self:
        """Undo `merge` exactly, or raise `NotLearnedError`."""
        return self._subtract(self._counts_of(other))

    def calibrate(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        """Refit the blend on examples already learned, or on a sample of them."""
        listed = list_texts(texts)
        return self._calibrate(listed, read_answers(len(listed), labels, weights))

    def predict_proba(self, texts: Texts) -> Floats:
        """(texts, labels) Each label's probability. With nothing learned there are no columns."""
        features = featurise(texts)
        if len(features) == 1:
            return softmax(self._scorer.score_alone(features))[None]
        batches = features.batches if features is texts else make_batches(features.texts)
        return self._to_probabilities(map(self._scorer.score, batches))

    def leave_one_out_proba(self, texts: Texts, labels: Labels, weights: Weights = None) -> Floats:
        """(texts, labels) What each text would get if every copy of it were unlearned first.

        The counts record each text's copies and their whole weight, so `labels` and `weights` are
        only checked. A text that was never learned is simply predicted.
        """
        listed = list_texts(texts)
        self._columns_of(read_answers(len(listed), labels, weights))
        return self._predict_held_out(listed)

    def disagreements(
        self, texts: Texts, labels: Labels, weights: Weights = None
    ) -> list[Disagreement]:
        """The examples that, left out, get another label. The least believable comes first."""
        listed = list_texts(texts)
        given = self._columns_of(read_answers(len(listed), labels, weights)).tolist()
        names = self._counts.labels
        found = [
            Disagreement(position, names[own], names[row.argmax()], row.item(own), row.max().item())
            for position, (own, row) in enumerate(
                zip(given, self._predict_held_out(listed), strict=True)
            )
            # A label's only text gets no probability at all, which says nothing against it.
            if row[own] < row.max() and (row[own] > 0 or self._has_others(own, listed[position]))
        ]
        return sorted(found, key=lambda one: (one.label_probability, -one.suggested_probability))

    def explain(self, text: str) -> Explanation:
        """Share a text's scores out among its words."""
        weights, baseline = self._scorer.explain(Batch(list_texts([text])))
        return Explanation.build(text, self._counts.labels, weights, baseline)

    def familiarity(self, texts: Texts) -> Floats:
        """(texts,) How much of each text's spelling was seen in training, from 0 to 1."""
        parts = (measure_familiarity(self._counts, batch) for batch in _batches_of(texts))
        return np.concatenate([np.empty(0), *parts])

    def to_bytes(self) -> bytes:
        return storage.dump(storage.Saved(self._counts, self._blend, self._is_textbook))

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> Self:
        """Load what `to_bytes` saved, or raise `DamagedModelError`."""
        model = cls()
        model._counts, model._blend, model._is_textbook = storage.load(data)
        return model

    @property
    def _scorer(self) -> BlendedScorer | TextbookScorer:
        if self._cached_scorer is None:
            self._cached_scorer = (
                TextbookScorer(self._counts)
                if self._is_textbook
                else BlendedScorer(self._counts, self._blend)
            )
        return self._cached_scorer

    def _count(self, texts: list[str] | Features, answers: Answers) -> Counts:
        sight = self._scorer.sight if self._is_textbook else BlendedScorer.sight
        return count_examples(_batches_of(texts), answers, sight)

    def _add(self, counts: Counts) -> Self:
        self._counts.add(counts)
        self._cached_scorer = None
        return self

    def _subtract(self, counts: Counts) -> Self:
        self._counts.subtract(counts)
        self._cached_scorer = None
        return self

    def _calibrate(self, texts: list[str], answers: Answers) -> Self:
        truth = self._columns_of(answers)
        if not self._is_textbook:
            self.blend = fit_blend(self._counts, texts, truth, answers.weights)
        return self

    def _predict_held_out(self, texts: list[str]) -> Floats:
        batches = make_small_batches(texts, len(self._counts.labels))
        return self._to_probabilities(map(self._scorer.score_held_out, batches))

    def _to_probabilities(self, scores: Iterable[Floats]) -> Floats:
        return softmax(np.concatenate([np.empty((0, len(self._counts.labels))), *scores]))

    def _has_others(self, column: int, text: str) -> bool:
        copies = self._counts.rows(Batch([text]).fingerprints())
        return bool(self._counts.examples[column] > copies[0, column])

    def _counts_of(self, other: "TextClassifier") -> Counts:
        if other._is_textbook != self._is_textbook:
            raise ValueError("A textbook model and a default model count different features.")
        return other._counts

    def _columns_of(self, answers: Answers) -> Ints:
        return self._counts.columns_of(answers.labels)[answers.columns]


def _read_examples(
    texts: Texts, labels: Labels, weights: Weights
) -> tuple[list[str] | Features, Answers]:
    texts = texts if isinstance(texts, Features) else list_texts(texts)
    return texts, read_answers(len(texts), labels, weights)


def _batches_of(texts: Texts) -> Iterable[Batch]:
    return texts.batches if isinstance(texts, Features) else make_batches(list_texts(texts))
