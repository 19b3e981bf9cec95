"""The open conversation, as `templates/inbox/conversation.html` and its parts show it."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple
from urllib.parse import urlencode

from django.utils import timezone
from django.utils.functional import cached_property  # Python 3.11's makes threads queue.

from helpdesk.accounts.models import User
from helpdesk.inbox.cases import default_check_time, open_case
from helpdesk.inbox.clinics import describe_place
from helpdesk.inbox.forms import CHECK_BACK_MINUTES
from helpdesk.inbox.loading import last_wait, load_conversation, load_message
from helpdesk.inbox.models import Action, Case, Contact, Conversation, Message, Reply, Wait
from helpdesk.inbox.notes_and_flags import FLAGS, has_flag, offers_opt_out
from helpdesk.inbox.presenters.rows import Clock, certainty, describe_holding
from helpdesk.inbox.presenters.thread import Marks, Thread, present_thread
from helpdesk.inbox.query_forms import FilterForm, PaneQuery
from helpdesk.inbox.queue import is_overdue
from helpdesk.inbox.ranking import assess_as_written
from helpdesk.inbox.reply_routes import (
    ReplyRoute,
    SmsLength,
    measure_sms,
    reply_route,
    why_no_way_out,
)
from helpdesk.inbox.replying import current_draft, reply_warning
from helpdesk.inbox.saved_answers import Offer, make_offer, offer_answers, offered_answers
from helpdesk.inbox.undo import last_action
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.prediction import give_reasons
from helpdesk.ui.templatetags.ui import when
from helpdesk.wording import count_of

_find_replies = PreparedFilter(
    Reply.objects.filter(author__isnull=False).only("author", "created_at").order_by("-id"),
    "conversation__in",
)


class Choice(NamedTuple):
    label: Label
    key: str
    is_shown: bool


class Flag(NamedTuple):
    slug: str
    name: str
    is_raised: bool


class HoldingButton(NamedTuple):
    action: str
    name: str
    takes_over: bool = False


class Pane:
    outcomes = Case.Outcome.choices
    check_back_choices = tuple(CHECK_BACK_MINUTES.items())

    def __init__(
        self, conversation_id: int, nurse: User, query: PaneQuery, filters: FilterForm
    ) -> None:
        self.conversation = load_conversation(conversation_id)
        self.contact = self.conversation.contact
        if self.conversation.owner_id == nurse.pk:
            self.conversation.owner = nurse
        self.nurse, self.query, self.filters = nurse, query, filters
        self.assessor = current_assessor()
        self.rules = self.assessor.rules
        self.key = uuid.uuid4().hex

        replies = _find_replies([conversation_id])
        self.own_reply = next((r for r in replies if r.author_id == nurse.pk), None)
        self.colleagues_reply = next((r for r in replies if r.author_id != nurse.pk), None)
        self.last_message_id = self.conversation.last_message_id or 0
        self.last_reply_id = self.colleagues_reply.pk if self.colleagues_reply else 0
        # Opening a conversation shows all of it. After that, only "I have read it", or an action
        # that is refused for an unread message or reply, moves these on.
        self.seen = min(query.chosen.get("seen", self.last_message_id), self.last_message_id)
        self.seen_reply = query.chosen.get("seen_reply", self.last_reply_id)
        self.marks = Marks(query.chosen.get("opened", self.seen), self.seen, self.seen_reply)
        if self.news and "whole" in query.chosen:
            query.chosen["whole"] = 1  # What the nurse has yet to read is on the latest page.

    def show_new_messages(self) -> None:
        self.seen = self.last_message_id

    def show_new_replies(self) -> None:
        self.seen_reply = self.last_reply_id

    @property
    def news(self) -> str:
        """What has happened that the nurse has not yet said she has read."""
        news = ["She has written again."] if self.seen < self.last_message_id else []
        if self.colleagues_reply and self.seen_reply < self.last_reply_id:
            news.append(f"{self.colleagues_reply.author} has replied.")
        return " ".join(news)

    @cached_property
    def address(self) -> str:
        """The end of every address in the pane: this view of it, and the list's filters."""
        kept = {name: v for name, v in self.query.chosen.items() if name in ("message", "whole")}
        return self._address(**kept, seen=self.seen, seen_reply=self.seen_reply)

    @property
    def address_once_read(self) -> str:
        return self._address(seen=self.last_message_id, seen_reply=self.last_reply_id)

    def _address(self, **view: object) -> str:
        shown = {"lead": self.message.pk, "opened": self.marks.opened}
        return f"?{urlencode({**self.filters.chosen, **view, **shown})}"

    @cached_property
    def message(self) -> Message:
        """The message that the labels are about: the row's lead, unless the nurse chose another.

        A new lead that the nurse has not read never replaces the one that she is labelling.
        """
        shown = self.query.chosen.get("lead") if self.seen < self.last_message_id else None
        chosen = self.query.chosen.get("message") or shown or self.conversation.lead_message_id
        with suppress(Message.DoesNotExist):
            return load_message(self.conversation, chosen or 0)
        blank = Message(pk=0, band=Band.ROUTINE)  # The mother may never have written.
        return self.conversation.messages.order_by("is_history", "-id").first() or blank

    @property
    def is_lead(self) -> bool:
        return self.message.pk == self.conversation.lead_message_id

    @cached_property
    def band(self) -> Band:
        return Band(self.conversation.band if self.is_lead else self.message.band)

    @property
    def certainty(self) -> str:
        return certainty(self.message, self.band, self.conversation if self.is_lead else None)

    @property
    def is_check(self) -> bool:
        return self.conversation.is_check and "message" not in self.query.chosen

    @cached_property
    def is_overdue(self) -> bool:
        return is_overdue(self.conversation, self.rules, timezone.now())

    @cached_property
    def status(self) -> str:
        if self.conversation.snoozed_until:
            until, reason = self.conversation.snoozed_until, self.conversation.snooze_reason
            return f"Snoozed until {when(until)}: {reason}"
        return Clock.of(self.conversation, self.rules).read(timezone.now())[0]

    @property
    def holding(self) -> list[str]:
        return describe_holding(self.conversation, self.nurse)

    @property
    def holding_button(self) -> HoldingButton:
        if not self.conversation.is_open:
            return HoldingButton("reopen", "Reopen")
        if self.conversation.status == Conversation.Status.SNOOZED:
            return HoldingButton("wake", "End the snooze")
        if self.conversation.holder == self.nurse:
            return HoldingButton("release", "Release")
        if self.conversation.holder:
            return HoldingButton("claim", "Take over", takes_over=True)
        return HoldingButton("claim", "Claim")

    @property
    def can_be_phoned(self) -> bool:
        return bool(re.fullmatch(r"\+\d{7,15}", self.contact.address or ""))

    @cached_property
    def thread(self) -> Thread:
        page = self.query.chosen.get("whole", 0)
        return present_thread(
            self.conversation, self.message, self.assessor, self.nurse, self.marks, page
        )

    @cached_property
    def reasons(self) -> list[str]:
        is_joined = self.is_lead and self.band < self.message.band
        joined_text = self.conversation.undecided_text if is_joined else ""
        assessment = assess_as_written(self.conversation, self.message, self.assessor, joined_text)
        if self.is_lead and self.conversation.raised_by and not assessment.signs:
            return []  # The band comes from the case or the question, not from the words.
        if self.band <= Band.URGENT:  # Being hard to read explains only "Needs a look".
            assessment = assessment._replace(is_readable=True)
        # The words themselves are marked in the thread, where they mean something to a nurse.
        text = joined_text or self.message.text
        return give_reasons(text, assessment, self.assessor, name_words=False)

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
            Choice(label, key, label == self.topic)
            for label, key in zip(labels, _initials(labels), strict=True)
        ]

    @property
    def syndromes(self) -> list[Choice]:
        shown = self.message.shown_syndrome_id
        return [Choice(each, "", each.pk == shown) for each in self.rules.choices(Scheme.SYNDROME)]

    @cached_property
    def topic(self) -> Label | None:
        is_answer = self.is_lead and self.conversation.raised_by
        pk = self.message.topic_id if is_answer else self.message.shown_topic_id
        return self.rules.labels.get(pk or 0)

    @property
    def syndrome(self) -> Label | None:
        return self.rules.labels.get(self.message.shown_syndrome_id or 0)

    @property
    def to_confirm(self) -> dict[str, str]:
        """The suggestions on screen. "Needs a look" is not one, and syndromes never are."""
        if self.band == Band.REVIEW or self.is_check:
            return {}
        shown = {} if self.message.urgency_id else {Scheme.URGENCY.value: self.band.slug}
        if self.topic and not self.message.topic_id and not self.topic.is_retired:
            shown[Scheme.TOPIC.value] = self.topic.slug
        return shown

    @cached_property
    def undoable(self) -> Action | None:
        return last_action(self.conversation, self.nurse)

    @property
    def has_replied(self) -> bool:
        """Whether a reply was the nurse's last word, even to a mother who was no longer waiting."""
        if self.undoable or not self.own_reply:
            return False
        last = last_wait(self.conversation)
        if last is None or last.outcome == Wait.Outcome.REPLIED:
            return True
        return self.own_reply.created_at > last.ended_at

    @cached_property
    def case(self) -> Case | None:
        return open_case(self.conversation)

    @cached_property
    def default_check(self) -> datetime | None:
        """When the mother will be checked on, if a reply now would open or keep a case."""
        bands = [self.case.band] if self.case else []
        if self.conversation.is_open and self.conversation.band <= Band.URGENT:
            bands.append(self.conversation.band)
        return default_check_time(min(bands)) if bands else None

    @property
    def offers_opt_out(self) -> bool:
        return offers_opt_out(self.conversation)

    @cached_property
    def answers(self) -> list[Offer]:
        message, words = None if self.is_check else self.message, self.query.chosen.get("find", "")
        return offer_answers(self.conversation, message, self.nurse, self.rules, words)

    @cached_property
    def chosen_answer(self) -> Offer | None:
        pk = self.query.chosen.get("answer")
        answer = offered_answers(self.conversation).filter(pk=pk).first() if pk else None
        return make_offer(answer, self.conversation, self.nurse) if answer else None

    @cached_property
    def draft(self) -> str:
        """The saved draft, and after it any text that a link has asked to insert."""
        inserted: Reply | Offer | None = self.chosen_answer
        if again := self.query.chosen.get("again"):
            inserted = self.conversation.replies.filter(pk=again).first()
        text = current_draft(self.conversation, self.nurse)
        if inserted and inserted.text not in text:
            return f"{text}\n{inserted.text}".lstrip()
        return text

    @property
    def sms(self) -> SmsLength:
        return measure_sms(self.draft)

    @cached_property
    def reply_route(self) -> ReplyRoute | None:
        return reply_route(self.conversation)

    @cached_property
    def no_way_out(self) -> str:
        return why_no_way_out(self.conversation, self.reply_route)

    @cached_property
    def warning(self) -> str:
        return reply_warning(self.conversation)

    @cached_property
    def flags(self) -> list[Flag]:
        return [Flag(slug, name, has_flag(self.conversation, slug)) for slug, name in FLAGS.items()]

    @property
    def clinic(self) -> str:
        return describe_place(self.contact.place)

    @cached_property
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
        return f"Baby is {count_of(length, unit)} old"
    if contact.weeks_pregnant:
        return f"{count_of(contact.weeks_pregnant, 'week')} pregnant"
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
