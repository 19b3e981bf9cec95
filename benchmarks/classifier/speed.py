"""Time the classifier beside its peers. Each figure is the best CPU time of interleaved rounds."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from time import process_time

from threadpoolctl import threadpool_limits

from benchmarks.classifier.datasets import Dataset
from benchmarks.classifier.peers import FastText, Model, River, make_same_features
from classifier import TextClassifier

ROUNDS = 7
SINGLE_MESSAGES = 100


def race(*runners: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    best = [float("inf")] * len(runners)
    for _ in range(rounds):
        for lane, run in enumerate(runners):
            start = process_time()
            run()
            best[lane] = min(best[lane], process_time() - start)
    return best


def compare_speed(dataset: Dataset) -> dict[str, str]:
    """Time learning, batch prediction and one message, from raw text, against scikit-learn."""
    train, texts = dataset.train, dataset.test.texts
    ours = TextClassifier().fit(train.texts, train.labels)
    theirs = make_same_features().fit(train.texts, train.labels)
    singles = _pick_singles(texts)
    learn = race(
        lambda: TextClassifier().learn(train.texts, train.labels),
        lambda: make_same_features().fit(train.texts, train.labels),
    )
    batch = race(lambda: ours.predict_proba(texts), lambda: theirs.predict_proba(texts))
    single = race(
        lambda: [ours.predict_proba([text]) for text in singles],
        lambda: [theirs.predict_proba([text]) for text in singles],
    )
    return {
        "Learn": _describe(learn, len(train.texts)),
        "Predict a batch": _describe(batch, len(texts)),
        "Predict one message": _describe(single, len(singles)),
    }


def time_other_peers(dataset: Dataset) -> dict[str, str]:
    """Microseconds a message to train, and to predict one. These peers use other features."""
    models = {"This classifier": TextClassifier, "fastText": FastText, "river": River}
    # Each gets a new process: late in a long one, fastText has stopped with "Encountered NaN".
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return {name: pool.submit(_time, make, dataset).result() for name, make in models.items()}


def _time(make: Callable[[], Model], dataset: Dataset) -> str:
    model, train, singles = make(), dataset.train, _pick_singles(dataset.test.texts)
    with threadpool_limits(1):
        (training,) = race(lambda: model.fit(train.texts, train.labels), rounds=1)
        (single,) = race(lambda: [model.predict_proba([text]) for text in singles], rounds=2)
    return f"{training / len(train.texts) * 1e6:,.0f} / {single / len(singles) * 1e6:,.0f}"


def _pick_singles(texts: list[str]) -> list[str]:
    return texts[:: max(1, len(texts) // SINGLE_MESSAGES)][:SINGLE_MESSAGES]


def _describe(seconds: list[float], messages: int) -> str:
    ours, theirs = (value / messages * 1e6 for value in seconds)
    return f"{theirs / ours:.1f}x ({ours:,.1f} against {theirs:,.0f} µs)"
