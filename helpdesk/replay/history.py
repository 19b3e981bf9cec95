"""A labelled file, divided into messages to learn from and to replay, and the model it gives."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from classifier import TextClassifier, featurise
from classifier.evaluation import TEST_SHARE, Case, split_cases
from helpdesk.imports.entries import Problem, Reader, refuse_problems
from helpdesk.imports.labels import LabelNames
from helpdesk.imports.layouts import Columns
from helpdesk.imports.tables import Table, TableError
from helpdesk.triage.assessment import Assessment, Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.learning import Weighed, new_model
from helpdesk.triage.meaning import encode
from helpdesk.triage.models import DESK_WEIGHT, STARTER, Example, Scheme, TriageState
from helpdesk.triage.rules import Rules, UnknownLabelError
from helpdesk.triage.upkeep import sample_for_blend, thin_routine

FIELDS = ("text", "urgency", "sender", "sent_at", "split")
FEWEST_MESSAGES = 10

Notify = Callable[[str], None]
Division = Literal["split", "time", "chance"]


class PastMessage(NamedTuple):
    text: str
    urgency: Band
    sender: str = ""
    sent_at: datetime | None = None
    split: str = ""

    @property
    def is_urgent(self) -> bool:
        return self.urgency != Band.ROUTINE


@dataclass(frozen=True)
class History:
    to_learn: list[PastMessage]
    to_replay: list[PastMessage]
    divided_by: Division


class Meanings(NamedTuple):
    """Each text's vector, made when it is first wanted. There are none without an encoder."""

    encoder: str
    known: dict[str, bytes]

    def of(self, texts: Sequence[str]) -> list[bytes] | None:
        if not self.encoder:
            return None
        new = [text for text in texts if text not in self.known]
        self.known.update(zip(new, encode(new, self.encoder), strict=True))
        return [self.known[text] for text in texts]


@dataclass(frozen=True, kw_only=True)
class ReplayAssessor(Assessor):
    """A replay stores no vectors, and takes every message and joined text as refined at once."""

    meanings: Meanings

    def assess(self, texts: Sequence[str], *given: Any, **named: Any) -> list[Assessment]:
        named["vectors"] = self.meanings.of(texts)
        return super().assess(texts, *given, **named)


def read_history(
    table: Table, columns: Columns, rules: Rules, *, seed: int, notify: Notify
) -> History:
    """Raises `TableError`. `notify` is told of each kind of row that is left out."""
    history = _divide(_read_messages(table, columns, rules, notify), seed, notify)
    _check_enough([each for each in history.to_learn if each.text.strip()], "to learn from")
    _check_enough(history.to_replay, "to replay")
    return history


def train_assessor(
    past: Sequence[PastMessage], rules: Rules, meanings: Meanings, *, with_starter: bool
) -> Assessor:
    own = [
        (message.text, rules.urgencies[message.urgency].pk, DESK_WEIGHT)
        for message in past
        if message.text.strip()
    ]
    random.Random(0).shuffle(own)
    sample, trust = thin_routine(own, rules.urgencies[Band.ROUTINE].pk)
    if with_starter and meanings.encoder:
        stored = Example.objects.filter(source_id=None).values_list("text", "vector")
        meanings.known.update((text, bytes(vector)) for text, vector in stored if vector)
    starter = _starter_examples(Scheme.URGENCY) if with_starter else []
    models: dict[str, TextClassifier] = {}
    models[Scheme.URGENCY] = _train(Scheme.URGENCY, meanings, starter, own, sample)
    if with_starter:
        models[STARTER] = _train(STARTER, meanings, starter)
        # A topic with a minimum urgency lifts a message, so topics are learned too.
        models[Scheme.TOPIC] = _train(Scheme.TOPIC, meanings, _starter_examples(Scheme.TOPIC))
    else:
        rules = Rules(rules.labels.values(), (), rules.policy)
    baselines = bytes(TriageState.load("encoder_baselines").encoder_baselines)
    return ReplayAssessor(rules, models, trust=trust, baselines=baselines, meanings=meanings)


