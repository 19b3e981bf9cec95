"""Fits the weights in `helpdesk/triage/meaning_risk.py`, and shows what meaning does to the bands.

    python -m benchmarks.fit_meaning [--model NAME_OR_FOLDER] [FILE...]

Each starter message is scored by a model trained on the other four fifths. Two model-written files,
in languages with no pack turned on, are scored by a model of them all, as are any further files
with `text` and `urgency`. The weights for meaning alone were set on `other_languages.csv`. Set
nothing on `other_languages_test.csv`.
"""

import csv
import zlib
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.fit_risk import FOLDS, fit_weights, shipped_rules  # This sets Django up.
from benchmarks.vectors import CachedEncoder
from helpdesk.encoder import DEFAULT_MODEL
from helpdesk.triage import meaning_risk, risk
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.learning import new_model
from helpdesk.triage.models import STARTER, Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.starter import loading
from helpdesk.triage.understanding import measure_baselines

OTHER_LANGUAGES = Path(__file__).with_name("other_languages.csv")
HELD_BACK = Path(__file__).with_name("other_languages_test.csv")


def train(rows: list[dict], rules: Rules, encoder: CachedEncoder) -> Assessor:
    model = new_model(STARTER).fit(
        encoder.featurise([row["text"] for row in rows]),
        [rules.find_label(Scheme.URGENCY, row["urgency"]).pk for row in rows],
        [loading.starter_weight(Scheme.URGENCY, row) for row in rows],
    )
    baselines = measure_baselines(lambda texts: encoder.featurise(texts).vectors)
    return Assessor(rules, {Scheme.URGENCY: model, STARTER: model}, baselines=baselines)


def score(rows: list[dict], assessor: Assessor, encoder: CachedEncoder) -> list[dict]:
    """Each row with its evidence, and its assessments by words alone and with meaning."""
    features = encoder.featurise([row["text"] for row in rows])
    starter, routine_id = assessor.models[STARTER], assessor.rules.urgencies[Band.ROUTINE].pk
    columns = {
        "evidence": risk.measure_evidence(starter, routine_id, features.without_vectors()),
        "meaning": meaning_risk.measure_meaning(starter, routine_id, features),
        "Words": assessor.assess(features.texts),
        "With meaning": assessor.assess(features.texts, vectors=features.vectors),
    }
    return [row | {key: each[at] for key, each in columns.items()} for at, row in enumerate(rows)]


def report(title: str, rows: list[dict]) -> None:
    urgent = np.array([row["urgency"] != "routine" for row in rows])
    print(f"{title}: {urgent.sum()} urgent, {(~urgent).sum()} routine; flagged / above Routine")
    for way in ("Words", "With meaning"):
        bands = np.array([row[way].band for row in rows])
        shares = [
            f"{name} {(some <= Band.URGENT).mean():.1%} / {(some < Band.ROUTINE).mean():.1%}"
            for name, some in (("urgent", bands[urgent]), ("routine", bands[~urgent]))
            if len(some)
        ]
        print(f"  {way}: {', '.join(shares)}")


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    rules, encoder = shipped_rules(), CachedEncoder(options.model)
    starters = [row for row in loading.starter_messages() if row["urgency"]]

    rows = []
    for fold in range(FOLDS):
        sides = {True: [], False: []}
        for row in starters:
            sides[zlib.crc32(row["text"].encode()) % FOLDS == fold].append(row)
        rows += score(sides[True], train(sides[False], rules, encoder), encoder)
    inputs = [(row["evidence"].weigh(), row["meaning"], 0) for row in rows]
    words, meaning, *_ = fit_weights(rows, inputs, rules)
    print(f"WORDS_WEIGHT = {words:.2f}\nMEANING_WEIGHT = {meaning:.2f}")
    groups = defaultdict(list)
    for row in rows:
        length = "Long" if risk.is_long(row["text"]) else "Short"
        groups[f"{length}, {'English' if row['language'] == 'en' else 'the rest'}"].append(row)
        groups[f"Starter messages, {row['language']}"].append(row)

    assessor = train(starters, rules, encoder)
    for path in (OTHER_LANGUAGES, HELD_BACK, *options.files):
        with path.open(encoding="utf-8", newline="") as file:
            labelled = [row for row in csv.DictReader(file) if row["urgency"]]
        groups[path.name] = score(labelled, assessor, encoder)
        for row in groups[path.name]:
            if "language" in row:
                groups[f"{path.name}, {row['language']}"].append(row)
    others = groups[OTHER_LANGUAGES.name]
    weight, *_ = fit_weights(others, [(row["meaning"], 0, 0) for row in others], rules)
    print(f"ALONE_WEIGHT = {weight:.2f}")
    print("Set the baselines and the length weights by the shares below.")
    for title, group in sorted(groups.items()):
        report(title, group)


if __name__ == "__main__":
    main()
