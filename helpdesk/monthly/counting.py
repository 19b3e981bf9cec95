"""A calendar month's exact figures, for the programme or one district.

Nothing here is hidden yet. Whatever is shown comes through `monthly.figures`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cached_property
from itertools import chain, product
from typing import NamedTuple

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from helpdesk.inbox.clinics import Directory, district_title
from helpdesk.inbox.models import Case, Message
from helpdesk.model_admin.comparisons import count_misses
from helpdesk.reports.feedback import COMPLAINT, find_topic, messages_about
from helpdesk.reports.listing import Listed
from helpdesk.reports.periods import START_OF_NEXT, whole_days
from helpdesk.reports.reply_times import ReplyTimes
from helpdesk.reports.volume import count_by_place, messages_by_place
from helpdesk.surveillance.models import Alert
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules
from helpdesk.ui.templatetags.ui import language_name

NONE, OTHER = "(none)", "(other)"
"""Keys that no slug or language code can be."""


class Written(NamedTuple):
    """One typed place's messages. The lists have an entry for each message."""

    place: str
    messages: int
    mothers: list[int]
    languages: list[str]


class Month:
    """Its counts are keyed by slug, by language code, or by a name from the list of clinics.

    A place or a language that was merely typed is never a key, as it could be anybody's words.
    """

    def __init__(self, first: date, district: str, rules: Rules, clinics: Directory) -> None:
        self.first, self.district, self.rules, self.clinics = first, district, rules, clinics
        self.days = first, START_OF_NEXT["month"](first) - timedelta(days=1)
        self.span = whole_days(*self.days)

    @property
    def divided_by(self) -> str:
        return "district" if self.clinics.districts and not self.district else "clinic"

    def mothers(self) -> int:
        return len(set[int]().union(*(each.mothers for each in self._written)))

    def places(self) -> Counter[str]:
        return self._divide({each.place: each.messages for each in self._written})

    def languages(self) -> Counter[str]:
        typed = Counter(chain.from_iterable(each.languages for each in self._written))
        return _add_up((_language_key(code), count) for code, count in typed.items())

    def topics(self) -> Counter[str]:
        """A person's topic, or else the model's."""
        ids = [pk for pk, label in self.rules.labels.items() if label.scheme == Scheme.TOPIC]
        pairs = self._messages().values_list("topic", "suggested_topic").annotate(total=Count("*"))
        # Naming every value of both lets `topic_by_place` go straight to the month.
        chosen = Q(topic__in=ids), Q(topic=None)
        guessed = Q(suggested_topic__in=ids), Q(suggested_topic=None)
        return _add_up(
            (self._slug(decided or suggested), count)
            for filters in product(chosen, guessed)
            for decided, suggested, count in pairs.filter(*filters)
        )

    def danger_signs(self) -> tuple[int, Counter[str]]:
        """How many messages have any sign, and how many have each."""
        found = self._messages().exclude(signs=[]).values_list("signs").annotate(total=Count("*"))
        known = self.rules.signs
        sets = [([known[pk] for pk in ids if pk in known], count) for ids, count in found]
        each = _add_up((sign.slug, count) for signs, count in sets for sign in signs)
        return sum(count for signs, count in sets if signs), each

    def reply_times(self) -> ReplyTimes:
        return ReplyTimes(*self.days, self.rules, is_in_area=self._has if self.district else None)

    def cases_opened(self) -> int:
        return self._count_cases("opened_at").total()

    def outcomes(self) -> Counter[str]:
        """Of the cases that ended in the month, whenever they opened."""
        return self._count_cases("closed_at")

    def complaints(self) -> Counter[str]:
        """By place."""
        topic = find_topic(COMPLAINT, self.rules)
        found = messages_about(topic, *self.days, self.rules) if topic else []
        typed = (
            row for each in found for row in each.values_list("place").annotate(total=Count("*"))
        )
        return self._divide(_add_up(typed))

    def alerts(self) -> Counter[str]:
        raised = Alert.objects.filter(**self.span.on("raised_at"))
        if self.district:
            raised = raised.filter(
                place_key__in=self.clinics.keys_in(district_title(self.district))
            )
        return Counter(map(self._slug, raised.values_list("syndrome", flat=True)))

    def urgent_missed(self) -> int:
        return count_misses(*self.days, self.rules, places=self._spellings)

    def _has(self, place: str) -> bool:
        return not self.district or self.clinics.district_of(place) == self.district

    @cached_property
    def _written(self) -> list[Written]:
        places = (
            self._messages().values_list("place")
            if self.district
            else messages_by_place(*self.days)
        )
        rows = places.annotate(
            total=Count("*"), mothers=Listed("conversation"), languages=Listed("language")
        )
        return list(map(Written._make, rows))

    @cached_property
    def _spellings(self) -> list[str] | None:
        """The district's places as its messages have them, or None for the whole programme."""
        return list(filter(self._has, count_by_place(*self.days))) if self.district else None

    def _messages(self) -> QuerySet[Message]:
        written = Message.objects.filter(**self.span.on("written_at"))
        return written if self._spellings is None else written.filter(place__in=self._spellings)

    def _divide(self, counts: Mapping[str, int]) -> Counter[str]:
        is_by_district = self.divided_by == "district"
        name = self.clinics.district_of if is_by_district else self.clinics.clinic_of
        return _add_up((name(place) or NONE, n) for place, n in counts.items() if self._has(place))

    def _count_cases(self, moment: str) -> Counter[str]:
        """By outcome. A case is where its first message was written, or else where she is."""
        cases = Case.objects.filter(**self.span.on(moment))
        first = Message.objects.filter(pk=OuterRef("message_id")).values("place")
        place = Coalesce(Subquery(first), "conversation__contact__place")
        rows = cases.values_list(place if self.district else Value(""), "outcome")
        counted = rows.annotate(total=Count("*"))
        return _add_up((outcome, count) for place, outcome, count in counted if self._has(place))

    def _slug(self, label_id: int | None) -> str:
        return self.rules.follow_merges(label_id).slug if label_id else NONE


def _language_key(code: str) -> str:
    if not code:
        return NONE
    return OTHER if language_name(code) == code else code


def _add_up(counts: Iterable[tuple[str, int]]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for key, count in counts:
        totals[key] += count
    return totals
