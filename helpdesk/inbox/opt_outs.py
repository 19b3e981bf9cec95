"""Opting out happens only by an exact keyword, a nurse or the provider. Never by prediction."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils.crypto import salted_hmac

from helpdesk.inbox.cleaning import clean_sender
from helpdesk.inbox.events import Change
from helpdesk.inbox.models import Contact, KeptOptOut, Message
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs.lexicon import as_keyword


class KeptCount(NamedTuple):
    kept: int
    unreadable: int  # Kept under another secret key.


def apply_keyword(contact: Contact, message: Message, rules: Rules) -> Change | None:
    """The keyword must be the whole message: "the bleeding won't stop" is not STOP.

    Returns what to announce. A second STOP counts, since it shows that messages still reach her.
    """
    word, lexicon = as_keyword(message.text), rules.packs.every
    is_undated_import = message.import_id is not None and message.written_at != message.sent_at
    if word in lexicon["stop"] or (word in lexicon["start"] and not is_undated_import):
        was_out_since = contact.opted_out_at and (contact.opt_chosen_at or contact.opted_out_at)
        record_choice(
            contact,
            opts_out=word in lexicon["stop"],
            at=message.written_at,
            heard_at=message.received_at,
        )
        if not contact.opted_out_at:
            return Change.OPTED_IN if was_out_since else None
        if not was_out_since or message.written_at > was_out_since:
            return Change.OPTED_OUT
    return None


def record_choice(contact: Contact, *, opts_out: bool, at: datetime, heard_at: datetime) -> None:
    """The mother's latest choice stands, in whatever order they arrive. The caller saves her."""
    latest = contact.opt_chosen_at or contact.opted_out_at
    if latest and at < latest.replace(microsecond=0):  # Providers give whole seconds.
        return
    contact.opt_chosen_at = at
    contact.opted_out_at = (contact.opted_out_at or heard_at) if opts_out else None


def keep_opt_outs(contacts: Sequence[Contact]) -> None:
    """Call before erasing contacts. The digest is keyed, so a database copy reveals no number."""
    kept = [
        KeptOptOut(digest=_digest(address), key_mark=_digest(""), opted_out_at=contact.opted_out_at)
        for contact in contacts
        if contact.opted_out_at and contact.address
        for address in (
            contact.address,
            *contact.aliases.filter(held_until=None).values_list("address", flat=True),
        )
    ]
    KeptOptOut.objects.bulk_create(kept, ignore_conflicts=True)


def keep_opt_out(address: str, at: datetime) -> None:
    """For a mother of whom the desk holds nothing else."""
    kept = {"key_mark": _digest(""), "opted_out_at": at}
    KeptOptOut.objects.update_or_create(digest=_digest(address), defaults=kept)


def recall_opt_outs(newcomers: Sequence[Contact]) -> None:
    """Give new contacts any opt-out from before an erasure. The caller saves them."""
    if not newcomers or not KeptOptOut.objects.exists():
        return
    by_digest = {_digest(each.address): each for each in newcomers if each.address}
    for kept in KeptOptOut.objects.filter(digest__in=by_digest):
        by_digest[kept.digest].opted_out_at = kept.opted_out_at
        kept.delete()


def has_kept_opt_out(sender: str) -> bool:
    return KeptOptOut.objects.filter(digest=_digest(clean_sender(sender))).exists()


def count_kept_opt_outs() -> KeptCount:
    kept = KeptOptOut.objects
    return KeptCount(kept.count(), kept.exclude(key_mark=_digest("")).count())


def _digest(address: str) -> str:
    return salted_hmac("nursedesk.opt_outs", address, algorithm="sha256").hexdigest()
