"""What the model has been taught about each label."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Count
from django.db.models.functions import Left

from helpdesk.triage.assessment import Assessor
from helpdesk.triage.models import Example, Label

MOST_EXPLAINED = 60
LONGEST_EXPLAINED = 200
MOST_WORDS = 15


class Tally(NamedTuple):
    own: int = 0
    starter: int = 0

    @property
    def total(self) -> int:
        return self.own + self.starter


def count_examples(labels: Iterable[Label]) -> dict[int, Tally]:
    """Each label's examples, leaving out those withdrawn."""
    ids = [label.pk for label in labels]
    taught = Example.objects.filter(label__in=ids, is_withheld=False)
    rows = taught.values_list("label").annotate(Count("source_id"), every=Count("*"))
    found = {label_id: Tally(own, every - own) for label_id, own, every in rows}
    return {label_id: found.get(label_id, Tally()) for label_id in ids}


def sample_examples(label: Label, most: int) -> list[Example]:
    """The desk's newest examples, topped up with starter examples spread over all of them."""
    examples = Example.objects.filter(label=label, is_withheld=False)
    taught = examples.defer("text").annotate(opening=Left("text", LONGEST_EXPLAINED + 1))
    sample = list(taught.exclude(source_id=None).order_by("-id")[:most])
    if room := most - len(sample):
        starter = list(taught.filter(source_id=None).order_by("id"))
        sample += starter[:: max(len(starter) // room, 1)][:room]
    for example in sample:
        example.text = _cut_at_a_word(example.opening)
    return list(sample)


def find_telling_words(label: Label, assessor: Assessor) -> list[str]:
    """The words that do most to set a sample of the label's examples apart from other labels.

    The model keeps only hashes, so words can come only from explaining texts.
    """
    model = assessor.models.get(label.scheme)
    if model is None:
        return []
    pushes: defaultdict[str, float] = defaultdict(float)
    uses: Counter[str] = Counter()
    for example in sample_examples(label, MOST_EXPLAINED):
        with assessor.lock:
            if label.pk not in model.labels or len(model.labels) < 2:
                return []
            explanation = model.explain(example.text)
        for word in explanation:
            rival = max(weight for other, weight in word.weights.items() if other != label.pk)
            pushes[word.word.casefold()] += word.weights[label.pk] - rival
        uses.update({word.word.casefold() for word in explanation})

    # A word used once may be a slip, or somebody's name.
    shared = [word for word in pushes if uses[word] > 1 and sum(map(str.isalpha, word)) > 1]
    strongest = sorted(shared, key=pushes.__getitem__, reverse=True)[:MOST_WORDS]
    return [word for word in strongest if pushes[word] > 0]


def _cut_at_a_word(opening: str) -> str:
    if len(opening) <= LONGEST_EXPLAINED:
        return opening
    return (opening.rpartition(" ")[0] or opening) + "…"
