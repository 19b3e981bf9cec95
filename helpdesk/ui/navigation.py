"""The header's links."""

from functools import cache
from typing import NamedTuple

from django.urls import reverse

FOR_NURSES = (
    ("Queue", "queue"),
    ("Cases", "cases"),
    ("Handover", "handover"),
    ("Review", "review"),
)
FOR_SUPERVISORS = (("Team", "team"), ("Reports", "reports"), ("Early warning", "surveillance"))
FOR_ADMINS = (("Model", "model"),)
MANAGE = (
    ("Labels", "labels"),
    ("Danger signs", "signs"),
    ("Languages", "languages"),
    ("Cost of a miss", "miss-cost"),
    ("Saved answers", "saved-answers"),
    ("Hours and on call", "hours"),
    ("Country and time zone", "country"),
    ("Channels", "channels"),
    ("Webhooks", "webhooks"),
    ("Mothers", "mothers"),
    ("Clinics", "clinics"),
    ("Import and export", "files"),
    ("Privacy", "privacy"),
    ("People", "admin:accounts_user_changelist"),
    ("Sign-in rules", "admin:accounts_signinrule_changelist"),
    ("API tokens", "admin:accounts_apitoken_changelist"),
    ("Audit log", "admin:accounts_auditentry_changelist"),
    ("API", "api-docs"),
)


class Link(NamedTuple):
    name: str
    url: str


@cache
def links(entries: tuple[tuple[str, str], ...]) -> list[Link]:
    return [Link(name, reverse(view)) for name, view in entries]


def current(path: str, among: list[Link]) -> Link | None:
    """The link whose section holds this page."""
    if path == "/" or path.startswith("/conversations/"):
        return among[0]
    return next((link for link in among[1:] if path.startswith(link.url)), None)
