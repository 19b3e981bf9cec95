"""Simulated nurses serve the same messages in arrival order and in the desk's own order."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from operator import attrgetter
from typing import Any, TypedDict

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray
from rich import box
from rich.console import Group
from rich.table import Table

from helpdesk.inbox.models import Conversation, Message
from helpdesk.inbox.queue import QUEUE_ORDER
from helpdesk.inbox.ranking import clear_rank, rank_with_new, score_message
from helpdesk.replay.history import Division, History, Meanings, PastMessage, train_assessor
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules

OPENS, CLOSES = time(8), time(17)
MINUTES_OPEN = 60 * (CLOSES.hour - OPENS.hour)
MESSAGES_A_DAY = 250
LOAD = 0.95
ANY_DAY = date(2025, 1, 6)
ARRIVAL_ORDER = ("waiting_since", "id")
ORDERS = {"arrival_order": ARRIVAL_ORDER, "triage": QUEUE_ORDER}

# One draw of times can be lucky, so made-up times are drawn again until there are enough waits.
ENOUGH_WAITS = 25_000
MOST_RUNS = 20
GROUPS = {"urgent": "Urgent", "missed_urgent": "Urgent, but missed", "routine": "Routine"}
DIVISIONS = {
    "split": "marked “train”",
    "time": "that came first",
    "chance": "chosen at random",
}


class Waits(TypedDict):
    """In working minutes, which are None if there are no such messages."""

    messages: int
    mean_minutes: float | None
    median_minutes: float | None
    p90_minutes: float | None


class Setup(TypedDict):
    learned: int
    replayed: int
    divided_by: Division
    with_starter: bool
    miss_cost: int
    false_alarms: int
    has_own_times: bool
    seed: int
    runs: int
    messages_a_day: float
    capacity: float


class Report(TypedDict):
    arrival_order: dict[str, Waits]
    triage: dict[str, Waits]
    setup: Setup


def read_working_clock(moment: datetime) -> float:
    """Minutes on a clock that runs only while the nurses work, in the desk's time zone."""
    local = timezone.localtime(moment)
    since_opening = local - datetime.combine(local, OPENS, local.tzinfo)
    today = min(max(since_opening / timedelta(minutes=1), 0), MINUTES_OPEN)
    return (local.date() - ANY_DAY).days * MINUTES_OPEN + today


def draw_times(count: int, random: np.random.Generator) -> list[datetime]:
    """Times at random around the clock. They start at closing, so the first night is whole."""
    start = timezone.make_aware(datetime.combine(ANY_DAY, CLOSES))
    days = random.uniform(0, count / MESSAGES_A_DAY, count)
    return [start + timedelta(days=day) for day in days.tolist()]


def count_messages_a_day(times: Iterable[datetime]) -> float:
    """Over the days that have any, so that a gap or a stray date does not thin out the staff."""
    days = [timezone.localdate(moment) for moment in times]
    return len(days) / len(set(days))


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
            # The heap still holds the places that a row had before the mother wrote again.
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


def replay(
    history: History,
    rules: Rules,
    *,
    with_starter: bool,
    seed: int,
    capacity: float | None,
    meanings: Meanings,
) -> Report:
    """`capacity` is the rows answered a day. By default the messages fill `LOAD` of it."""
    assessor = train_assessor(history.to_learn, rules, meanings, with_starter=with_starter)
    past = history.to_replay
    messages = _score(past, assessor)
    own_times = [each.sent_at for each in past if each.sent_at]
    timetables = [own_times] if own_times else _draw_timetables(len(past), seed)
    a_day = count_messages_a_day(own_times) if own_times else MESSAGES_A_DAY
    capacity = capacity or a_day / LOAD
    minutes_each = MINUTES_OPEN / capacity

    waits: dict[str, list[list[float]]] = {name: [] for name in ORDERS}
    for times in timetables:
        for message, moment in zip(messages, times, strict=True):
            message.written_at = moment
        for name, order in ORDERS.items():
            waits[name].append(
                simulate_waits(messages, order=order, assessor=assessor, minutes_each=minutes_each)
            )
    is_urgent = np.array([each.is_urgent for each in past])
    is_lifted = np.array([message.band != Band.ROUTINE for message in messages])
    members = dict(zip(GROUPS, (is_urgent, is_urgent & ~is_lifted, ~is_urgent), strict=True))
    orders = {
        name: {group: _summarise(np.array(runs)[:, chosen]) for group, chosen in members.items()}
        for name, runs in waits.items()
    }
    return Report(
        arrival_order=orders["arrival_order"],
        triage=orders["triage"],
        setup=Setup(
            learned=len(history.to_learn),
            replayed=len(past),
            divided_by=history.divided_by,
            with_starter=with_starter,
            miss_cost=rules.policy.miss_cost,
            false_alarms=int((is_lifted & ~is_urgent).sum()),
            has_own_times=bool(own_times),
            seed=seed,
            runs=len(timetables),
            messages_a_day=round(a_day, 1),
            capacity=round(capacity, 1),
        ),
    )


