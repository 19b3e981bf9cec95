"""This process's copy of the rules and the published models, kept up to date on use."""

import logging
import threading
from collections import Counter
from typing import TypedDict
from uuid import UUID

from django.core.cache import cache

from classifier import Blend, DamagedModelError, TextClassifier
from helpdesk.triage.assessment import Assessor, TriageVersion
from helpdesk.triage.meaning import MeaningStatus, meaning_status
from helpdesk.triage.models import MODEL_NAMES, Example, ModelVersion, Scheme, TriageState
from helpdesk.triage.rules import Rules
from helpdesk.triage.shortfalls import find_shortfalls
from helpdesk.triage.suggestions import ScoreCache

logger = logging.getLogger(__name__)

USES_BEFORE_PRECOMPUTING = 500
"""Precomputing holds up every request and a change undoes it, so a model must first settle."""


class ModelStatus(TypedDict):
    version: int
    pending: int
    examples: dict[str, int]
    is_rebuilding: bool
    shortfalls: dict[str, str]
    meaning: MeaningStatus


class LocalCopy:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.models: dict[str, TextClassifier] = {}
        self.scores = ScoreCache()
        self.lineage: UUID | None = None
        self.version = 0
        self._uses_since_change: Counter[str] = Counter()
        self._assessor: Assessor | None = None
        self._stamped_rules: tuple[UUID, Rules] | None = None

    def rules(self, stamp: UUID) -> Rules:
        stamped = self._stamped_rules
        if stamped is None or stamped[0] != stamp:
            # Cached parts of pages name labels and quote mothers. An erasure changes the stamp too.
            cache.clear()
            if stamped:  # Or they would stay until the garbage collector next looked.
                stamped[1].forget_texts()
            stamped = self._stamped_rules = (stamp, Rules.load())
        return stamped[1]

    @property
    def last_rules(self) -> Rules | None:
        return self._stamped_rules[1] if self._stamped_rules else None

    def assessor(self) -> Assessor:
        triage_version = current_triage_version()
        _, lineage, version = triage_version
        is_whole = True
        with self.lock:
            if lineage != self.lineage:
                self.models, self.lineage, self.version = {}, lineage, 0
                self._assessor = None
            if version > self.version:
                self.lineage = None  # If this is cut short, start again rather than add twice.
                is_whole = self._catch_up(version)
                self.lineage = lineage
            for name, model in self.models.items():
                self._uses_since_change[name] += 1
                if self._uses_since_change[name] == USES_BEFORE_PRECOMPUTING:
                    model.precompute()
            assessor = self._assessor
            if assessor is None or assessor.triage_version != triage_version:
                assessor = self._assessor = self._make_assessor(triage_version)
        if not is_whole:  # Written outside the lock, which a database writer may be waiting for.
            request_rebuild()
        return assessor

    def _make_assessor(self, triage_version: TriageVersion) -> Assessor:
        rules = self.rules(triage_version.rules_stamp)
        state = TriageState.load("trust", "encoder", "encoder_baselines", "has_meaning")
        encoder = state.encoder_in_use
        shortfalls = find_shortfalls(self.models, rules)
        return Assessor(
            rules,
            self.models,
            self.lock,
            triage_version,
            state.trust,
            shortfalls,
            self.scores,
            encoder,
            bytes(state.encoder_baselines),
        )

    def _catch_up(self, version: int) -> bool:
        is_whole = True
        # A few at a time: after an import, the deltas are together larger than the model.
        for step in ModelVersion.objects.filter(number__gt=self.version).iterator(chunk_size=3):
            try:
                self._apply(step)
            except (DamagedModelError, ValueError, KeyError, TypeError) as error:
                logger.error("The stored %s cannot be used (%s)", step, type(error).__name__)
                self.models.pop(step.scheme, None)
                is_whole = False
            version = max(version, step.number)
        self.version = version
        return is_whole and len(self.models) == len(MODEL_NAMES)

    def _apply(self, step: ModelVersion) -> None:
        self._uses_since_change[step.scheme] = 0
        if step.is_snapshot:
            self.models[step.scheme] = TextClassifier.from_bytes(bytes(step.added or b""))
            return
        model = self.models[step.scheme]
        if step.added is not None:
            model.merge(TextClassifier.from_bytes(bytes(step.added)))
        if step.removed is not None:
            model.subtract(TextClassifier.from_bytes(bytes(step.removed)))
        if step.blend is not None:
            model.blend = Blend.from_dict(step.blend)


local_copy = LocalCopy()


def current_triage_version() -> TriageVersion:
    state = TriageState.load(*TriageVersion._fields)
    return TriageVersion(state.rules_stamp, state.lineage, state.version)


def current_assessor() -> Assessor:
    """The newest rules and models. One small query when nothing has changed."""
    return local_copy.assessor()


def current_rules() -> Rules:
    """The newest rules, without loading the models."""
    return local_copy.rules(TriageState.load("rules_stamp").rules_stamp)


def last_rules() -> Rules:
    """The rules that this process last used, which costs no query."""
    return local_copy.last_rules or current_rules()


def request_rebuild() -> None:
    """Ask the worker to train afresh from the examples. The old model serves until it has."""
    TriageState.objects.filter(rebuild_percent=None).update(rebuild_percent=0)


def model_status() -> ModelStatus:
    pending = Example.objects.filter(is_pending=True).count()
    state = TriageState.load()  # Read second, so "nothing pending" never comes with an old version.
    return ModelStatus(
        version=state.version,
        pending=pending,
        examples={scheme: state.examples.get(scheme, 0) for scheme in Scheme.values},
        is_rebuilding=state.rebuild_percent is not None,
        shortfalls=dict(current_assessor().shortfalls),
        meaning=meaning_status(),
    )
