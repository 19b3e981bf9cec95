"""Whether to trust the model's order, and what to do next, from the random sample alone."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse
from django.utils.text import get_text_list

from classifier.metrics import Proportion
from helpdesk.model_admin.accuracy import FEWEST, UrgencyFigures, figure
from helpdesk.triage.model_cache import ModelStatus
from helpdesk.triage.models import Scheme
from helpdesk.ui.templatetags.ui import language_name
from helpdesk.wording import count_of

# Rules of thumb, which the page and docs/model.md state. They are no clinical standard.
MOST_MISSED = 0.10
MOST_FALSE_ALARMS = 0.25
FEWEST_TO_ACT_ON = 5


class Finding(Enum):
    """What a sample shows about missed urgent messages. The value is its tag's words and colour."""

    TOO_EARLY = "Too early to say", ""
    GOOD = "Misses few", "good"
    PROMISING = "Probably misses few", "good"
    DOUBTFUL = "May miss too many", "flag"
    POOR = "Misses too many", "urgent"


class Answer(NamedTuple):
    headline: str
    meaning: str
    tone: str = ""


class Step(NamedTuple):
    title: str
    reason: str
    url: str = ""
    """Empty for what is done on the server."""


ANSWERS = {
    Finding.TOO_EARLY: Answer(
        "Too early to say",
        "Nobody knows yet how well it orders your mothers’ messages. Danger signs still lift one.",
    ),
    Finding.GOOD: Answer(
        "Yes, as a guide to who comes first",
        "It misses fewer than 1 in 10 urgent messages.",
        "good",
    ),
    Finding.PROMISING: Answer(
        "Probably, but it is not yet certain",
        "So far it has missed no more than 1 in 10 urgent messages. That could still be luck.",
        "good",
    ),
    Finding.DOUBTFUL: Answer(
        "Not yet: it may miss too many",
        "So far it has missed more than 1 in 10 urgent messages. That could still be bad luck.",
        "flag",
    ),
    Finding.POOR: Answer(
        "No: it misses too many", "It misses more than 1 in 10 urgent messages.", "urgent"
    ),
}


def judge(missed: Proportion) -> Finding:
    """Bad news is given as soon as it is clear, even from a sample too small for a figure."""
    lowest, highest = missed.interval
    if missed.hits >= FEWEST_TO_ACT_ON and lowest > MOST_MISSED:
        return Finding.POOR
    if (share := figure(missed)) is None:
        return Finding.TOO_EARLY
    if highest <= MOST_MISSED:
        return Finding.GOOD
    return Finding.PROMISING if share <= MOST_MISSED else Finding.DOUBTFUL


@dataclass(frozen=True)
class Verdict:
    sample: UrgencyFigures
    status: ModelStatus

    @cached_property
    def finding(self) -> Finding:
        return judge(self.sample.missed)

    @cached_property
    def languages(self) -> dict[str, tuple[UrgencyFigures, Finding]]:
        by_code = self.sample.by_language()
        return {code: (figures, judge(figures.missed)) for code, figures in by_code.items()}

    @property
    def answer(self) -> Answer:
        """A good share overall must not hide a failing language, or a model that flags all."""
        if self._cannot_judge:
            meaning = "Every message without a danger sign goes to “Needs a look”."
            return Answer("No: it has too little to go on", meaning, "urgent")
        if self._misses_few and self._weak_languages:
            names = get_text_list([language_name(code) for code in self._weak_languages], "or")
            meaning = "It does well overall, but there it misses more than 1 in 10 urgent messages."
            return Answer(f"Not in {names}", meaning, "flag")
        if self._flags_too_many:
            meaning = "It finds urgent messages, but also flags more than 1 in 4 routine ones."
            return Answer("Partly: it raises many false alarms", meaning, "flag")
        return ANSWERS[self.finding]

    @property
    def steps(self) -> list[Step]:
        """The most pressing first."""
        meaning, missed = self.status["meaning"], self.sample.missed.hits
        steps = []
        if self._cannot_judge:
            reason = "Or import messages that your nurses have labelled."
            steps.append(Step("Restore the starter examples", reason, reverse("model-controls")))
        if problem := meaning["problem"]:
            steps.append(Step("Ask whoever runs the server to mend meaning", problem))
        if missed:
            reason = (
                f"The sample found {count_of(missed, 'missed message')}. "
                "Add any words that recur to a danger sign."
            )
            steps.append(Step("Read what it missed", reason, reverse("model-missed")))
        steps += self._language_steps()
        if self._misses_too_many and not self._cannot_judge:
            reason = "It will flag more readily. The page shows the price in false alarms."
            steps.append(Step("Raise the cost of a miss", reason, reverse("miss-cost")))
        if self._flags_too_many:
            reason = "Urgent mothers wait behind false alarms. The page shows the price in misses."
            steps.append(Step("Consider a lower cost of a miss", reason, reverse("miss-cost")))
        if meaning["status"] == "off" and (self._misses_too_many or self._weak_languages):
            reason = (
                "It can help with wording and languages that the model has not seen. "
                "The command is “nursedesk meaning on”."
            )
            steps.append(Step("Ask whoever runs the server to turn meaning on", reason))
        steps.append(self._sampling_step())
        if not self.sample.comparisons:
            reason = "If your nurses labelled any before, the model learns from them at once."
            steps.append(Step("Import past messages", reason, reverse("files")))
        return steps

    @property
    def _cannot_judge(self) -> bool:
        return Scheme.URGENCY in self.status["shortfalls"]

    @property
    def _misses_few(self) -> bool:
        return self.finding in (Finding.GOOD, Finding.PROMISING)

    @property
    def _misses_too_many(self) -> bool:
        return self.finding in (Finding.DOUBTFUL, Finding.POOR)

    @property
    def _flags_too_many(self) -> bool:
        """Misses matter more, so this is said only while they are few."""
        share = figure(self.sample.false_alarms) or 0
        return self._misses_few and share > MOST_FALSE_ALARMS

    @property
    def _weak_languages(self) -> list[str]:
        return [code for code, (_, its) in self.languages.items() if code and its == Finding.POOR]

    def _language_steps(self) -> list[Step]:
        steps = []
        for code, (figures, finding) in self.languages.items():
            name, count = language_name(code), len(figures.comparisons)
            if code in self.sample.rules.languages:
                if finding == Finding.POOR:
                    reason = "Have someone who speaks it add the phrases that mothers use."
                    steps.append(Step(f"Improve {name}", reason, reverse("language", args=[code])))
            elif code and count >= FEWEST_TO_ACT_ON:
                reason = f"The desk does not read it, yet {count:,} sampled messages were in it."
                steps.append(Step(f"Add {name}", reason, reverse("languages")))
        return steps

    def _sampling_step(self) -> Step:
        if self.finding == Finding.TOO_EARLY:
            reason = (
                f"An answer needs {FEWEST} urgent messages in it, and it has "
                f"{self.sample.missed.total}. If 1 in 10 is urgent, that is about {FEWEST * 10} "
                "labels. Nurses can give them in quiet times."
            )
        elif self.finding in (Finding.PROMISING, Finding.DOUBTFUL):
            reason = "More labels will settle the answer."
        else:
            reason = "A few each week keep this answer up to date."
        return Step("Label the random sample", reason, reverse("review"))
