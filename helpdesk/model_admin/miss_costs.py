"""What each cost of a miss would have done to recent messages.

Today's model has learned the nurses' answers, and would flatter itself. So the band rule is run
on what the model made of each message when it arrived, under today's signs and topic minimums.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from helpdesk.inbox.models import Message
from helpdesk.inbox.ranking import WORDED_KINDS
from helpdesk.triage.assessment import DOUBTFUL_SHARE, Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Example
from helpdesk.triage.risk import is_long
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs import SignMatch
from helpdesk.triage.suggestions import Reading, Suggestion

SETTINGS = (1, 2, 4, 8, 16)
MOST_RECENT = 500
MOST_URGENT = 200
FEWEST_TO_JUDGE = 20


class Outcome(NamedTuple):
    """Flagged means Urgent or Emergency. A message in "Needs a look" counts as missed."""

    miss_cost: int
    flagged: int
    missed: int
    missed_to_review: int


class Trial(NamedTuple):
    recent: int
    urgent: int
    outcomes: list[Outcome]

    @property
    def can_judge_flags(self) -> bool:
        return self.recent >= FEWEST_TO_JUDGE

    @property
    def can_judge_misses(self) -> bool:
        return self.urgent >= FEWEST_TO_JUDGE


class TrialRules(Rules):
    """Today's rules with another cost of a miss. Signs are matched once for all the settings."""

    def __init__(
        self, rules: Rules, miss_cost: int, found: Mapping[str, tuple[SignMatch, ...]]
    ) -> None:
        policy = copy.copy(rules.policy)
        policy.miss_cost = miss_cost
        super().__init__(rules.labels.values(), rules.signs.values(), policy, rules.packs)
        self.found = found

    def find_signs(self, text: str) -> tuple[SignMatch, ...]:
        return self.found[text]


@dataclass(frozen=True, kw_only=True)
class StoredScoreAssessor(Assessor):
    """The real band rule, fed with stored scores in place of a model."""

    todays_threshold: float

    def recall_bands(self, messages: Sequence[Message]) -> list[int]:
        return [self.judge(message.text, self._recall(message)).band for message in messages]

    def _recall(self, message: Message) -> Reading:
        """Familiarity and the topic's probability are not stored, so the arrival band stands in."""
        risk, topic_id = message.arrival_risk, message.arrival_topic_id
        if risk is None:
            return Reading()
        ids = [self.rules.urgencies[band].pk for band in (Band.URGENT, Band.ROUTINE)]
        topic = Suggestion()
        if topic_id and message.arrival_band <= self.rules.topic_floor(topic_id):
            topic = Suggestion(topic_id, [topic_id], [1.0])
        familiarity = 1.0
        if message.arrival_band == Band.REVIEW and not self._was_doubted(message, risk):
            familiarity = 0.0
        return Reading(familiarity, Suggestion(None, ids, [risk, 1 - risk]), topic)

    def _was_doubted(self, message: Message, risk: float) -> bool:
        """Whether its length or a sign, and not unknown words, explains its "Needs a look"."""
        threshold = self.todays_threshold
        is_doubtful = is_long(message.text) and risk >= DOUBTFUL_SHARE * threshold
        return risk < threshold and (is_doubtful or bool(self.rules.find_signs(message.text)))


def list_settings(rules: Rules) -> list[int]:
    return sorted({*SETTINGS, rules.policy.miss_cost})


def try_miss_costs(rules: Rules) -> Trial:
    recent = list(_worded().order_by("-written_at")[:MOST_RECENT])
    urgent = list(_worded().filter(pk__in=_called_urgent(rules), joined_band=None))
    found = {text: rules.find_signs(text) for text in {each.text for each in recent + urgent}}
    outcomes = []
    for miss_cost in list_settings(rules):
        assessor = StoredScoreAssessor(
            TrialRules(rules, miss_cost, found), {}, todays_threshold=rules.threshold
        )
        flagged = sum(band <= Band.URGENT for band in assessor.recall_bands(recent))
        missed = [band for band in assessor.recall_bands(urgent) if band > Band.URGENT]
        outcomes.append(Outcome(miss_cost, flagged, len(missed), missed.count(Band.REVIEW)))
    return Trial(len(recent), len(urgent), outcomes)


def _worded() -> QuerySet[Message]:
    """No setting changes the place of a voice note or a sticker."""
    worded = Message.objects.filter(kind__in=WORDED_KINDS)
    return worded.only("text", "arrival_band", "arrival_risk", "arrival_topic")


def _called_urgent(rules: Rules) -> list[int]:
    """The latest messages that people called urgent or an emergency, found by their examples."""
    own = Example.objects.filter(source_id__isnull=False, is_withheld=False).order_by("-id")
    latest = [
        row
        for band in (Band.EMERGENCY, Band.URGENT)
        for row in own.filter(label=rules.urgencies[band]).values_list("id", "source_id")[
            :MOST_URGENT
        ]
    ]
    return [message_id for _, message_id in sorted(latest)[-MOST_URGENT:] if message_id]
