"""A mother's text with the telling words marked, and everything else escaped."""

from collections.abc import Iterable, Sequence

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from helpdesk.triage.rules import Rules
from helpdesk.triage.signs.lexicon import compile_words
from helpdesk.triage.signs.words import fold

Span = tuple[int, int]
LEAD_IN = 30

# Model-written. A star stands for any letters, as it does in a danger sign's phrase.
SYMPTOMS = """
    abscess* allerg* anaemi* anxi* bleed* blister* blue blurr* breath* bruis* burn* chest chill*
    chok* clot* collaps* confus* constipat* contraction* convuls* cough* dehydrat* depress* diarr*
    discharge dizz* drows* faint* fever* fits floppy grunt* infect* injur* itch* jaundic* labour
    leak* lump* nause* numb palpitation* pale poison* pressure pus rash* seiz* shak* shiver* smell*
    spotting stiff stitch* suicid* sweat* temperature unconscious weak* wheez* wound* yellow*
""".split()  # noqa: SIM905 - a list literal would take a line for each word
SYMPTOM_GROUPS = ("[pain]", "[blood]", "[swollen]", "[belly]", "[head]", "[vomit]")
TIME_WORDS = ("since", "still", "yesterday", "today")


def sign_spans(text: str, rules: Rules) -> list[Span]:
    return sorted(span for match in rules.find_signs(text) for span in match.spans)


def danger_spans(text: str, rules: Rules) -> list[Span]:
    """`sign_spans` for a nurse: a lone "since" or "he" helps to match a sign, but is none."""
    unmarked = rules.packs.every.spell_out((*TIME_WORDS, "[lasting]", "[baby]"))
    return [(a, b) for a, b in sign_spans(text, rules) if text[a:b].lower() not in unmarked]


def symptom_spans(text: str, words: Iterable[Span], rules: Rules) -> list[Span]:
    """The model also leans on words such as "with" and "31", which tell a nurse nothing."""
    symptom = compile_words(rules.packs.every.spell_out((*SYMPTOMS, *SYMPTOM_GROUPS)))
    return [(start, end) for start, end in words if symptom.fullmatch(fold(text[start:end]))]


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
    if signs and signs[0][1] > length // 3:
        start = text.rfind(" ", 0, max(signs[0][0] - LEAD_IN, 0)) + 1
        start = max(start, signs[0][0] - 2 * LEAD_IN)
    before, after = "…" * (start > 0), "…" * (start + length < len(text))
    shift = len(before) - start
    within = [(a + shift, b + shift) for a, b in signs if b <= start + length]
    return highlight(before + text[start : start + length] + after, within)
