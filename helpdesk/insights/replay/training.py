"""A throwaway assessor: the desk's rules, with models that have never seen the replayed rows."""

import random
from collections.abc import Sequence

from classifier import TextClassifier
from helpdesk.insights.replay.history import PastMessage
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.models import Example, Scheme
from helpdesk.triage.models.examples import DESK_WEIGHT
from helpdesk.triage.rules import Rules
from helpdesk.triage.upkeep import SAMPLE

Lesson = tuple[str, int, int]
"""A text, its label's id and its weight."""


def train_assessor(past: Sequence[PastMessage], rules: Rules, *, with_starter: bool) -> Assessor:
    lessons: dict[str, list[Lesson]] = {
        Scheme.URGENCY: [
            (message.text, rules.urgencies[message.urgency].pk, DESK_WEIGHT)
            for message in past
            if message.text.strip()
        ]
    }
    random.Random(0).shuffle(lessons[Scheme.URGENCY])
    if with_starter:
        lessons[Scheme.URGENCY] += _starter_lessons(Scheme.URGENCY)
        lessons[Scheme.TOPIC] = _starter_lessons(Scheme.TOPIC)  # Some topics lift a message.
    else:
        rules = Rules(rules.labels.values(), (), rules.policy)
    return Assessor(rules, {scheme: _train(some) for scheme, some in lessons.items() if some})


def _starter_lessons(scheme: str) -> list[Lesson]:
    examples = Example.objects.filter(scheme=scheme, source_id=None, label__isnull=False)
    lessons = list(examples.order_by("id").values_list("text", "label", "weight"))
    random.Random(0).shuffle(lessons)
    return lessons


def _train(lessons: Sequence[Lesson]) -> TextClassifier:
    """As on a live desk, the blend is fitted on a sample that prefers people's own labels."""
    model = TextClassifier().learn(*zip(*lessons, strict=True))
    return model.calibrate(*zip(*lessons[:SAMPLE], strict=True))
