"""Times `import_messages` on a new desk, until every label is learned.

    python benchmarks/imports.py [--rows 100000] [--one-way | --mothers]

Each row has a sender, an id, a date and a direction. Two in five are the service's answers to the
row above, and the rest are mothers' messages with three labels. A text is a starter message with a
few words of another, so that hardly any two are equal. While a command runs, this process
keeps asking for SQLite's write lock, to show how long a mother's message would have waited.

With --mothers it times `import_contacts` instead, on a register of that many rows.
"""

import argparse
import csv
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

STARTER = Path(__file__).parent.parent / "helpdesk/triage/starter/languages"
SCHEMES = ("urgency", "topic", "syndrome")
LABELLED = ("language", *SCHEMES)
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def write_file(path: Path, rows: int, *, one_way: bool) -> None:
    starter = []
    for source in sorted(STARTER.glob("*/messages/*.csv")):
        with source.open(encoding="utf-8", newline="") as file:
            labelled = (row for row in csv.DictReader(file) if all(map(row.get, SCHEMES)))
            starter += [{**row, "language": source.parts[-3]} for row in labelled]
    chance, start = random.Random(0), datetime(2024, 1, 1, tzinfo=UTC)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["sender", "text", "external_id", "sent_at", "direction", *LABELLED])
        for number in range(rows):
            row, other = chance.sample(starter, 2)
            is_outgoing = number % 5 in (1, 3) and not one_way
            if not is_outgoing:
                sender = f"082{chance.randrange(rows // 2 + 1):07}"
            writer.writerow(
                [
                    sender,
                    " ".join([row["text"], *chance.choices(other["text"].split(), k=3)]),
                    f"m{number}",
                    f"{start + timedelta(minutes=5 * number):%d/%m/%Y %H:%M}",
                    "out" if is_outgoing else "in",
                    *("" if is_outgoing else row[column] for column in LABELLED),
                ]
            )


def write_register(path: Path, rows: int) -> None:
    chance, today = random.Random(0), datetime.now(UTC).date()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["sender", "name", "language", "facility", "due_date", "baby_born_on"])
        for number in chance.sample(range(10**7), rows):
            day = today + timedelta(chance.randrange(-700, 250))
            writer.writerow(
                [
                    f"082{number:07}",
                    f"Mother {number:x}",
                    chance.choice(["isiZulu", "English", "xh", "Sesotho"]),
                    f"Clinic {chance.randrange(4_000)}",
                    *((f"{day:%d/%m/%Y}", "") if day > today else ("", f"{day:%d/%m/%Y}")),
                ]
            )


def measure(title: str, desk: Path, *command: str | Path, output: Path | None = None) -> None:
    environment = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
    started, waits = time.monotonic(), [0.0]
    with (output or Path(os.devnull)).open("wb") as results, tempfile.TemporaryFile() as notices:
        process = subprocess.Popen(
            [sys.executable, "-m", "helpdesk.config", *command],
            env={**environment, "NURSEDESK_DATA_DIR": str(desk)},
            stdout=results,
            stderr=notices,
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.1)
            if title:
                waits.append(wait_for_write_lock(desk))
        _, process.returncode, usage = ended
        if process.returncode:
            notices.seek(0)
            sys.exit(notices.read().decode())
    if title:
        print(
            f"{title:<24}{time.monotonic() - started:>8.1f}{usage.ru_utime + usage.ru_stime:>8.1f}"
            f"{usage.ru_maxrss * BYTES_PER_RSS_UNIT / 2**20:>9.0f}{max(waits):>16.2f}"
        )


def wait_for_write_lock(desk: Path) -> float:
    with closing(sqlite3.connect(desk / "nursedesk.sqlite3", timeout=60)) as database:
        started = time.monotonic()
        database.execute("BEGIN IMMEDIATE")
        return time.monotonic() - started


def count(desk: Path, rows: str) -> int:
    with closing(sqlite3.connect(desk / "nursedesk.sqlite3")) as database:
        return int(database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--one-way", action="store_true", help="Every row is a mother's.")
    parser.add_argument("--mothers", action="store_true", help="Import a register of mothers.")
    options = parser.parse_args()
    rows = options.rows
    with tempfile.TemporaryDirectory() as folder:
        desk, file, export = (Path(folder, name) for name in ("desk", "in.csv", "out.csv"))
        measure("", desk, "migrate")
        print(f"{f'{rows:,} rows':<24}{'Seconds':>8}{'CPU':>8}{'Peak MB':>9}{'Longest wait':>16}")
        if options.mothers:
            write_register(file, rows)
            measure("Register", desk, "import_contacts", file)
            measure("The same file again", desk, "import_contacts", file)
            print(f"Stored {count(desk, 'inbox_contact'):,} mothers.")
            return
        write_file(file, rows, one_way=options.one_way)
        measure("Import and learn", desk, "import_messages", file, "--history")
        learned = count(desk, "triage_example WHERE source_id IS NOT NULL AND NOT is_pending")
        measure("The same file again", desk, "import_messages", file, "--history")
        measure("Export", desk, "export_messages", output=export)
        measure("Import that export", desk, "import_messages", export, "--history")
        messages, replies = count(desk, "inbox_message"), count(desk, "inbox_pastreply")
        measure("Undo and unlearn", desk, "undo_import", "1")
        print(f"Stored {messages:,} messages and {replies:,} answers. Learned {learned:,} labels.")
        print(f"Messages left after the undo: {count(desk, 'inbox_message'):,}.")


if __name__ == "__main__":
    main()
