"""The public data sets that the benchmark reads. None of them is part of the project."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

# File, text column, label column. A `split` column says which rows are for training and testing.
SOURCES = {
    "MomConnect topics": ("momconnect_topics.csv", "text", "topic"),
    "INJONGO intents": ("injongo_intents.csv", "text", "intent"),
    "Banking77": ("banking77.csv", "text", "intent"),
    "Crisis SMS, English": ("crisis_sms.csv", "text", "urgency"),
    "Crisis SMS, original": ("crisis_sms.csv", "original", "urgency"),
}


@dataclass(frozen=True)
class Sample:
    texts: list[str]
    labels: list[str]

    def pick(self, positions: list[int]) -> "Sample":
        return Sample([self.texts[i] for i in positions], [self.labels[i] for i in positions])


@dataclass(frozen=True)
class Dataset:
    name: str
    train: Sample
    test: Sample


def read_datasets(folder: Path) -> list[Dataset]:
    datasets = []
    for name, (file, text, label) in SOURCES.items():
        with (folder / file).open(encoding="utf-8", newline="") as lines:
            rows = [row for row in csv.DictReader(lines) if row[text].strip()]
        parts = [[row for row in rows if row["split"] == split] for split in ("train", "test")]
        samples = [Sample([r[text] for r in part], [r[label] for r in part]) for part in parts]
        datasets.append(Dataset(name, *samples))
    return datasets


def invent_messages(texts: list[str], *, seed: int) -> Iterator[str]:
    """Yield new messages without end: halves of two texts, with one word in ten misspelt.

    Plain repeats would add no features, and would make a large model look small.
    """
    random = Random(seed)

    def misspell(word: str) -> str:
        place = random.randrange(len(word))
        return word[:place] + random.choice("aeiouhnst") + word[place + 1 :]

    while True:
        first, second = random.choice(texts).split(), random.choice(texts).split()
        words = first[: len(first) // 2] + second[len(second) // 2 :]
        yield " ".join(misspell(word) if random.random() < 0.1 else word for word in words)
