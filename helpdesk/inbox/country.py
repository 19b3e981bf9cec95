"""Where the desk is, which decides its time zone and how it reads phone numbers and dates.

The choice is in the database, so that every host shares it. Django reads the default time zone from
its settings, in any thread, so each process copies the choice into those.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib import resources

import phonenumbers
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.inbox.models import Desk
from helpdesk.triage.rules import announce_rule_change

MONTH_FIRST_REGIONS = frozenset({"AS", "FM", "GU", "MH", "MP", "PH", "PR", "US", "VI"})

TRUSTED_SECONDS = 1.0
"""How long a process goes without looking again, which spares most requests a query."""

_next_look = 0.0


def follow_country() -> None:
    """Call before a request, a task or a command."""
    global _next_look
    if (now := time.monotonic()) >= _next_look:
        _adopt(Desk.load("country", "time_zone"))
        _next_look = now + TRUSTED_SECONDS


@transaction.atomic
def set_country(*, country: str, time_zone: str, admin: User) -> None:
    """The commit waits until every process will use it. What the environment sets still wins."""
    announce_rule_change()  # Cached parts of pages show times.
    Desk.change(country=country, time_zone=time_zone)
    audit.record(actor=admin, action="set country", detail=f"{country}, {time_zone}")

    def spread() -> None:
        _adopt(Desk(country=country, time_zone=time_zone))
        time.sleep(TRUSTED_SECONDS)

    transaction.on_commit(spread)


@cache
def country_names() -> dict[str, str]:
    """By code, in the order of their names."""
    known = phonenumbers.SUPPORTED_REGIONS & country_zones().keys()
    named = {code: name for code, name in _read_table("iso3166.tab") if code in known}
    return dict(sorted(named.items(), key=lambda each: each[1]))


@cache
def country_zones() -> dict[str, list[str]]:
    zones = defaultdict(list)
    for code, _, zone, *_ in _read_table("zone.tab"):
        zones[code].append(zone)
    return dict(zones)


def _read_table(name: str) -> Iterator[list[str]]:
    lines = resources.files("tzdata.zoneinfo").joinpath(name).read_text("utf-8").splitlines()
    return (line.split("\t") for line in lines if not line.startswith("#"))


def _adopt(desk: Desk) -> None:
    settings.PHONE_REGION = settings.GIVEN_PHONE_REGION or desk.country or settings.PHONE_REGION
    zone = settings.GIVEN_TIME_ZONE or desk.time_zone or settings.TIME_ZONE
    if zone != settings.TIME_ZONE:
        settings.TIME_ZONE = os.environ["TZ"] = zone
        timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
        time.tzset()  # For the log.
