"""The open conversation."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.decisions import standing_decisions
from helpdesk.inbox.models import Contact, Conversation, Decision, Message, Reply, SavedAnswer
from helpdesk.inbox.providers.limits import WayBack, way_back
from helpdesk.inbox.queue import is_overdue
from helpdesk.inbox.shift.answers import offered_answers, search_answers, suggest_answers
from helpdesk.inbox.shift.follow_up import FLAGS, has_flag
from helpdesk.inbox.shift.replying import reply_warning
from helpdesk.inbox.shift.sms import SmsLength, measure_sms
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.prediction import give_reasons
from helpdesk.triage.serving import current_assessor
from helpdesk.web.desk.forms import PaneQuery
from helpdesk.web.desk.rows import certainty
from helpdesk.web.desk.thread import Thread, present_thread


class Choice(NamedTuple):
    label: Label
    key: str
    is_shown: bool


class Flag(NamedTuple):
    slug: str
    name: str
    is_raised: bool


class Pane:
    def __init__(self, conversation_id: int, nurse: User, query: PaneQuery) -> None:
        related = Conversation.objects.select_related("contact", "owner", "escalated_to")
        self.conversation = related.get(pk=conversation_id)
        self.contact = self.conversation.contact
        self.nurse, self.query = nurse, query
        self.assessor = current_assessor()
        self.rules = self.assessor.rules
        self.seen = self.conversation.last_message_id or 0
        self.key = uuid.uuid4().hex

    @cached_property
    def message(self) -> Message:
        """The message that the labels are about: the row's lead, unless she chose another."""
        messages = self.conversation.messages.select_related("urgency_by")
        chosen = self.query.chosen.get("message") or self.conversation.lead_message_id
        return messages.filter(pk=chosen or 0).first() or messages.latest("id")

    @property
    def is_lead(self) -> bool:
        return self.message.pk == self.conversation.lead_message_id

    @cached_property
    def band(self) -> Band:
        return Band(self.conversation.band if self.is_lead else self.message.band)

    @property
    def certainty(self) -> str:
        return certainty(self.message, self.band)

    @property
    def is_overdue(self) -> bool:
        return is_overdue(self.conversation, self.rules, timezone.now())

    @cached_property
    def thread(self) -> Thread:
        whole = "whole" in self.query.chosen
        return present_thread(self.conversation, self.message, self.assessor, whole=whole)

    @property
    def seen_reply(self) -> int:
        return max((e.record.pk for e in self.thread.entries if e.kind == "reply"), default=0)

    @cached_property
    def reasons(self) -> list[str]:
        is_joined = self.is_lead and self.band < self.message.band
        text = self.conversation.undecided_text if is_joined else self.message.text
        return give_reasons(text, self.assessor.assess([text])[0], self.assessor)

    @property
    def urgencies(self) -> list[Choice]:
        return [
            Choice(label, str(number), band == self.band)
            for number, (band, label) in enumerate(self.rules.urgencies.items(), start=1)
        ]

    @property
    def topics(self) -> list[Choice]:
        labels = self.rules.choices(Scheme.TOPIC)
        return [
            Choice(label, key, label.pk == self.message.shown_topic_id)
            for label, key in zip(labels, _initials(labels), strict=True)
        ]

    @property
    def syndromes(self) -> list[Choice]:
        shown = self.message.shown_syndrome_id
        return [Choice(each, "", each.pk == shown) for each in self.rules.choices(Scheme.SYNDROME)]

    @property
    def topic(self) -> Label | None:
        return self.rules.labels.get(self.message.shown_topic_id or 0)

    @property
    def syndrome(self) -> Label | None:
        return self.rules.labels.get(self.message.shown_syndrome_id or 0)

    @property
    def to_confirm(self) -> dict[str, str]:
        """The suggestions on screen. "Needs a look" is not one, and syndromes never are."""
        if self.band == Band.REVIEW:
            return {}
        shown = {} if self.message.urgency_id else {Scheme.URGENCY.value: self.band.slug}
        if self.topic and not self.message.topic_id and not self.topic.is_retired:
            shown[Scheme.TOPIC.value] = self.topic.slug
        return shown

    @cached_property
    def undoable(self) -> Decision | None:
        """This nurse's latest decision here, unless a colleague has changed that label since."""
        history = [e.record for e in self.thread.entries if isinstance(e.record, Decision)]
        latest = {(each.message_id, each.scheme): each for each in standing_decisions(history)}
        hers = [each for each in latest.values() if each.made_by_id == self.nurse.pk]
        return max(hers, key=lambda decision: decision.pk, default=None)

    @cached_property
    def answers(self) -> list[SavedAnswer]:
        words = self.query.chosen.get("find", "")
        suggested = [] if words else suggest_answers(self.conversation, self.message.text)
        return suggested or search_answers(self.conversation, words)

    @cached_property
    def chosen_answer(self) -> SavedAnswer | None:
        pk = self.query.chosen.get("answer")
        return offered_answers(self.conversation).filter(pk=pk).first() if pk else None

    @cached_property
    def draft(self) -> str:
        """Her saved draft, and after it any text that a link has asked to insert."""
        saved = self.conversation.drafts.filter(author=self.nurse).first()
        inserted: Reply | SavedAnswer | None = self.chosen_answer
        if again := self.query.chosen.get("again"):
            inserted = self.conversation.replies.filter(pk=again).first()
        text = saved.text if saved else ""
        if inserted and inserted.text not in text:
            return f"{text}\n{inserted.text}".lstrip()
        return text

    @property
    def sms(self) -> SmsLength:
        return measure_sms(self.draft)

    @property
    def way_back(self) -> WayBack | None:
        return way_back(self.conversation)

    @property
    def warning(self) -> str:
        return reply_warning(self.conversation)

    @property
    def flags(self) -> list[Flag]:
        return [Flag(slug, name, has_flag(self.conversation, slug)) for slug, name in FLAGS.items()]

    @property
    def stage(self) -> str:
        return describe_stage(self.contact, timezone.localdate())


def describe_stage(contact: Contact, today: date) -> str:
    if contact.baby_born_on:
        days = (today - contact.baby_born_on).days
        length, unit = next(
            (days // size, unit)
            for limit, size, unit in ((14, 1, "day"), (91, 7, "week"), (days + 1, 30, "month"))
            if days < limit
        )
        return f"Baby is {length} {unit}{'s' * (length != 1)} old"
    if contact.weeks_pregnant:
        return f"{contact.weeks_pregnant} weeks pregnant"
    return f"Was due on {contact.due_on:%d %b %Y}" if contact.due_on else ""


def _initials(labels: Sequence[Label]) -> Iterator[str]:
    """A different capital letter for each label, from its own name where one is free."""
    taken = set()
    for label in labels:
        name = label.name.upper()
        letters = [word[0] for word in name.split()] + list(name)
        key = next((c for c in letters if "A" <= c <= "Z" and c not in taken), "")
        taken.add(key)
        yield key
