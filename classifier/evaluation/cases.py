"""Labelled texts, and a split that keeps copies of a text together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from classifier.words import split_words

TEST_SHARE = 0.25


@dataclass(frozen=True)
class Case:
    text: str
    label: str
    facts: Mapping[str, str] = field(default_factory=dict)

    @property
    def wording(self) -> str:
        """The same for copies: texts that differ only in case, accents, spacing or punctuation."""
        words = split_words(self.text)
        return " ".join([word for word in words if word[0].isalnum()] or words)


def split_cases(cases: Sequence[Case], *, seed: int = 0) -> tuple[list[Case], list[Case]]:
    """Return about three quarters of each label to train on, and the rest to test on.

    A model that is tested on a copy of what it learned looks better than it is, so copies stay on
    one side. The order of the cases makes no difference to which side that is.
    """
    copies: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        copies[case.wording].append(case)
    by_label: defaultdict[str, list[list[Case]]] = defaultdict(list)
    for _, group in sorted(copies.items()):
        by_label[min(case.label for case in group)].append(group)

    random = Random(seed)
    train: list[Case] = []
    test: list[Case] = []
    owed = 0.0  # Carried from label to label, so that rounding does not add up.
    for _, groups in sorted(by_label.items()):
        random.shuffle(groups)
        owed += TEST_SHARE * sum(map(len, groups))
        train += groups.pop()
        for group in groups:
            is_tested = len(group) < 2 * owed
            (test if is_tested else train).extend(group)
            owed -= is_tested * len(group)
    return train, test
