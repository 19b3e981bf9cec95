"""Conversations as rows of a list: the queue, Handover, and the next mother to be offered."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Max
from django.template.loader import get_template
from django.utils import timezone
from django.utils.safestring import SafeString

from helpdesk.accounts.audit import record_view
from helpdesk.accounts.models import User
from helpdesk.inbox.desk_status import read_desk_status
from helpdesk.inbox.loading import load_conversations, load_people
from helpdesk.inbox.models import Conversation, Event, Message
from helpdesk.inbox.query_forms import FilterForm
from helpdesk.inbox.questions import last_replies
from helpdesk.inbox.queue import waiting
from helpdesk.prepared import PreparedFilter, PreparedQuery
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules
from helpdesk.ui.highlights import danger_spans, excerpt
from helpdesk.ui.templatetags.ui import duration, when

PAGE = 50
EXCERPT = 180
POLL_SECONDS = 2
CACHED_SECONDS = 60
MESSAGE_FIELDS = (
    *("conversation", "kind", "text", "language", "band", "signs", "written_at"),
    *("urgency", "urgency_by", "topic", "suggested_topic"),
)
KEY_FIELDS = ("revision", "claimed_until", "owner", "escalated_to")

_find_first_page = PreparedQuery(waiting().only(*KEY_FIELDS)[: PAGE + 1])
_find_messages = PreparedFilter(Message.objects.only(*MESSAGE_FIELDS), "pk__in")


class Clock(NamedTuple):
    """What a row's time is worked out from, so that a cached row can follow it with no query."""

    wording: str
    began: datetime
    target: timedelta | None = None

    @classmethod
    def of(cls, row: Conversation, rules: Rules) -> "Clock":
        if not row.last_activity_at:
            return cls("Registered", timezone.now())
        if not row.waiting_since:
            return cls("Closed {} ago", row.last_activity_at)
        wording = "Due {} ago" if row.is_check else "Waiting {}"
        return cls(wording, row.waiting_since, rules.targets[row.band])

    def read(self, now: datetime) -> tuple[str, bool]:
        """The time in words, and whether it is past the response target."""
        elapsed = now - self.began
        is_late = self.target is not None and elapsed > self.target
        wording = self.wording.replace("Waiting", "Overdue: waited") if is_late else self.wording
        return wording.format(duration(elapsed)), is_late


class Row(NamedTuple):
    id: str
    url: str
    band: str
    band_name: str
    certainty: str
    text: SafeString
    language: str
    clock: Clock
    signs: str
    details: str
    states: tuple[str, ...]
    question: str
    reason: str
    when: str = ""
    is_overdue: bool = False
    html: str = ""


class BandCount(NamedTuple):
    slug: str
    name: str
    number: int
    query: str


def present_list(filters: FilterForm, nurse: User, rules: Rules) -> dict[str, object]:
    desk_status = read_desk_status(nurse, rules)
    page, query = filters.chosen.get("page", 1), filters.query()
    rows = present_rows(_find_page(filters, page, nurse, rules), nurse, rules, query)
    action = "search conversations" if "q" in filters.chosen else "list queue"
    if cache.add(f"audited:{nurse.pk}:{action.split()[0]}", True, CACHED_SECONDS):
        record_view(actor=nurse, action=action)  # It notes one look a visit, so polls need not ask.
    counts, is_backlog_shown = [], filters.chosen.get("show") == "backlog"
    for band, number in desk_status.figures.counts.items():
        toggled = "" if filters.chosen.get("band") == band.slug else band.slug
        link = filters.query(band=toggled, page="")
        counts.append(BandCount(band.slug, rules.band_name(band), number, link))
    return {
        "desk_status": desk_status,
        "filters": filters,
        "topics": rules.choices(Scheme.TOPIC),
        "query": query,
        "counts": counts,
        "backlog_query": filters.query(show="" if is_backlog_shown else "backlog", page=""),
        "rows": rows[:PAGE],
        "page": page,
        "previous_page": filters.query(page=page - 1 if page > 2 else ""),
        "next_page": filters.query(page=page + 1) if len(rows) > PAGE else "",
    }


