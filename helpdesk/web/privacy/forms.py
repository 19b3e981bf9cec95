from django import forms
from django.http import QueryDict

from helpdesk.inbox.models import Conversation
from helpdesk.inbox.privacy.holdings import newest_message_id
from helpdesk.inbox.privacy.retention import LONGEST_PERIOD
from helpdesk.web.fields import IdField

PERIOD_ADVICE = f"Enter a whole number of days, from 1 to {LONGEST_PERIOD:,}."


class FindForm(forms.Form):
    sender = forms.CharField(
        label="Her number",
        max_length=255,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="Written any way. A former number or a provider's id works too.",
        error_messages={"required": "Enter her number."},
    )


class EraseForm(forms.Form):
    seen = IdField()
    despite_waiting = forms.BooleanField(
        label="Erase her although no nurse has dealt with her last message", required=False
    )
    is_sure = forms.BooleanField(
        label="I understand that this cannot be undone",
        error_messages={"required": "Tick the box to say that you understand."},
    )

    def __init__(self, data: QueryDict | None, conversation: Conversation) -> None:
        super().__init__(data, initial={"seen": newest_message_id(conversation)})
        if not conversation.is_open:
            del self.fields["despite_waiting"]


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep a closed conversation",
        required=False,
        min_value=1,
        max_value=LONGEST_PERIOD,
        help_text="Leave this empty to keep everything.",
        error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), PERIOD_ADVICE),
    )
