"""What the model has been taught, by label and by language."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Count

from helpdesk.triage.models import Example, Scheme
from helpdesk.triage.rules import Rules


@dataclass
class Tally:
    own: int = 0
    starter: int = 0
    own_withdrawn: int = 0
    starter_withdrawn: int = 0

    def add(self, own: int, starter: int, *, is_withheld: bool) -> None:
        if is_withheld:
            self.own_withdrawn += own
            self.starter_withdrawn += starter
        else:
            self.own += own
            self.starter += starter


@dataclass
class Census:
    everything: Tally = field(default_factory=Tally)
    by_label: defaultdict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))
    by_language: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    """Of urgency examples alone, so that a message counts once."""


def take_census(rules: Rules) -> Census:
    census = Census()
    groups = Example.objects.values_list("language", "label", "is_withheld")
    for language, label_id, is_withheld, own, every in groups.annotate(
        own=Count("source_id"), every=Count("*")
    ):
        if label := rules.labels.get(label_id):
            tallies = [census.everything, census.by_label[label_id]]
            if label.scheme == Scheme.URGENCY:
                tallies.append(census.by_language[language])
            for tally in tallies:
                tally.add(own, every - own, is_withheld=is_withheld)
    return census
