"""Bringing an existing desk up to date with the labels, signs and examples that ship today.

A sign that the desk has left alone is replaced. If an admin has edited it, or a clinician has
signed it off, the update waits for an admin to accept or decline it, line by line.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from helpdesk.accounts import audit
from helpdesk.accounts.models import AuditEntry, User
from helpdesk.triage import sign_editing
from helpdesk.triage.label_editing import changing_rules
from helpdesk.triage.models import DangerSign, Example, Label, Language, TriageState
from helpdesk.triage.rules import Rules
from helpdesk.triage.sign_editing import SignDraft
from helpdesk.triage.starter.loading import (
    starter_digest,
    starter_examples,
    starter_labels,
    starter_signs,
)

BATCH = 500
SETTINGS = {
    "minimum urgency": "minimum_band",
    "warning": "flag",
    "minimum when told as past": "keeps_minimum",
}
"""The field behind each setting that an update can change, by its name in the audit log."""
_shipped_signs = lru_cache(maxsize=1)(starter_signs)


def is_starter_outdated() -> bool:
    """Cheap enough for every start: one small query, and a hash of the shipped files."""
    return TriageState.objects.exclude(starter_digest=starter_digest()).exists()


@changing_rules()
def upgrade_starter() -> None:
    """The learner then unlearns the old examples, learns the new ones and rescores the queue."""
    if not is_starter_outdated():
        return  # Another host did it while this one waited for the lock.
    added, removed = replace_examples()
    signs = replace_untouched_signs()
    TriageState.change(starter_digest=starter_digest())
    detail = f"Examples: {added:,} added, {removed:,} removed. Signs added or updated: {signs}"
    audit.record(actor=None, action="upgrade starter", detail=detail)


def desk_codes() -> frozenset[str]:
    """A language that is switched off is kept up to date too, ready to be switched on again."""
    return frozenset(Language.objects.values_list("code", flat=True))


def replace_untouched_signs() -> int:
    """Add the newly shipped signs too. Returns how many signs were added or replaced."""
    signs, changed = list(DangerSign.objects.all()), 0
    for shipped in starter_signs(desk_codes()):
        sign = _find_counterpart(shipped, signs)
        if sign is None:
            shipped.is_active = sign_editing.has_room()
            shipped.save()
            audit.record(
                actor=None, action="add danger sign", target=shipped, detail=f"“{shipped}”"
            )
            changed += 1
        elif sign.shipped_edition != shipped.shipped_edition and _is_untouched(sign):
            draft = SignDraft.of(shipped)
            if any(other != sign and _is_namesake(other, shipped) for other in signs):
                draft = replace(draft, name=sign.name)
            sign_editing.edit_sign(
                sign_id=sign.pk, draft=draft, seen=sign.shipped_edition, admin=None
            )
            DangerSign.objects.filter(pk=sign.pk).update(shipped_edition=shipped.shipped_edition)
            changed += 1
    return changed


def add_shipped_phrases(*, code: str, admin: User | None) -> None:
    """Give every sign a new language's phrases.

    Unlike an update they cannot wait, since the desk has no others. So a sign-off lapses.
    """
    signs, codes = list(DangerSign.objects.all()), desk_codes()
    for without, shipped in zip(starter_signs(codes - {code}), starter_signs(codes), strict=True):
        sign = _find_counterpart(shipped, signs)
        if sign is None or code not in shipped.phrases:
            continue
        was = SignDraft.of(sign)
        sign_editing.edit_sign(
            sign_id=sign.pk,
            draft=replace(was, phrases={**was.phrases, code: shipped.phrases[code]}),
            seen=was.edition,
            admin=admin,
            action="add language to danger sign",
        )
        up_to_date = DangerSign.objects.filter(pk=sign.pk, shipped_edition=without.shipped_edition)
        up_to_date.update(shipped_edition=shipped.shipped_edition)


class Difference(NamedTuple):
    """One way in which the shipped sign differs from the desk's."""

    part: str
    """A language's code, "exception", "minimum by stage" or one of the `SETTINGS`."""
    ours: str
    shipped: str
    """A line that only one side has is empty on the other."""
    is_desks_own: bool
    """Whether an admin chose what the desk has now."""


