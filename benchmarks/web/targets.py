"""A busy shift, search, learning, the queue and intake."""

import itertools
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import Any

from benchmarks.web.client import Answer, Client, medians, per_second, percentile_95, turn_message
from benchmarks.web.servers import Desk, wait_until_quiet

MESSAGES = "/api/v1/messages/"
PEER_ROWS = "?draw=1&start=0&length=50&order[0][column]=2&order[0][dir]=asc"
PANE_ONLY = {"HX-Request": "true", "X-Pane": "1"}  # Version 0.1.0 reads the second.
SHIFT_SECONDS = 40
LONGEST_RELABEL = 10
numbers = itertools.count()

Results = dict[str, list[str]]
"""For each measure, a result for each desk."""


def compared(milliseconds: Iterable[float]) -> list[str]:
    """Each desk's time and, if there are two, the first as a share of the second."""
    ours, *beside = milliseconds
    return [f"{each:,.0f} ms" for each in (ours, *beside)] + [f"{ours / b:.2f}" for b in beside]


def in_turn(*measures: Callable[[], Any], rounds: int) -> list[list[Any]]:
    """Each measure's results. Taking turns spreads the machine's slow spells over all alike."""
    results = [[] for _ in measures]
    for _ in range(rounds):
        for measure, own in zip(measures, results, strict=True):
            wait_until_quiet()
            own.append(measure())
    return results


def new_messages(texts: Iterator[str], count: int) -> list[dict[str, str]]:
    """Each from a new mother, which is the most work."""
    return [
        {"sender": f"083{n:07}", "text": next(texts), "external_id": str(n)}
        for n in itertools.islice(numbers, count)
    ]


def load_queue(desk: Desk) -> Answer:
    """A message arrives before every load, and rounds are a poll apart: most rows are cached."""
    desk.admin.call(MESSAGES, new_messages(iter(["thank you"]), 1))
    return desk.nurses[0].page("/")


def time_queue_page(desks: Sequence[Desk], peer: Client) -> Results:
    rows_path = re.search(r"/datatables_ticket_list/[^\"']+", peer.page("/tickets/").text)[0]
    assert len(peer.page(rows_path + PEER_ROWS).json()["data"]) == 50
    assert all(desk.nurses[0].page("/").text.count('class="row ') == 50 for desk in desks)
    wait_until_quiet()
    loads = [partial(load_queue, desk) for desk in desks]
    *ours, theirs = medians(*loads, partial(peer.page, rows_path + PEER_ROWS), pause=2, rounds=15)
    return {
        f"Queue page (the peer: {theirs:.0f} ms)": [
            f"{each:.1f} ms: {theirs / each:.1f} times as fast" for each in ours
        ],
    }


def time_intake(desks: Sequence[Desk], peer: Client, texts: Iterator[str]) -> Results:
    """Single messages on 16 connections: the median of three rounds, taken in turn."""

    def tickets() -> list[dict]:
        return [
            {"queue": 1, "title": text[:60], "description": text, "priority": 3}
            for text in itertools.islice(texts, 400)
        ]

    def webhooks() -> list[dict]:
        return [
            {"messages": [turn_message(str(n), f"2783{n:07}", next(texts))]}
            for n in itertools.islice(numbers, 1_000)
        ]

    def rate(send: Callable[[Any], Answer], make_bodies: Callable[[], list[dict]]) -> float:
        return per_second(send, make_bodies(), connections=16)

    messages = partial(new_messages, texts, 1_000)
    rounds = in_turn(
        partial(rate, partial(peer.call, "/api/tickets/"), tickets),
        *(partial(rate, partial(desk.admin.call, MESSAGES), messages) for desk in desks),
        *(partial(rate, partial(d.admin.webhook, d.add_channel()), webhooks) for d in desks),
        rounds=3,
    )
    theirs, *ours = map(median, rounds)
    cells = [f"{each:.0f} a second: {each / theirs:.1f} times" for each in ours]
    return {
        f"Single intake by API (the peer: {theirs:.0f} a second)": cells[: len(desks)],
        "Single intake by webhook": cells[len(desks) :],
    }


def time_batches(desks: Sequence[Desk], texts: Iterator[str]) -> Results:
    def rate(desk: Desk) -> float:
        lists = [new_messages(texts, 1_000) for _ in range(4)]
        return 1_000 * per_second(partial(desk.admin.call, MESSAGES), lists, connections=1)

    rounds = in_turn(*(partial(rate, desk) for desk in desks), rounds=3)
    return {"Lists of 1,000": [f"{median(each):,.0f} a second" for each in rounds]}


