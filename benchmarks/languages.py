"""How often a new desk names the language of real sentences.

python -m benchmarks.languages FOLDER [--split train]
"""

import argparse
import csv
import os
import tempfile
from collections import Counter
from pathlib import Path

import django
from django.utils.module_loading import import_string

SETS = {
    "isiZulu requests": ("injongo_intents.csv", "text", "zul", "zu"),
    "Sesotho requests": ("injongo_intents.csv", "text", "sot", "st"),
    "English bank questions": ("banking77.csv", "text", None, "en"),
    "English crisis SMS": ("crisis_sms.csv", "text", None, "en"),
    "Haitian Creole crisis SMS": ("crisis_sms.csv", "original", None, None),
}
"""The file, its column of texts, the rows' `language` in it, and the right answer."""


def read_texts(path: Path, column: str, language: str | None, split: str) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    if column == "original":  # One that needed no translation is in English.
        rows = [row for row in rows if row["original"] not in ("", row["text"])]
    return [row[column] for row in rows if row.get("language") == language]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as data_dir:
        # The demo's settings never reach a real database.
        os.environ.update(NURSEDESK_DATA_DIR=data_dir, NURSEDESK_DEMO="true")
        os.environ["DJANGO_SETTINGS_MODULE"] = "helpdesk.config.settings"
        django.setup()
        import_string("helpdesk.config.preparation.prepare_database")()
        assessor = import_string("helpdesk.triage.model_cache.current_assessor")()
        detect = import_string("helpdesk.triage.detection.detect_languages")
        print("| Sentences | Number | Right | Commonest wrong answers |\n|---|---|---|---|")
        for title, (name, column, language, right) in SETS.items():
            texts = read_texts(arguments.folder / name, column, language, arguments.split)
            answers = Counter(each.language for each in detect(texts, assessor))
            share = answers.pop(right, 0) / len(texts)
            wrong = (f"{code or 'none'} {n / len(texts):.1%}" for code, n in answers.most_common(3))
            print(f"| {title} | {len(texts):,} | {share:.1%} | {', '.join(wrong)} |")


if __name__ == "__main__":
    main()
