"""What admins do to danger signs. Each change is audited, and every process follows it.

A refusal is a `ValidationError` worded for the admin. Nothing is changed by it.
"""

import hashlib
import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from operator import attrgetter

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.text import slugify

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.triage.label_editing import changing_rules
from helpdesk.triage.models import DangerSign, Language
from helpdesk.triage.signs import PhraseError, check_phrase
from helpdesk.triage.signs.packs import SHORTHAND
from helpdesk.triage.signs.stages import parse_stage_minimum

MOST_SIGNS = 100
MOST_LINES = 300
LONGEST_SLUG_STEM = 60
STAGE_LINE = "minimum by stage"


@dataclass(frozen=True)
class SignDraft:
    """Everything about a sign that its form can change."""

    name: str
    group: str
    minimum_band: int
    phrases: Mapping[str, Sequence[str]]
    exceptions: Sequence[str] = field(default_factory=list)
    flag: str = ""
    stage_minimums: Sequence[str] = field(default_factory=list)
    keeps_minimum: bool = False

    @classmethod
    def of(cls, sign: DangerSign) -> "SignDraft":
        return cls(**{each.name: getattr(sign, each.name) for each in fields(cls)})

    @property
    def edition(self) -> str:
        """Equal for equal drafts. A page sends it back to say which one it showed."""
        # Later fields count only when set, so that editions from the first release still match.
        later = ("stage_minimums", "keeps_minimum")
        parts = {name: value for name, value in asdict(self).items() if value or name not in later}
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    @property
    def lines(self) -> set[str]:
        """Each phrase, exception and minimum by stage, as the audit log names it."""
        return {f"{kind}: {line}" for kind, lines in self.lists.items() for line in lines}

    @property
    def lists(self) -> dict[str, Sequence[str]]:
        return {**self.phrases, "exception": self.exceptions, STAGE_LINE: self.stage_minimums}


def check_draft(draft: SignDraft, *, sign_id: int | None = None) -> None:
    """Refuse what could not be saved. An error is filed under its field or its language."""
    if not any(draft.phrases.values()):
        raise ValidationError("Enter at least one phrase, in any language.")
    languages = {SHORTHAND: "SMS shorthand", **dict(Language.objects.values_list("code", "name"))}
    if unknown := draft.phrases.keys() - languages.keys():
        raise ValidationError(f"There is no language “{min(unknown)}”.")
    lists = {
        **draft.phrases,
        "exceptions": draft.exceptions,
        "stage_minimums": draft.stage_minimums,
    }
    if max(map(len, lists.values())) > MOST_LINES:
        raise ValidationError(
            f"A sign can have {MOST_LINES} lines in a language. Join some with /, or split it."
        )
    errors: dict[str, list[str]] = {}
    for kind, lines in lists.items():
        is_stage = kind == "stage_minimums"
        check = parse_stage_minimum if is_stage else check_phrase
        for number, line in enumerate(lines, 1):
            try:
                check(line)
            except PhraseError as error:
                where = "Minimum by stage" if is_stage else languages.get(kind, "Exceptions")
                errors.setdefault(kind, []).append(f"{where}, line {number}: {error}")
    names = DangerSign.objects.exclude(pk=sign_id or 0).values_list("name", flat=True)
    if draft.name.casefold() in map(str.casefold, names):
        errors["name"] = [
            f"Another sign is already called “{draft.name}”. Choose a different name."
        ]
    if errors:
        raise ValidationError(errors)
    DangerSign(**asdict(draft)).clean_fields(exclude={"slug"})


@changing_rules()
def add_sign(*, draft: SignDraft, admin: User) -> DangerSign:
    check_draft(draft)
    _require_room()
    slug = slugify(draft.name)[:LONGEST_SLUG_STEM]
    if not slug or DangerSign.objects.filter(slug=slug).exists():
        slug = f"{slug or 'sign'}-{uuid.uuid4().hex[:8]}"
    sign = DangerSign.objects.create(slug=slug, **asdict(draft))
    detail = "\n".join([f"“{sign}”", *_list("added", draft.lines)])
    audit.record(actor=admin, action="add danger sign", target=sign, detail=detail)
    return sign