def draw_report(report: Report) -> Group:
    table = Table("Working minutes waited", "Order", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Mean", "Median", "90th percentile"):
        table.add_column(heading, justify="right")
    for group, name in GROUPS.items():
        before, after = report["arrival_order"][group], report["triage"][group]
        if before["messages"]:
            table.add_row(f"{name} ({before['messages']:,})", "Arrival", *_list_figures(before))
            table.add_row("", "Triage", *_list_figures(after), style="bold")
    changes = [
        f"{GROUPS[group]} messages wait {_describe_change(report, group)}."
        for group in ("urgent", "routine")
    ]
    return Group(*changes, table, _describe_mistakes(report), "", *_describe_setup(report["setup"]))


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
    return [draw_times(count, random) for _ in range(runs)]


def _summarise(waits: NDArray[np.float64]) -> Waits:
    """`waits` is (runs, messages)."""
    if not waits.size:
        return Waits(messages=0, mean_minutes=None, median_minutes=None, p90_minutes=None)
    return Waits(
        messages=waits.shape[1],
        mean_minutes=round(float(waits.mean()), 2),
        median_minutes=round(float(np.median(waits)), 2),
        p90_minutes=round(float(np.percentile(waits, 90)), 2),
    )


def _list_figures(waits: Waits) -> list[str]:
    figures = waits["mean_minutes"], waits["median_minutes"], waits["p90_minutes"]
    return [f"{figure:,.1f}" for figure in figures]


def _describe_change(report: Report, group: str) -> str:
    before = report["arrival_order"][group]["mean_minutes"] or 0
    after = report["triage"][group]["mean_minutes"] or 0
    if after == before:
        return "as long as in arrival order, on average"
    if not before:
        return "longer than in arrival order, where they never waited"
    change = after / before - 1
    return (
        f"{abs(change):.0%} {'longer' if change > 0 else 'less'} than in arrival order, on average"
    )


def _describe_mistakes(report: Report) -> str:
    count = {group: waits["messages"] for group, waits in report["triage"].items()}
    return (
        f"Triage missed {count['missed_urgent']:,} of {count['urgent']:,} urgent messages, "
        f"scoring them as routine. It lifted {report['setup']['false_alarms']:,} "
        f"of {count['routine']:,} routine ones."
    )


def _describe_setup(setup: Setup) -> list[str]:
    times = "at the file's times" if setup["has_own_times"] else "at random around the clock"
    draws = "" if setup["has_own_times"] else f" (seed {setup['seed']}, runs: {setup['runs']})"
    return [
        f"Model: learned from the {setup['learned']:,} rows {DIVISIONS[setup['divided_by']]}, "
        f"{'with' if setup['with_starter'] else 'without'} the starter examples and danger signs. "
        f"Cost of a miss: {setup['miss_cost']}.",
        f"Messages: {setup['replayed']:,}, arriving {times}, "
        f"{setup['messages_a_day']:,.0f} a day{draws}.",
        f"Nurses: {OPENS:%H:%M} to {CLOSES:%H:%M} every day, "
        f"able to answer {setup['capacity']:,.0f} a day "
        f"({setup['messages_a_day'] / setup['capacity']:.0%} load).",
    ]
