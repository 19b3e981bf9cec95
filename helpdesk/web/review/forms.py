from django import forms
from django.http import QueryDict

from helpdesk.triage.models import Label


def id_field() -> forms.IntegerField:
    return forms.IntegerField(min_value=1, max_value=2**63 - 1, required=False)


class AnswerForm(forms.Form):
    """One press of a button: a label, a pass (no label), or an undo."""

    message = id_field()
    was = id_field()
    undo = id_field()

    def __init__(self, data: QueryDict, *, scheme: str) -> None:
        super().__init__(data)
        labels = Label.objects.filter(scheme=scheme, is_retired=False)
        self.fields["label"] = forms.ModelChoiceField(labels, required=False)


class OlderForm(forms.Form):
    before = id_field()