def present_rows(
    conversations: Iterable[Conversation], nurse: User, rules: Rules, query: str = ""
) -> list[Row]:
    """Every nurse polls the same rows, so each is drawn once and cached until it changes.

    `query` ends each row's link. The cache is emptied when a label changes or a mother is erased.
    """
    now = timezone.now()
    # Reloaded each minute, for what changes outside the row, such as a colleague's name.
    prefix = f"row:{hash((rules, query))}:{now:%H%M}"
    keys = _cache_keys(conversations, nurse.pk, prefix, now)
    rows: dict[str, Row] = cache.get_many(keys.values())
    if missing := [pk for pk, key in keys.items() if key not in rows]:
        rows |= {keys[int(row.id)]: row for row in _load_rows(missing, nurse, rules, query)}
    template = get_template("inbox/row.html")
    for key, row in rows.items():
        words, is_late = row.clock.read(now)
        if words != row.when:
            timed = row._replace(when=words, is_overdue=is_late)
            rows[key] = timed._replace(html=template.render(timed._asdict()))
            cache.set(key, rows[key], CACHED_SECONDS)
    return [rows[key] for key in keys.values() if key in rows]


def certainty(message: Message, band: int, row: Conversation | None) -> str:
    """Where the urgency on screen came from. Without `row`, it is about the message alone."""
    if not message.pk:
        return ""  # The mother has not written.
    if row and row.is_check:
        return "Check due"
    if message.urgency_id and message.band == band:
        return f"Confirmed by {message.urgency_by}" if message.urgency_by else "Confirmed in a file"
    if row and row.raised_by:
        return row.get_raised_by_display()
    return "Not assessed" if band == Band.REVIEW else "Suggested"


def describe_holding(conversation: Conversation, nurse: User) -> list[str]:
    asked, holder = conversation.escalated_to, conversation.holder
    states = [f"Escalated to {'you' if asked == nurse else asked}"] if asked else []
    if holder and holder != asked:
        states.append(f"With {'you' if holder == nurse else holder}")
    return states


def _find_page(filters: FilterForm, page: int, nurse: User, rules: Rules) -> Iterable[Conversation]:
    """With one row more, which shows that there is a next page."""
    if not filters.chosen:  # What nearly every nurse polls.
        return _find_first_page()
    start, matching = (page - 1) * PAGE, filters.to_filter().apply(rules, nurse)
    return matching.only(*KEY_FIELDS)[start : start + PAGE + 1]


def _cache_keys(
    conversations: Iterable[Conversation], nurse_id: int, prefix: str, now: datetime
) -> dict[int, str]:
    """Every change moves a row's revision on, except a claim that lapses."""
    keys = {}
    for row in conversations:
        is_held = bool(row.claimed_until and row.claimed_until > now)
        named_as_you = nurse_id if nurse_id in (row.owner_id, row.escalated_to_id) else 0
        keys[row.id] = f"{prefix}:{row.id}:{row.revision}:{is_held}:{named_as_you}"
    return keys


def _load_rows(ids: list[int], nurse: User, rules: Rules, query: str) -> list[Row]:
    found = load_conversations(ids)
    load_people(found, "owner", "escalated_to")
    shown, questions, reasons = _shown_messages(found), _questions(found, rules), _reasons(found)
    # Reversed once, as doing so for every row would be a tenth of the page's time.
    url = Conversation(pk=0).get_absolute_url().replace("0", "{}") + query
    return [
        _present(
            row,
            shown.get(row.pk) or Message(text="She has not written yet.", band=Band.ROUTINE),
            nurse,
            rules,
            url=url.format(row.pk),
            question=questions.get(row.pk, ""),
            reason=reasons.get(row.pk, ""),
        )
        for row in found
        if row.pk in shown or not row.is_open
    ]


def _shown_messages(rows: list[Conversation]) -> dict[int, Message]:
    """By conversation id: the message that leads its row or, if none waits, its latest."""
    ids = [pk for row in rows if (pk := row.lead_message_id or row.last_message_id)]
    if only_history := [row for row in rows if not row.last_message_id]:
        theirs = Message.objects.filter(conversation__in=only_history).values("conversation")
        ids += theirs.annotate(last=Max("id")).values_list("last", flat=True)
    messages = _find_messages(ids)
    load_people(messages, "urgency_by")
    return {message.conversation_id: message for message in messages}


