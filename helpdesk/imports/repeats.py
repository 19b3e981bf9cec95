"""Telling which rows the desk already has, without ever merging two real messages.

A row with an id is known by that, its sender and its text. One with a sender and a time of day
is known by those and its text. Any other row could be anyone's "yes", so it is known only as
part of its file, and a file is known by its messages, however they are written down or sorted.

Keys are stored with the messages, so the way that they are worked out must never change.
"""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import chain
from typing import NamedTuple, TypeVar

from django.db.models import F
from django.utils import timezone

from helpdesk.delivery.models import Alias
from helpdesk.imports.entries import Entry
from helpdesk.imports.messages import QUOTED_ID
from helpdesk.inbox.models import Contact, Message, PastReply, Reply
from helpdesk.ui.tables import guard_text

LOOKUPS_PER_QUERY = 2_000
REFERENCE = re.compile(r"nursedesk-(\d{1,18})-[0-9a-f]{12}")
PLAIN_NUMBER = re.compile(r"\d{1,15}(?:\.\d{1,15})?")
# WhatsApp still writes Brazil's mobiles without their ninth digit, and Mexico's with a 1.
OTHER_SPELLINGS = (
    (re.compile(r"(55\d\d)([6-9]\d{7})"), r"\g<1>9\2"),
    (re.compile(r"(55\d\d)9([6-9]\d{7})"), r"\1\2"),
    (re.compile(r"521(\d{10})"), r"52\1"),
    (re.compile(r"52(\d{10})"), r"521\1"),
)
ADDRESS = "conversation__contact__address"

Item = TypeVar("Item")
Taken = set[int | None]


class Stored(NamedTuple):
    pk: int
    sender: str | None
    text: str
    external_id: str
    sent_at: datetime | None
    received_at: datetime


def make_reference(message_id: int, received_at: datetime) -> str:
    """The id that an export gives a message. Another desk's is never mistaken for it."""
    return f"nursedesk-{message_id}-{_digest(message_id, received_at.timestamp())[:12]}"


def mark_repeats(entries: Sequence[Entry]) -> list[Entry]:
    """Set each `key` and `stored_id`. Returns the entries, less those whose id came before."""
    _give_keys(entries)
    distinct = list({entry.key: entry for entry in reversed(entries)}.values())[::-1]
    _use_known_addresses(distinct)

    incoming = [entry for entry in distinct if not entry.is_outgoing]
    taken = _match_keys(incoming, Message)
    _match_references([entry for entry in incoming if not entry.stored_id], taken)
    _match_threads([entry for entry in incoming if not entry.stored_id], _load_messages, taken)

    outgoing = [entry for entry in distinct if entry.is_outgoing]
    taken = _match_keys(outgoing, PastReply)
    _match_threads([entry for entry in outgoing if not entry.stored_id], _load_replies, taken)
    return distinct


def in_batches(items: Sequence[Item], size: int = LOOKUPS_PER_QUERY) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]


def _give_keys(entries: Sequence[Entry]) -> None:
    contents = [
        _digest(e.sender, _words(e.text), _minute(e.sent_at), *["out"] * e.is_outgoing)
        for e in entries
    ]
    file = _digest(*sorted(contents))
    seen: Counter[str] = Counter()
    for entry, content in zip(entries, contents, strict=True):
        if entry.external_id:
            # Many files number their rows from 1, so an id alone proves nothing.
            entry.key = _digest(content, _plain_id(entry.external_id))
        else:
            seen[content] += 1
            entry.key = _digest(file, content, seen[content])


def _use_known_addresses(entries: Sequence[Entry]) -> None:
    """Give each mother one address: the desk's if it has her, or else the file's first."""
    senders = list(dict.fromkeys(entry.sender for entry in entries if entry.sender))
    chosen: dict[str, str | None] = {}
    in_use: set[str | None] = set()
    for batch in in_batches(senders):
        spelt = {sender: each for sender in batch if (each := _spellings(sender))}
        held = Contact.objects.filter(address__in=list(chain.from_iterable(spelt.values())))
        in_use.update(held.values_list("address", flat=True))
        for sender, spellings in spelt.items():
            known = (each for each in (sender, *spellings) if each in in_use)
            chosen[sender] = next(known, spellings[0])
            in_use.add(chosen[sender])
        # A provider's id for a mother, such as RapidPro's, which CasePro's exports show too.
        aliases = Alias.objects.filter(address__in=batch, held_until=None)
        chosen.update(aliases.values_list("address", "contact__address"))
    for entry in entries:
        entry.sender = chosen.get(entry.sender) or entry.sender


def _spellings(sender: str) -> list[str]:
    """Of a number that has two. Cleaning leaves an outdated one without its plus."""
    digits = sender.removeprefix("+")
    for pattern, other in OTHER_SPELLINGS:
        if pattern.fullmatch(digits):
            both = (digits, pattern.sub(other, digits))
            return [*(f"+{each}" for each in both), *both]
    return []


def _match_keys(entries: Sequence[Entry], model: type[Message] | type[PastReply]) -> Taken:
    for batch in in_batches(entries):
        stored = model.objects.filter(fingerprint__in=[entry.key for entry in batch])
        ids = {key.hex: pk for key, pk in stored.values_list("fingerprint", "id") if key}
        for entry in batch:
            entry.stored_id = ids.get(entry.key)
    return {entry.stored_id for entry in entries}


