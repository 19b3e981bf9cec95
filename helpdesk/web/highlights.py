"""Her text with the telling words marked, and everything else escaped."""

from collections.abc import Iterable, Sequence

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from helpdesk.triage.rules import Rules

Span = tuple[int, int]
LEAD_IN = 30


def sign_spans(text: str, rules: Rules) -> list[Span]:
    return sorted(span for match in rules.find_signs(text) for span in match.spans)


def highlight(text: str, signs: Iterable[Span] = (), words: Iterable[Span] = ()) -> SafeString:
    """Where a danger sign and a telling word overlap, the sign wins."""
    spans = [(start, end, "sign") for start, end in signs]
    spans += [
        (start, end, "word")
        for start, end in words
        if not any(start < taken_end and taken < end for taken, taken_end, _ in spans)
    ]
    pieces, position = [], 0
    for start, end, kind in sorted(spans):
        if end > position:
            start = max(start, position)
            marked = f'<mark class="{kind}">{escape(text[start:end])}</mark>'
            pieces += [escape(text[position:start]), marked]
            position = end
    return mark_safe("".join(pieces) + escape(text[position:]))


def excerpt(text: str, signs: Sequence[Span], length: int) -> SafeString:
    """About `length` characters, moved along if the danger comes at the end of a long message."""
    start = 0
    if signs and signs[0][1] > length // 2:
        start = text.rfind(" ", 0, max(signs[0][0] - LEAD_IN, 0)) + 1
        start = max(start, signs[0][0] - 2 * LEAD_IN)
    before, after = "…" * (start > 0), "…" * (start + length < len(text))
    shift = len(before) - start
    within = [(a + shift, b + shift) for a, b in signs if b <= start + length]
    return highlight(before + text[start : start + length] + after, within)
