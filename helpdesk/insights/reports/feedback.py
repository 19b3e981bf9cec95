"""Complaints and compliments, by the place that the message came from."""

from collections import Counter
from datetime import date
from typing import NamedTuple

from django.db.models import Count, QuerySet

from helpdesk.inbox.models import Message
from helpdesk.insights.places import name_places, place_key
from helpdesk.insights.reports.days import whole_days
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.rules import Rules

SLUGS = ("complaint", "compliment")


class Feedback(NamedTuple):
    """One topic's messages by place, those that a person labelled apart from the model's."""

    topic: Label
    decided: Counter[str]
    suggested: Counter[str]

    def at(self, place: str) -> int:
        return self.decided[place] + self.suggested[place]


def count_feedback(since: date, until: date, rules: Rules) -> list[Feedback]:
    """Complaints, then compliments. One that was merged away gives the topic that took it over."""
    topics = [label for label in rules.labels.values() if label.scheme == Scheme.TOPIC]
    survivors = {label.pk: rules.follow_merges(label.pk) for label in topics}
    wanted = [survivors[label.pk] for slug in SLUGS for label in topics if label.slug == slug]
    messages = Message.objects.filter(**whole_days(since, until).on("written_at"))
    found = []
    for topic in dict.fromkeys(wanted):
        ids = [label_id for label_id, survivor in survivors.items() if survivor == topic]
        decided = messages.filter(topic__in=ids)
        suggested = messages.filter(topic=None, suggested_topic__in=ids)
        found.append(Feedback(topic, _count_by_place(decided), _count_by_place(suggested)))
    # Named once for all the topics, as each one's table shows the others' counts too.
    names = name_places(sum((each.decided + each.suggested for each in found), Counter()))
    return [
        Feedback(topic, _join_spellings(decided, names), _join_spellings(suggested, names))
        for topic, decided, suggested in found
    ]


def _count_by_place(messages: QuerySet[Message]) -> Counter[str]:
    return Counter(dict(messages.values_list("place").annotate(total=Count("*"))))


def _join_spellings(typed: Counter[str], names: dict[str, str]) -> Counter[str]:
    joined: Counter[str] = Counter()
    for place, count in typed.items():
        joined[names[place_key(place)]] += count
    return joined
