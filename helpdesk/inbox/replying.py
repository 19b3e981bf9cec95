"""A nurse's reply, from draft to outbox."""

from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox import cases
from helpdesk.inbox.claims import give_to, is_free_for, require_up_to_date
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.closing import confirm_labels, finish_wait
from helpdesk.inbox.events import record_event
from helpdesk.inbox.labelling import Labels
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Conversation, Draft, Event, Reply, SavedAnswer, Wait
from helpdesk.inbox.outbox import enqueue_sending, queue_reply
from helpdesk.inbox.reply_routes import ReplyRoute, reply_route
from helpdesk.inbox.saved_answers import fill_placeholders, find_answer_with_text, require_filled
from helpdesk.inbox.undo_log import end_undo
from helpdesk.prepared import Param, PreparedFilter, PreparedQuery
from helpdesk.triage.model_cache import current_assessor

LONGEST_REPLY = 4_096

_find_drafts = PreparedFilter(Draft.objects.all(), "conversation__in")
_find_by_key = PreparedQuery(
    Reply.objects.filter(**{name: Param(name) for name in ("conversation", "author", "key")})
)


def send_reply(
    *,
    conversation_id: int,
    nurse: User,
    text: str,
    seen: int,
    key: str,
    labels: Labels | None = None,
    lead_id: int | None = None,
    saved_answer: SavedAnswer | None = None,
    seen_reply: int = 0,
    despite_warnings: bool = False,
    check_back_at: datetime | None = None,
    referred_to: str = "",
) -> tuple[Reply, bool]:
    """Queue a reply, confirm `labels` and end the wait. Returns the reply, and if it is new.

    `seen` and `seen_reply` are the last message and reply that the nurse had in view. The same
    `key` gives back the first reply, so a double click sends once.

    Answering an emergency or an urgent message opens a case, as does asking to check back.
    """
    assessor = current_assessor()
    with locked_conversation(conversation_id) as conversation:
        text = fill_placeholders(clean_text(text), conversation.contact, nurse)
        if repeat := _find_repeat(conversation, nurse, key):
            if repeat.text != text:
                raise RefusedError("key_used", "A different reply was already sent from this form.")
            return repeat, False
        require_up_to_date(conversation, nurse, seen)
        _require_first(conversation, nurse, seen_reply)
        require_filled(text)
        if route := reply_route(conversation):
            route.require_carries(text)
        if not despite_warnings:
            _require_no_warning(conversation)

        reply = Reply(key=key, author=nurse, text=text)
        reply.saved_answer = saved_answer or find_answer_with_text(
            text, conversation.contact, nurse
        )
        reply.question_id = lead_id or conversation.lead_message_id
        if conversation.is_open:
            confirm_labels(conversation, labels, nurse, assessor, seen, lead_id)
        _follow_case(conversation, nurse, check_back_at, clean_text(referred_to))
        if conversation.is_open:
            reply.wait = finish_wait(conversation, nurse, Wait.Outcome.REPLIED)
        else:
            end_undo(conversation)
        queue_reply(conversation, reply)
        conversation.drafts.filter(author=nurse).delete()
        return reply, True


def send_template(
    *, conversation_id: int, nurse: User, seen: int, key: str, despite_warnings: bool = False
) -> Reply:
    """Ask a mother to write again, once WhatsApp's window has closed. She stays in the queue."""
    with locked_conversation(conversation_id) as conversation:
        if repeat := _find_repeat(conversation, nurse, key):
            return repeat
        require_up_to_date(conversation, nurse, seen)
        route = reply_route(conversation)
        if not route or not route.template or not route.require_open().is_whatsapp:
            raise RefusedError("no_template", "Her channel has no WhatsApp template.")
        if not despite_warnings:
            _require_no_warning(conversation)
        reply = Reply(key=key, author=nurse, text=route.template, is_template=True)
        queue_reply(conversation, reply)
        cases.follow_if_urgent(conversation, nurse)
        end_undo(conversation)
        return reply


