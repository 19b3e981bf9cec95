"""The month's figures as they may be shown. The page, the workbook and the API all use these."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from typing import TypedDict

from django.utils import timezone

from helpdesk.inbox.clinics import Directory
from helpdesk.inbox.models import Case, Desk
from helpdesk.monthly.counting import NONE, Month
from helpdesk.monthly.hiding import (
    FEWEST,
    HIDDEN,
    Parts,
    blur_share,
    find_part,
    hide_count,
    hide_parts,
    is_small,
    list_parts,
)
from helpdesk.reports.feedback import COMPLAINT, COMPLIMENT, MISTREATMENT, find_topic
from helpdesk.reports.reply_times import Figures
from helpdesk.reports.side_by_side import side_by_side
from helpdesk.triage.bands import Band
from helpdesk.triage.rules import Rules


class SignsData(TypedDict):
    messages: int | None
    by_sign: Parts


class TimesData(TypedDict):
    median_minutes: float | None
    median_may_rise: bool
    ninetieth_minutes: float | None
    ninetieth_may_rise: bool
    share_within_target: float | None


class FirstReplyData(TimesData):
    answered: int | None
    still_waiting: int | None
    closed_with_no_reply: int | None
    by_urgency: dict[str, TimesData]


class CasesData(TypedDict):
    opened: int | None
    ended: int | None
    by_outcome: Parts


class ComplaintsData(TypedDict):
    messages: int | None
    by_place: Parts
    mistreatment: int | None
    compliments: int | None


class AlertsData(TypedDict):
    raised: int | None
    by_syndrome: Parts


class MonthData(TypedDict):
    month: str
    is_running: bool
    is_past_retention: bool
    divided_by: str
    mothers: int | None
    messages: int | None
    by_place: Parts
    topics: Parts
    languages: Parts
    danger_signs: SignsData
    first_reply: FirstReplyData
    cases: CasesData
    complaints: ComplaintsData
    alerts: AlertsData
    urgent_missed: int | None


class ReportData(MonthData):
    district: str | None
    time_zone: str
    previous: MonthData


class Disclosure:
    """What one month may show of each kind of count.

    The programme's are all shown. A district's are hidden if small, and all of them are if they
    would describe only a few mothers.
    """

    def __init__(self, *, is_place: bool, mothers: int) -> None:
        self.is_place, self.hides_all = is_place, is_place and is_small(mothers)

    def count(self, count: int) -> int | None:
        if self.hides_all:
            return None
        return hide_count(count) if self.is_place else count

    def parts(self, counts: Mapping[str, int]) -> Parts:
        return self.places(counts) if self.is_place else {**list_parts(counts)}

    def places(self, counts: Mapping[str, int]) -> Parts:
        if self.hides_all:
            return {HIDDEN: None}
        # A few messages from nowhere are the programme's own count, and need hide no district.
        points_to_a_place = any(is_small(count) for key, count in counts.items() if key != NONE)
        return hide_parts(counts) if self.is_place or points_to_a_place else {**list_parts(counts)}

    def times(
        self, waits: Figures | None, *, show_share: Callable[[float], float | None]
    ) -> TimesData:
        median = ninetieth = share = None
        if waits and not (self.hides_all or (self.is_place and waits.answered < FEWEST)):
            median, ninetieth = waits.median, waits.ninetieth
            share = None if waits.share_in_time is None else show_share(waits.share_in_time)
        return TimesData(
            median_minutes=median.seconds / 60 if median else None,
            median_may_rise=bool(median and median.may_rise),
            ninetieth_minutes=ninetieth.seconds / 60 if ninetieth else None,
            ninetieth_may_rise=bool(ninetieth and ninetieth.may_rise),
            share_within_target=share,
        )


def report_month(first: date, district: str, rules: Rules) -> ReportData:
    """The month that starts on `first`, with the one before. No `district` means the programme."""
    clinics, before = Directory(), (first - timedelta(days=1)).replace(day=1)
    chosen, previous = side_by_side(
        lambda: _describe(Month(first, district, rules, clinics)),
        lambda: _describe(Month(before, district, rules, clinics)),
    )
    return ReportData(
        **chosen,
        district=district or None,
        time_zone=timezone.get_default_timezone_name(),
        previous=previous,
    )


def _describe(month: Month) -> MonthData:
    mothers, places = month.mothers(), month.places()
    disclosure = Disclosure(is_place=bool(month.district), mothers=mothers)
    with_signs, each_sign = month.danger_signs()
    topics, signs = disclosure.parts(month.topics()), disclosure.parts(each_sign)
    if disclosure.count(with_signs) is None:  # Each of a few messages may have several signs.
        signs = {HIDDEN: None}
    alerts, now, kept = month.alerts(), timezone.now(), Desk.load().retention_days
    return MonthData(
        month=f"{month.first:%Y-%m}",
        is_running=now < month.span.end,
        is_past_retention=bool(kept and month.span.start < now - timedelta(days=kept)),
        divided_by=month.divided_by,
        mothers=disclosure.count(mothers),
        messages=disclosure.count(places.total()),
        by_place=disclosure.places(places),
        topics=topics,
        languages=disclosure.parts(month.languages()),
        danger_signs=SignsData(messages=disclosure.count(with_signs), by_sign=signs),
        first_reply=_describe_waits(month, disclosure),
        cases=_describe_cases(month, disclosure),
        complaints=_describe_complaints(month, disclosure, topics, signs),
        alerts=AlertsData(
            raised=disclosure.count(alerts.total()), by_syndrome=disclosure.parts(alerts)
        ),
        urgent_missed=disclosure.count(month.urgent_missed()),
    )


def _describe_waits(month: Month, disclosure: Disclosure) -> FirstReplyData:
    times = month.reply_times()
    overall, bands = times.overall(), times.by_band()
    # Where each mother wrote once, these three add up to the messages.
    counts = {"answered": overall.answered, "waiting": overall.waiting, "closed": overall.closed}
    shown = disclosure.parts(counts)
    answered, waiting, closed = (find_part(shown, key) for key in counts)

    def show_share(share: float) -> float | None:
        """It is a fraction of these two, so in full it would give a hidden one away."""
        return blur_share(share, out_of=overall.answered) if None in (answered, waiting) else share

    return FirstReplyData(
        **disclosure.times(overall, show_share=show_share),
        answered=answered,
        still_waiting=waiting,
        closed_with_no_reply=closed,
        by_urgency={
            band.slug: disclosure.times(bands.get(band), show_share=show_share) for band in Band
        },
    )


def _describe_cases(month: Month, disclosure: Disclosure) -> CasesData:
    outcomes = month.outcomes()
    shown = disclosure.parts(outcomes)
    return CasesData(
        opened=disclosure.count(month.cases_opened()),
        ended=disclosure.count(outcomes.total()),
        by_outcome={key: find_part(shown, key) for key in Case.Outcome.values} | shown,
    )


def _describe_complaints(
    month: Month, disclosure: Disclosure, topics: Parts, signs: Parts
) -> ComplaintsData:
    """These repeat rows of the topics and the signs, so they are hidden whenever those are."""

    def count(slug: str) -> int | None:
        topic = find_topic(slug, month.rules)
        return find_part(topics, topic.slug) if topic else 0

    total = count(COMPLAINT)
    return ComplaintsData(
        messages=total,
        by_place={HIDDEN: None} if total is None else disclosure.places(month.complaints()),
        mistreatment=find_part(signs, MISTREATMENT),
        compliments=count(COMPLIMENT),
    )
