from collections import Counter
from typing import Any, cast
from zoneinfo import available_timezones

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from helpdesk.imports.labels import match_key
from helpdesk.imports.layouts import CHOSEN_FIELDS
from helpdesk.imports.models import Import
from helpdesk.imports.tables import MOST_BYTES, MOST_MEGABYTES, MOST_ROWS, TOO_LARGE
from helpdesk.inbox.models import Channel
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Scheme

NO_CHANNEL = "outbox"
LEAVE_OUT = "-"
FIELD_TITLES = {field: field.capitalize() for field in CHOSEN_FIELDS} | {
    "external_id": "Message id",
    "sent_at": "Date sent",
    "sent_time": "Time, if apart",
    "direction": "In or out",
    "name": "Her name",
}


class UploadForm(forms.Form):
    file = forms.FileField(
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.xls"}),
        help_text=f"CSV, TSV or Excel, up to {MOST_MEGABYTES} MB and {MOST_ROWS:,} rows.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
    )
    destination = forms.ChoiceField(
        label="What is in it?",
        choices={
            "history": "Past messages. Keep them out of the queue, and send nothing.",
            "queue": "Messages that still need an answer. Put them in the queue.",
        },
        widget=forms.RadioSelect,
        error_messages={"required": "Choose whether these messages still need an answer."},
    )

    def clean_file(self) -> "UploadedFile[bytes]":
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        if (file.size or 0) > MOST_BYTES:
            raise forms.ValidationError(TOO_LARGE)
        return file


class ConfirmForm(forms.Form):
    """How to read the file, what its unknown labels are, and which channel carries replies."""

    time_zone = forms.ChoiceField(label="Time zone of its times", required=False)
    sheets = forms.MultipleChoiceField(
        label="Sheets to read", required=False, widget=forms.CheckboxSelectMultiple
    )
    channel = forms.ChoiceField(label="Replies to these messages go by", required=False)
    create_labels = forms.BooleanField(
        label="Create the topics and syndromes that are not matched", required=False
    )

    def __init__(self, data: QueryDict | None, job: Import) -> None:
        self.job, sheets = job, dict(job.preview.get("sheets", ()))
        self.sheets_read = [name for name, is_read in sheets.items() if is_read]
        initial = {**job.columns, "time_zone": job.time_zone, "sheets": self.sheets_read}
        super().__init__(data, initial=initial)
        zones = sorted({*available_timezones(), job.time_zone} - {""})
        self._offer("time_zone", {"": "The usual one", **{zone: zone for zone in zones}})
        self._offer("sheets", {name: name for name in sheets})
        self.channels = {str(each.pk): each for each in Channel.objects.filter(is_active=True)}
        ways = {pk: channel.name for pk, channel in self.channels.items()}
        self._offer("channel", {"": "Choose…", **ways, NO_CHANNEL: "No channel: the API’s outbox"})

        headings = {"": "Not in this file", **{name: name[:40] for name in job.preview["headings"]}}
        for field, title in FIELD_TITLES.items():
            self.fields[field] = forms.ChoiceField(
                label=title,
                choices=headings,
                required=field == "text",
                error_messages={"required": "Choose the column that holds the text."},
            )
        self.unknown_labels, rules = {}, current_rules()
        for number, (scheme, name, row) in enumerate(job.preview.get("unknown_labels", ())):
            self.unknown_labels[f"label_{number}"] = (scheme, name)
            labels = {label.slug: label.name for label in rules.choices(scheme)}
            self.fields[f"label_{number}"] = forms.ChoiceField(
                label=f"{scheme.capitalize()} “{name}”",
                help_text=f"First in row {row}.",
                choices={"": "Not matched", **labels, LEAVE_OUT: "Leave it out"},
                required=False,
            )

    def column_fields(self) -> list[forms.BoundField]:
        return [self[field] for field in FIELD_TITLES]

    def label_fields(self) -> list[forms.BoundField]:
        return [self[field] for field in self.unknown_labels]

    @property
    def can_create_labels(self) -> bool:
        return any(scheme != Scheme.URGENCY for scheme, _ in self.unknown_labels.values())

    @property
    def reading(self) -> dict[str, Any]:
        """The choices that change what the preview shows."""
        chosen = self.cleaned_data
        return {
            "columns": {field: name for field in FIELD_TITLES if (name := chosen.get(field))},
            "sheets": chosen.get("sheets") or self.sheets_read,
            "time_zone": chosen.get("time_zone") or self.job.time_zone,
        }

    @property
    def storing(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        return {
            "create_labels": chosen["create_labels"],
            "channel": None if self.job.as_history else self.channels.get(chosen["channel"]),
            "label_matches": {
                match_key(*label): "" if chosen[field] == LEAVE_OUT else chosen[field]
                for field, label in self.unknown_labels.items()
                if chosen[field]
            },
        }

    @property
    def is_go_ahead(self) -> bool:
        """Only what the admin has seen previewed is imported: other choices are checked first."""
        columns = {field: name for field, name in self.job.columns.items() if field in FIELD_TITLES}
        shown = {"columns": columns, "sheets": self.sheets_read, "time_zone": self.job.time_zone}
        is_sound = not self.job.preview.get("problem_count")
        return "import" in self.data and self.reading == shown and is_sound

    def clean(self) -> dict[str, Any]:
        for name, uses in Counter(self.reading["columns"].values()).items():
            if uses > 1:
                raise forms.ValidationError(f"Choose the column “{name}” only once.")
        if self.errors or not self.is_go_ahead:
            return self.cleaned_data
        if self.channels and not self.job.as_history and not self.cleaned_data["channel"]:
            self.add_error("channel", "Choose how replies reach these mothers.")
        for field, (scheme, name) in self.unknown_labels.items():
            if self.cleaned_data[field] or scheme == self.job.preview.get("optional_scheme"):
                continue
            if scheme == Scheme.URGENCY:
                self.add_error(field, f"Match “{name}” to an urgency, or leave it out.")
            elif not self.cleaned_data["create_labels"]:
                self.add_error(field, f"Match “{name}”, leave it out, or tick to create it.")
        return self.cleaned_data

    def _offer(self, field: str, choices: dict[str, str]) -> None:
        cast(forms.ChoiceField, self.fields[field]).choices = choices


class ExportForm(forms.Form):
    file_format = forms.ChoiceField(choices={"xlsx": "Excel", "csv": "CSV"}, required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    with_replies = forms.BooleanField(
        label="Add the replies",
        required=False,
        help_text="The desk’s and imported ones, with a column for the direction.",
    )
    anonymous = forms.BooleanField(
        label="Leave out who wrote",
        required=False,
        help_text="Numbers and providers’ ids are left out. The words may still name her.",
    )

    def clean_file_format(self) -> str:
        return self.cleaned_data["file_format"] or "csv"

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "Choose a last day on or after the first.")
        return self.cleaned_data


class AnswersForm(forms.Form):
    file = forms.FileField(
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.xls"}),
        help_text="CSV, TSV or Excel, with one answer in each row.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
    )
