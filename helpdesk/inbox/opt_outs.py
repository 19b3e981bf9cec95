"""Opting out happens only by an exact keyword, a nurse or the provider. Never by prediction."""

from datetime import datetime

from helpdesk.inbox.events import Change
from helpdesk.inbox.models import Contact, Message
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs.lexicon import as_keyword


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
