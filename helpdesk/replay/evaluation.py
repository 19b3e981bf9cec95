"""An evaluation's cases from a table's rows, and its results drawn for the terminal."""

from collections.abc import Callable, Sequence
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from classifier.evaluation import Case, split_cases
from helpdesk.imports import tables
from helpdesk.imports.tables import TableError, column_name

SPLIT = "split"


BASELINES = {
    "words_only": "Words alone",
    "text_only": "Text alone",
    "textbook": "Textbook",
    "coco": "CoCo",
}
RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "positive_predictive_value": "PPV",
    "negative_predictive_value": "NPV",
}
# A wider matrix does not fit a terminal.
MOST_MATRIX_LABELS = 9
MISTAKES_SHOWN = 15


def read_cases(
    table: tables.Table,
    *,
    text: str,
    label: str,
    facts: Sequence[str],
    seed: int,
    notify: Callable[[str], None],
) -> tuple[list[Case], list[Case]]:
    """Follow the table's `split` column if it has one. Raises `TableError`."""
    if column_name(label) in map(column_name, [text, *facts]):
        raise TableError(f"“{label}” is the answer, so it cannot also be the text or a fact.")
    texts, labels = table.column(text), _unify(table.column(label))
    stated = {column_name(fact): _unify(table.column(fact)) for fact in facts}
    cases = {
        row: Case(texts[row], labels[row], {name: cells[row] for name, cells in stated.items()})
        for row in range(len(table))
        if texts[row].strip() and labels[row]
    }
    if not cases:
        raise TableError(f"No row has both “{text}” and “{label}” filled in.")
    if len(cases) < len(table):
        notify(f"Rows left out for having no text or no label: {len(table) - len(cases):,}.")

    sides = [cell.strip().casefold() for cell in table.column(SPLIT)] if SPLIT in table else []
    if not any(sides):
        return split_cases(list(cases.values()), seed=seed)
    train = [case for row, case in cases.items() if sides[row] == "train"]
    test = [case for row, case in cases.items() if sides[row] == "test"]
    if not train or not test:
        raise TableError("The split column must mark some rows “train” and some “test”.")
    if others := len(cases) - len(train) - len(test):
        notify(f"Rows left out for a split other than “train” or “test”: {others:,}.")
    return train, test


def draw_evaluation(report: dict[str, Any]) -> Group:
    fits = len(report["labels"]) <= MOST_MATRIX_LABELS
    return Group(
        Text(_describe_data(report)),
        _draw_models(report),
        _draw_labels(report),
        _draw_confusion(report) if fits else _draw_mistakes(report),
    )


def _unify(cells: Sequence[str]) -> list[str]:
    """“Urgent ” and “urgent” are one value."""
    spellings: dict[str, str] = {}
    tidy = (" ".join(cell.split()) for cell in cells)
    return [spellings.setdefault(cell.casefold(), cell) for cell in tidy]


def _describe_data(report: dict[str, Any]) -> str:
    lines = [
        f"Trained on {report['train']:,} rows and tested on {report['test']:,}.",
        "No-information rate (always giving the commonest label): "
        f"{_percent(report['no_information_rate'])}.",
    ]
    if report["facts"]:
        lines.append(f"Facts used beside the text: {_printable(', '.join(report['facts']))}.")
    if copies := report["test_copies_of_train"]:
        lines.append(f"Test rows that repeat a training text, and flatter every model: {copies:,}.")
    if (distinct := report["test_distinct_texts"]) < report["test"] / 2:
        lines.append(f"Different texts in the test: {distinct:,}, so the intervals are too narrow.")
    return "\n".join([*lines, ""])


def _draw_models(report: dict[str, Any]) -> Table:
    headings = ["Accuracy", "95% interval", "Kappa", "Mean AUC", "Calibration error"]
    table = _make_table("Beside the published baselines", "Model", headings)
    table.caption = "Textbook is multinomial Naive Bayes over words. CoCo is Bernoulli."
    baselines = report["baselines"]
    others = {name: baselines[key] for key, name in BASELINES.items() if key in baselines}
    for name, figures in {"Nursedesk": report, **others}.items():
        table.add_row(
            name,
            _percent(figures["accuracy"]),
            " to ".join(map(_percent, figures["accuracy_interval"])),
            *(_number(figures[key]) for key in ("kappa", "mean_auc", "calibration_error")),
        )
    return table


def _draw_labels(report: dict[str, Any]) -> Table:
    table = _make_table("Each label against the rest", "Label", ["Rows", *RATES.values(), "AUC"])
    table.caption = "PPV and NPV are the positive and negative predictive values."
    for label, figures in report["per_label"].items():
        rates = (_percent(figures[rate]) for rate in RATES)
        table.add_row(_cell(label), f"{figures['test']:,}", *rates, _number(figures["auc"]))
    return table


def _draw_confusion(report: dict[str, Any]) -> Table:
    numbers = [str(number) for number in range(1, len(report["labels"]) + 1)]
    table = _make_table("Confusion matrix", "True label, predicted as", numbers)
    rows = zip(numbers, report["labels"], report["confusion_matrix"], strict=True)
    for number, label, counts in rows:
        table.add_row(_cell(f"{number} {label}"), *map(str, counts))
    return table


def _draw_mistakes(report: dict[str, Any]) -> Table:
    labels = report["labels"]
    table = _make_table("Commonest mistakes", "True label → predicted as", ["Rows"])
    table.caption = "--json has the whole confusion matrix."
    mistakes = [
        (-count, f"{truth} → {predicted}")
        for truth, counts in zip(labels, report["confusion_matrix"], strict=True)
        for predicted, count in zip(labels, counts, strict=True)
        if count and truth != predicted
    ]
    for count, mistake in sorted(mistakes)[:MISTAKES_SHOWN]:
        table.add_row(_cell(mistake), f"{-count:,}")
    return table


def _make_table(title: str, first: str, figures: list[str]) -> Table:
    table = Table(
        title=f"\n{title}",
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
    )
    table.add_column(first, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _cell(words: str) -> Text:
    """A label comes from the file, so it is never read as markup or as a terminal's codes."""
    return Text(_printable(words))


def _printable(words: str) -> str:
    return "".join(filter(str.isprintable, words))


def _percent(value: float | None) -> str:
    return "none" if value is None else f"{value:.1%}"


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"
