"""Times Nursedesk over HTTP, beside django-helpdesk.

python -m benchmarks.web FOLDER [--texts FILE] [--postgres URL --redis URL] [--only PART ...]
"""

import argparse
import itertools
from contextlib import ExitStack
from pathlib import Path

from benchmarks.big_desk import read_texts, varied_samples
from benchmarks.web import targets, tour
from benchmarks.web.servers import Workshop

STORED, WAITING = 100_000, 10_000
PARTS = ("queue", "relabel", "shift", "intake", "pages", "commands")


def report(results: dict[str, str]) -> None:
    for name, result in results.items():
        print(f"{name:<56}{result}", flush=True)


def side_by_side(usual: dict[str, float], larger: dict[str, float]) -> dict[str, str]:
    return {name: f"{usual[name]:>8,.0f} ms{larger[name]:>9,.0f} ms" for name in usual}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the filled desks; delete it to refill")
    parser.add_argument("--texts", type=Path, help="a CSV of real messages, in a `text` column")
    parser.add_argument("--postgres", help="a server, as postgres://user@host:port")
    parser.add_argument("--redis", help="needed with --postgres")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    chosen = parser.parse_args()
    chosen.folder.mkdir(parents=True, exist_ok=True)
    workshop = Workshop(chosen.folder.resolve(), chosen.postgres, chosen.redis, chosen.texts)
    texts = (row["text"] for row in varied_samples(10**7, read_texts(chosen.texts), seed=2))
    parts = set(chosen.only)

    with ExitStack() as running:
        desk = running.enter_context(workshop.nursedesk(STORED, WAITING))
        if parts & {"queue", "intake"}:
            peer = running.enter_context(workshop.peer(list(itertools.islice(texts, STORED))))
        if parts & {"queue", "pages", "commands"}:
            with workshop.nursedesk(10 * STORED, 10 * WAITING) as larger:
                if "queue" in parts:
                    report(targets.time_queue_page(desk, larger, peer))
                if "pages" in parts:
                    report(side_by_side(tour.time_pages(desk), tour.time_pages(larger)))
                if "commands" in parts:
                    report(side_by_side(*(tour.time_commands(d, texts) for d in (desk, larger))))
        if "relabel" in parts:
            report(targets.time_relabel(desk, texts))
        if "shift" in parts:
            report(targets.time_shift(desk, texts))
        if "intake" in parts:
            report(targets.time_intake(desk, peer, texts))


main()