def time_relabel(desks: Sequence[Desk], texts: Iterator[str]) -> Results:
    """Until the last row to be rescored, a copy of the relabelled message, shows its new risk."""

    def relabel(api: Client, own_texts: Iterator[str]) -> float:
        text = next(own_texts)
        taught, twin = api.call(MESSAGES, new_messages(iter([text] * 2), 2)).json()["results"]
        urgency = "urgent" if twin["risk"] < 0.5 else "routine"
        started = time.perf_counter()
        api.call(f"{MESSAGES}{taught['id']}/labels/", {"urgency": urgency}, "PATCH")
        row = f"/api/v1/conversations/{twin['conversation']}/"
        while api.call(row).json()["risk"] == twin["risk"]:
            if time.perf_counter() > started + LONGEST_RELABEL:
                break
            time.sleep(0.05)
        return 1000 * (time.perf_counter() - started)

    chosen = [f"{next(texts)} {random.random()}" for _ in range(20)]
    relabels = [partial(relabel, desk.admin, iter(chosen)) for desk in desks]
    rounds = in_turn(*relabels, rounds=len(chosen))
    results = {"Relabel to reordered queue, 95th percentile": compared(map(percentile_95, rounds))}
    stuck = [sum(one > LONGEST_RELABEL * 1000 for one in each) for each in rounds]
    if any(stuck):
        results[f"Copies whose risk had not moved in {LONGEST_RELABEL} s"] = list(map(str, stuck))
    return results


def time_search(desks: Sequence[Desk]) -> Results:
    """The whole page. The words are common ones, which is the index's harder case."""
    searches = [partial(desk.nurses[0].page, "/?q=nowhere+to+be+found") for desk in desks]
    assert not any('class="row ' in search().text for search in searches)
    wait_until_quiet()
    return {"A search with no match": compared(medians(*searches, rounds=15))}


def time_shifts(desks: Sequence[Desk], texts: Iterator[str]) -> Results:
    for desk in desks:  # A process compiles each template when it is first used.
        for nurse in desk.nurses[:4]:
            deal_with_one(nurse)
    shifts = in_turn(*(partial(work_shift, desk, texts) for desk in desks), rounds=2)
    answered = [list(itertools.chain(*each)) for each in shifts]
    return {
        f"{name} among 50 nurses, 95th percentile": compared(
            percentile_95(times[step] for times in each) for each in answered
        )
        for step, name in enumerate(["Opening", "Sending"])
    }


def work_shift(desk: Desk, texts: Iterator[str]) -> list[tuple[float, float]]:
    """Twenty messages arrive a second. Any error ends the benchmark.

    Each nurse polls every two seconds and deals with a mother every twenty.
    """
    end = time.monotonic() + SHIFT_SECONDS

    def every(seconds: float) -> Iterator[int]:
        start = time.monotonic() + random.random() * seconds
        for step in itertools.count():
            if (due := start + step * seconds) > end:
                return
            time.sleep(max(due - time.monotonic(), 0))
            yield step

    def work(nurse: Client) -> list[tuple[float, float]]:
        times, turn = [], random.randrange(10)
        for step in every(2):
            nurse.page("/live/?list", **{"X-Background": "1"})
            if step % 10 == turn:
                times.append(deal_with_one(nurse))
        return times

    def send(messages: list[dict[str, str]]) -> None:
        for step in every(0.25):
            desk.admin.call(MESSAGES, messages[step])

    with ThreadPoolExecutor(len(desk.nurses) + 5) as pool:
        sent = pool.map(send, [new_messages(texts, 5 * SHIFT_SECONDS) for _ in range(5)])
        worked = pool.map(work, desk.nurses)
        list(sent)
        return list(itertools.chain(*worked))


def deal_with_one(nurse: Client) -> tuple[float, float]:
    """The times to open her conversation, and from Send until the next page has come."""
    row = nurse.call("/api/v1/queue/next/", {}).json()
    path, seen = f"/conversations/{row['conversation']}/", row["messages"][-1]["id"]
    reply = {"text": "Thank you.", "seen": seen, "seen_reply": 0, "key": seen, "urgency": "urgent"}
    opened = nurse.page(path, **PANE_ONLY)
    nurse.page(f"{path}draft/", {"text": "Thank"})
    sent = nurse.page(f"{path}do/reply/", reply | {"despite_warnings": "on"})
    done = nurse.page(f"{path}done/", **PANE_ONLY)
    return opened.milliseconds, sent.milliseconds + done.milliseconds
