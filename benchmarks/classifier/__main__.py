"""Print the tables of docs/classifier.md: `python -m benchmarks.classifier DATA_FOLDER`."""

import warnings
from argparse import ArgumentParser
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.classifier.accuracy import compare_accuracy
from benchmarks.classifier.datasets import SOURCES, read_datasets
from benchmarks.classifier.meaning import compare_meaning
from benchmarks.classifier.scale import compare_relabelling, measure_memory
from benchmarks.classifier.speed import compare_speed, time_other_peers

PARTS = ("accuracy", "speed", "scale")


def print_table(title: str, rows: dict[str, dict[str, str]]) -> None:
    headings = ["", *next(iter(rows.values()))]
    lines = [
        headings,
        ["---"] * len(headings),
        *([name, *row.values()] for name, row in rows.items()),
    ]
    print(
        f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True
    )


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.classifier", description=__doc__)
    parser.add_argument("folder", metavar="DATA_FOLDER", type=Path)
    parser.add_argument("--only", choices=PARTS, help="run one part")
    parser.add_argument("--meaning", metavar="MODEL", help="measure only what this encoder adds")
    options = parser.parse_args()
    missing = {file for file, _, _ in SOURCES.values() if not (options.folder / file).is_file()}
    if missing:
        parser.error(f"{options.folder} lacks {', '.join(sorted(missing))}")
    parts = [options.only] if options.only else PARTS
    datasets = read_datasets(options.folder)

    if options.meaning:
        print_table("With meaning", compare_meaning(datasets, options.meaning))
        return
    if "accuracy" in parts:
        for title, rows in compare_accuracy(datasets).items():
            print_table(title, rows)
    if "speed" in parts:
        print_table("Against scikit-learn", {d.name: compare_speed(d) for d in datasets})
        print_table("Train / predict one, in µs", {d.name: time_other_peers(d) for d in datasets})
    if "scale" in parts:
        print_table("Learn one more, then predict", compare_relabelling(options.folder))
        print_table("Memory", measure_memory(options.folder))


if __name__ == "__main__":
    # A hundred examples of 77 labels make scikit-learn suspect a regression problem.
    warnings.filterwarnings("ignore", "The number of unique classes")
    with threadpool_limits(1):
        main()
