"""Adding languages, and switching them on and off. The learner then follows with their examples.

A refusal is a `ValidationError` worded for the admin. Nothing is changed by it.
"""

import re
from collections.abc import Collection

from django.conf import global_settings
from django.core.exceptions import ValidationError

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.triage.label_editing import changing_rules
from helpdesk.triage.models import DangerSign, Language
from helpdesk.triage.sign_editing import withdraw_sign_off
from helpdesk.triage.signs import shipped_packs
from helpdesk.triage.signs.packs import ENGLISH, SHORTHAND
from helpdesk.triage.starter.upgrading import add_shipped_phrases, replace_examples

MOST_LANGUAGES = 30
CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,3}")


@changing_rules()
def add_language(*, code: str, name: str = "", admin: User | None) -> Language:
    """With its shipped pack, if there is one. A language that the desk has is switched on."""
    code, name = code.strip().lower().replace("_", "-"), " ".join(name.split())
    if language := Language.objects.filter(code=code).first():
        if name and language.name == code:  # It was added with no name.
            _save_as(language, name)
            audit.record(actor=admin, action="name language", target=language, detail=f"“{name}”")
        return switch_language(code=code, on=True, admin=admin)
    if not CODE.fullmatch(code) or code == SHORTHAND:
        raise ValidationError({"code": "Enter a code of two or three letters, such as sw or luo."})
    _require_room()
    language = Language(code=code)
    _save_as(language, name or _usual_name(code))
    audit.record(actor=admin, action="add language", target=language, detail=f"“{language}”")
    add_shipped_phrases(code=code, admin=admin)
    replace_examples(code)
    return language


@changing_rules()
def switch_language(*, code: str, on: bool, admin: User | None) -> Language:
    """A language is never deleted, so its phrases and the admins' changes are there again."""
    language = Language.objects.get(code=code)
    if language.is_on != on:
        if code == ENGLISH:
            raise ValidationError("English stays on, since mothers mix it into other languages.")
        if on:
            _require_room()
            for sign in signed_off_with(code):
                withdraw_sign_off(sign_id=sign.pk, admin=admin, action="lapse sign-off")
        language.is_on = on
        language.save(update_fields=["is_on"])
        action = "switch on language" if on else "switch off language"
        audit.record(actor=admin, action=action, target=language, detail=f"“{language}”")
        replace_examples(code)
    return language


@changing_rules()
def choose_languages(*, codes: Collection[str], admin: User | None) -> None:
    """Have just these on, and English."""
    were_on = list(Language.objects.filter(is_on=True).values_list("code", flat=True))
    for code in were_on:
        if code not in codes and code != ENGLISH:
            switch_language(code=code, on=False, admin=admin)
    for code in codes:
        add_language(code=code, admin=admin)


def signed_off_with(code: str) -> list[DangerSign]:
    """Switching it on ends these sign-offs, since a sign's page hides a language that is off."""
    return [sign for sign in DangerSign.objects.exclude(signed_off_at=None) if code in sign.phrases]


def _usual_name(code: str) -> str:
    """A region's code, such as sw-ke, gets its language's name, and so is refused as a repeat."""
    pack = shipped_packs().get(code.partition("-")[0])
    return pack.name if pack else dict(global_settings.LANGUAGES).get(code, code)


def _save_as(language: Language, name: str) -> None:
    language.name = name
    language.clean_fields(exclude=["word_changes", "message_changes"])
    _require_new_name(language)
    language.save()


def _require_new_name(language: Language) -> None:
    """A file may give a language by its name, so no two can share one."""
    others = [*shipped_packs().values(), *(each.shipped for each in Language.objects.all())]
    for other in others:
        names = map(str.casefold, (other.name, *other.other_names))
        if other.code != language.code and language.name.casefold() in names:
            raise ValidationError({"name": f"{other.name} has the code {other.code}. Use that."})


def _require_room() -> None:
    if Language.objects.filter(is_on=True).count() >= MOST_LANGUAGES:
        raise ValidationError(f"A desk can use {MOST_LANGUAGES} languages. Switch one off first.")
