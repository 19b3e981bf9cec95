"""What a new desk starts with."""

import tomllib
from pathlib import Path

from django.db import transaction
from django.db.models import F

from helpdesk.bulk import insert_all
from helpdesk.inbox.models import Desk, SavedAnswer
from helpdesk.triage.models import DangerSign, Example, Label, Language, Policy, TriageState
from helpdesk.triage.starter.loading import (
    starter_digest,
    starter_examples,
    starter_labels,
    starter_languages,
    starter_signs,
)
from helpdesk.triage.upkeep import rebuild


def install_defaults(*, with_examples: bool = True) -> None:
    """Add the starter labels, signs and examples, and train the first model. Once only."""
    if TriageState.objects.exists():
        return
    with transaction.atomic():
        for single_row in (Desk, Policy, TriageState):
            single_row.objects.create()
        TriageState.change(starter_digest=starter_digest())
        labels = Label.objects.bulk_create(starter_labels())
        languages = Language.objects.bulk_create(starter_languages())
        DangerSign.objects.bulk_create(starter_signs())
        _add_starter_answers()
        if with_examples:
            label_ids = {(each.scheme, each.slug): each.pk for each in labels}
            insert_all(starter_examples(languages, label_ids))
            Example.objects.update(learned_label=F("label"), learned_weight=F("weight"))
        rebuild()


def _add_starter_answers() -> None:
    shipped = Path(__file__).with_name("starter_answers.toml").read_text(encoding="utf-8")
    for entry in tomllib.loads(shipped)["answers"]:
        topics, translations = entry.pop("topics"), entry.pop("translations", {})
        answer = SavedAnswer.objects.create(**entry)
        answer.topics.set(Label.objects.filter(scheme="topic", slug__in=topics))
        for language, text in translations.items():
            answer.translations.create(**{**entry, "language": language, "text": text})
