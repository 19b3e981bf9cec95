"""How often the model was right."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from math import ceil

import numpy as np
from numpy.typing import NDArray

from classifier import metrics
from classifier.metrics import CalibrationBin, LabelRates, Proportion
from helpdesk.inbox.models import Decision
from helpdesk.model_admin.comparisons import Comparison
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Label
from helpdesk.triage.rules import Rules
from helpdesk.triage.withdrawals import span_days

FEWEST = 20
"""A share of fewer messages than this is not shown as a figure."""

MOST_PERIODS = 12
URGENT_PER_PERIOD = 35
FLAGGED = slice(Band.URGENT + 1)


def figure(proportion: Proportion) -> float | None:
    return proportion.value if proportion.total >= FEWEST else None


@dataclass(frozen=True)
class UrgencyFigures:
    """Urgent includes emergency here, on both sides. "Needs a look" does not count as flagged."""

    comparisons: Sequence[Comparison]
    rules: Rules

    @cached_property
    def confusion(self) -> NDArray[np.signedinteger]:
        """(nurse's band, arrival band)"""
        arrivals = [comparison.arrival_band for comparison in self.comparisons]
        return metrics.confusion_matrix(self._decided, arrivals, len(Band))

    @property
    def caught(self) -> Proportion:
        """Sensitivity: of the urgent messages, how many arrived flagged."""
        return Proportion(self._hits, int(self.confusion[FLAGGED].sum()))

    @property
    def missed(self) -> Proportion:
        return Proportion(self.caught.total - self._hits, self.caught.total)

    @property
    def missed_but_lifted(self) -> int:
        return int(self.confusion[FLAGGED, Band.REVIEW].sum())

    @property
    def rightly_flagged(self) -> Proportion:
        """Precision: of the messages that arrived flagged, how many were urgent."""
        return Proportion(self._hits, int(self.confusion[:, FLAGGED].sum()))

    @property
    def false_alarms(self) -> Proportion:
        """Of the routine messages, how many arrived flagged."""
        routine = self.confusion[Band.ROUTINE]
        return Proportion(int(routine[FLAGGED].sum()), int(routine.sum()))

    @property
    def confirmations(self) -> int:
        return sum(comparison.kind == Decision.Kind.CONFIRMED for comparison in self.comparisons)

    def calibration(self) -> list[CalibrationBin]:
        scored = [
            (band <= Band.URGENT, comparison.arrival_risk)
            for band, comparison in zip(self._decided, self.comparisons, strict=True)
            if comparison.arrival_risk is not None
        ]
        came_true, risks = [each[0] for each in scored], [each[1] for each in scored]
        return metrics.calibration_bins(came_true, risks, bins=5)

    def by_language(self) -> dict[str, "UrgencyFigures"]:
        """The commonest first."""
        groups = defaultdict(list)
        for comparison in self.comparisons:
            groups[comparison.language].append(comparison)
        ordered = sorted(groups, key=lambda code: (-len(groups[code]), code))
        return {code: UrgencyFigures(groups[code], self.rules) for code in ordered}

    def over_time(self, since: date, until: date) -> dict[tuple[date, date], "UrgencyFigures"]:
        """By first and last day, in periods long enough that most have a figure."""
        if self.comparisons:
            earliest = min(comparison.written_at for comparison in self.comparisons)
            since += timedelta((earliest - span_days(since, until)[0]).days)
        days = (until - since).days + 1
        length = ceil(days / min(max(self.caught.total // URGENT_PER_PERIOD, 1), MOST_PERIODS))
        lasts = [until - timedelta(ago) for ago in reversed(range(0, days, length))]
        ends = [span_days(last, last)[1] for last in lasts]
        groups: list[list[Comparison]] = [[] for _ in lasts]
        for comparison in self.comparisons:
            groups[bisect_left(ends, comparison.written_at)].append(comparison)
        return {
            (max(last - timedelta(length - 1), since), last): UrgencyFigures(group, self.rules)
            for last, group in zip(lasts, groups, strict=True)
        }

    @cached_property
    def _decided(self) -> list[int]:
        return [self.rules.urgency_bands[comparison.label_id] for comparison in self.comparisons]

    @property
    def _hits(self) -> int:
        return int(self.confusion[FLAGGED, FLAGGED].sum())


def rate_topics(
    comparisons: Sequence[Comparison], rules: Rules
) -> tuple[Proportion, dict[Label, LabelRates]]:
    """How often the suggested topic was the nurse's: in all, and by topic, commonest first."""
    successors = {pk: rules.follow_merges(pk).pk for pk in rules.labels}
    decided = [successors[comparison.label_id] for comparison in comparisons]
    suggested = [successors.get(comparison.arrival_topic_id or 0, 0) for comparison in comparisons]
    columns = {pk: at for at, (pk, _) in enumerate(Counter(decided).most_common())}
    for pk in suggested:
        columns.setdefault(pk, len(columns))
    confusion = metrics.confusion_matrix(
        [columns[pk] for pk in decided], [columns[pk] for pk in suggested], len(columns)
    )
    rates = {
        rules.labels[pk]: metrics.label_rates(confusion, at) for pk, at in columns.items() if pk
    }
    return metrics.accuracy(confusion), rates
