from django import forms
from django.http import QueryDict

from helpdesk.accounts.models import User
from helpdesk.web.date_range import DateRangeForm

CHOOSE_SOMEONE = "Choose whose labels to withdraw."


class PersonField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: User) -> str:
        """Two people may share a name."""
        return f"{obj.display_name} ({obj.username})" if obj.display_name else obj.username


class WithdrawalForm(DateRangeForm):
    teacher = PersonField(
        User.objects.all(),
        label="Person",
        empty_label="Choose",
        error_messages={"required": CHOOSE_SOMEONE, "invalid_choice": CHOOSE_SOMEONE},
    )
    field_order = ("teacher", "since", "until")

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query, days=7)
        self.fields["teacher"].required = bool(query)  # An untouched form has no errors.