@changing_rules()
def edit_sign(
    *,
    sign_id: int,
    draft: SignDraft,
    seen: str,
    admin: User | None,
    action: str = "edit danger sign",
) -> DangerSign:
    """`seen` is the edition the admin started from. A change to what fires ends the sign-off."""
    sign = DangerSign.objects.get(pk=sign_id)
    was = SignDraft.of(sign)
    if draft.edition == was.edition:
        return sign  # Nothing changed, or a double click.
    _require_unchanged(sign, seen)
    check_draft(draft, sign_id=sign_id)
    described = describe(sign)
    for name, value in asdict(draft).items():
        setattr(sign, name, value)
    changes = [
        f"{name} from “{described[name]}” to “{now}”"
        for name, now in describe(sign).items()
        if now != described[name]
    ]
    changes += _list("added", draft.lines - was.lines) + _list("removed", was.lines - draft.lines)
    if sign.signed_off_at and lapses_sign_off(was, draft):
        changes.append(f"sign-off by {sign.signed_off_by} lapsed")
        _clear_sign_off(sign)
    sign.is_flag_new |= draft.flag != was.flag
    sign.save()
    detail = "\n".join([f"“{sign}”", *changes])
    audit.record(actor=admin, action=action, target=sign, detail=detail)
    return sign


@changing_rules()
def switch_sign(*, sign_id: int, on: bool, admin: User) -> DangerSign:
    """A sign is never deleted, so that past messages can still name it."""
    sign = DangerSign.objects.get(pk=sign_id)
    if sign.is_active != on:
        if on:
            _require_room()
        sign.is_active = on
        sign.save(update_fields=["is_active"])
        action = "switch on danger sign" if on else "switch off danger sign"
        audit.record(actor=admin, action=action, target=sign, detail=f"“{sign}”")
    return sign


@changing_rules()
def record_sign_off(*, sign_id: int, clinician: str, seen: str, admin: User) -> DangerSign:
    """`seen` is the edition the clinician read."""
    sign = DangerSign.objects.get(pk=sign_id)
    _require_unchanged(sign, seen)
    if not clinician.strip():
        raise ValidationError({"clinician": "Enter the clinician’s name."})
    sign.signed_off_by, sign.signed_off_at = clinician.strip(), timezone.now()
    sign.sign_off_recorded_by = admin
    sign.clean_fields()
    sign.save()
    detail = f"“{sign}” by {sign.signed_off_by}"
    audit.record(actor=admin, action="sign off danger sign", target=sign, detail=detail)
    return sign


@changing_rules()
def withdraw_sign_off(
    *, sign_id: int, admin: User | None, action: str = "withdraw sign-off"
) -> DangerSign:
    sign = DangerSign.objects.get(pk=sign_id)
    if sign.signed_off_at:
        detail = f"“{sign}” by {sign.signed_off_by}"
        _clear_sign_off(sign)
        sign.save()
        audit.record(actor=admin, action=action, target=sign, detail=detail)
    return sign


def lapses_sign_off(was: SignDraft, now: SignDraft) -> bool:
    """A clinician vouches for what fires and what follows, not for the name or the group."""
    vouched = attrgetter("lines", "minimum_band", "flag", "keeps_minimum")
    return bool(vouched(was) != vouched(now))


def _clear_sign_off(sign: DangerSign) -> None:
    sign.signed_off_by, sign.signed_off_at, sign.sign_off_recorded_by = "", None, None


def _require_unchanged(sign: DangerSign, seen: str) -> None:
    if seen != SignDraft.of(sign).edition:
        raise ValidationError(
            f"Someone changed “{sign}” after you opened it. Open it again to see their change."
        )


def has_room() -> bool:
    return DangerSign.objects.filter(is_active=True).count() < MOST_SIGNS


def _require_room() -> None:
    if not has_room():
        raise ValidationError(f"A desk can use {MOST_SIGNS} signs. Switch one off first.")


def describe(sign: DangerSign) -> dict[str, str]:
    """A sign's settings, as the audit log names them."""
    return {
        "name": sign.name,
        "group": sign.get_group_display(),
        "minimum urgency": sign.get_minimum_band_display(),
        "warning": sign.get_flag_display() or "No warning",
        "minimum when told as past": "Kept" if sign.keeps_minimum else "Needs a look",
    }


def _list(verb: str, lines: set[str]) -> list[str]:
    return [f"{verb} {line}" for line in sorted(lines)]
