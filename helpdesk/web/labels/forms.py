from typing import Any

from django import forms

from helpdesk.triage.bands import FLOOR_CHOICES, URGENCIES, Band
from helpdesk.triage.label_editing import LONGEST_TARGET_MINUTES
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.rules import Rules


def name_field() -> forms.CharField:
    return forms.CharField(
        label="Name", max_length=60, error_messages={"required": "Enter a name."}
    )


class LabelForm(forms.Form):
    name = name_field()
    description = forms.CharField(
        required=False,
        max_length=300,
        widget=forms.Textarea({"rows": 2}),
        help_text="Optional. Say what belongs here, so that all nurses choose alike.",
    )

    def __init__(self, *args: Any, scheme: str, rules: Rules, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if scheme == Scheme.TOPIC:
            floors = [(band, f"At least {rules.band_name(band)}") for band, _ in FLOOR_CHOICES]
            self.fields["minimum_band"] = forms.TypedChoiceField(
                label="Minimum urgency",
                choices=[("", "None"), *floors[::-1]],
                coerce=int,
                empty_value=None,
                required=False,
                widget=forms.RadioSelect,
                help_text="It applies when a nurse chooses the topic, or the model finds it likely."
                " A nurse can still choose a lower urgency.",
            )


class MoveForm(forms.Form):
    places = forms.TypedChoiceField(choices=[(-1, "up"), (1, "down")], coerce=int)


class MergeForm(forms.Form):
    def __init__(self, *args: Any, label: Label, rules: Rules, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        others = [(each.pk, each.name) for each in rules.choices(label.scheme) if each != label]
        choose = f"Choose a {label.scheme} that is still in use."
        self.fields["into"] = forms.TypedChoiceField(
            label="Merge into",
            choices=[("", f"Choose a {label.scheme}"), *others],
            coerce=lambda pk: rules.labels[int(pk)],
            error_messages={"required": choose, "invalid_choice": choose},
        )


class UrgenciesForm(forms.Form):
    def __init__(self, *args: Any, rules: Rules, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        enter = f"Enter a target in whole minutes, from 1 to {LONGEST_TARGET_MINUTES:,} (30 days)."
        for band in Band:
            if band in URGENCIES:
                self.fields[f"{band.slug}_name"] = name_field()
                self.initial[f"{band.slug}_name"] = rules.band_name(band)
            self.fields[f"{band.slug}_minutes"] = forms.IntegerField(
                label="Target in minutes",
                min_value=1,
                max_value=LONGEST_TARGET_MINUTES,
                error_messages=dict.fromkeys(
                    ("required", "invalid", "min_value", "max_value"), enter
                ),
            )
            self.initial[f"{band.slug}_minutes"] = int(rules.targets[band].total_seconds()) // 60

    def fields_of(self, band: Band) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(band.slug)]

    def arguments(self) -> dict[str, Any]:
        return {
            "names": {band: self.cleaned_data[f"{band.slug}_name"] for band in URGENCIES},
            "minutes": {band: self.cleaned_data[f"{band.slug}_minutes"] for band in Band},
        }
