from typing import Any

from django import forms
from django.http import QueryDict

from helpdesk.channels import PROVIDERS
from helpdesk.channels.settings import Setting
from helpdesk.inbox.models import Channel


class ChannelForm(forms.Form):
    """One field for each of the provider's settings. No secret is ever put back in the page."""

    use_required_attribute = False

    name = forms.CharField(
        help_text="As nurses will see it.", error_messages={"required": "Enter a name."}
    )

    def __init__(self, data: QueryDict | None, *, channel: Channel) -> None:
        super().__init__(data, initial={"name": channel.name})
        self.settings = PROVIDERS[channel.kind].fields
        for setting in self.settings:
            self.fields[setting.name] = _field(setting, channel.settings.get(setting.name, ""))
        if channel.pk:
            self.fields["is_active"] = forms.BooleanField(
                label="Switched on",
                help_text="While it is off, its calls are refused and no reply goes out.",
                initial=channel.is_active,
                required=False,
            )
            self.fields["renew_address"] = forms.BooleanField(
                label="Give it a new webhook address",
                help_text="The old one stops working at once.",
                required=False,
            )

    def arguments(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        return {"settings": {each.name: values.pop(each.name) for each in self.settings}, **values}


def _field(setting: Setting, saved: str) -> forms.CharField:
    field = forms.CharField(label=setting.label, help_text=setting.hint, required=False)
    if not setting.is_secret:
        field.initial = saved or setting.default
        return field
    field.widget = forms.PasswordInput({"autocomplete": "new-password"})
    if saved:
        field.help_text = "Saved. Leave empty to keep it."
    return field
