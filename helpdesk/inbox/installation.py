"""What a new desk starts with."""

import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F

from helpdesk.accounts.models import User
from helpdesk.background import enqueue_learning
from helpdesk.bulk import insert_all
from helpdesk.inbox.country import country_zones, set_country
from helpdesk.inbox.models import Desk, SavedAnswer
from helpdesk.triage.detection import learn_languages
from helpdesk.triage.language_editing import choose_languages
from helpdesk.triage.models import DangerSign, Example, Label, Language, Policy, TriageState
from helpdesk.triage.signs import shipped_packs
from helpdesk.triage.starter.loading import (
    starter_digest,
    starter_examples,
    starter_labels,
    starter_languages,
    starter_signs,
)
from helpdesk.triage.upkeep import rebuild

USUAL_LANGUAGES = {
    "BW": ("tn",),
    "IN": ("hi",),
    "KE": ("sw",),
    "LS": ("st",),
    "NA": ("af",),
    "NG": ("pcm",),
    "SZ": ("ss",),
    "TZ": ("sw",),
    "UG": ("sw",),
}
"""The shipped packs that suit each country, besides English. A new desk has South Africa's."""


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
        learn_languages()


@transaction.atomic
def set_up_desk(*, country: str, codes: Collection[str], admin: User) -> None:
    """Act on the first admin's answers. With no `codes`, it has the country's usual languages."""
    zone = country_zones().get(country, [settings.TIME_ZONE])[0]
    set_country(country=country, time_zone=zone, admin=admin)
    if codes or country != "ZA":
        usual = shipped_packs().keys() & USUAL_LANGUAGES.get(country, ())
        wanted = {"en", *(codes or usual)}
        choose_languages(codes=wanted, admin=admin)
        shipped = [t for entry in _read_answers() for t in entry.get("translations", {}).values()]
        SavedAnswer.objects.filter(text__in=shipped).exclude(language__in=wanted).delete()
        enqueue_learning()


def has_own_answers() -> bool:
    """Whether nurses are offered any wording that did not come with the desk."""
    return SavedAnswer.objects.filter(is_active=True).exclude(text__in=_shipped_texts()).exists()


@cache
def _shipped_texts() -> list[str]:
    entries = _read_answers()
    return [t for each in entries for t in (each["text"], *each.get("translations", {}).values())]


def _read_answers() -> list[dict[str, Any]]:
    shipped = Path(__file__).with_name("starter_answers.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(shipped)["answers"])


def _add_starter_answers() -> None:
    for entry in _read_answers():
        topics, translations = entry.pop("topics"), entry.pop("translations", {})
        answer = SavedAnswer.objects.create(**entry)
        answer.topics.set(Label.objects.filter(scheme="topic", slug__in=topics))
        for language, text in translations.items():
            answer.translations.create(**{**entry, "language": language, "text": text})
