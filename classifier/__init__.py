"""Naive Bayes for short, misspelt, multilingual messages, on numpy alone."""

from classifier import metrics
from classifier.blend import Blend
from classifier.categorical import Categorical
from classifier.classic import Bernoulli, Complement, Multinomial
from classifier.counts import Counts, Label
from classifier.decisions import least_cost
from classifier.errors import DamagedModelError, NotLearnedError
from classifier.explanation import Explanation, WordWeight
from classifier.features import FEATURES_VERSION, Features, featurise, split_by_length
from classifier.model import Disagreement, TextClassifier

__all__ = [
    "FEATURES_VERSION",
    "Bernoulli",
    "Blend",
    "Categorical",
    "Complement",
    "Counts",
    "DamagedModelError",
    "Disagreement",
    "Explanation",
    "Features",
    "Label",
    "Multinomial",
    "NotLearnedError",
    "TextClassifier",
    "WordWeight",
    "featurise",
    "least_cost",
    "metrics",
    "split_by_length",
]
