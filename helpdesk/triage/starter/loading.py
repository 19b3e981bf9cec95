"""Reading the shipped files into unsaved records."""

import csv
import hashlib
import tomllib
from collections.abc import Iterable, Iterator, Mapping

from helpdesk.triage.bands import Band
from helpdesk.triage.models import DangerSign, Example, Label, Language, Scheme
from helpdesk.triage.risk import is_long
from helpdesk.triage.sign_editing import SignDraft
from helpdesk.triage.signs import shipped_packs, shipped_signs
from helpdesk.triage.signs.packs import STARTER_FOLDER, default_codes
from helpdesk.triage.signs.words import tidy


def starter_digest() -> str:
    """Changes whenever a shipped label, sign or pack does."""
    digest = hashlib.sha256()
    for pattern in ("*.toml", "languages/*/pack.toml", "languages/*/messages/*.csv"):
        for path in sorted(STARTER_FOLDER.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def starter_labels() -> list[Label]:
    schemes = tomllib.loads((STARTER_FOLDER / "labels.toml").read_text(encoding="utf-8"))
    return [
        Label(
            scheme=scheme,
            slug=slug,
            position=position,
            name=entry["name"],
            description=entry["description"],
            target_minutes=entry.get("target_minutes"),
            minimum_band=Band.from_slug(entry["minimum"]) if "minimum" in entry else None,
        )
        for scheme, entries in schemes.items()
        for position, (slug, entry) in enumerate(entries.items())
    ]


def starter_languages() -> list[Language]:
    return [Language(code=code, name=shipped_packs()[code].name) for code in default_codes()]


def starter_signs(codes: Iterable[str] | None = None) -> list[DangerSign]:
    """With phrases in these languages, or else in the default ones."""
    signs = [
        DangerSign(
            slug=sign.slug,
            name=sign.name,
            group=sign.group,
            minimum_band=Band.from_slug(sign.minimum_urgency),
            flag=sign.flag,
            phrases={language: list(phrases) for language, phrases in sign.phrases.items()},
            exceptions=list(sign.exceptions),
            stage_minimums=list(sign.stage_minimums),
            keeps_minimum=sign.keeps_minimum,
            is_shipped=True,
        )
        for sign in shipped_signs(codes)
    ]
    for each in signs:
        each.shipped_edition = SignDraft.of(each).edition
    return signs


def starter_messages(codes: Iterable[str] | None = None) -> Iterator[dict[str, str]]:
    """Rows of `text`, `language` and a slug per scheme, which may be empty."""
    for code in default_codes() if codes is None else codes:
        for path in sorted((STARTER_FOLDER / "languages" / code / "messages").glob("*.csv")):
            with path.open(encoding="utf-8", newline="") as file:
                yield from ({**row, "language": code} for row in csv.DictReader(file))


def language_messages(language: Language) -> list[dict[str, str]]:
    """Its shipped messages, with the changes that admins made."""
    changes = language.message_changes
    shipped = starter_messages([language.code])
    kept = [row for row in shipped if not changes or tidy(row["text"]) not in changes]
    return kept + [
        {"text": text, "language": language.code, **dict(zip(Scheme.values, slugs, strict=True))}
        for text, labelled in changes.items()
        for slugs in labelled
    ]


def starter_weight(scheme: str, row: Mapping[str, str]) -> int:
    """More for the rows that the others would drown. Both were chosen by cross-validation."""
    if scheme == Scheme.URGENCY and not is_long(row["text"]):
        return 2  # A long message holds many more words.
    if scheme == Scheme.SYNDROME and not row[Scheme.URGENCY]:
        return 3  # Written to tell syndromes apart, where most rows name no symptom.
    return 1


def starter_examples(
    languages: Iterable[Language], label_ids: Mapping[tuple[str, str], int]
) -> list[Example]:
    """`label_ids` gives the desk's label for each scheme and slug."""
    return [
        Example(
            scheme=scheme,
            text=row["text"],
            language=row["language"],
            label_id=label_ids[scheme, row[scheme]],
            weight=starter_weight(scheme, row),
        )
        for language in languages
        if language.is_on
        for row in language_messages(language)
        for scheme in Scheme
        if row[scheme]
    ]
