"""Naive Bayes for short, misspelt, multilingual messages, on numpy alone."""

from classifier.blend import Blend
from classifier.counts import Counts, Label
from classifier.decisions import least_cost
from classifier.errors import DamagedModelError, NotLearnedError
from classifier.explanation import Explanation, WordWeight
from classifier.features import FEATURES_VERSION, Features, featurise
from classifier.model import Disagreement, TextClassifier

__all__ = [
    "FEATURES_VERSION",
    "Blend",
    "Counts",
    "DamagedModelError",
    "Disagreement",
    "Explanation",
    "Features",
    "Label",
    "NotLearnedError",
    "TextClassifier",
    "WordWeight",
    "featurise",
    "least_cost",
]
