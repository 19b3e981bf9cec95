"""How many parts a text takes as an SMS."""

import string
from typing import NamedTuple

GSM_SINGLE = frozenset(
    string.ascii_letters
    + string.digits
    + " \r\n!\"#$%&'()*+,-./:;<=>?@_£¥¤§¡¿èéùìòàÇØøÅåÆæßÉÄÖÑÜäöñüΔΦΓΛΩΠΨΣΘΞ"
)
GSM_DOUBLE = frozenset("^{}\\[]~|€\f")


class SmsLength(NamedTuple):
    parts: int
    costly: str
    """The characters outside GSM-7. One is enough to more than halve what every part holds."""


def measure_sms(text: str) -> SmsLength:
    costly = "".join(dict.fromkeys(c for c in text if c not in GSM_SINGLE and c not in GSM_DOUBLE))
    if costly:
        widths, alone, each = [1 + (ord(c) > 0xFFFF) for c in text], 70, 67
    else:
        widths, alone, each = [1 + (c in GSM_DOUBLE) for c in text], 160, 153
    if sum(widths) <= alone:
        return SmsLength(1 if text else 0, costly)
    parts, used = 1, 0
    for width in widths:  # A two-unit character is never cut in half.
        parts, used = (parts + 1, width) if used + width > each else (parts, used + width)
    return SmsLength(parts, costly)
