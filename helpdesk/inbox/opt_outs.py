"""Opting out happens only by an exact keyword, a nurse or the provider. Never by prediction."""

from helpdesk.inbox.models import Contact, Message

STOP_WORDS = frozenset(
    {"stop", "stopall", "stop all", "unsubscribe", "opt out", "opt-out", "optout"}
)
START_WORDS = frozenset({"start", "unstop"})


def apply_keyword(contact: Contact, message: Message) -> None:
    """The keyword must be her whole message: "the bleeding won't stop" is not STOP."""
    word = message.text.strip(" \t\r\n.!").casefold()
    if word in STOP_WORDS:
        contact.opted_out_at = contact.opted_out_at or message.received_at
    elif word in START_WORDS:
        contact.opted_out_at = None
