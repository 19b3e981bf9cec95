"""Taking back a nurse's last action, from what `inbox.undo_log` recorded of it."""

from datetime import timedelta

from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.claims import require_free, require_not_lowered
from helpdesk.inbox.closing import leave_queue, take_back_wait
from helpdesk.inbox.events import Change, announce, record_event
from helpdesk.inbox.labelling import revert_decision
from helpdesk.inbox.languages import revert_correction
from helpdesk.inbox.locking import locked_conversation
from helpdesk.inbox.models import Action, Conversation, Decision, Event
from helpdesk.inbox.ranking import raise_flags
from helpdesk.inbox.rescoring import rerank
from helpdesk.inbox.undo_log import end_undo, restore, snapshot
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.model_cache import current_assessor

OFFERED_FOR = timedelta(hours=1)
Status = Conversation.Status

_find_actions = PreparedFilter(Action.objects.order_by("id"), "conversation__in")


def last_action(conversation: Conversation, nurse: User) -> Action | None:
    """What this nurse can undo here. A later action, reply or call by anyone ends the offer."""
    since, actions = timezone.now() - OFFERED_FOR, _find_actions([conversation.pk])
    return next((a for a in actions if a.nurse_id == nurse.pk and a.made_at >= since), None)


def undo_action(*, conversation_id: int, nurse: User, action_id: int) -> bool:
    """Returns False, and changes nothing, if the action is already undone or was overtaken."""
    assessor = current_assessor()
    with locked_conversation(conversation_id) as conversation:
        action = conversation.actions.filter(pk=action_id, nurse=nurse).first()
        if action is None:
            return False
        if action.wait:
            require_free(conversation, nurse)
        end_undo(conversation)
        band_before = conversation.band

        conversation.second_looks.filter(nurse=nurse, made_at__gte=action.made_at).delete()
        _restore_row(conversation, action)
        _restore_case(conversation, action)
        if action.wait:
            take_back_wait(conversation, action.wait)
        for decision in Decision.objects.filter(pk__in=action.decision_ids).order_by("-id"):
            revert_decision(conversation, decision, nurse, assessor)
        if action.language_before:
            revert_correction(conversation, action.language_before)
        since = conversation.messages.filter(pk__gt=action.seen, is_waiting=True)
        for message in since:
            raise_flags(conversation, message.signs, [message], assessor.rules)
        if conversation.case_band is not None:
            since.update(is_follow_up=True)
        rerank(conversation, assessor)
        if not action.wait:
            require_not_lowered(conversation, nurse, band_before)
        if not conversation.waiting_since:  # Only a check on the undone case was waiting.
            leave_queue(conversation)
        if conversation.status != Status.SNOOZED:
            conversation.snoozed_until = None
        record_event(conversation, Event.Kind.UNDONE, nurse, detail=action.get_kind_display())
        return True


def _restore_row(conversation: Conversation, action: Action) -> None:
    """A field that something else has changed since is left as it now is."""
    now, changes = snapshot(conversation), action.row_changes.items()
    restore(conversation, {name: old for name, (old, new) in changes if now.get(name) == new})


def _restore_case(conversation: Conversation, action: Action) -> None:
    if action.case and action.case_before:
        if action.case.outcome and not action.case_before["outcome"]:
            announce(conversation, Change.CASE_REOPENED, action.case)
        undone_check = action.case.check_back_at
        restore(action.case, action.case_before)
        action.case.save()
        if conversation.check_due_at == undone_check != action.case.check_back_at:
            conversation.check_due_at = None  # The check that the action set has come due since.
    elif action.case:
        action.case.delete()
        conversation.check_due_at = None