def release_reply(*, conversation_id: int, reply_id: int, nurse: User, seen: int) -> Reply:
    """Send a held reply after all. It ends the mother's wait, unless she has written since."""
    with locked_conversation(conversation_id) as conversation:
        reply = conversation.replies.get(pk=reply_id)
        if reply.status != Reply.Status.HELD:
            if reply.released_at and reply.status != Reply.Status.FAILED:
                return reply  # A double click.
            raise RefusedError("not_held", "That reply is no longer held.")
        require_up_to_date(conversation, nurse, seen)
        _require_releasable(conversation, reply)
        reply.status, reply.problem, reply.next_call_at = Reply.Status.QUEUED, "", None
        reply.released_at, reply.returned_at = timezone.now(), None
        last_seen = conversation.last_message_id or 0
        reply.warned_through = last_seen if conversation.may_be_unsafe else None

        has_not_gone = Q(pk__gt=reply.pk, status__in=(Reply.Status.FAILED, Reply.Status.UNKNOWN))
        others = conversation.replies.filter(Q(status=Reply.Status.HELD) | has_not_gone)
        if conversation.has_reply_trouble and not others.exclude(pk=reply.pk).exists():
            conversation.has_reply_trouble = False
            if conversation.is_open and reply.seen >= last_seen and not reply.is_template:
                reply.wait = finish_wait(conversation, nurse, Wait.Outcome.REPLIED)
        reply.save()
        audit.record(actor=nurse, action="release reply", target=conversation, detail=str(reply))
        enqueue_sending()
        return reply


def reply_warning(conversation: Conversation) -> str:
    """Why a nurse should think before replying, if there is a reason."""
    warnings = []
    if conversation.may_be_unsafe:
        warnings.append("It may not be safe to reply: someone else could read her phone.")
    if conversation.contact.opted_out_at:
        warnings.append("She has opted out of messages.")
    return " ".join(warnings)


def save_draft(*, conversation_id: int, nurse: User, text: str) -> None:
    """Keep unsent words. Typing claims a free conversation, and renews the nurse's own claim."""
    with locked_conversation(conversation_id) as conversation:
        if not text.strip():
            conversation.drafts.filter(author=nurse).delete()
            return
        conversation.drafts.update_or_create(author=nurse, defaults={"text": clean_text(text)})
        if conversation.is_open and is_free_for(conversation, nurse):
            if conversation.holder is None:
                record_event(conversation, Event.Kind.CLAIMED, nurse)
            give_to(conversation, nurse)


def current_draft(conversation: Conversation, nurse: User) -> str:
    """A draft belongs to one wait: words left from before are no answer to a new message."""
    draft = next((d for d in _find_drafts([conversation.pk]) if d.author_id == nurse.pk), None)
    if draft is None or conversation.waits.filter(ended_at__gt=draft.saved_at).exists():
        return ""
    first = conversation.messages.filter(is_waiting=True).order_by("id").first()
    return "" if first and first.received_at > draft.saved_at else draft.text


def _find_repeat(conversation: Conversation, nurse: User, key: str) -> Reply | None:
    return next(iter(_find_by_key(conversation=conversation.pk, author=nurse.pk, key=key)), None)


def _follow_case(
    conversation: Conversation, nurse: User, check_back_at: datetime | None, referred_to: str
) -> None:
    case = cases.follow_if_urgent(conversation, nurse)
    if case is None and (check_back_at or referred_to):
        case = cases.follow(conversation, nurse, conversation.band, conversation.lead_message_id)
    if case:
        cases.set_check(conversation, case, check_back_at)
        cases.note_referral(conversation, case, nurse, referred_to or case.referred_to)


def _require_releasable(conversation: Conversation, reply: Reply) -> None:
    opted_out_at = conversation.contact.opted_out_at
    if opted_out_at and opted_out_at > reply.created_at:
        raise RefusedError("opted_out", "She has opted out since this was written. Cancel it.")
    if reply.channel and not reply.is_template:
        route = conversation.contact.routes.filter(channel=reply.channel).first()
        ReplyRoute(reply.channel, route).require_carries(reply.text)


def _require_no_warning(conversation: Conversation) -> None:
    if warning := reply_warning(conversation):
        raise RefusedError("needs_confirmation", f"{warning} Confirm that you mean to reply.")


def _require_first(conversation: Conversation, nurse: User, seen_reply: int) -> None:
    if conversation.is_open:
        return
    last = conversation.replies.exclude(author=None).order_by("id").last()
    if last and last.author != nurse and last.pk > seen_reply:
        raise RefusedError("answered", f"{last.author} has already replied. Read that reply first.")
