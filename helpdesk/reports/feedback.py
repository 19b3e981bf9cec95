"""Complaints, mistreatment and compliments, by the clinic or district that she wrote from.

Whatever counts or lists them finds them here, so that the pages agree.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, cast
from urllib.parse import urlencode

from django.db import connection
from django.db.models import Count, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Replace
from django.db.models.lookups import Contains
from django.urls import reverse

from helpdesk.inbox.clinics import Directory, join_spellings
from helpdesk.inbox.models import Message
from helpdesk.reports.pages import Report, Stat, chart_first_rows
from helpdesk.reports.periods import whole_days
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.rules import Rules
from helpdesk.ui.charts import Chart, Series, Values
from helpdesk.ui.tables import COUNT, Column, Table

COMPLAINT, COMPLIMENT, MISTREATMENT = "complaint", "compliment", "mistreatment"
SLUGS = (COMPLAINT, COMPLIMENT)


class Feedback(NamedTuple):
    """One topic's messages by place, those that a person labelled apart from the model's."""

    topic: Label
    decided: Counter[str]
    suggested: Counter[str]

    def at(self, place: str) -> int:
        return self.decided[place] + self.suggested[place]


def find_topic(slug: str, rules: Rules) -> Label | None:
    """One that was merged away gives the topic that took it over."""
    named = (
        pk for pk, each in rules.labels.items() if (each.scheme, each.slug) == (Scheme.TOPIC, slug)
    )
    return next(map(rules.follow_merges, named), None)


def messages_about(topic: Label, since: date, until: date, rules: Rules) -> list[QuerySet[Message]]:
    """Those that a person gave this topic, then those that only the model did."""
    messages = Message.objects.filter(**whole_days(since, until).on("written_at"))
    return [messages.filter(each) for each in _has_topic(topic, rules)]


def mistreatment_sign(rules: Rules) -> int | None:
    return next((pk for pk, sign in rules.signs.items() if sign.slug == MISTREATMENT), None)


def mistreatment_reports(since: date, until: date, rules: Rules) -> QuerySet[Message]:
    """The messages with the danger sign of mistreatment at a facility, whatever their topic."""
    days = whole_days(since, until).on("written_at")
    return Message.objects.exclude(signs=[]).filter(_tells_of_mistreatment(rules), **days)


def is_complaint(rules: Rules) -> Q:
    """Matches a complaint or a report of mistreatment. No index helps, so narrow it first."""
    topic = find_topic(COMPLAINT, rules)
    by_topic = _has_topic(topic, rules) if topic else []
    return Q(*by_topic, _tells_of_mistreatment(rules), _connector=Q.OR)


def count_feedback(since: date, until: date, rules: Rules, *, by: str = "clinic") -> list[Feedback]:
    """Complaints, then compliments."""
    topics = dict.fromkeys(filter(None, (find_topic(slug, rules) for slug in SLUGS)))
    found = [
        Feedback(topic, *map(_count_by_place, messages_about(topic, since, until, rules)))
        for topic in topics
    ]
    # Named once for all the topics, as each one's table shows the others' counts too.
    typed = sum((each.decided + each.suggested for each in found), Counter[str]())
    names = Directory().group_places(typed, by=by)
    return [
        Feedback(topic, join_spellings(decided, names), join_spellings(suggested, names))
        for topic, decided, suggested in found
    ]


def count_mistreatment(
    since: date, until: date, rules: Rules, *, by: str = "clinic"
) -> Counter[str]:
    typed = _count_by_place(mistreatment_reports(since, until, rules))
    return Directory().add_up(typed, by=by)


def by_place(since: date, until: date, rules: Rules, *, by: str = "clinic") -> Report:
    found = count_feedback(since, until, rules, by=by)
    mistreated = count_mistreatment(since, until, rules, by=by)
    if not (mistreated or any(each.decided or each.suggested for each in found)):
        return Report([], {})
    listing = f"{reverse('complaints')}?{urlencode({'since': since, 'until': until})}"
    complaint, charts = find_topic(COMPLAINT, rules), {}
    for each in found:
        link = f"{listing}&kind={COMPLAINT}" if each.topic == complaint else ""
        charts[each.topic.slug] = _topic_chart(each, found, by, link)
    stats = [_stat(each) for each in found]
    if mistreated:
        places, name = _most_first(mistreated), "Reports of mistreatment"
        column = Column(name, [mistreated[place] for place in places])
        link = f"{listing}&kind={MISTREATMENT}"
        charts[MISTREATMENT] = _chart(name, places, [column], by, link)
        stats.append(Stat(COUNT.show(mistreated.total()), name))
    return Report(stats, charts)


def _has_topic(topic: Label, rules: Rules) -> list[Q]:
    ids = [pk for pk in rules.labels if rules.follow_merges(pk) == topic]
    return [Q(topic__in=ids), Q(topic=None, suggested_topic__in=ids)]


def _tells_of_mistreatment(rules: Rules) -> Q:
    sign_id = mistreatment_sign(rules) or 0
    if connection.features.supports_json_field_contains:
        return Q(signs__contains=[sign_id])
    # SQLite cannot look into a JSON list, so "[7, 12]" is read as the text ",7,,12,".
    text = Cast("signs", TextField())
    listed: Cast | Replace = text
    for mark in "[ ]":
        listed = Replace(listed, Value(mark), Value(","), output_field=TextField())
    # The first test is much quicker, and leaves few rows for the second.
    return Q(Contains(text, str(sign_id)), Contains(listed, f",{sign_id},"))


def _count_by_place(messages: QuerySet[Message]) -> Counter[str]:
    return Counter(dict(messages.values_list("place").annotate(total=Count("*"))))


def _stat(feedback: Feedback) -> Stat:
    decided, suggested = feedback.decided.total(), feedback.suggested.total()
    meaning = f"{feedback.topic.name}: {decided:,} labelled by a person, {suggested:,} suggested"
    return Stat(COUNT.show(decided + suggested), meaning)


def _most_first(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda place: (-counts[place], place))


def _topic_chart(feedback: Feedback, found: Sequence[Feedback], by: str, link: str) -> Chart:
    places = _most_first(feedback.decided + feedback.suggested)
    columns = [
        Column(feedback.topic.name, [feedback.at(place) for place in places]),
        Column("Labelled by a person", [feedback.decided[place] for place in places]),
        Column("Only suggested", [feedback.suggested[place] for place in places]),
        *(
            Column(other.topic.name, [other.at(place) for place in places])
            for other in found
            if other is not feedback
        ),
    ]
    return _chart(f"{feedback.topic.name} messages", places, columns, by, link)


def _chart(title: str, places: list[str], columns: list[Column], by: str, link: str) -> Chart:
    """Draws the first column. With a `link`, each place opens the messages behind its bar."""
    heading = "District" if by == "district" else "Place"
    links = {at: f"{link}&{urlencode({by: place})}" for at, place in enumerate(places) if link}
    table = Table(heading, [place or f"{heading} not known" for place in places], columns, links)
    series = Series(columns[0].heading, cast(Values, columns[0].values))
    return chart_first_rows(f"{title}, by {by}", table, [series])
