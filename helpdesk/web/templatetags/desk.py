from datetime import datetime, timedelta

from django import template
from django.utils import timezone

from helpdesk.triage.signs import LANGUAGES

register = template.Library()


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
def language_name(code: str) -> str:
    return LANGUAGES.get(code, code)
