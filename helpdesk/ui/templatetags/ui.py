import html
import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from django import template
from django.conf import global_settings
from django.utils import dateformat, timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import last_rules

register = template.Library()

LANGUAGE_NAMES: dict[str, str] = dict(global_settings.LANGUAGES)
NEAR_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}


@register.filter
def duration(length: timedelta) -> str:
    """Short enough for a row: "5 min", "2 h 10 min", "3 days"."""
    hours, minutes = divmod(max(int(length.total_seconds()), 0) // 60, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours >= 10 or (hours and not minutes):
        return f"{hours} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if minutes else "under 1 min"


@register.filter
def since(moment: datetime) -> str:
    return duration(timezone.now() - moment)


@register.filter
def when(moment: datetime) -> str:
    """A time that cannot be taken for another: "today 14:00", "Sat 20 Feb, 09:00"."""
    local, today = timezone.localtime(moment), timezone.localdate()
    if day := NEAR_DAYS.get((local.date() - today).days):
        return f"{day} {local:%H:%M}"
    return dateformat.format(local, "D j M, H:i" if local.year == today.year else "D j M Y, H:i")


@register.filter
def language_name(code: str) -> str:
    """It makes no query, since a page may name a language on every row."""
    pack = last_rules().known_packs.get(code)
    return pack.name if pack else LANGUAGE_NAMES.get(code, code)


@register.filter
def spaced_phrase(phrase: str) -> SafeString:
    """A danger sign's phrase with each set of alternatives boxed, for a clinician to read."""
    pieces = re.split(r'([^\s"]+)', phrase)  # Every second piece is a term.
    pieces[1::2] = [f"<span>{escape(term).replace('/', ' / ')}</span>" for term in pieces[1::2]]
    return mark_safe("".join(pieces))


@register.simple_tag(takes_context=True)
def band_tag(context: template.Context, band: int, prefix: str = "") -> SafeString:
    """A band in its colour, under the name that this desk gives it."""
    name = context["rules"].band_name(band)
    return format_html('<span class="tag {}">{}{}</span>', Band(band).slug, prefix, name)


@register.filter
def cells(texts: Iterable[str]) -> SafeString:
    """A table row's cells. A report has thousands, and Django's `join` is several times slower."""
    return mark_safe("".join([f"<td>{html.escape(text)}</td>" for text in texts]))
