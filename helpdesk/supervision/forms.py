from typing import Any

from django import forms
from django.http import QueryDict

from helpdesk.accounts.models import STAFF_ROLES, User
from helpdesk.inbox.models import ReplyReview
from helpdesk.reports.feedback import COMPLAINT, MISTREATMENT
from helpdesk.supervision.complaints import Step
from helpdesk.supervision.replies import SAMPLE, Feed
from helpdesk.ui.forms import DateRangeForm, IdField, OrderedDaysForm, day_field

FEED_VIEWS = {"": "All", SAMPLE: "A sample to review", **dict(ReplyReview.Mark.choices)}
COMPLAINT_KINDS = {
    "": "Both kinds",
    COMPLAINT: "Complaints",
    MISTREATMENT: "Mistreatment",
}
COMPLAINT_DAYS = 84


class FeedForm(OrderedDaysForm):
    q = forms.CharField(
        label="Words in a reply or note", max_length=200, required=False, widget=forms.SearchInput
    )
    nurse = forms.ModelChoiceField(
        User.objects.filter(role__in=STAFF_ROLES), empty_label="Everyone", required=False
    )
    since = day_field("From", required=False)
    until = day_field("To", required=False)
    show = forms.ChoiceField(choices=FEED_VIEWS, required=False, widget=forms.HiddenInput)

    def to_feed(self) -> Feed:
        chosen = dict(self.cleaned_data)
        return Feed(words=chosen.pop("q"), **chosen)


class ReviewForm(forms.Form):
    mark = forms.ChoiceField(choices=ReplyReview.Mark)
    note = forms.CharField(max_length=2_000, required=False)
    replaces = IdField(required=False)


class ComplaintsForm(DateRangeForm):
    kind = forms.ChoiceField(choices=COMPLAINT_KINDS, required=False, widget=forms.HiddenInput)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query, days=COMPLAINT_DAYS)


class StepForm(forms.Form):
    step = forms.ChoiceField(choices=Step)
    note = forms.CharField(max_length=200, required=False)
    take_back = forms.BooleanField(required=False)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("step") == Step.REFERRED and data.get("note") == "" and not data["take_back"]:
            self.add_error("note", "Say who it was referred to.")
        return data
