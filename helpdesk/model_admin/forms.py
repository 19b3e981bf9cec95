"""The forms for labels, the cost of a miss, danger signs and withdrawals."""

from typing import Any

from django import forms
from django.http import QueryDict

from helpdesk.accounts.models import User
from helpdesk.model_admin.miss_costs import list_settings
from helpdesk.stale_forms import EditForm
from helpdesk.triage.bands import FLOOR_CHOICES, URGENCIES, Band
from helpdesk.triage.label_editing import LONGEST_TARGET_MINUTES
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import DangerSign, Label, Language, Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.sign_editing import MOST_LINES, SignDraft, check_draft
from helpdesk.triage.signs.phrases import MAX_PHRASE_LENGTH
from helpdesk.triage.starter.upgrading import Difference, SignUpdate
from helpdesk.ui.forms import DateRangeForm

LONGEST_SENTENCE = 2_000
MOST_ROWS = 16
CHOOSE_SOMEONE = "Choose whose labels to withdraw."
CHOOSE_A_SETTING = "Choose one of the settings."


def name_field() -> forms.CharField:
    return forms.CharField(
        label="Name", max_length=60, error_messages={"required": "Enter a name."}
    )


class LabelForm(EditForm):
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


class UrgenciesForm(EditForm):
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


class MissCostForm(EditForm):
    miss_cost = forms.TypedChoiceField(
        label="Cost of a miss",
        choices=lambda: [(cost, cost) for cost in list_settings(current_rules())],
        coerce=int,
        error_messages={"required": CHOOSE_A_SETTING, "invalid_choice": CHOOSE_A_SETTING},
    )


class LinesField(forms.CharField):
    """A list of strings, typed one to a line."""

    def __init__(self, *, label: str, help_text: str = "") -> None:
        super().__init__(
            label=label,
            help_text=help_text,
            required=False,
            max_length=MOST_LINES * MAX_PHRASE_LENGTH,
            widget=forms.Textarea(
                {"spellcheck": "false", "autocapitalize": "off", "class": "lines"}
            ),
        )

    def prepare_value(self, value: list[str] | str | None) -> str:
        return "\n".join(value) if isinstance(value, list) else value or ""

    def clean(self, value: str | None) -> list[str]:
        lines = (" ".join(line.split()) for line in super().clean(value).splitlines())
        return list(filter(None, lines))


class SignForm(EditForm):
    name = forms.CharField(
        max_length=80,
        help_text="Nurses see this on the row.",
        error_messages={"required": "Enter a name."},
    )
    group = forms.ChoiceField(label="About", choices=DangerSign.Group.choices)
    minimum_band = forms.TypedChoiceField(label="Minimum urgency", coerce=int)
    flag = forms.ChoiceField(
        label="Warning for nurses", required=False, choices=[("", "None"), *DangerSign.Flag.choices]
    )
    stage_minimums = LinesField(
        label="Minimum by stage (optional)",
        help_text="One to a line, such as “pregnant 20 to 36 weeks: Emergency”, “baby under 2"
        " months: Emergency”, “baby from 1 year: Urgent” or “not pregnant: Needs a look”.",
    )
    keeps_minimum = forms.BooleanField(
        label="Keep the minimum even when it is told as past, in general or as hearsay",
        required=False,
    )
    exceptions = LinesField(
        label="Exceptions",
        help_text="Look-alikes, such as “blood test”. Their words must stand side by side.",
    )
    sentence = forms.CharField(
        label="A sentence to try (optional)", required=False, max_length=LONGEST_SENTENCE
    )

    def __init__(self, data: QueryDict | None, *, sign: DangerSign | None, rules: Rules) -> None:
        initial: dict[str, Any] = {"minimum_band": Band.URGENT}
        if sign:
            initial = {name: getattr(sign, name, None) for name in self.base_fields}
            initial |= sign.phrases
        super().__init__(data, initial=initial)
        self.sign, self._languages = sign, rules.phrase_languages
        bands = [(band, rules.band_name(band)) for band, _ in FLOOR_CHOICES]
        self.fields["minimum_band"].choices = bands  # type: ignore[attr-defined]
        for code, language in self._languages.items():
            self.fields[code] = LinesField(label=f"{language} phrases")
        for name in (*self._languages, "exceptions", "stage_minimums"):
            rows = len(self[name].value().splitlines()) + 2
            self.fields[name].widget.attrs["rows"] = min(max(rows, 3), MOST_ROWS)

    def also_shown(self) -> dict[str, object]:
        return {"the sign-off": self.sign.signed_off_at} if self.sign else {}

    @property
    def languages(self) -> list[tuple[str, forms.BoundField, int]]:
        """Each language's name, its field and how many lines it has."""
        return [
            (language, self[code], len(self[code].value().splitlines()))
            for code, language in self._languages.items()
        ]

    @property
    def draft(self) -> SignDraft:
        data = self.cleaned_data
        # A language that is switched off has no field, and keeps its phrases.
        phrases = (self.sign.phrases if self.sign else {}) | {c: data[c] for c in self._languages}
        return SignDraft(
            name=" ".join(data["name"].split()),
            group=data["group"],
            minimum_band=data["minimum_band"],
            flag=data["flag"],
            phrases={code: lines for code, lines in phrases.items() if lines},
            exceptions=data["exceptions"],
            stage_minimums=data["stage_minimums"],
            keeps_minimum=data["keeps_minimum"],
        )

    def clean(self) -> None:
        if not self.errors:
            check_draft(self.draft, sign_id=self.sign.pk if self.sign else None)


class SentenceForm(forms.Form):
    sentence = forms.CharField(
        label="What a mother might write",
        max_length=LONGEST_SENTENCE,
        error_messages={"required": "Enter a sentence to try."},
    )


class SignPageForm(EditForm):
    """For a button that acts on a sign and its sign-off as the page showed them."""

    def __init__(self, data: QueryDict | None, *, sign: DangerSign) -> None:
        super().__init__(data)
        self.sign = sign

    def also_shown(self) -> dict[str, object]:
        sign = self.sign
        return {"the sign": SignDraft.of(sign).edition, "the sign-off": sign.signed_off_by}


class SignOffForm(SignPageForm):
    clinician = forms.CharField(
        label="Clinician’s name and role",
        max_length=150,
        error_messages={"required": "Enter the clinician’s name."},
    )

    def also_shown(self) -> dict[str, object]:
        shown = super().also_shown()
        if self.sign.signed_off_by and self.sign.signed_off_by == self.data.get("clinician"):
            del shown["the sign-off"]  # A double click.
        return shown


class UpdateForm(forms.Form):
    """Which differences from the shipped sign to accept, by their places in the list."""

    accepted = forms.TypedMultipleChoiceField(coerce=int, required=False)
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, *, update: SignUpdate) -> None:
        super().__init__(data, initial={"seen": update.edition})
        self.differences = update.differences()
        choices = [(number, number) for number in range(len(self.differences))]
        self.fields["accepted"].choices = choices  # type: ignore[attr-defined]

    @property
    def ticked(self) -> list[Difference]:
        if self.is_valid():
            return [self.differences[number] for number in self.cleaned_data["accepted"]]
        return [each for each in self.differences if not each.is_desks_own]

    @property
    def rows(self) -> list[tuple[int, Difference, str, bool]]:
        names = (
            dict(Language.objects.values_list("code", "name")) | current_rules().phrase_languages
        )
        parts, ticked = {code: f"{name} phrase" for code, name in names.items()}, self.ticked
        return [
            (number, each, parts.get(each.part, each.part), each in ticked)
            for number, each in enumerate(self.differences)
        ]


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
