"""What outlives an erasure: that she opted out, and that it may not be safe to reply.

Forgetting either would have the desk write to a phone that it should not. They are kept under a
keyed digest of her address, so a copy of the database reveals no number.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils.crypto import salted_hmac

from helpdesk.inbox.cleaning import clean_sender
from helpdesk.inbox.models import Conversation, KeptFlags
from helpdesk.prepared import PreparedFilter

_find_kept = PreparedFilter(KeptFlags.objects.all(), "digest__in")


class KeptCount(NamedTuple):
    kept: int
    unreadable: int  # Kept under another secret key.


def keep_flags(conversations: Iterable[Conversation]) -> None:
    """Call before erasing these mothers."""
    for conversation in conversations:
        contact, is_unsafe = conversation.contact, conversation.may_be_unsafe
        if contact.address and (contact.opted_out_at or is_unsafe):
            others = contact.aliases.filter(held_until=None).values_list("address", flat=True)
            for address in (contact.address, *others):
                keep_flags_of(address, opted_out_at=contact.opted_out_at, may_be_unsafe=is_unsafe)


def keep_flags_of(address: str, **flags: datetime | bool | None) -> None:
    """Adds to whatever is kept for this address already."""
    raised = {name: value for name, value in flags.items() if value}
    KeptFlags.objects.update_or_create(
        digest=_digest(address), defaults={"key_mark": _digest(""), **raised}
    )


def recall_flags(conversations: Sequence[Conversation]) -> list[Conversation]:
    """Give mothers their flags from before an erasure. The caller saves those returned."""
    by_digest = {
        _digest(each.contact.address): each for each in conversations if each.contact.address
    }
    recalled = []
    for kept in _find_kept(by_digest):
        conversation = by_digest[kept.digest]
        conversation.contact.opted_out_at = conversation.contact.opted_out_at or kept.opted_out_at
        conversation.may_be_unsafe |= kept.may_be_unsafe
        recalled.append(conversation)
        kept.delete()
    return recalled


def find_kept_flags(sender: str) -> KeptFlags | None:
    return KeptFlags.objects.filter(digest=_digest(clean_sender(sender))).first()


def count_kept_flags() -> KeptCount:
    kept = KeptFlags.objects
    return KeptCount(kept.count(), kept.exclude(key_mark=_digest("")).count())


def _digest(address: str) -> str:
    return salted_hmac("nursedesk.opt_outs", address, algorithm="sha256").hexdigest()