def _read_messages(
    table: Table, columns: Columns, rules: Rules, notify: Notify
) -> list[PastMessage]:
    present = {field: field for field in FIELDS if field in table}
    reader = Reader(table, {"urgency": "urgency", **present, **columns})
    names, messages, left_out = LabelNames(rules), [], set()
    for entry, split in zip(reader.read_entries(), reader.read_cells("split"), strict=True):
        name = entry.labels[Scheme.values.index(Scheme.URGENCY)]
        if not name or not (entry.text.strip() or entry.sender):
            left_out.add(entry.row)
        elif label := names.find(Scheme.URGENCY, name):
            urgency = rules.urgency_bands[label.pk]
            messages.append(
                PastMessage(entry.text, urgency, entry.sender, entry.sent_at, split.casefold())
            )
        else:
            unknown = UnknownLabelError(Scheme.URGENCY, name[:40], rules.urgencies.values())
            reader.problems.append(Problem(entry.row, str(unknown)))
    refuse_problems([problem for problem in reader.problems if problem.row not in left_out])
    for notice in reader.notices:
        notify(notice)
    if left_out:
        notify(f"Rows left out because they have no urgency or no message: {len(left_out):,}.")
    return messages


def _divide(messages: list[PastMessage], seed: int, notify: Notify) -> History:
    if any(each.split for each in messages):
        to_learn = [each for each in messages if each.split == "train"]
        if not to_learn:
            raise TableError("No row has “train” as its split. Mark some, or remove the column.")
        rest = [each for each in messages if each.split != "train"]
        return History(to_learn, _put_in_time_order(rest, notify) or rest, "split")
    if timed := _put_in_time_order(messages, notify):
        cut = round(len(timed) * (1 - TEST_SHARE))
        return History(timed[:cut], timed[cut:], "time")
    cases, _ = split_cases([Case(each.text, each.urgency.slug) for each in messages], seed=seed)
    learned = {case.text for case in cases}
    return History(
        [each for each in messages if each.text in learned],
        [each for each in messages if each.text not in learned],
        "chance",
    )


def _put_in_time_order(messages: list[PastMessage], notify: Notify) -> list[PastMessage]:
    """Empty if none has a time."""
    timed = sorted((each.sent_at, index) for index, each in enumerate(messages) if each.sent_at)
    if 0 < len(timed) < len(messages):
        notify(f"Rows left out because they have no sent_at: {len(messages) - len(timed):,}.")
    return [messages[index] for _, index in timed]


def _check_enough(messages: Sequence[PastMessage], purpose: str) -> None:
    if len(messages) < FEWEST_MESSAGES:
        raise TableError(
            f"Too few rows: the file has {len(messages)} {purpose}, "
            f"and a replay needs at least {FEWEST_MESSAGES}."
        )
    if len({each.is_urgent for each in messages}) == 1:
        kind = "urgent or an emergency" if messages[0].is_urgent else "routine"
        raise TableError(
            f"Every row {purpose} is {kind}. A replay needs both urgent and routine messages."
        )


def _starter_examples(scheme: str) -> list[Weighed]:
    rows = Example.objects.filter(scheme=scheme, source_id=None, label__isnull=False)
    examples = list(rows.order_by("id").values_list("text", "label", "weight"))
    random.Random(0).shuffle(examples)
    return examples


def _train(
    name: str,
    meanings: Meanings,
    starter: Sequence[Weighed],
    own: Sequence[Weighed] = (),
    own_sample: Sequence[Weighed] = (),
) -> TextClassifier:
    model = new_model(name)
    sample = sample_for_blend(own_sample, starter)
    for step, examples in ((model.learn, [*own, *starter]), (model.calibrate, sample)):
        if examples:
            texts, label_ids, weights = zip(*examples, strict=True)
            step(featurise(texts, meanings.of(texts)), label_ids, weights)
    return model
