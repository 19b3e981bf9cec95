"""How often the right saved answer is among the five suggested, on the first day and after use.

    python -m benchmarks.answers [LIBRARY MESSAGES] [--meaning NAME_OR_FOLDER]

LIBRARY is a file for `import_answers`. MESSAGES is a CSV with `text`, `split` (train or test) and
the right answer's `title`. With `topic` in place of `title`, the topics in alphabetical order are
paired with the library's rows. Use means that each train message has been sent its answer.
`--meaning` turns meaning on with that model, which takes a minute or two.
The files beside this one are model-written.
"""

import csv
import os
import random
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import django

DESK = tempfile.TemporaryDirectory()
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
os.environ.update(NURSEDESK_DATA_DIR=DESK.name, DJANGO_SETTINGS_MODULE="helpdesk.config.settings")
django.setup()

from django.core.management import call_command

from helpdesk.imports.answers import import_answers
from helpdesk.inbox.installation import install_defaults
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.models import Reply, SavedAnswer
from helpdesk.inbox.saved_answers import suggest_answers
from helpdesk.triage.model_cache import current_rules

HERE = Path(__file__).parent


def read_rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def measure(library: Path, messages: Path, model: str | None) -> None:
    call_command("migrate", verbosity=0)
    install_defaults()
    SavedAnswer.objects.all().delete()
    import_answers(data=library.read_bytes(), admin=None)
    answers = {answer.title: answer for answer in SavedAnswer.objects.all()}

    rows = read_rows(messages)
    if "title" not in rows[0]:
        topics = sorted({row["topic"] for row in rows})
        titles = dict(zip(topics, (row["title"] for row in read_rows(library)), strict=True))
        rows = [{**row, "title": titles[row["topic"]]} for row in rows]
    random.Random(0).shuffle(rows)
    received = receive_messages(incoming=[Incoming(text=row["text"]) for row in rows])
    if model:
        call_command("meaning", "on", model=model)
    splits = {"train": [], "test": []}
    for row, (message, _) in zip(rows, received, strict=True):
        message.refresh_from_db()  # Meaning may have changed its topic.
        splits[row["split"]].append((message, answers[row["title"]]))

    train, test, rules = splits["train"], splits["test"], current_rules()
    print(f"{len(answers)} answers, {len(test)} test messages")
    used = 0
    for uses in sorted({0, len(answers), min(5 * len(answers), len(train)), len(train)}):
        Reply.objects.bulk_create(
            Reply(conversation=message.conversation, question_id=message.pk, saved_answer=answer)
            for message, answer in train[used:uses]
        )
        used, first, among = uses, 0, 0
        for message, answer in test:
            suggested = suggest_answers(message.conversation, message, rules)
            first, among = first + (suggested[:1] == [answer]), among + (answer in suggested)
        shares = f"among the five {among / len(test):.0%}, first {first / len(test):.0%}"
        print(f"After {uses} replies: {shares}")


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--meaning")
    options = parser.parse_args()
    paths = options.files or [HERE / "library.csv", HERE / "messages.csv"]
    with DESK:
        measure(*paths, options.meaning)
