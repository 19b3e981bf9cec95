"""Finding the labels that a file names."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from helpdesk.inbox.files.entries import Entry, Problem
from helpdesk.inbox.files.repeats import in_batches
from helpdesk.inbox.files.tables import column_name
from helpdesk.inbox.models import Message
from helpdesk.triage.label_editing import EDITABLE_SCHEMES, MOST_LABELS
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.rules import Rules, UnknownLabelError

LONGEST_NAME = 60


class UnknownLabel(NamedTuple):
    scheme: str
    name: str
    first_row: int


class LabelNames:
    """By slug or name, in any case. Old files may name a retired label, or a merged one."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        labels = rules.labels.values()
        self._labels = {(label.scheme, _fold(label.name)): label for label in labels}
        self._labels |= {(label.scheme, _fold(label.slug)): label for label in labels}
        self._exact = {(label.scheme, label.slug): label for label in labels}

    def find(self, scheme: str, name: str) -> Label | None:
        label = self._exact.get((scheme, name)) or self._labels.get((scheme, _fold(name)))
        return label and self.rules.follow_merges(label.pk)

    def list_unknown(self, entries: Sequence[Entry]) -> list[UnknownLabel]:
        first_rows = {entry.labels: entry.row for entry in reversed(entries)}
        unknown: dict[tuple[str, str], UnknownLabel] = {}
        for names, row in sorted(first_rows.items(), key=lambda item: item[1]):
            for scheme, name in zip(Scheme.values, names, strict=True):
                if name and not self.find(scheme, name):
                    unknown.setdefault((scheme, _fold(name)), UnknownLabel(scheme, name, row))
        return list(unknown.values())

    def list_overruled(self, entries: Sequence[Entry]) -> list[int]:
        """The rows that give a message another label than the one already decided."""
        rows = []
        for batch in in_batches([e for e in entries if e.stored_id and any(e.labels)]):
            stored = Message.objects.filter(pk__in=[entry.stored_id or 0 for entry in batch])
            decided = {pk: ids for pk, *ids in stored.values_list("id", *Scheme.values)}
            for entry in batch:
                both = zip(
                    Scheme.values, entry.labels, decided.get(entry.stored_id, ()), strict=False
                )
                if any(
                    name and pk and self.find(scheme, name) != self.rules.follow_merges(pk)
                    for scheme, name, pk in both
                ):
                    rows.append(entry.row)
        return rows

    def explain_uncreatable(self, unknown: Sequence[UnknownLabel]) -> list[Problem]:
        """Why some of these could not be created, even on request."""
        counts = Counter({scheme: len(self.rules.choices(scheme)) for scheme in Scheme.values})
        problems = []
        for scheme, name, row in unknown:
            counts[scheme] += 1
            if scheme not in EDITABLE_SCHEMES:
                text = str(UnknownLabelError(scheme, name[:40], self.rules.choices(scheme)))
            elif len(name) > LONGEST_NAME:
                text = f"The {scheme} is longer than the limit of {LONGEST_NAME} characters."
            elif counts[scheme] == MOST_LABELS + 1:
                text = f"“{name}” would pass the limit of {MOST_LABELS} {scheme}s."
            else:
                continue
            problems.append(Problem(row, text))
        return problems


def _fold(name: str) -> str:
    return column_name(unicodedata.normalize("NFKC", name))
