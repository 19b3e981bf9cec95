"""Recording what a nurse's action changed, so that `inbox.undo` can take back just that."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db.models import Max, Model
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.cases import open_case
from helpdesk.inbox.models import Action, Conversation, Decision
from helpdesk.inbox.ranking import PLACE_FIELDS

# An undo ranks the row afresh, so the ranking is not recorded, and nor is the bookkeeping.
NOT_RECORDED = {*PLACE_FIELDS, "revision", "is_settled", "last_message_id", "last_activity_at"}


@contextmanager
def undoable(conversation: Conversation, nurse: User, kind: Action.Kind) -> Iterator[None]:
    """Make what happens inside the one action that Undo offers. The caller holds the lock."""
    decisions = Decision.objects.filter(message__conversation=conversation)
    last_decision = decisions.aggregate(last=Max("id", default=0))["last"]
    last_wait = conversation.waits.aggregate(last=Max("id", default=0))["last"]
    row_before, case = snapshot(conversation), open_case(conversation)
    case_before, began_at = snapshot(case) if case else {}, timezone.now()

    yield

    case = conversation.cases.get(pk=case.pk) if case else open_case(conversation)
    action = Action(
        conversation=conversation,
        nurse=nurse,
        kind=kind,
        made_at=began_at,
        seen=conversation.last_message_id or 0,
        row_changes={
            name: [row_before[name], value]
            for name, value in snapshot(conversation).items()
            if value != row_before[name] and name not in NOT_RECORDED
        },
        decision_ids=list(decisions.filter(pk__gt=last_decision).values_list("id", flat=True)),
        wait=conversation.waits.filter(pk__gt=last_wait).first(),
        case=case,
        case_before=case_before,
    )
    is_case_changed = case and snapshot(case) != case_before
    if action.row_changes or action.decision_ids or is_case_changed:
        end_undo(conversation)
        action.save()


def end_undo(conversation: Conversation) -> None:
    """Call when something happens that builds on the last action, such as a reply."""
    conversation.actions.all().delete()


def snapshot(record: Model) -> dict[str, Any]:
    """Its fields as JSON can hold them. Django's own encoder would drop the microseconds."""
    values = {each.attname: getattr(record, each.attname) for each in record._meta.concrete_fields}
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
    }


def restore(record: Model, values: dict[str, Any]) -> None:
    for field in record._meta.concrete_fields:
        if field.attname in values:
            setattr(record, field.attname, field.to_python(values[field.attname]))
