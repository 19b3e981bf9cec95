from django import forms
from django.db.models import BigIntegerField


class IdField(forms.IntegerField):
    widget = forms.HiddenInput

    def __init__(self, *, required: bool = True) -> None:
        super().__init__(min_value=0, max_value=BigIntegerField.MAX_BIGINT, required=required)
