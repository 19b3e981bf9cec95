"""The Set-up page, and its checklist. A step is ticked by the desk's state, never by a person."""

from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from helpdesk.accounts.access import admin_required
from helpdesk.accounts.models import ApiToken, User
from helpdesk.delivery.paging import can_reach_on_call
from helpdesk.inbox.installation import has_own_answers
from helpdesk.inbox.models import Channel, Desk, Message
from helpdesk.triage.rules import Rules
from helpdesk.ui.navigation import SETTINGS


class Step(NamedTuple):
    title: str
    is_done: bool
    advice: str
    view: str
    """The name of the page where it is done."""


class Checklist(NamedTuple):
    steps: list[Step]

    @property
    def done(self) -> int:
        return sum(step.is_done for step in self.steps)

    @property
    def left(self) -> int:
        return len(self.steps) - self.done


def read_checklist(rules: Rules) -> Checklist:
    signs = [sign for sign in rules.signs.values() if sign.is_active]
    signed = sum(bool(sign.signed_off_at) for sign in signs)
    steps = [
        Step(
            "Choose your country",
            bool(settings.GIVEN_PHONE_REGION or Desk.load("country").country),
            "It sets the time zone, and how phone numbers and dates are read.",
            "country",
        ),
        Step(
            "Add your nurses",
            User.objects.on_staff().count() > 1,
            "Each gets a link with which to choose a password.",
            "admin:accounts_user_changelist",
        ),
        Step(
            "Receive a first message",
            _is_receiving(),
            "Connect a channel, or give your gateway an API token. Then write to the desk.",
            "channels",
        ),
        Step(
            "Put someone on call who can be reached",
            can_reach_on_call(),
            "Until then, nobody is told of an emergency that waits out of hours.",
            "hours",
        ),
        Step(
            "Give the desk its public address",
            bool(settings.PUBLIC_URL),
            "Links in alerts need it. Whoever runs the server sets NURSEDESK_PUBLIC_URL.",
            "hours",
        ),
        Step(
            "Have a clinician sign off the danger signs",
            bool(signs) and signed == len(signs),
            f"The shipped phrases are model-written. Signed off so far: {signed} of {len(signs)}.",
            "signs",
        ),
        Step(
            "Write or import your saved answers",
            has_own_answers(),
            "The shipped ones hold no clinical advice.",
            "saved-answers",
        ),
    ]
    return Checklist(steps)


@require_safe
@admin_required
def set_up(request: HttpRequest) -> HttpResponse:
    """The checklist comes from the context processor, since the header counts its steps too."""
    return render(request, "set_up.html", {"groups": SETTINGS})


def _is_receiving() -> bool:
    has_way_in = (
        Channel.objects.filter(is_active=True).exists()
        or ApiToken.objects.filter(revoked_at=None).exists()
    )
    # Sought from the newest, so that a long imported history is not read first.
    return has_way_in and bool(Message.objects.filter(is_history=False).values("id").last())