def _match_references(entries: Sequence[Entry], taken: Taken) -> None:
    referring = [
        (e, int(found[1])) for e in entries if (found := REFERENCE.fullmatch(e.external_id))
    ]
    for batch in in_batches(referring):
        stored = Message.objects.filter(pk__in=[pk for _, pk in batch])
        own = stored.values_list("id", "received_at", "text")
        texts = {make_reference(pk, received_at): text for pk, received_at, text in own}
        for entry, pk in batch:
            if (text := texts.get(entry.external_id)) is None or pk in taken:
                continue
            # An earlier version's export let a spreadsheet turn "8pm" into "8:00 PM".
            if _is_resaved(entry.text, text) or guard_text(text) != text:
                entry.stored_id = pk
                taken.add(pk)


def _load_messages(entries: Sequence[Entry]) -> Iterable[Stored]:
    fields = ("id", ADDRESS, "text", "external_id", "sent_at", "received_at")
    messages = Message.objects.exclude(external_id="", sent_at=None).values_list(*fields)
    rows = list(messages.filter(**{f"{ADDRESS}__in": {entry.sender for entry in entries}}))
    if ids := {entry.external_id for entry in entries if not entry.sender}:
        rows += messages.filter(**{f"{ADDRESS}__isnull": True}, external_id__in=ids)
    return map(Stored._make, rows)


def _load_replies(entries: Sequence[Entry]) -> Iterable[Stored]:
    """A provider's export also holds what this desk has sent. Those get negative ids."""
    theirs = {f"{ADDRESS}__in": {entry.sender for entry in entries}}
    fields = (ADDRESS, "text", "external_id", "created_at", "created_at")
    past = PastReply.objects.filter(**theirs).values_list("id", *fields)
    sent = Reply.objects.filter(**theirs).values_list(0 - F("id"), *fields)
    named = (
        each._replace(external_id=each.external_id or make_reference(each.pk, each.received_at))
        for each in map(Stored._make, past)
    )
    return [*named, *map(Stored._make, sent)]


def _match_threads(
    entries: Sequence[Entry], load: Callable[[Sequence[Entry]], Iterable[Stored]], taken: Taken
) -> None:
    """Look in each mother's thread, for what came by any channel or in any other file."""
    knowable = [e for e in entries if e.external_id or (e.sender and _has_time_of_day(e.sent_at))]
    knowable.sort(key=lambda entry: entry.sender)
    for batch in in_batches(knowable):
        index: dict[tuple[object, ...], list[Stored]] = defaultdict(list)
        for stored in sorted(load(batch), reverse=True):
            if stored.pk not in taken:
                for mark in _marks_of_stored(stored):
                    index[stored.sender or "", *mark].append(stored)
        for entry in batch if index else ():
            for mark in _marks_of_entry(entry):
                candidates = index.get((entry.sender, *mark), [])
                while candidates and candidates[-1].pk in taken:
                    candidates.pop()
                same = (c for c in reversed(candidates) if c.pk not in taken and _agrees(entry, c))
                if found := next(same, None):
                    entry.stored_id = found.pk
                    taken.add(found.pk)
                    break


def _marks_of_stored(stored: Stored) -> list[tuple[object, ...]]:
    words, plain_id = _words(stored.text), _plain_id(stored.external_id)
    # An export gives a message that has no time sent the time that it was received.
    minute = _minute(stored.sent_at or stored.received_at)
    return [(words, plain_id), (words, _minute(stored.sent_at)), (None, plain_id, minute), (words,)]


def _marks_of_entry(entry: Entry) -> list[tuple[object, ...]]:
    words, plain_id = _words(entry.text), _plain_id(entry.external_id)
    minute = _minute(entry.sent_at)
    if not entry.sender:
        return [(None, plain_id, minute)]
    if entry.external_id == QUOTED_ID:
        return [(words,)]
    if entry.external_id:
        return [(words, plain_id), (None, plain_id, minute), (words, QUOTED_ID)]
    return [(words, minute), (words, QUOTED_ID)]


def _agrees(entry: Entry, stored: Stored) -> bool:
    """Whether a stored message with the row's id, or else its minute, has its text and time."""
    if not _is_resaved(entry.text, stored.text):
        return False
    if not (entry.sent_at and stored.sent_at):
        return QUOTED_ID not in (entry.external_id, stored.external_id)
    if entry.external_id or stored.external_id == QUOTED_ID:
        return abs(entry.sent_at - stored.sent_at) < timedelta(days=1)
    seconds = {entry.sent_at.second, stored.sent_at.second}
    return len(seconds) == 1 or 0 in seconds  # Excel drops them when it saves a CSV file.


def _is_resaved(text: str, original: str) -> bool:
    """Whether a spreadsheet could have made `text` of `original`. Every digit and word stays."""
    text, original = _words(text), _words(original)
    if text in (original, _words(original.encode().decode("cp1252", "replace"))):
        return True
    if PLAIN_NUMBER.fullmatch(text) and PLAIN_NUMBER.fullmatch(original):
        return float(text) == float(original)
    # Saved in an old encoding, a letter loses its accent, or becomes one or two question marks.
    letters = iter(original)
    if len(text) != len(original):
        letters = (each for c in original for each in (c, c)[: 1 + (ord(c) > 0xFFFF)])
    wanted = list(letters)
    return len(text) == len(wanted) and all(
        got == was or (not was.isascii() and got in ("?", "\ufffd", _without_accent(was)))
        for got, was in zip(text, wanted, strict=True)
    )


def _without_accent(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].encode("ascii", "ignore").decode()


def _has_time_of_day(moment: datetime | None) -> bool:
    return moment is not None and time() not in (moment.time(), timezone.localtime(moment).time())


def _minute(moment: datetime | None) -> int | None:
    return int(moment.timestamp() // 60) if moment else None


def _plain_id(external_id: str) -> str:
    """Excel drops the zeros before a number."""
    return external_id.strip().lstrip("0") or external_id


def _words(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _digest(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()
