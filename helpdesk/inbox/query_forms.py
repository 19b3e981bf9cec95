"""What the address asks of the nurse's screen: the queue's filters, and the open conversation."""

from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from helpdesk.inbox.queue import QueueFilter
from helpdesk.triage.bands import Band
from helpdesk.ui.forms import IdField

SHOW_CHOICES = [
    ("", "All waiting"),
    ("mine", "Mine"),
    ("free", "Unclaimed"),
    ("claimed", "Claimed"),
    ("overdue", "Overdue"),
    ("undelivered", "Reply not delivered"),
    ("live", "Live only"),
    ("backlog", "Imported backlog"),
    ("snoozed", "Snoozed"),
    ("closed", "Closed"),
]


class QueryForm(forms.Form):
    """Optional values from the address. One that makes no sense is left out of `chosen`."""

    def __init__(self, query: QueryDict) -> None:
        # Most addresses give none, and a form copies and cleans every field that it has.
        given = {name: field for name, field in self.base_fields.items() if name in query}
        self.base_fields = given  # type: ignore[misc]
        super().__init__(query)
        self.is_valid()
        self.chosen = {
            name: value for name, value in self.cleaned_data.items() if value not in (None, "")
        }


class FilterForm(QueryForm):
    """The list's filters."""

    q = forms.CharField(required=False, max_length=200)
    show = forms.ChoiceField(required=False, choices=SHOW_CHOICES)
    band = forms.ChoiceField(required=False, choices=[(band.slug, band.slug) for band in Band])
    topic = forms.IntegerField(required=False, min_value=1, max_value=2**31)
    language = forms.CharField(required=False, max_length=35)
    page = forms.IntegerField(required=False, min_value=2, max_value=100_000)

    shows = SHOW_CHOICES

    def query(self, **changes: object) -> str:
        """The filters as the end of an address, so that they survive every action."""
        chosen = {name: value for name, value in {**self.chosen, **changes}.items() if value}
        return f"?{urlencode(chosen)}" if chosen else ""

    def to_filter(self) -> QueueFilter:
        chosen = self.chosen
        return QueueFilter(
            view=chosen.get("show", ""),
            band=Band.from_slug(chosen["band"]) if "band" in chosen else None,
            topic_id=chosen.get("topic"),
            language=chosen.get("language", ""),
            search=chosen.get("q", ""),
        )


class OpenQuery(QueryForm):
    open = IdField()


class PaneQuery(QueryForm):
    """What the address asks of the open conversation, and what the nurse has seen of it.

    Every link and action in the pane carries the `SEEN` fields, so that none of them can count a
    message as seen which the nurse was not shown.
    """

    SEEN = ("seen", "seen_reply", "lead", "opened")

    message = IdField(required=False)
    answer = IdField(required=False)
    again = IdField(required=False)
    find = forms.CharField(required=False, max_length=100)
    whole = forms.IntegerField(required=False, min_value=1, max_value=100_000)
    seen = IdField(required=False)
    seen_reply = IdField(required=False)
    lead = IdField(required=False)  # The message whose labels were on screen.
    opened = IdField(required=False)  # Messages after this one are marked as new.
