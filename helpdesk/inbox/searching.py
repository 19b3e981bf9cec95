"""Finding a mother by name or number, and messages, replies and notes by their words."""

import re
from typing import Any

import phonenumbers
from django.conf import settings
from django.db import connection
from django.db.models import F, Max, Q, QuerySet

from helpdesk.inbox.cleaning import clean_sender, clean_text
from helpdesk.inbox.models import Contact, Conversation, Message, Note, Reply
from helpdesk.inbox.search_index import last_indexed, may_hold

MOST_MATCHES = 500
FEWEST_DIGITS = 4
LATEST_ROWS = 10_000


def search(words: str) -> set[int]:
    """The conversation with this number, or else those found by name, digits or words."""
    by_address = Conversation.objects.filter(contact__address=clean_sender(words))
    if found := set(by_address.values_list("id", flat=True)):
        return found
    found = _search_mothers(clean_text(words))
    # The out-of-hours notice has no author, and its words would find nearly every mother.
    for rows in (Message.objects.all(), Reply.objects.exclude(author=None), Note.objects.all()):
        found.update(conversation for _, conversation in newest_holding(rows, words))
    return found


def _search_mothers(words: str) -> set[int]:
    """By the start of each part of a name, or by part of a number. The latest to write win."""
    digits = re.sub(r"[\s()+.-]", "", words)
    if not digits.isdecimal():
        parts = [Q(name__istartswith=w) | Q(name__icontains=f" {w}") for w in words.split()]
        parts.append(~Q(name=""))  # The condition of the index of names.
    elif len(digits) >= FEWEST_DIGITS:
        country = phonenumbers.country_code_for_region(settings.PHONE_REGION)
        as_dialled = Q(address__startswith=f"+{country}{digits.removeprefix('0')}")
        parts = [Q(address__contains=digits) | as_dialled]
    else:
        return set()
    theirs = Conversation.objects.filter(contact__in=Contact.objects.filter(*parts))
    latest = theirs.order_by(F("last_activity_at").desc(nulls_last=True))[:MOST_MATCHES]
    return set(latest.values_list("id", flat=True))


def newest_holding(rows: QuerySet[Any], words: str) -> list[tuple[int, int]]:
    """Of these messages, replies or notes, those that hold every word, newest first.

    Each is given as its id and its conversation's. Every search of their text comes through here.
    """
    wanted = clean_text(words).split()
    holding = rows.filter(*(Q(text__icontains=word) for word in wanted))
    newest_first = holding.order_by("-id").values_list("id", "conversation")

    # A common word is quickest found by reading the latest rows, and a rare one by the index.
    cut = rows.model.objects.aggregate(last=Max("id", default=0))["last"] - LATEST_ROWS
    if connection.vendor == "sqlite":
        cut = min(cut, last_indexed(rows.model))
    matches = list(newest_first.filter(id__gt=cut)[:MOST_MATCHES])
    if len(matches) < MOST_MATCHES and cut > 0:
        for part in _through_index(newest_first, wanted, cut):
            matches += part[:MOST_MATCHES]
    return sorted(matches, reverse=True)[:MOST_MATCHES]


def _through_index(rows: QuerySet[Any], words: list[str], cut: int) -> list[QuerySet[Any]]:
    """The rows up to that id, in queries that the database's index of words can serve."""
    rows = rows.filter(id__lte=cut)
    if connection.vendor == "sqlite":
        return [rows.filter(may_hold(rows.model, words, through=cut))]
    # Sorted by the bare id, PostgreSQL would read every row in order and ignore the index.
    rows = rows.order_by(0 - F("id"))
    if rows.model is Message:  # Its index leaves out those that wait.
        return [rows.filter(is_waiting=True), rows.filter(is_waiting=False)]
    return [rows]
