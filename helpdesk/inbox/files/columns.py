"""The columns of a file of messages."""

from collections.abc import Collection, Mapping

from helpdesk.triage.models import Scheme

FIELDS = ("sender", "text", "external_id", "sent_at", "language", "place", *Scheme.values)

Columns = Mapping[str, str]
"""The file's column for each field that it has."""

OTHER_NAMES = {
    "sender": ("from", "phone", "phone_number", "number", "msisdn", "mobile", "cell", "urn"),
    "text": ("message", "message_text", "body", "content", "question"),
    "external_id": ("message_id", "id"),
    "sent_at": ("sent", "date", "timestamp", "datetime", "created_at", "created_on", "received_at"),
    "language": ("lang",),
    "place": ("district", "location", "facility", "clinic"),
}


def match_columns(headings: Collection[str]) -> dict[str, str]:
    return {field: field for field in FIELDS if field in headings}


def guess_columns(headings: Collection[str]) -> dict[str, str]:
    """Also by other systems' names. Only for a preview, where a person checks the guess."""
    guesses = {
        field: name
        for field, names in OTHER_NAMES.items()
        for name in reversed(names)
        if name in headings
    }
    return guesses | match_columns(headings)


def text_headings(columns: Columns) -> tuple[str, ...]:
    """What to look for to find the header."""
    return (columns["text"],) if "text" in columns else ("text", *OTHER_NAMES["text"])
