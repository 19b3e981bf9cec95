"""Reading a column of dates. The column as a whole decides whether the day comes first."""

import re
from calendar import month_abbr
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cache, partial
from typing import NamedTuple

from dateutil import parser
from django.conf import settings
from django.utils import timezone

from helpdesk.inbox.cleaning import YEARS
from helpdesk.inbox.country import MONTH_FIRST_REGIONS

ZONE_HOURS = {"WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "EDT": -4, "EST": -5, "PDT": -7, "PST": -8}
LONGEST_DATE = 80

EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 - a spreadsheet has no time zone
EXCEL_DAYS = re.compile(r"[3-7]\d{4}(?:[.,]\d+)?")
UNIX_TIME = re.compile(r"([12]\d{9})(?:\d{3}|\.\d+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]+)?(?:Z|[+-][\d:]+)?)?")
EITHER_WAY = re.compile(r"(?:[A-Z]+,? )?(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)\b")
CLOCK = re.compile(
    r"(?<=\d)(?:T|,? (?:AT )?)(\d\d?)[:H.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?(?![\d.])"
)
# dateutil reads GMT+2 in the POSIX way, as two hours behind, which no spreadsheet means.
NAME_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")


class Dates(NamedTuple):
    values: list[datetime | None]
    """One for each cell. None if it is empty or bad."""
    problems: dict[int, str]
    """What is wrong, by the cell's position."""
    notice: str
    """Filled if the column could be read two ways: which was chosen, and why."""


def read_dates(cells: Sequence[str], zone: tzinfo | None = None) -> Dates:
    """A time that names no zone is in `zone`, which is the desk's by default."""
    texts = [" ".join(cell[:LONGEST_DATE].upper().split()) for cell in cells]
    is_month_first, notice = _choose_order(texts)
    zone = zone or timezone.get_default_timezone()
    parse = cache(partial(_parse, is_month_first=is_month_first))
    values: list[datetime | None] = []
    problems = {}
    for index, text in enumerate(texts):
        try:
            value = _read_date(text, parse) if text else None
            if value and value.year not in YEARS:
                raise ValueError(text)
        except (ValueError, ArithmeticError):
            order = "month-first " if is_month_first else "day-first "
            problems[index] = (
                f"“{cells[index][:40]}” is not a {order if EITHER_WAY.match(text) else ''}date."
                " Write it like 2026-03-25 14:30."
            )
            value = None
        values.append(value.replace(tzinfo=zone) if value and not value.tzinfo else value)
    return Dates(values, problems, notice)


def read_clock(cell: str) -> time | None:
    """A time of day in a column of its own, or None if it is not one."""
    # A workbook may give a time as part of a day, or with a date of its own making.
    text = re.sub(r"^\d{4}-\d\d-\d\d[T ]", "", cell[:LONGEST_DATE].upper())
    if re.fullmatch(r"0(?:[.,]\d{3,}|[.,]\d|[.,]75)?", text):
        return (EXCEL_EPOCH + _as_days(text)).time()
    text = re.sub(r"^(\d\d?)(\d\d)$", r"\1:\2", text)
    if not re.match(r"\d\d?(?:[:H.]| ?[AP])", text):
        return None
    try:
        return _read_date(f"2000-01-01 {text}", partial(_parse, is_month_first=False)).timetz()
    except (ValueError, ArithmeticError):
        return None


def _choose_order(texts: Sequence[str]) -> tuple[bool, str]:
    """Whether the month comes first, and a notice if only the desk's region says so."""
    pairs = {m[0]: (int(m[1]), int(m[2])) for m in map(EITHER_WAY.match, texts) if m}
    day_first = any(second <= 12 < first <= 31 for first, second in pairs.values())
    month_first = any(first <= 12 < second <= 31 for first, second in pairs.values())
    if day_first != month_first:
        return month_first, ""
    is_month_first = settings.PHONE_REGION in MONTH_FIRST_REGIONS
    for text, (first, second) in pairs.items():
        if first != second and 0 < first <= 12 and 0 < second <= 12:
            day, month = (second, first) if is_month_first else (first, second)
            return is_month_first, (
                f"The dates could be read two ways. They are read "
                f"{'month' if is_month_first else 'day'} first, as is usual in the desk's region "
                f"({settings.PHONE_REGION}): {text} is {day} {month_abbr[month]}."
            )
    return is_month_first, ""


def _read_date(text: str, parse: Callable[[str], datetime]) -> datetime:
    if EXCEL_DAYS.fullmatch(text):
        return EXCEL_EPOCH + _as_days(text)
    if seconds := UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(seconds[1]), UTC)
    if ISO_DATE.fullmatch(text):
        return datetime.fromisoformat(text)
    if not (clock := CLOCK.search(text)):
        return parse(text)
    # dateutil is slow, so it is given only the hour, and its answer serves many rows.
    hour = parse(f"{text[: clock.start()]} {clock[1]}:00 {text[clock.end() :]}")
    second = float((clock[3] or "0").replace(",", "."))
    return hour.replace(minute=int(clock[2]), second=int(second)) + timedelta(seconds=second % 1)


def _as_days(text: str) -> timedelta:
    return timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))


def _parse(text: str, *, is_month_first: bool) -> datetime:
    """Stricter than dateutil, which swaps day and month to fit, and fills in missing parts."""
    pair = EITHER_WAY.match(text)
    value, with_other_defaults = (
        parser.parse(
            NAME_BEFORE_OFFSET.sub("", text),
            default=default,
            dayfirst=bool(pair) and not is_month_first,
            tzinfos=_find_offset,
        )
        for default in (EXCEL_EPOCH, EXCEL_EPOCH.replace(year=2000, month=1, day=1))
    )
    if value != with_other_defaults or (pair and value.month != int(pair[2 - is_month_first])):
        raise ValueError(text)
    return value


def _find_offset(name: str | None, seconds: int | None) -> int | None:
    """Refuses a zone that is not known, which dateutil would ignore."""
    if seconds is None and name:
        now = timezone.localtime()
        if name == now.tzname() and (offset := now.utcoffset()):  # As IST is on a desk in India.
            return int(offset.total_seconds())
        if name not in ZONE_HOURS:
            raise ValueError(name)
        return ZONE_HOURS[name] * 3600
    return seconds
