"""Add categorical facts to what a text model says."""

from collections.abc import Sequence

import numpy as np

from classifier.arrays import Floats, softmax
from classifier.calibration import pick_sample
from classifier.categorical import Categorical
from classifier.evaluation.cases import Case
from classifier.model import TextClassifier
from classifier.regression import fit_softmax


def predict_with_facts(
    model: TextClassifier, train: Sequence[Case], test: Sequence[Case]
) -> Floats:
    """(test cases, labels) Probabilities from the text and the facts together.

    A fact often repeats what the text says. So each fact gets a weight, fitted like the blend's on
    leave-one-out scores, and one that adds nothing is given little say.
    """
    facts = Categorical().learn([case.facts for case in train], [case.label for case in train])
    columns = facts.counts.columns_of(model.counts.labels)

    def stack(from_text: Floats, from_facts: Floats) -> Floats:
        return np.concatenate([np.log(from_text + 1e-12)[None], from_facts[..., columns]])

    sample = [train[position] for position in pick_sample(len(train), len(columns))]
    labels = [case.label for case in sample]
    truth = model.counts.columns_of(tuple(labels))
    held_out = model.leave_one_out_proba([case.text for case in sample], labels)
    views = stack(held_out, facts.weigh([case.facts for case in sample], labels))
    weights, biases = fit_softmax(
        views,
        truth,
        np.sign(held_out[np.arange(len(sample)), truth]),  # A label's only text teaches nothing.
        offsets=np.zeros_like(held_out),
        start=np.ones(len(views)),
    )
    views = stack(
        model.predict_proba([case.text for case in test]),
        facts.weigh([case.facts for case in test]),
    )
    return softmax(np.tensordot(weights, views, 1) + biases)
