from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from helpdesk.inbox.queue import QueueFilter
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.signs import LANGUAGES

LANGUAGE_CHOICES = [(code, name) for code, name in LANGUAGES.items() if code != "sms"]
SHOW_CHOICES = [
    ("", "All waiting"),
    ("mine", "Mine"),
    ("free", "Unclaimed"),
    ("claimed", "Claimed"),
    ("overdue", "Overdue"),
    ("undelivered", "Reply not delivered"),
    ("snoozed", "Snoozed"),
    ("closed", "Closed"),
]


class FilterForm(forms.Form):
    """The list's filters, from the address. One that makes no sense is left out."""

    q = forms.CharField(required=False, max_length=200)
    show = forms.ChoiceField(required=False, choices=SHOW_CHOICES)
    band = forms.ChoiceField(required=False, choices=[(band.slug, band.slug) for band in Band])
    topic = forms.IntegerField(required=False, min_value=1, max_value=2**31)
    language = forms.ChoiceField(required=False, choices=LANGUAGE_CHOICES)
    page = forms.IntegerField(required=False, min_value=2, max_value=100_000)

    def __init__(self, query: QueryDict, rules: Rules) -> None:
        super().__init__(query)
        self.is_valid()
        self.chosen = {name: value for name, value in self.cleaned_data.items() if value}
        self.topics = rules.choices(Scheme.TOPIC)
        self.shows, self.languages = SHOW_CHOICES, LANGUAGE_CHOICES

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
