"""Nurses working through a queue that the desk's own ranking keeps in order. Nothing is saved."""

import heapq
from collections import deque
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from helpdesk.inbox.models import Conversation, Message
from helpdesk.inbox.ranking import clear_rank, rank_with_new
from helpdesk.insights.replay.shifts import read_working_clock
from helpdesk.triage.assessment import Assessor

ARRIVAL_ORDER = ("waiting_since", "id")


class SimulatedQueue:
    """One row per mother, sorted by the conversation fields named in `order`."""

    def __init__(self, order: Sequence[str], assessor: Assessor) -> None:
        self.place_of = attrgetter(*order)
        self.assessor = assessor
        self.conversations: dict[int, Conversation] = {}
        self.unanswered: dict[int, list[Message]] = {}
        self.places: list[tuple[Any, int]] = []

    def add(self, message: Message) -> None:
        mother = message.conversation_id
        if mother not in self.conversations:
            self.conversations[mother] = Conversation(pk=mother)
        conversation = self.conversations[mother]
        rank_with_new([(conversation, [message])], self.assessor)
        self.unanswered.setdefault(mother, []).append(message)
        heapq.heappush(self.places, (self.place_of(conversation), mother))

    def take_first(self) -> list[Message]:
        """All the messages in the first row."""
        while True:
            place, mother = heapq.heappop(self.places)
            conversation = self.conversations[mother]
            # The heap still holds the places that a row had before she wrote again.
            if mother in self.unanswered and place == self.place_of(conversation):
                clear_rank(conversation)
                return self.unanswered.pop(mother)


def simulate_waits(
    messages: Sequence[Message], *, order: Sequence[str], assessor: Assessor, minutes_each: float
) -> list[float]:
    """The working minutes that each scored message waits until a nurse takes up its row.

    The team takes the first row every `minutes_each`, and is never idle while anyone waits.
    """
    arrived = {message.pk: read_working_clock(message.written_at) for message in messages}
    to_come = deque(sorted(messages, key=attrgetter("written_at")))
    queue, waits, now = SimulatedQueue(order, assessor), {}, float("-inf")
    while to_come or queue.unanswered:
        if not queue.unanswered:
            now = max(now, arrived[to_come[0].pk])
        while to_come and arrived[to_come[0].pk] <= now:
            queue.add(to_come.popleft())
        for message in queue.take_first():
            waits[message.pk] = now - arrived[message.pk]
        now += minutes_each
    return [waits[message.pk] for message in messages]
