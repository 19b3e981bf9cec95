"""Small invented corpora, and strategies for generating more."""

from random import Random

from hypothesis import settings
from hypothesis import strategies as st

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)

WORDS = ["baby", "babys", "bleeding", "blood", "ngiyopha", "बच्चा", "😀", "?", "can't", "a", "Pain"]
texts = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)
examples = st.lists(
    st.tuples(texts, st.sampled_from(["urgent", "routine", 7]), st.integers(1, 3)), max_size=10
)

THEMES = {
    "emergency": "bleeding blood fits fainted unconscious choking",
    "urgent": "fever vomiting swollen headache dizzy rash",
    "routine": "thanks appointment recipe vitamins grant register",
}
FILLER = "my baby is the today please hello nurse since morning and very have clinic week"


def columns(rows):
    """Texts, labels and weights from rows of the three."""
    return [[row[part] for row in rows] for part in range(3)]


def make_corpus(size, *, seed=0, noise=0.0, shares=(1, 2, 4)):
    """Each text has one word of its label's theme among filler. `noise` redraws the label."""
    random = Random(seed)
    messages, labels = [], []
    for label in random.choices(list(THEMES), shares, k=size):
        words = [*random.sample(FILLER.split(), 5), random.choice(THEMES[label].split())]
        random.shuffle(words)
        messages.append(" ".join(words))
        labels.append(random.choices(list(THEMES), shares)[0] if random.random() < noise else label)
    return messages, labels


def by_label(model, probabilities):
    return [dict(zip(model.labels, row, strict=True)) for row in probabilities.tolist()]
