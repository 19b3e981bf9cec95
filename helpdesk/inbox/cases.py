"""The rules of a case: when one opens, its band and its next check.

These are steps of other actions, which hold the conversation's lock. The actions that are only
about a case are in `inbox.case_actions`.
"""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox.events import record_event
from helpdesk.inbox.models import Case, Conversation, Desk, Event
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.bands import Band


def open_cases() -> QuerySet[Case]:
    """The gravest first, and then by when each is to be checked."""
    return Case.objects.filter(closed_at=None).order_by("band", "check_back_at", "id")


_find_open = PreparedFilter(open_cases(), "conversation__in")


def open_case(conversation: Conversation) -> Case | None:
    if conversation.case_band is None:
        return None
    return _find_open.first(conversation.pk)


def default_check_time(band: int) -> datetime:
    desk = Desk.load()
    minutes = desk.emergency_check_minutes if band == Band.EMERGENCY else desk.urgent_check_minutes
    return timezone.now() + timedelta(minutes=minutes)


def follow(conversation: Conversation, nurse: User, band: int, message_id: int | None) -> Case:
    """Open a case at this band, or raise the open one to it. The case becomes this nurse's."""
    case = open_case(conversation)
    if case is None:
        case = Case(conversation=conversation, message_id=message_id, band=band)
        case.check_back_at = default_check_time(band)
        conversation.case_band = band
        record_event(conversation, Event.Kind.CASE_OPENED, nurse, detail=Band(band).label)
    elif band < case.band:
        set_band(conversation, case, nurse, band)
    if not case.pk or case.nurse_id != nurse.pk:
        case.nurse = nurse
        case.save()
    return case


def follow_if_urgent(conversation: Conversation, nurse: User) -> Case | None:
    """A nurse is answering or phoning the mother. Returns her case, if she now has one."""
    if conversation.is_open and conversation.band <= Band.URGENT:
        return follow(conversation, nurse, conversation.band, conversation.lead_message_id)
    if conversation.case_band is not None:
        return follow(conversation, nurse, conversation.case_band, None)
    return None


def set_band(conversation: Conversation, case: Case, nurse: User, band: int) -> None:
    """Raising a case can only bring its check forward."""
    if band == case.band:
        return
    usual = default_check_time(band)
    case.check_back_at = min(case.check_back_at, usual) if band < case.band else usual
    case.band = conversation.case_band = band
    case.save()
    record_event(conversation, Event.Kind.CASE_CHANGED, nurse, detail=f"Now {Band(band).label}")


def set_check(conversation: Conversation, case: Case, at: datetime | None = None) -> None:
    """Set the next check, by default after the desk's usual time. It replaces one that is due."""
    if at and at <= timezone.now():
        raise RefusedError("past", "Choose a check-back time that is still to come.")
    case.check_back_at = at or default_check_time(case.band)
    case.save()
    conversation.check_due_at = None


def postpone_due_check(conversation: Conversation) -> None:
    """A nurse has just dealt with the mother, which counts as the check that was due."""
    case = open_case(conversation)
    if case and (conversation.check_due_at or case.check_back_at <= timezone.now()):
        set_check(conversation, case)


def note_referral(conversation: Conversation, case: Case, nurse: User, place: str) -> None:
    if place != case.referred_to:
        case.referred_to = place
        case.save()
        detail = f"Referred to {place}" if place else "Referral removed"
        record_event(conversation, Event.Kind.CASE_CHANGED, nurse, detail=detail)