def _questions(rows: list[Conversation], rules: Rules) -> dict[int, str]:
    """What each mother is answering: the questions in the nurse's reply, or else all of it."""
    replies = last_replies((row for row in rows if not row.is_check), rules)
    return {
        pk: (" ".join(rules.short_replies.find_questions(reply.text)) or reply.text)[:EXCERPT]
        for pk, reply in replies.items()
    }


def _reasons(rows: list[Conversation]) -> dict[int, str]:
    """Why each row was snoozed, escalated or handed over, for as long as it still is."""
    reasons = {}
    if passed_on := [row for row in rows if row.escalated_to_id or row.handed_over_by_id]:
        kinds = (Event.Kind.ESCALATED, Event.Kind.HANDED_OVER)
        events = Event.objects.filter(conversation__in=passed_on, kind__in=kinds).order_by("id")
        reasons = dict(events.values_list("conversation", "detail"))
    return reasons | {row.pk: row.snooze_reason for row in rows if row.snoozed_until}


def _present(
    row: Conversation,
    message: Message,
    nurse: User,
    rules: Rules,
    *,
    url: str,
    question: str,
    reason: str,
) -> Row:
    band = row.band if row.is_open else message.band
    if not row.is_open and row.case_band is not None:
        band = row.case_band
    signs = row.signs if row.is_open else message.signs
    # A sign that is split over two messages can be read only in the two together.
    text = (
        row.undecided_text if signs and not message.signs and row.undecided_text else message.text
    )
    details = [row.contact.name or row.contact.address or "No sender"]
    # The model reads a bare "yes" as thanks, which is no guide to what an answer is about.
    if topic_id := message.topic_id if row.raised_by else message.shown_topic_id:
        details.insert(0, rules.labels[topic_id].name)
    if row.waiting_count > 1:
        details.append(f"{row.waiting_count} messages")
    return Row(
        id=str(row.pk),
        url=url,
        band=Band(band).slug,
        band_name=rules.band_name(band),
        certainty=certainty(message, band, row),
        text=excerpt(text, danger_spans(text, rules) if signs else (), EXCERPT),
        language=message.language,
        clock=Clock.of(row, rules),
        signs=_name_signs(signs, row, message, text, rules),
        details=" · ".join(details),
        states=tuple(_states(row, message, nurse)),
        question=question,
        reason=reason,
    )


def _name_signs(
    signs: list[int], row: Conversation, message: Message, text: str, rules: Rules
) -> str:
    """Each sign, with the mother's stage if that set its minimum."""
    notes = {}
    if not rules.stage_minimums.keys().isdisjoint(signs):
        recorded = row.contact.stages_at(message.written_at)
        if row.is_open and row.band < message.band:  # Her stage may be in another of her messages.
            text = row.undecided_text or text
        matches = rules.find_signs(text)
        stages = rules.find_stages(text, matches, recorded)
        floors = (rules.weigh_sign(match, stages) for match in matches)
        notes = {floor.sign.pk: f" ({floor.stage})" for floor in floors if floor.stage}
    return ", ".join(sign.name + notes.get(sign.pk, "") for sign in rules.named_signs(signs))


def _states(row: Conversation, message: Message, nurse: User) -> list[str]:
    states = [] if row.case_band is None else ["Open case"]
    if row.is_backlog:
        states.append("Imported")
    if message.kind != Message.Kind.TEXT:
        states.append(message.get_kind_display())
    elif not message.text.strip():
        states.append("Empty message")
    states += describe_holding(row, nurse)
    if row.snoozed_until:
        states.append(f"Snoozed until {when(row.snoozed_until)}")
    if row.has_reply_trouble:
        states.append("Reply not delivered")
    if row.may_be_unsafe:
        states.append("May not be safe to reply")
    if row.contact.opted_out_at:
        states.append("Opted out")
    return states
