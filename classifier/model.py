"""The default model: counts, a blend, and everything that can be asked of them."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np

from classifier._storage import saving
from classifier._storage.arrays import Floats, Ints, Mask
from classifier.blend import Blend, BlendedScorer
from classifier.calibration import fit_blend
from classifier.counts import Counts, Labels, Weights, count_texts, read_targets
from classifier.estimator import Estimator
from classifier.explanation import (
    Disagreement,
    Explanation,
    measure_familiarity,
    measure_one_familiarity,
)
from classifier.features import Batch, Features, Texts, featurise, list_texts, make_batches
from classifier.gaussian import GaussianScorer
from classifier.textbook import TextbookScorer
from classifier.vectors import VectorSums
from classifier.weightings import make_small_batches


class TextClassifier(Estimator[Texts]):
    """Calibrated Naive Bayes over words, pairs and fragments, or else the `textbook` baseline.

    `covariance` matters only with vectors. "own" is more accurate for a few broad labels, but each
    label then takes megabytes, and the first prediction after a change takes ten times as long.
    """

    revision: object
    """Replaced at every change, so that a caller can tell when its scores are out of date."""
    _scorer: BlendedScorer | TextbookScorer

    def __init__(
        self,
        kind: Literal["blended", "textbook"] = "blended",
        covariance: Literal["shared", "own"] = "shared",
    ) -> None:
        if kind not in ("blended", "textbook"):
            raise ValueError(f"The kind must be 'blended' or 'textbook', not {kind!r}.")
        if covariance not in ("shared", "own"):
            raise ValueError(f"The covariance must be 'shared' or 'own', not {covariance!r}.")
        self.kind, self.covariance = kind, covariance
        self.counts, self.vectors = Counts(), VectorSums()
        self.blend = Blend()

    @classmethod
    def textbook(cls) -> Self:
        """The published baseline: multinomial over words, add-one smoothing, no calibration."""
        return cls("textbook")

    @property
    def examples(self) -> dict[str | int, int]:
        """The summed weight of each label's examples."""
        return dict(zip(self.counts.labels, self.counts.examples.tolist(), strict=True))

    @property
    def vector_size(self) -> int:
        """How many numbers each learned vector has, or 0 if there are none."""
        return self.vectors.size

    @property
    def reads_meaning(self) -> bool:
        """Whether it has learned vectors, and has been calibrated on some."""
        return self.vector_size > 0 and self.blend.with_meaning is not None

    @property
    def blend(self) -> Blend:
        return self._blend

    @blend.setter
    def blend(self, blend: Blend) -> None:
        if not isinstance(blend, Blend):
            raise TypeError("Set a Blend. `Blend.from_dict` makes one from saved data.")
        self._blend = blend
        self._refresh()

    def set_params(self, **params: Any) -> Self:
        """Each setting changes what is counted, so a change forgets everything."""
        before = self.get_params()
        super().set_params(**params)
        return self if self.get_params() == before else self.fit([], [])

    def fit(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        """Forget everything, learn these examples, and calibrate on them."""
        texts = texts if isinstance(texts, Features) else list_texts(texts)
        names, columns, weights = read_targets(len(texts), labels, weights)
        labels = [names[column] for column in columns]
        fresh = self._blank().partial_fit(texts, labels, weights=weights)
        vars(self).update(vars(fresh.calibrate(texts, labels, weights).precompute()))
        return self

    def learn(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        return self.merge(self._model_of(texts, labels, weights))

    def unlearn(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        return self.subtract(self._model_of(texts, labels, weights))

    def merge(self, other: "TextClassifier") -> Self:
        """Learn all that another model has learned. The blend stays as it is."""
        self._check_alike(other)
        self.counts.add(other.counts)
        self.vectors.add(other.vectors)
        if (
            other.vector_size
        ):  # A model saved with no vectors has no such setting, so it adopts one.
            self.covariance = other.covariance
        return self._refresh()

    def subtract(self, other: "TextClassifier") -> Self:
        """Undo `merge` exactly, or raise `NotLearnedError`."""
        self._check_alike(other)
        self.vectors.check_none_left_behind(self.counts, other.vectors, other.counts)
        self.vectors.subtract(other.vectors)
        self.counts.subtract(other.counts)
        return self._refresh()

    def calibrate(self, texts: Texts, labels: Labels, weights: Weights = None) -> Self:
        """Refit the blend on examples already learned, or on a sample of them."""
        features, truth, times = self._read_learned(texts, labels, weights)
        if self.kind == "blended":
            self.blend = fit_blend(self.counts, self._gaussian, features, truth, times)
        return self

    def precompute(self) -> Self:
        """Make a small model's predictions about twice as fast, until its next change."""
        if isinstance(self._scorer, BlendedScorer):
            self._scorer.precompute()
        return self

    def predict_proba(self, texts: Texts) -> Floats:
        if isinstance(self._scorer, TextbookScorer):
            return self._scorer.predict_proba(texts)
        features = featurise(texts)

        def score(scorer: BlendedScorer) -> Floats:
            if len(features) == 1:
                return scorer.score(features.only_text)
            # Only a caller's own `Features` keeps its batches in memory.
            batches = make_batches(features if features is texts else features.texts)
            return self._join(map(scorer.score, batches))

        return self._blend_views(self._scorer, features, score, self._gaussian.score)

    def predict_by_meaning(self, texts: Features) -> Floats:
        """(texts, labels) Probabilities from the vectors alone, for a language it has no words of.

        A text with no vector gets the labels' base rates.
        """
        blend, (places, vectors) = self.blend.for_vectors_alone(), texts.given_vectors
        scorer = BlendedScorer(self.counts, blend)
        scores = np.tile(scorer.baseline, (len(texts), 1))
        if self.vector_size and vectors:
            scores[places] += blend.meaning_weight * self._gaussian.score(vectors)
        return scorer.to_probabilities(scores)

    def leave_one_out_proba(self, texts: Texts, labels: Labels, weights: Weights = None) -> Floats:
        """(texts, labels) What each text would get if every copy of it were unlearned first.

        The counts record each text's copies and their whole weight, so `labels` and `weights` are
        only checked. A text that was never learned is simply predicted.
        """
        features, _, _ = self._read_learned(texts, labels, weights)

        def join(score: Callable[[Batch], Floats]) -> Floats:
            return self._join(map(score, make_small_batches(features.texts, len(self.labels))))

        if isinstance(self._scorer, TextbookScorer):
            return join(self._scorer.predict_left_out)
        return self._blend_views(
            self._scorer,
            features,
            lambda scorer: join(scorer.score_left_out),
            self._gaussian.score_left_out,
        )

    def disagreements(
        self, texts: Texts, labels: Labels, weights: Weights = None
    ) -> list[Disagreement]:
        """The examples that, left out, get another label. The least believable comes first."""
        features, truth, _ = self._read_learned(texts, labels, weights)
        listed, names, given = features.texts, self.labels, truth.tolist()
        rows = self.leave_one_out_proba(features, [names[own] for own in given])
        found = [
            Disagreement(position, names[own], names[row.argmax()], row.item(own), row.max().item())
            for position, (own, row) in enumerate(zip(given, rows, strict=True))
            # A label's only text gets no probability at all, which says nothing against it.
            if row[own] < row.max() and (row[own] > 0 or self._has_others(own, listed[position]))
        ]
        return sorted(found, key=lambda one: (one.label_probability, -one.suggested_probability))

    def explain(self, text: str) -> Explanation:
        """Share a text's scores out among its words. Its meaning plays no part."""
        weights, baseline = self._scorer.explain(Batch(list_texts([text])))
        return Explanation.build(text, self.counts.labels, weights, baseline)

    def familiarity(self, texts: Texts, labels: Labels | None = None) -> Floats:
        """(texts,) How much of each text's spelling was seen, from 0 to 1: with any of `labels`."""
        texts = texts if isinstance(texts, Features) else list_texts(texts)
        if len(texts) == 1 and labels is None:
            return np.array([measure_one_familiarity(self.counts, *texts)])
        columns = None if labels is None else self.counts.columns_of(list(labels))
        parts = (measure_familiarity(self.counts, batch, columns) for batch in make_batches(texts))
        return np.concatenate([np.empty(0), *parts])

    def has_learned(self, texts: Texts) -> Mask:
        """(texts,) Whether a copy of each text is among the examples."""
        parts = (self.counts.are_known(batch.fingerprints()) for batch in make_batches(texts))
        return np.concatenate([np.empty(0, np.bool_), *parts])

    def to_bytes(self) -> bytes:
        details: dict[str, Any] = {"textbook": self.kind == "textbook", "labels": self.labels}
        details["blend"], arrays = self.blend.to_dict(), []
        if self.vector_size:
            details["vectors"] = {
                "size": self.vector_size,
                "labels": self.vectors.copies.labels,
                "is_by_label": self.vectors.is_by_label,
            }
            arrays = self.vectors.to_arrays()
        return saving.dump(details, self.counts.table.cells(), arrays)

    @classmethod
    def from_bytes(cls, data: bytes | memoryview, *, with_vectors: bool = True) -> Self:
        """Load what `to_bytes` saved, or raise `DamagedModelError`.

        A program that will only ever score words can leave the vectors out.
        """
        view = memoryview(data)
        try:
            header, cells, arrays = saving.load(view)
            model = cls("textbook" if header["textbook"] else "blended")
            model.counts = Counts(tuple(header["labels"]), cells)
            if arrays and with_vectors:
                model.vectors = VectorSums.from_arrays(**header["vectors"], arrays=arrays)
                model.covariance = "own" if model.vectors.is_by_label else "shared"
            model.blend = Blend.from_dict(header["blend"])
        except (LookupError, TypeError, ValueError) as error:
            raise saving.DamagedModelError(f"The model cannot be used. {error}") from error
        return model

    def _refresh(self) -> Self:
        self.revision = object()
        if self.kind == "textbook":
            self._scorer = TextbookScorer(self.counts)
        else:
            self._scorer = BlendedScorer(self.counts, self.blend)
        self._gaussian = GaussianScorer(self.vectors, self.counts.labels)
        return self

    def _blend_views(
        self,
        by_words: BlendedScorer,
        features: Features,
        score_words: Callable[[BlendedScorer], Floats],
        score_meaning: Callable[[list[bytes]], Floats],
    ) -> Floats:
        """Probabilities by words alone, or by words and meaning for each text with a vector."""
        if not self.vector_size or not any(features.vectors):
            return by_words.to_probabilities(score_words(by_words))
        blend, (places, vectors) = self.blend.for_vectors(), features.given_vectors
        by_both = BlendedScorer(self.counts, blend)
        scores = score_words(by_both)[places] + blend.meaning_weight * score_meaning(vectors)
        if len(places) == len(features):
            return by_both.to_probabilities(scores)
        probabilities = by_words.to_probabilities(score_words(by_words))
        probabilities[places] = by_both.to_probabilities(scores)
        return probabilities

    def _model_of(self, texts: Texts, labels: Labels, weights: Weights) -> Self:
        """A model of just these examples, to merge or subtract."""
        model = self._blank()
        if isinstance(texts, Features) and self.kind == "blended":
            names, columns, weights = read_targets(len(texts), labels, weights)
            labels = [names[column] for column in columns]
            model.vectors = VectorSums.count(texts, labels, weights, self.covariance == "own")
        model.counts = self._count(texts, labels, weights)
        return model

    def _count(self, texts: Texts, labels: Labels, weights: Weights) -> Counts:
        return count_texts(texts, labels, weights, self._scorer.list_features)

    def _read_learned(
        self, texts: Texts, labels: Labels, weights: Weights
    ) -> tuple[Features, Ints, Ints]:
        """The text, column and weight of examples whose labels must all have been learned."""
        features = featurise(texts)
        names, columns, times = read_targets(len(features), labels, weights)
        return features, self.counts.columns_of(names)[columns], times

    def _has_others(self, column: int, text: str) -> bool:
        copies = self.counts.rows(Batch([text]).fingerprints())
        return bool(self.counts.examples[column] > copies[0, column])

    def _check_alike(self, other: "TextClassifier") -> None:
        if other.kind != self.kind:
            raise ValueError("A textbook model and a default model count different features.")
        self.vectors.check_alike(other.vectors)
