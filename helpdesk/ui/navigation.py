"""The header's sections, and the pages in each.

After the nurse's own pages come a lead's three questions: is the queue safe, how is the team doing,
and what do I set up.
"""

from functools import cache
from typing import NamedTuple

from django.urls import reverse

from helpdesk.accounts.models import Role


class Page(NamedTuple):
    name: str
    view: str
    purpose: str = ""
    also: tuple[str, ...] = ()
    """How the addresses of its other pages start, where that is not with its own."""

    @property
    def url(self) -> str:
        return _address(self.view)


class Section(NamedTuple):
    name: str
    pages: tuple[Page, ...]

    @property
    def url(self) -> str:
        return self.pages[0].url


def _alone(page: Page) -> Section:
    return Section(page.name, (page,))


DAILY_WORK = (
    _alone(Page("Queue", "queue", also=("/conversations/", "/acknowledgements/"))),
    _alone(Page("Cases", "cases")),
    _alone(Page("Handover", "handover")),
    _alone(Page("Review", "review")),
)
EARLY_WARNING = Page("Early warning", "surveillance")
SAFETY = Section(
    "Safety",
    (
        Page("Model", "model", also=("/miss-cost/",)),
        Page("Danger signs", "signs"),
        Page("Hours and on call", "hours"),
        EARLY_WARNING,
    ),
)
TEAM = Section(
    "Team",
    (
        Page("Now", "team"),
        Page("Replies", "replies"),
        Page("Complaints", "complaints", also=("/reports/feedback/", "/reports/districts/")),
        Page("Reply times", "reports"),
        Page("Volume", "volume"),
        Page("The month", "month"),
    ),
)
SETTINGS = {
    "People and access": (
        Page("People", "admin:accounts_user_changelist", "Staff, roles and who is on call"),
        Page("Sign-in rules", "admin:accounts_signinrule_changelist", "Who needs two-factor codes"),
        Page("Privacy", "privacy", "Export or erase a mother, and set retention"),
        Page("Audit log", "admin:accounts_auditentry_changelist", "Who did what, and when"),
    ),
    "What nurses work with": (
        Page(
            "Saved answers",
            "saved-answers",
            "Approved wording for replies",
            also=("/files/answers/",),
        ),
        Page("Labels", "labels", "Response targets, topics and syndromes"),
        Page("Languages", "languages", "Which ones the desk reads, and their words"),
    ),
    "Your programme": (
        Page("Country and time zone", "country", "How numbers, dates and times are read"),
        Page("Clinics", "clinics", "Their districts and spellings"),
        Page("Mothers", "mothers", "The register, with due dates and births"),
        Page("Import and export", "files", "Messages, to and from files"),
    ),
    "Connections": (
        Page("Channels", "channels", "WhatsApp and SMS providers"),
        Page("Webhooks", "webhooks", "Tell your platform of opt-outs, losses and outcomes"),
        Page("API tokens", "admin:accounts_apitoken_changelist", "For gateways and other systems"),
        Page("API", "api-docs", "Every call, ready to try"),
    ),
}
SET_UP = Section(
    "Set-up", (Page("Set-up", "set-up"), *(page for group in SETTINGS.values() for page in group))
)
SECTIONS: dict[str, tuple[Section, ...]] = {
    Role.SUPERVISOR: (*DAILY_WORK, SAFETY._replace(pages=(EARLY_WARNING,)), TEAM),
    Role.ADMIN: (*DAILY_WORK, SAFETY, TEAM, SET_UP),
}


class Navigation(NamedTuple):
    """What one person's header offers, and where in it she is."""

    sections: tuple[Section, ...]
    section: Section | None
    page: Page | None
    path: str

    @property
    def links(self) -> list[Section]:
        """Set-up stands apart from these, beside her name."""
        return [section for section in self.sections if section is not SET_UP]

    @property
    def is_in_set_up(self) -> bool:
        return self.section is SET_UP

    @property
    def tabs(self) -> tuple[Page, ...]:
        """Set-up has too many pages for tabs, and lists them on its own page."""
        pages = self.section.pages if self.section and not self.is_in_set_up else ()
        return pages if len(pages) > 1 else ()

    @property
    def way_up(self) -> Page | None:
        """A detail leads back to its page, and a page of Set-up, which has no tabs, to the list.

        In the other sections, a longer address is mostly another view of the same page.
        """
        if not self.page or not (self.is_in_set_up or self.page in SAFETY.pages):
            return None
        if self.path != self.page.url:
            return self.page
        return SET_UP.pages[0] if self.is_in_set_up and self.path != SET_UP.url else None


def locate(path: str, role: str) -> Navigation:
    """The page whose address matches most of the path holds it."""
    sections = SECTIONS.get(role, DAILY_WORK)
    matches = {
        start: (section, page)
        for section in sections
        for page in section.pages
        for start in (page.url, *page.also)
        if path == start or (start != "/" and path.startswith(start))
    }
    section, page = matches.get(max(matches, key=len, default=""), (None, None))
    return Navigation(sections, section, page, path)


@cache
def _address(view: str) -> str:
    return reverse(view)
