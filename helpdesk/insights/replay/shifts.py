"""When simulated messages arrive, and when simulated nurses work."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

import numpy as np
from django.utils import timezone

OPENS, CLOSES = time(8), time(17)
MINUTES_OPEN = 60 * (CLOSES.hour - OPENS.hour)
MESSAGES_A_DAY = 250
LOAD = 0.95
ANY_DAY = date(2025, 1, 6)


def read_working_clock(moment: datetime) -> float:
    """Minutes on a clock that runs only while the nurses work, in the desk's time zone."""
    local = timezone.localtime(moment)
    since_opening = local - datetime.combine(local, OPENS, local.tzinfo)
    today = min(max(since_opening / timedelta(minutes=1), 0), MINUTES_OPEN)
    return (local.date() - ANY_DAY).days * MINUTES_OPEN + today


def draw_times(count: int, random: np.random.Generator) -> list[datetime]:
    """Times at random around the clock. They start at closing, so the first night is whole."""
    start = timezone.make_aware(datetime.combine(ANY_DAY, CLOSES))
    days = random.uniform(0, count / MESSAGES_A_DAY, count)
    return [start + timedelta(days=day) for day in days.tolist()]


def count_messages_a_day(times: Iterable[datetime]) -> float:
    """Over the days that have any, so that a gap or a stray date does not thin out the staff."""
    days = [timezone.localdate(moment) for moment in times]
    return len(days) / len(set(days))
