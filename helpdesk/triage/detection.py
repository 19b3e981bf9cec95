"""The model that names a message's language.

It is small, so the learner counts it afresh whenever what it learns from has changed. Undoing,
withdrawing or erasing a nurse's correction therefore leaves no trace in it.
"""

import hashlib
import logging
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from django.db.models import Count, Max

from classifier import DamagedModelError, Detection, LanguageDetector, TextClassifier
from helpdesk.triage.assessment import Assessor, TriageVersion
from helpdesk.triage.label_editing import changing_rules
from helpdesk.triage.learning import publishing
from helpdesk.triage.models import LANGUAGE, Example, Label, LanguageModel, TriageState

logger = logging.getLogger(__name__)

EVERYDAY = Path(__file__).parent / "starter" / "everyday"
EVERYDAY_WEIGHT = 2
"""These few sentences are all that the model sees of subjects other than health."""


class LocalDetector:
    """This process's copy. It is checked only when the rules or the other models have moved on."""

    def __init__(self) -> None:
        self._loaded = ("", LanguageDetector(TextClassifier().counts))
        self._checked_for: TriageVersion | None = None

    def current(self, assessor: Assessor) -> LanguageDetector:
        if assessor.triage_version != self._checked_for:
            if newer := LanguageModel.objects.exclude(digest=self._loaded[0]).first():
                self._load(newer)
            self._checked_for = assessor.triage_version
        return self._loaded[1]

    def _load(self, stored: LanguageModel) -> None:
        try:
            model = TextClassifier.from_bytes(bytes(stored.counts))
            self._loaded = (stored.digest, LanguageDetector(model.counts))
        except DamagedModelError:
            logger.error("The stored language model cannot be used")
            LanguageModel.objects.filter(digest=stored.digest).delete()  # It is counted again.


local_detector = LocalDetector()


def detect_languages(texts: Sequence[str], assessor: Assessor) -> list[Detection]:
    """Names only the desk's languages. The model knows a few others, so as not to mistake them."""
    ours: Collection[str] = assessor.rules.languages
    detections = local_detector.current(assessor).detect(texts)
    return [each if each.language in ours else Detection() for each in detections]


def learn_languages() -> None:
    """Count and publish the model, if it is out of date. Raises `OvertakenError`."""
    state = TriageState.load()  # Before the examples, so that any later change overtakes us.
    # Withdrawing the starter examples doubts their labels, and not what language they are in.
    starter = Example.objects.filter(source_id=None)
    labels = Label.objects.filter(scheme=LANGUAGE)
    corrections = Example.objects.filter(label__in=labels, is_withheld=False).order_by("id")
    sources = (
        _read_everyday(),
        starter.aggregate(Count("id"), Max("id")),
        list(corrections.values_list("id", "label__slug", "taught_at")),
    )
    digest = hashlib.sha256(repr(sources).encode()).hexdigest()
    if LanguageModel.objects.filter(digest=digest).exists():
        return
    written = set(starter.exclude(language="").exclude(label=None).values_list("text", "language"))
    examples = [
        *_read_everyday(),
        *((text, code, 1) for text, code in written),
        *corrections.values_list("text", "label__slug", "weight"),
    ]
    counts = TextClassifier().learn(*zip(*examples, strict=True)).to_bytes()
    with publishing(state):
        LanguageModel.objects.all().delete()
        LanguageModel.objects.create(digest=digest, counts=counts)


def language_label(code: str, name: str) -> Label:
    """What a correction to this language is filed under, so that it is an example like others."""
    if label := Label.objects.filter(scheme=LANGUAGE, slug=code).first():
        return label
    with changing_rules():
        named = {"name": name[:60]}
        return Label.objects.get_or_create(scheme=LANGUAGE, slug=code, defaults=named)[0]


@cache
def _read_everyday() -> list[tuple[str, str, int]]:
    return [
        (sentence, path.stem, EVERYDAY_WEIGHT)
        for path in sorted(EVERYDAY.glob("*.txt"))
        for sentence in path.read_text(encoding="utf-8").splitlines()
    ]