@dataclass(frozen=True)
class SignUpdate:
    """A newer shipped version of a sign, which waits for an admin."""

    sign: DangerSign
    shipped: DangerSign

    @property
    def edition(self) -> str:
        """A page sends this back, to say which two versions it compared."""
        return SignDraft.of(self.sign).edition + self.shipped.shipped_edition

    def differences(self) -> list[Difference]:
        ours, shipped = SignDraft.of(self.sign), SignDraft.of(self.shipped)
        edits = self._list_edits()
        was, now = sign_editing.describe(self.sign), sign_editing.describe(self.shipped)
        found = [
            Difference(part, was[part], now[part], any(e.startswith(f"{part} from") for e in edits))
            for part in SETTINGS
            if was[part] != now[part]
        ]
        for entry in sorted(ours.lines ^ shipped.lines):
            part, line = entry.split(": ", 1)
            if entry in ours.lines:
                is_own = f"added {entry}" in edits or not self.sign.is_shipped
                found.append(Difference(part, line, "", is_own))
            else:
                found.append(Difference(part, "", line, f"removed {entry}" in edits))
        return found

    def merge(self, accepted: Iterable[Difference]) -> SignDraft:
        """The desk's sign with these differences settled in favour of the shipped one."""
        declined = set(self.differences()).difference(accepted)
        lists = SignDraft.of(self.shipped).lists
        for part, ours, shipped, _ in sorted(declined):
            if part not in SETTINGS:
                kept = [line for line in lists.get(part, []) if line != shipped]
                lists[part] = [*kept, ours] if ours else kept
        parts = {difference.part for difference in declined}
        return replace(
            SignDraft.of(self.sign),
            **{
                name: getattr(self.shipped, name)
                for part, name in SETTINGS.items()
                if part not in parts
            },
            stage_minimums=lists.pop(sign_editing.STAGE_LINE),
            exceptions=lists.pop("exception"),
            phrases={code: lines for code, lines in lists.items() if lines},
        )

    def _list_edits(self) -> set[str]:
        """The audit log is the only record of which lines an admin added or removed."""
        entries = AuditEntry.objects.filter(
            action="edit danger sign",
            actor__isnull=False,
            target_type=DangerSign._meta.label_lower,
            target_id=str(self.sign.pk),
        )
        return {line for entry in entries for line in entry.detail.splitlines()}


def waiting_updates(signs: Sequence[DangerSign]) -> dict[int, SignUpdate]:
    """The updates that no admin has accepted or declined yet, by the id of the desk's sign."""
    return {
        sign.pk: SignUpdate(sign, shipped)
        for shipped in _shipped_signs(desk_codes())
        if (sign := _find_counterpart(shipped, signs))
        and shipped.shipped_edition != sign.shipped_edition
        and sign_editing.lapses_sign_off(SignDraft.of(sign), SignDraft.of(shipped))
    }


@changing_rules()
def decide_update(*, update: SignUpdate, accepted: Sequence[Difference], admin: User) -> None:
    """Take the accepted differences and decline the rest. The same update is not offered again."""
    sign = update.sign
    if accepted:
        sign_editing.edit_sign(
            sign_id=sign.pk,
            draft=update.merge(accepted),
            seen=SignDraft.of(sign).edition,
            admin=admin,
            action="accept danger sign update",
        )
    else:
        audit.record(
            actor=admin, action="decline danger sign update", target=sign, detail=f"“{sign}”"
        )
    DangerSign.objects.filter(pk=sign.pk).update(shipped_edition=update.shipped.shipped_edition)


def _match_labels() -> dict[tuple[str, str], int]:
    """The desk's label for each scheme and slug. A newly shipped label is added."""
    matched = {(label.scheme, label.slug): label.pk for label in Label.objects.all()}
    for shipped in starter_labels():
        labels = Label.objects.filter(scheme=shipped.scheme)
        label = (
            labels.filter(slug=shipped.slug).first()
            or labels.filter(name__iexact=shipped.name).first()
            or Label.objects.bulk_create([shipped])[0]
        )
        matched[shipped.scheme, shipped.slug] = label.pk
    return matched


def replace_examples(code: str | None = None) -> tuple[int, int]:
    """Bring the starter examples, or one language's, into line with the packs that are on.

    Only those that differ are touched. Returns how many were added, and how many removed.
    """
    label_ids, languages = _match_labels(), Language.objects.order_by("id")
    rules = Rules.load()
    stored = Example.objects.filter(source_id=None, label__isnull=False)
    is_withheld = stored.filter(is_withheld=True).exists()
    if code:
        stored, languages = stored.filter(language=code), languages.filter(code=code)

    def identify(example: Example) -> tuple[object, ...]:
        return (example.label_id, example.text, example.language, example.weight)

    outdated = defaultdict(list)
    for example in stored:
        example.label = rules.follow_merges(example.label_id or 0)  # A merge may be half done.
        outdated[identify(example)].append(example.pk)
    new = []
    for example in starter_examples(languages, label_ids):
        example.label = rules.follow_merges(example.label_id or 0)
        example.is_withheld = is_withheld
        if same := outdated.get(identify(example)):
            same.pop()
        else:
            new.append(example)

    removed = [pk for ids in outdated.values() for pk in ids]
    for start in range(0, len(removed), BATCH):  # The learner deletes them once unlearned.
        Example.objects.filter(pk__in=removed[start : start + BATCH]).update(label=None)
    Example.objects.bulk_create(new, BATCH)
    return len(new), len(removed)


def _is_untouched(sign: DangerSign) -> bool:
    return not sign.signed_off_at and SignDraft.of(sign).edition == sign.shipped_edition


def _is_namesake(sign: DangerSign, other: DangerSign) -> bool:
    return sign.name.casefold() == other.name.casefold()


def _find_counterpart(shipped: DangerSign, signs: Sequence[DangerSign]) -> DangerSign | None:
    """The desk may have written a sign of its own before one of that name was shipped."""
    by_slug = (sign for sign in signs if sign.slug == shipped.slug)
    by_name = (sign for sign in signs if not sign.is_shipped and _is_namesake(sign, shipped))
    return next(by_slug, None) or next(by_name, None)
