"""Turn a table's rows into cases to train on and cases to test on."""

from collections.abc import Callable, Sequence

from classifier.evaluation import Case, split_cases
from helpdesk.inbox.files.tables import Table, TableError, column_name

SPLIT = "split"


def read_cases(
    table: Table,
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


def _unify(cells: Sequence[str]) -> list[str]:
    """“Urgent ” and “urgent” are one value."""
    spellings: dict[str, str] = {}
    tidy = (" ".join(cell.split()) for cell in cells)
    return [spellings.setdefault(cell.casefold(), cell) for cell in tidy]
