"""Train a fresh model on part of some labelled texts, and measure it on the rest."""

from classifier.evaluation.cases import Case, split_cases
from classifier.evaluation.report import evaluate

__all__ = ["Case", "evaluate", "split_cases"]
