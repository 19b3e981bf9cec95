"""Every other page, call and command, once warm."""

import csv
import itertools
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from django.utils import timezone

from benchmarks.web.client import medians
from benchmarks.web.servers import Desk

PAGES = """
    /live/?list /?band=routine /?show=overdue /?show=free /?show=mine /?show=closed /?page=100
    /?language=ve /?topic=17 /?q=bleeding /?q=nowhere+to+be+found /?q=%2B27002000007
    /conversations/{conversation}/ /conversations/{conversation}/answers/ /handover/
    /acknowledgements/ /hours/ /files/ /privacy/ /signs/ /labels/ /miss-cost/ /model/ /review/
    /model/missed/ /model/topics/ /model/examples/ /model/controls/ /review/doubtful/ /review/hard/
    /reports/ /reports/?{year} /reports/nurses/?{year} /reports/volume/?{year}
    /reports/languages/?{year} /reports/feedback/?{year} /reports/clinics/?{year}
    /reports/month/ /reports/month/?month={month} /reports/month/?district=District+1
    /early-warning/ /early-warning/alerts/ /labels/4/
    /admin/ /admin/accounts/user/ /admin/accounts/auditentry/ /saved-answers/
    /channels/
    /api/v1/queue/ /api/v1/messages/ /api/v1/messages/?sender=%2B27002000007
    /api/v1/messages/?external_id=none /api/v1/messages/?band=review /api/v1/outbox/
    /api/v1/model/ /api/v1/schema/
"""


def time_pages(desk: Desk) -> dict[str, float]:
    conversation = desk.admin.call("/api/v1/queue/?limit=1").json()["results"][0]["conversation"]
    today: date = timezone.localdate()
    year = f"since={today - timedelta(days=365)}&until={today}"
    times = {}
    for path in PAGES.split():
        address = path.format(conversation=conversation, year=year, month=f"{today:%Y-%m}")
        load = partial(desk.admin.page, address)
        [times[path]] = medians(load, rounds=7)
    return times


def time_commands(desk: Desk, texts: Iterator[str]) -> dict[str, float]:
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
            times[name] = (time.perf_counter() - started) * 1000
    return times
