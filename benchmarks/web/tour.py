"""The reports, and every other page, call and command, once warm."""

import csv
import itertools
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from django.utils import timezone

from benchmarks.web.client import Client, NotFoundError, medians
from benchmarks.web.servers import Desk, wait_until_quiet
from benchmarks.web.targets import Results, compared

REPORTS = "urgency topics languages nurses clinics district-times volume feedback districts"
MONTHS = "month= month={today:%Y-%m} district=District+1"
PAGES = """
    /live/?list /?band=routine /?show=overdue /?show=free /?show=mine /?show=closed /?page=100
    /?language=ve /?topic=17 /?q=bleeding /?q=nowhere+to+be+found /?q=%2B27002000007
    /conversations/{conversation}/ /conversations/{conversation}/answers/ /handover/
    /acknowledgements/ /hours/ /files/ /privacy/ /signs/ /labels/ /miss-cost/ /model/ /review/
    /model/missed/ /model/accuracy/ /set-up/ /model/controls/ /review/doubtful/ /review/hard/
    /early-warning/ /early-warning/alerts/ /labels/4/
    /admin/ /admin/accounts/user/ /admin/accounts/auditentry/ /saved-answers/
    /channels/ /team/ /team/replies/ /team/complaints/
    /api/v1/queue/ /api/v1/messages/ /api/v1/messages/?sender=%2B27002000007
    /api/v1/messages/?external_id=none /api/v1/messages/?band=review /api/v1/outbox/
    /api/v1/model/ /api/v1/schema/
"""


def time_reports(desks: Sequence[Desk]) -> Results:
    """Each desk's slowest. Another checkout is timed on those of the reports that it has."""
    today = timezone.localdate()
    year = f"?since={today - timedelta(days=365)}&until={today}"
    paths = [f"/reports/{name}/{period}" for name in REPORTS.split() for period in ("", year)]
    paths += [f"/reports/month/?{query}" for query in MONTHS.format(today=today).split()]
    times = [{} for _ in desks]
    wait_until_quiet()
    for path in paths:
        for desk, own in zip(desks, times, strict=True):
            with suppress(NotFoundError) if desk.checkout else nullcontext():
                [own[path]] = medians(partial(desk.admin.page, path), rounds=5)
    slowest = [max(each, key=each.get).replace(year, " for a year") for each in times]
    return {
        "The slowest report": compared(max(each.values()) for each in times),
        "  which is": [path.removeprefix("/reports/") for path in slowest],
    }


def time_pages(desk: Desk) -> Results:
    conversation = desk.admin.call("/api/v1/queue/?limit=1").json()["results"][0]["conversation"]
    results = {}
    for path in PAGES.split():
        load = partial(desk.admin.page, path.format(conversation=conversation))
        results[path] = compared(medians(load, rounds=7))
    queue = desk.nurses[0].page("/")
    weight = len(queue.sent) + weigh_static_files(desk.nurses[0], queue.text)
    return results | {"The queue's first load, compressed": [f"{weight / 1000:.0f} kB"]}


def weigh_static_files(client: Client, page: str) -> int:
    """Compressed bytes of the files that a page names, and of the scripts that those import."""
    sizes, paths = {}, re.findall(r'"(/static/[^"]+)"', page)
    while paths:
        if (path := paths.pop()) not in sizes:
            file = client.page(path)
            sizes[path] = len(file.sent)
            if path.endswith(".js"):
                imported = re.findall(r'(?:from|import) "\./([^"]+)"', file.text)
                paths += [f"/static/js/{name}" for name in imported]
    return sum(sizes.values())


def time_commands(desk: Desk, texts: Iterator[str]) -> Results:
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "messages.csv")
        with file.open("w", encoding="utf-8", newline="") as output:
            csv.writer(output).writerows([["text"], *zip(itertools.islice(texts, 1_000))])
        commands = {
            "adduser": ["adduser", "gateway", "--role=gateway", "--token"],
            "triage, 1,000 rows": ["triage", file],
            "import_messages, 1,000 rows": ["import_messages", file, "--history"],
            "export_messages, everything": ["export_messages"],
        }
        if "DATABASE_URL" not in desk.environment:
            commands["backup"] = ["backup", Path(folder, "desk.backup")]
        for name, command in commands.items():
            started = time.perf_counter()
            desk.run(*command)
            times[name] = compared([(time.perf_counter() - started) * 1000])
    return times
