"""The feed of nurses' replies, a sample of them, and a supervisor's review of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.locking import lock_conversation
from helpdesk.inbox.models import Message, Note, Reply, ReplyReview
from helpdesk.inbox.searching import MOST_MATCHES, newest_holding
from helpdesk.reports.periods import whole_days

SAMPLE = "sample"
SAMPLE_SIZE, SAMPLE_DAYS = 10, 7
MOST_QUESTIONS = 3

# Multiplicative hashing: the order looks random, yet reloading cannot swap a reply for another.
SHUFFLED = F("id") * 2_654_435_761 % 2**32


class Exchange(NamedTuple):
    reply: Reply
    questions: list[Message]
    review: ReplyReview | None


@dataclass(frozen=True)
class Feed:
    nurse: User | None = None
    since: date | None = None
    until: date | None = None
    words: str = ""
    show: str = ""
    """`SAMPLE`, one of the marks, or nothing for every reply."""

    def reply_ids(self) -> list[int]:
        """The newest first, and at most `MOST_MATCHES`."""
        replies = self._narrow(Reply.objects.exclude(author=None))
        if self.show in ReplyReview.Mark.values:
            replies = replies.filter(
                pk__in=ReplyReview.objects.filter(mark=self.show).values("reply")
            )
        if self.words:
            found = [pk for pk, _ in newest_holding(replies, self.words)]
            if self.show != SAMPLE:
                return found
            replies = Reply.objects.filter(pk__in=found)
        if self.show == SAMPLE:
            unreviewed = replies.exclude(pk__in=ReplyReview.objects.values("reply"))
            return list(unreviewed.order_by(SHUFFLED).values_list("id", flat=True)[:SAMPLE_SIZE])
        return list(replies.order_by("-created_at").values_list("id", flat=True)[:MOST_MATCHES])

    def note_ids(self) -> list[int]:
        """The nurses' own notes, which are listed only when searched for."""
        if not self.words or self.show:
            return []
        return [pk for pk, _ in newest_holding(self._narrow(Note.objects.all()), self.words)]

    def _narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        since, until = self.since, self.until or timezone.localdate()
        if self.show == SAMPLE and not since:
            since = until - timedelta(days=SAMPLE_DAYS - 1)
        if since:
            rows = rows.filter(**whole_days(since, until).on("created_at"))
        elif self.until:
            rows = rows.filter(created_at__lt=whole_days(until, until).end)
        return rows.filter(author=self.nurse) if self.nurse else rows


def load_exchanges(reply_ids: Sequence[int]) -> list[Exchange]:
    """Each reply with the message that led her row, and the last few that it also answered."""
    related = ("author", "conversation__contact", "review__supervisor")
    replies = Reply.objects.select_related(*related).in_bulk(reply_ids)
    leads = Message.objects.in_bulk({each.question_id or each.seen for each in replies.values()})
    waited = Message.objects.filter(
        conversation__in={each.conversation_id for each in replies.values()},
        wait__in={each.wait_id for each in replies.values() if each.wait_id},
    ).alias(from_last=Window(RowNumber(), partition_by="wait", order_by="-id"))
    by_wait: defaultdict[int | None, set[Message | None]] = defaultdict(set)
    for message in waited.filter(from_last__lte=MOST_QUESTIONS):
        by_wait[message.wait_id].add(message)
    exchanges = []
    for reply in filter(None, map(replies.get, reply_ids)):
        asked = filter(None, {leads.get(reply.question_id or reply.seen), *by_wait[reply.wait_id]})
        questions = sorted(asked, key=lambda message: (message.written_at, message.pk))
        exchanges.append(Exchange(reply, questions, getattr(reply, "review", None)))
    return exchanges


@transaction.atomic
def review_reply(
    *, reply_id: int, supervisor: User, mark: str, note: str = "", replaces: int | None = None
) -> ReplyReview:
    """Mark a reply. The nurse is told if there is a note.

    `replaces` is the review that was on screen, so that a colleague's is never lost unseen.
    """
    reply, note = Reply.objects.exclude(author=None).get(pk=reply_id), clean_text(note).strip()
    conversation = lock_conversation(reply.conversation_id)
    if mark == ReplyReview.Mark.NEEDS_A_WORD and not note:
        raise RefusedError("needs_note", "Write a note, so that the nurse knows what to change.")
    if earlier := ReplyReview.objects.filter(reply=reply).first():
        if (earlier.mark, earlier.note) == (mark, note):
            return earlier  # A double click.
        if earlier.pk != replaces:
            raise RefusedError(
                "changed_since",
                f"{earlier.supervisor} has just marked this reply. Mark it again to replace that.",
            )
        earlier.delete()
    audit.record(actor=supervisor, action="review reply", target=conversation, detail=str(reply))
    unread_by = reply.author if note else None
    return ReplyReview.objects.create(
        reply=reply, supervisor=supervisor, mark=mark, note=note, unread_by=unread_by
    )


def reviewed_reply_ids(nurse: User) -> list[int]:
    """This nurse's replies that have been marked, those with an unread note first."""
    # Joined instead, SQLite would read through every reply to find the few that were marked.
    own = ReplyReview.objects.filter(
        Exists(Reply.objects.filter(pk=OuterRef("reply"), author=nurse))
    )
    latest = own.order_by(F("unread_by").asc(nulls_last=True), "-id")
    return list(latest.values_list("reply", flat=True)[:MOST_MATCHES])


@transaction.atomic
def mark_read(*, review_id: int, nurse: User) -> None:
    """A note that has been rewritten since has a new id, and so stays unread."""
    unread = ReplyReview.objects.filter(pk=review_id, unread_by=nurse)
    if review := unread.select_related("reply").first():
        conversation = lock_conversation(review.reply.conversation_id)
        if unread.update(unread_by=None):
            audit.record(actor=nurse, action="read review", target=conversation, detail=str(review))
