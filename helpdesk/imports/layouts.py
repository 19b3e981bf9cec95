"""Which column holds what: other systems' exports, as data, and a guess for any other file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from helpdesk.imports.tables import Table
from helpdesk.triage.models import Scheme

Columns = Mapping[str, str]
"""The file's column for each field that it has."""

FIELDS = ("sender", "text", "external_id", "sent_at", "language", "place", *Scheme.values)
"""What the desk's own export holds."""
REPLY_FIELDS = ("direction", "reply_author", "reply_status")
"""What it adds when it holds replies too."""
CHOSEN_FIELDS = (*FIELDS, "sent_time", "direction", "recipient", "name")
"""What an admin may choose a column for. A layout may name other fields too."""

OTHER_NAMES = {
    "sender": "from phone phone_number number msisdn mobile cell urn",
    "text": "message message_text body content question",
    "external_id": "message_id id",
    "sent_at": "sent date timestamp datetime created_at created_on received_at time",
    "sent_time": "time",
    "language": "lang",
    "place": "district location facility clinic",
    "recipient": "to",
    "name": "contact_name",
}
TEXT_HEADINGS = ("text", *OTHER_NAMES["text"].split())
# Forms and typed logs have headings such as "Cell no" and "What is your question?".
TELLING_WORDS = {
    "sender": re.compile(r"(?<![a-z])(?:(?:cell|tele)?phone|cell|mobile|contact_n(?:o|umber))"),
    "text": re.compile(r"(?<![a-z])(?:message|question)(?![a-z]|_(?:id|type|date|time|status))"),
    "sent_at": re.compile(r"(?:message_)?date_?(?:sent|received|time|and_time)|sent_?date"),
}

IS_OUTGOING = {
    **dict.fromkeys(["in", "inbound", "incoming", "received", "mo", "i", "inbox"], False),
    **dict.fromkeys(["mother", "patient", "client", "contact", "user"], False),
    **dict.fromkeys(["out", "outbound", "outgoing", "sent", "mt", "o", "outbox"], True),
    **dict.fromkeys(["reply", "nurse", "agent", "operator", "service", "broadcast", "bot"], True),
}


@dataclass(frozen=True)
class Layout:
    name: str = ""
    marks: str = ""
    """The headings that together tell this export from any other."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """For each field, the headings that it has had in the system's versions, the best first."""
    zone: str = ""
    """Of times that name none. If empty, the desk's."""
    provider: str = ""
    """The kind of channel that can reach the mothers as this export did."""
    has_named_senders: bool = False
    """Whether the service may write under a name, and not only from a number or short code."""


LAYOUTS = (
    Layout(
        "RapidPro",
        "contact_uuid direction text",
        {
            "sender": "urn_value urn contact",
            "scheme": "urn_scheme urn_type contact_type",
            "contact_id": "contact_uuid",
            "name": "contact_name name",
            "sent_at": "date",
            "attachment": "attachments",
            "topic": "labels",
        },
        provider="rapidpro",
    ),
    Layout(
        "CasePro",
        "time message_id flagged text contact",
        {"sender": "contact", "sent_at": "time", "external_id": "message_id", "topic": "labels"},
        zone="UTC",
    ),
    Layout(
        "CasePro replies",
        "sent_on message reply_to contact",
        {
            "sender": "contact",
            "text": "message",
            "sent_at": "sent_on",
            "question": "reply_to",
            "delay": "delay",
            "topic": "labels",
        },
        zone="UTC",
    ),
    Layout(
        "Twilio",
        "from to body direction sid",
        {
            "sender": "from",
            "recipient": "to",
            "text": "body",
            "external_id": "sid",
            "sent_at": "sentdate datesent date_sent sent_date datecreated date_created date",
        },
        provider="twilio",
    ),
    Layout(
        "Turn",
        "from_addr direction",
        {
            "sender": "from_addr",
            "recipient": "addressees to_addr",
            "text": "content rendered_content",
            "external_id": "external_id uuid id",
            "sent_at": "inserted_at external_timestamp timestamp",
            "media_type": "message_type",
        },
        zone="UTC",
    ),
    Layout(
        "Glific",
        "flow contact_phone",
        {
            "sender": "contact_phone",
            "name": "contact_name",
            "direction": "flow",
            "text": "body message",
            "external_id": "id",
            "sent_at": "inserted_at sent_at",
            "attachment": "media_url",
            "media_type": "type",
            "topic": "tags_label",
        },
    ),
    *(
        Layout(
            "Africa's Talking",
            f"date from to {mark}",
            {
                "sender": "from",
                "recipient": "to",
                "text": "message",
                "external_id": "messageid message_id id",
                "sent_at": "date",
            },
            provider="africastalking",
            has_named_senders=True,
        )
        for mark in ("cost", "linkid", "link_id")
    ),
)


def find_layout(table: Table) -> Layout:
    """One with no name, if the file is no export that the desk knows."""
    known = (each for each in LAYOUTS if all(mark in table for mark in each.marks.split()))
    return next(known, Layout())


def match_columns(table: Table) -> dict[str, str]:
    """The columns that are sure: a known export's, and those with the desk's own headings."""
    columns = _first_present(table, find_layout(table).headings)
    return columns | {
        name: name for name in CHOSEN_FIELDS if name in table and _wins(name, columns)
    }


def guess_columns(table: Table) -> dict[str, str]:
    """The sure columns, and others by their usual names or by what they hold."""
    columns = match_columns(table)
    if find_layout(table).name:
        return columns
    for name, headings in OTHER_NAMES.items():
        _add_guess(columns, name, [each for each in headings.split() if each in table])
    for name, words in TELLING_WORDS.items():
        _add_guess(columns, name, list(filter(words.search, table.columns)))
    directions = [each for each, cells in table.columns.items() if _holds_directions(cells)]
    _add_guess(columns, "direction", directions)
    if columns.get("external_id") == "id" and _repeats_ids(table, columns):
        del columns["external_id"]
    return columns


def read_direction(cell: str) -> bool | None:
    """Whether the service sent it, or None if that cannot be told. Twilio has "outbound-api"."""
    word = re.match(r"\W*(?:from )?([a-z]*)", cell.lower())
    return IS_OUTGOING.get(word[1]) if word else None


def _wins(name: str, columns: Columns) -> bool:
    """A label column that an admin has added to an export outranks the export's own."""
    return name not in columns.values() and (name not in columns or name in Scheme.values)


def _first_present(table: Table, headings: Mapping[str, str]) -> dict[str, str]:
    return {
        name: heading
        for name, choices in headings.items()
        for heading in reversed(choices.split())
        if heading in table
    }


def _add_guess(columns: dict[str, str], name: str, headings: list[str]) -> None:
    if free := [heading for heading in headings if heading not in columns.values()]:
        columns.setdefault(name, free[0])


def _holds_directions(cells: list[str]) -> bool:
    """Both ways must appear, since a column of "sent" alone may be a status."""
    words = {cell.strip().lower() for cell in set(cells)} - {""}
    return {IS_OUTGOING.get(word) for word in words} == {True, False}


def _repeats_ids(table: Table, columns: Columns) -> bool:
    """An "ID" that stands by two different messages numbers the mothers, not the messages."""
    names = [columns[name] for name in ("text", "sent_at", "sent_time") if name in columns]
    rows = {row for row in zip(*map(table.column, ["id", *names]), strict=True) if row[0]}
    return len(rows) > len({row[0] for row in rows})
