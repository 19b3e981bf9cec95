from django import forms
from django.http import QueryDict

from helpdesk.triage.models import Label
from helpdesk.web.fields import IdField


class AnswerForm(forms.Form):
    """One press of a button: a label, a pass (no label), or an undo."""

    message = IdField(required=False)
    was = IdField(required=False)
    undo = IdField(required=False)

    def __init__(self, data: QueryDict, *, scheme: str) -> None:
        super().__init__(data)
        labels = Label.objects.filter(scheme=scheme, is_retired=False)
        self.fields["label"] = forms.ModelChoiceField(labels, required=False)


class OlderForm(forms.Form):
    before = IdField(required=False)
