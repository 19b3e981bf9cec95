"""Times Nursedesk over HTTP, beside django-helpdesk and another checkout of itself."""

import argparse
import itertools
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.big_desk import read_texts, varied_samples
from benchmarks.web import targets, tour
from benchmarks.web.servers import Workshop

AIMS = ("shift", "search", "reports", "relabel", "peer")
EXTRAS = ("batch", "pages", "commands")
PEER_TICKETS = 100_000
NOISY_PERCENT = 2


def report(results: targets.Results) -> None:
    for name, cells in results.items():
        print(f"{name:<52}{''.join(f'{cell:<34}' for cell in cells)}".rstrip(), flush=True)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the filled desks; delete it to refill")
    parser.add_argument("--texts", type=Path, help="a CSV of real messages, in a `text` column")
    parser.add_argument("--postgres", help="a server, as postgres://user@host:port")
    parser.add_argument("--redis", help="as redis://host:port; databases 0 and 1 are used")
    parser.add_argument("--only", nargs="+", choices=AIMS + EXTRAS, default=AIMS)
    parser.add_argument("--beside", type=Path, help="also time this checkout, with its own .venv")
    parser.add_argument("--stored", type=int, default=1_000_000)
    parser.add_argument("--waiting", type=int, default=10_000)
    chosen = parser.parse_args()
    if chosen.postgres and not chosen.redis:
        parser.error("--postgres needs --redis")
    return chosen


def main() -> None:
    chosen = read_arguments()
    chosen.folder.mkdir(parents=True, exist_ok=True)
    texts_file = chosen.texts and chosen.texts.resolve()
    workshop = Workshop(chosen.folder.resolve(), chosen.postgres, chosen.redis, texts_file)
    workshops = [workshop]
    if chosen.beside:
        workshops.append(replace(workshop, checkout=chosen.beside.resolve()))
    texts = (row["text"] for row in varied_samples(10**7, read_texts(chosen.texts), seed=2))

    def time_beside_peer() -> targets.Results:
        with workshop.peer(list(itertools.islice(texts, PEER_TICKETS))) as peer:
            return targets.time_queue_page(desks, peer) | targets.time_intake(desks, peer, texts)

    # In this order, because intake lengthens the queue.
    measures: dict[str, Callable[[], targets.Results]] = {
        "shift": lambda: targets.time_shifts(desks, texts),
        "search": lambda: targets.time_search(desks),
        "reports": lambda: tour.time_reports(desks),
        "pages": lambda: tour.time_pages(desks[0]),
        "relabel": lambda: targets.time_relabel(desks, texts),
        "peer": time_beside_peer,
        "batch": lambda: targets.time_batches(desks, texts),
        "commands": lambda: tour.time_commands(desks[0], texts),
    }
    with ExitStack() as running:
        sizes = (chosen.stored, chosen.waiting)
        desks = [running.enter_context(each.nursedesk(*sizes)) for each in workshops]
        database = "PostgreSQL" if chosen.postgres else "SQLite"
        title = f"{database}, {desks[0].count_messages():,} messages, {chosen.waiting:,} waiting"
        names = ["This checkout", str(chosen.beside), "Ratio"] if chosen.beside else []
        report({title: names})
        for name, measure in measures.items():
            if name in chosen.only:
                psutil.cpu_times_percent()  # The next call gives the shares since this one.
                report(measure())
                if (stolen := getattr(psutil.cpu_times_percent(), "steal", 0)) >= NOISY_PERCENT:
                    print(f"  Other virtual machines took {stolen:.0f}% of the CPU meanwhile.")


main()
