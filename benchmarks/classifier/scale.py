"""How time and memory grow with the number of examples.

Run as a module, this is the fresh process whose memory is measured. It imports no peer.
"""

import json
import subprocess
import sys
from itertools import islice
from pathlib import Path
from random import Random
from statistics import mean, median
from time import process_time

from benchmarks.classifier.datasets import invent_messages, read_datasets
from classifier import TextClassifier, featurise

SMALL, LARGE, RELABELS = 5_000, 500_000, 2_000
MESSAGES = 50_000
LABELS_OF_SCHEMES = (3, 16, 8)


def read_texts(folder: Path) -> list[str]:
    """Every data set's training texts, so that the vocabulary spans several languages."""
    return [text for dataset in read_datasets(folder) for text in dataset.train.texts]


def compare_relabelling(folder: Path) -> dict[str, dict[str, str]]:
    """Learn one example and predict another. The mean includes the table's occasional tidying."""
    messages, random = invent_messages(read_texts(folder), seed=0), Random(0)
    models = {
        size: TextClassifier().learn(islice(messages, size), random.choices(range(3), k=size))
        for size in (SMALL, LARGE)
    }
    seconds: dict[int, list[float]] = {size: [] for size in models}
    for _ in range(RELABELS):
        learned, asked, label = next(messages), next(messages), random.randrange(3)
        for size, model in models.items():
            start = process_time()
            model.learn([learned], [label]).predict_proba([asked])
            seconds[size].append(process_time() - start)
    return {
        name: {
            f"{SMALL:,} examples": f"{average(seconds[SMALL]) * 1e3:.2f} ms",
            f"{LARGE:,} examples": f"{average(seconds[LARGE]) * 1e3:.2f} ms",
            "Ratio": f"{average(seconds[LARGE]) / average(seconds[SMALL]):.2f}",
        }
        for name, average in (("Median", median), ("Mean", mean))
    }


def measure_memory(folder: Path) -> dict[str, dict[str, str]]:
    command = [sys.executable, "-m", "benchmarks.classifier.scale", str(folder)]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return {f"Three models, {MESSAGES:,} messages": figures}


def _train_three_models(folder: Path) -> dict[str, str]:
    """Labels are drawn at random, which fills more cells than real ones would."""
    texts, random = list(islice(invent_messages(read_texts(folder), seed=0), MESSAGES)), Random(0)
    before = _read_megabytes("VmRSS")
    models = [
        TextClassifier().fit(texts, random.choices(range(labels), k=MESSAGES))
        for labels in LABELS_OF_SCHEMES
    ]
    for text in texts[:2_000]:
        features = featurise([text])
        for model in models:
            model.predict_proba(features)
    return {
        "Python, numpy and the texts": before,
        "Trained and serving": _read_megabytes("VmRSS"),
        "Peak": _read_megabytes("VmHWM"),
    }


def _read_megabytes(field: str) -> str:
    """Linux's figure for this process. `getrusage` would include the parent's peak."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return f"{int(status[field].split()[0]) * 1024 / 1e6:.0f} MB"


if __name__ == "__main__":
    print(json.dumps(_train_three_models(Path(sys.argv[1]))))
