"""The same messages, at the same times, served in arrival order and in the desk's order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from helpdesk.inbox.models import Message
from helpdesk.inbox.queue import QUEUE_ORDER
from helpdesk.inbox.ranking import score_message
from helpdesk.insights.replay import shifts
from helpdesk.insights.replay.history import PastMessage
from helpdesk.insights.replay.simulation import ARRIVAL_ORDER, simulate_waits
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band

ORDERS = {"arrival_order": ARRIVAL_ORDER, "triage": QUEUE_ORDER}

# One draw of times can be lucky, so made-up times are drawn again until there are enough waits.
ENOUGH_WAITS = 25_000
MOST_RUNS = 20


@dataclass(frozen=True)
class Comparison:
    waits: dict[str, NDArray[np.float64]]
    """For each of the `ORDERS`, working minutes as (runs, messages)."""
    is_urgent: NDArray[np.bool_]
    is_lifted: NDArray[np.bool_]
    """Scored above routine on its own words."""
    has_own_times: bool
    runs: int
    messages_a_day: float
    capacity: float


def compare_orders(
    past: Sequence[PastMessage], assessor: Assessor, *, seed: int, capacity: float | None = None
) -> Comparison:
    """`capacity` is the rows answered a day. By default the messages fill `shifts.LOAD` of it."""
    messages = _score(past, assessor)
    own_times = [each.sent_at for each in past if each.sent_at]
    timetables = [own_times] if own_times else _draw_timetables(len(past), seed)
    a_day = shifts.count_messages_a_day(own_times) if own_times else shifts.MESSAGES_A_DAY
    capacity = capacity or a_day / shifts.LOAD
    minutes_each = shifts.MINUTES_OPEN / capacity

    waits: dict[str, list[list[float]]] = {name: [] for name in ORDERS}
    for times in timetables:
        for message, moment in zip(messages, times, strict=True):
            message.written_at = moment
        for name, order in ORDERS.items():
            waits[name].append(
                simulate_waits(messages, order=order, assessor=assessor, minutes_each=minutes_each)
            )
    return Comparison(
        waits={name: np.array(runs) for name, runs in waits.items()},
        is_urgent=np.array([each.is_urgent for each in past]),
        is_lifted=np.array([message.band != Band.ROUTINE for message in messages]),
        has_own_times=bool(own_times),
        runs=len(timetables),
        messages_a_day=a_day,
        capacity=capacity,
    )


def _score(past: Sequence[PastMessage], assessor: Assessor) -> list[Message]:
    """Unsaved messages, which carry no trace of the true urgency."""
    mothers: dict[str | int, int] = {}
    messages = []
    assessments = assessor.assess([each.text for each in past])
    for number, (each, assessment) in enumerate(zip(past, assessments, strict=True), start=1):
        mother = mothers.setdefault(each.sender or number, number)
        message = Message(pk=number, conversation_id=mother, text=each.text)
        score_message(message, assessment, assessor.rules)
        messages.append(message)
    return messages


def _draw_timetables(count: int, seed: int) -> list[list[datetime]]:
    random = np.random.default_rng(seed)
    runs = min(math.ceil(ENOUGH_WAITS / count), MOST_RUNS)
    return [shifts.draw_times(count, random) for _ in range(runs)]
