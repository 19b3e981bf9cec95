"""Making what arrives safe to store, without losing any of it."""

import re
from datetime import datetime, timedelta

import phonenumbers
from django.conf import settings

LONGEST_TEXT = 20_000
"""Five times any provider's limit."""

OLDEST_BELIEVABLE = timedelta(days=365)
"""A live message dated before this came from a clock that was never set."""

YEARS = range(1900, 2200)
"""A time outside these is a placeholder or a typo, and may overflow in another time zone."""

LONE_SURROGATE = re.compile("[\ud800-\udfff]")
WRITTEN_NUMBER = re.compile(r"(?:tel:|sms:|whatsapp:)?\s*(\(?\+?[\d\s().\-/]{7,30})", re.IGNORECASE)
DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")


def clean_text(text: str) -> str:
    """Drop NULs and mend broken emoji, neither of which a database will store."""
    text = text.replace("\0", "")
    return text if text.isascii() else LONE_SURROGATE.sub("\ufffd", text)


def clean_sender(sender: str) -> str:
    """A phone number in E.164 however it was typed, and anything else as it came."""
    sender = DIRECTION_MARKS.sub("", clean_text(sender)).strip()
    written = WRITTEN_NUMBER.fullmatch(sender)
    if not written:
        return sender
    digits = re.sub(r"[^\d+]", "", written[1])
    # Providers and spreadsheets drop the plus from foreign numbers too.
    for spelling in (digits, f"+{digits}"):
        try:
            number = phonenumbers.parse(spelling, settings.PHONE_REGION)
        except phonenumbers.NumberParseException:
            continue
        standard = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        if standard == digits or digits[0] == "0" or phonenumbers.is_valid_number(number):
            return standard
    return digits if digits.startswith("+") else sender


def time_written(sent_at: datetime | None, received_at: datetime, *, is_history: bool) -> datetime:
    """When it was sent, or when it was received if that is missing, doubtful or later."""
    if sent_at is None or sent_at > received_at:
        return received_at
    return sent_at if is_history or received_at - sent_at < OLDEST_BELIEVABLE else received_at
