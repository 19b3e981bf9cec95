"""A throwaway assessor: the desk's rules, with models that have never seen the replayed rows."""

import random
from collections.abc import Sequence

from classifier import TextClassifier
from helpdesk.insights.replay.history import PastMessage
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.models import Example, Scheme
from helpdesk.triage.models.examples import DESK_WEIGHT
from helpdesk.triage.rules import Rules
from helpdesk.triage.upkeep import Weighed, sample_for_blend


def train_assessor(past: Sequence[PastMessage], rules: Rules, *, with_starter: bool) -> Assessor:
    own = [
        (message.text, rules.urgencies[message.urgency].pk, DESK_WEIGHT)
        for message in past
        if message.text.strip()
    ]
    random.Random(0).shuffle(own)
    lessons: dict[str, tuple[list[Weighed], list[Weighed]]] = {Scheme.URGENCY: (own, [])}
    if with_starter:
        lessons[Scheme.URGENCY] = (own, _starter_lessons(Scheme.URGENCY))
        lessons[Scheme.TOPIC] = ([], _starter_lessons(Scheme.TOPIC))  # Some topics lift a message.
    else:
        rules = Rules(rules.labels.values(), (), rules.policy)
    return Assessor(rules, {scheme: _train(*both) for scheme, both in lessons.items() if any(both)})


def _starter_lessons(scheme: str) -> list[Weighed]:
    examples = Example.objects.filter(scheme=scheme, source_id=None, label__isnull=False)
    lessons = list(examples.order_by("id").values_list("text", "label", "weight"))
    random.Random(0).shuffle(lessons)
    return lessons


def _train(own: Sequence[Weighed], starter: Sequence[Weighed]) -> TextClassifier:
    model = TextClassifier().learn(*zip(*own, *starter, strict=True))
    return model.calibrate(*zip(*sample_for_blend(own, starter), strict=True))
