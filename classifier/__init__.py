"""Naive Bayes for short, misspelt, multilingual messages, on numpy alone.

Read the modules in this order:

1. `textbook`: Bayes' rule, and the classic models over words.
2. `counts`: all that a model learns. `estimator` has the calls that every model shares.
3. `features`: pairs and fragments of words, which survive misspelling.
4. `weightings`: five ways to turn the same counts into evidence.
5. `blend`: how they add up to probabilities. `calibration` fits it.
6. `model`: `TextClassifier`, the default model, which puts these together.
7. `vectors` and `gaussian`: one more view, for texts that come with a vector of their meaning.

`explanation`, `metrics` and `evaluation` examine a model. `languages` reads the same counts to name
a text's language. `_storage` can be left unread.
"""

from classifier import metrics
from classifier._storage.cells import NotLearnedError
from classifier._storage.saving import DamagedModelError
from classifier.blend import Blend
from classifier.counts import Counts
from classifier.explanation import Disagreement, Explanation
from classifier.features import Features, Vectors, featurise, split_by_length
from classifier.languages import Detection, LanguageDetector
from classifier.metrics import least_cost
from classifier.model import TextClassifier
from classifier.textbook import Bernoulli, Categorical, Complement, Multinomial
from classifier.vectors import Whitener, average_vectors, round_vectors

__all__ = [
    "Bernoulli",
    "Blend",
    "Categorical",
    "Complement",
    "Counts",
    "DamagedModelError",
    "Detection",
    "Disagreement",
    "Explanation",
    "Features",
    "LanguageDetector",
    "Multinomial",
    "NotLearnedError",
    "TextClassifier",
    "Vectors",
    "Whitener",
    "average_vectors",
    "featurise",
    "least_cost",
    "metrics",
    "round_vectors",
    "split_by_length",
]
