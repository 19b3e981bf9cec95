"""A form for each action on a conversation. Its values are the arguments of what it calls."""

from datetime import timedelta
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils import timezone

from helpdesk.accounts.models import User
from helpdesk.inbox.models import Case, Contact, Note, SavedAnswer
from helpdesk.inbox.notes_and_flags import FLAGS
from helpdesk.inbox.replying import LONGEST_REPLY
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import UnknownLabelError
from helpdesk.ui.forms import IdField, PlainSelect

TIME_INPUT = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
CHECK_BACK_MINUTES = {
    30: "in 30 min",
    60: "in 1 h",
    2 * 60: "in 2 h",
    4 * 60: "in 4 h",
    12 * 60: "in 12 h",
    24 * 60: "in 1 day",
    3 * 24 * 60: "in 3 days",
    7 * 24 * 60: "in a week",
}


class ActionForm(forms.Form):
    """The base of the forms that `views.actions` posts to a service function."""

    use_required_attribute = False
    is_in_side_panel = False

    def __init__(self, data: QueryDict | None = None, **kwargs: Any) -> None:
        prefix = type(self).__name__.removesuffix("Form").lower()
        super().__init__(data, auto_id=f"{prefix}-%s", label_suffix="", **kwargs)

    def arguments(self) -> dict[str, Any]:
        return dict(self.cleaned_data)

    def describe(self) -> str:
        """What was done, where the values say it better than the action's own confirmation."""
        return ""

    def require_no_draft(self) -> None:
        if self.data.get("text", "").strip():
            raise forms.ValidationError("Your reply has not been sent.", code="unsent_draft")


class SideForm(ActionForm):
    """A form that folds away beside the thread."""

    is_in_side_panel = True
    action: str
    title: str
    button: str

    @property
    def visible_initial(self) -> dict[str, Any]:
        """All that its visible fields depend on, and so the key that they are cached under."""
        return {k: v for k, v in self.initial.items() if not self.fields[k].widget.is_hidden}


class ChangesForm(SideForm):
    """Saves only the fields that the nurse changed, so it cannot undo a colleague's edit."""

    def __init__(self, data: QueryDict | None, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        for field in self.fields.values():
            field.show_hidden_initial = not field.widget.is_hidden

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


class LabelsForm(ActionForm):
    """Gathers the posted `urgency`, `topic` and `syndrome` into `labels`."""

    def clean(self) -> dict[str, Any]:
        rules = current_rules()
        try:
            self.cleaned_data["labels"] = {
                scheme: rules.find_label(scheme, self.data[scheme])
                for scheme in Scheme.values
                if self.data.get(scheme)
            }
        except UnknownLabelError:
            raise forms.ValidationError("That label has been retired. Choose another.") from None
        return self.cleaned_data


class RelabelForm(LabelsForm):
    message_id = IdField()
    seen = IdField(required=False)

    def describe(self) -> str:
        labels = self.cleaned_data["labels"].items()
        return " ".join(f"{scheme.capitalize()} saved: {label}." for scheme, label in labels)


class LanguageForm(ActionForm):
    message_id = IdField()
    code = forms.CharField(max_length=35)


class UndoForm(ActionForm):
    action_id = IdField()


class CloseForm(LabelsForm):
    seen = IdField()
    lead_id = IdField(required=False)
    reason = forms.CharField(required=False, max_length=200)

    def clean(self) -> dict[str, Any]:
        if self.data.get("needs_choice"):
            raise forms.ValidationError("Choose an urgency before you close: none was suggested.")
        self.require_no_draft()
        return super().clean()


class DraftForm(ActionForm):
    text = forms.CharField(required=False, strip=False, max_length=5 * LONGEST_REPLY)

    def clean_text(self) -> str:
        # Browsers send each line break as two characters, and an SMS pays for both.
        return str(self.cleaned_data["text"]).replace("\r\n", "\n")


class ReplyForm(LabelsForm, DraftForm):
    text = forms.CharField(
        max_length=LONGEST_REPLY, error_messages={"required": "Enter a reply before you send."}
    )
    seen = IdField()
    seen_reply = IdField()
    lead_id = IdField(required=False)
    key = forms.CharField(max_length=64)
    saved_answer = forms.ModelChoiceField(SavedAnswer.objects.all(), required=False)
    despite_warnings = forms.BooleanField(required=False)
    check_back_in = forms.TypedChoiceField(choices=CHECK_BACK_MINUTES, coerce=int, required=False)
    referred_to = forms.CharField(required=False, max_length=200)

    def arguments(self) -> dict[str, Any]:
        values = super().arguments()
        if minutes := values.pop("check_back_in"):
            values["check_back_at"] = timezone.now() + timedelta(minutes=minutes)
        return values


class OutcomeForm(ActionForm):
    outcome = forms.ChoiceField(choices=Case.Outcome)
    seen = IdField()
    note = forms.CharField(required=False, max_length=LONGEST_REPLY)

    def clean(self) -> dict[str, Any]:
        self.require_no_draft()
        return self.cleaned_data

    def describe(self) -> str:
        return f"Case ended: {Case.Outcome(self.cleaned_data['outcome']).label}."


class CaseForm(ChangesForm):
    action, title, button = "case", "Change the case", "Save the case"

    seen = IdField()
    band = forms.TypedChoiceField(label="Follow her as", coerce=int, widget=PlainSelect)
    check_back_at = forms.DateTimeField(label="Check back at", widget=TIME_INPUT)
    referred_to = forms.CharField(required=False, max_length=200)

    def __init__(self, data: QueryDict | None = None, *, case: Case | None, seen: int = 0) -> None:
        initial: dict[str, Any] = {"seen": seen}
        if case:
            to_the_minute = case.check_back_at.replace(second=0, microsecond=0)
            initial |= {"band": case.band, "referred_to": case.referred_to}
            initial["check_back_at"] = timezone.localtime(to_the_minute)
        super().__init__(data, initial=initial)
        bands = sorted({Band.EMERGENCY, Band.URGENT, initial.get("band", Band.URGENT)})
        band_field = cast(forms.ChoiceField, self.fields["band"])
        band_field.choices = [(int(band), current_rules().band_name(band)) for band in bands]

    def arguments(self) -> dict[str, Any]:
        return self.changes() | {"seen": self.cleaned_data["seen"]}


class ReplyIdForm(ActionForm):
    reply_id = IdField()


class ReleaseReplyForm(ReplyIdForm):
    seen = IdField()


class AttachmentIdForm(ActionForm):
    attachment_id = IdField()


class ClaimForm(ActionForm):
    take_over = forms.BooleanField(required=False)


class FlagForm(ActionForm):
    flag = forms.ChoiceField(choices=FLAGS.items())
    raised = forms.BooleanField(required=False)

    def describe(self) -> str:
        change = "Set" if self.cleaned_data["raised"] else "Cleared"
        return f"{change}: {FLAGS[self.cleaned_data['flag']]}."


class NoteForm(SideForm):
    action, title, button = "note", "Add a note or log a call", "Save note"

    text = forms.CharField(
        label="What colleagues should know",
        max_length=LONGEST_REPLY,
        widget=forms.Textarea({"rows": 3}),
        error_messages={"required": "Enter a note before you save."},
    )
    kind = forms.ChoiceField(
        label="Save as",
        widget=PlainSelect,
        choices=[
            ("note", "A private note"),
            ("reached", "A phone call: I spoke to her"),
            ("call", "A phone call: no answer"),
        ],
    )

    def arguments(self) -> dict[str, Any]:
        text, kind = self.cleaned_data["text"], self.cleaned_data["kind"]
        saved_as = Note.Kind.NOTE if kind == "note" else Note.Kind.CALL
        return {"text": text, "kind": saved_as, "reached_her": kind == "reached"}

    def describe(self) -> str:
        return "" if self.cleaned_data["kind"] == "note" else "Call logged."


class SnoozeForm(SideForm):
    action, title, button = "snooze", "Snooze", "Snooze"

    seen = IdField()
    until = forms.DateTimeField(
        initial=lambda: timezone.localtime() + timedelta(hours=2),
        widget=TIME_INPUT,
        error_messages={"required": "Enter when she should come back to the queue."},
    )
    reason = forms.CharField(max_length=200, error_messages={"required": "Say why she can wait."})


class HandOverForm(SideForm):
    action, title, button = "hand_over", "Hand over or escalate", "Hand over"

    colleague = forms.ModelChoiceField(
        User.objects.on_staff(),
        empty_label="Choose",
        widget=PlainSelect,
        error_messages={"required": "Choose a colleague."},
    )
    reason = forms.CharField(required=False, max_length=200)
    escalate = forms.BooleanField(required=False, label="Escalate: they must acknowledge")

    def describe(self) -> str:
        step = "Escalated" if self.cleaned_data["escalate"] else "Handed over"
        return f"{step} to {self.cleaned_data['colleague']}."


class DetailsForm(ChangesForm):
    action, title, button = "details", "Edit her details", "Save details"

    name = forms.CharField(required=False, max_length=150)
    language = forms.ChoiceField(required=False, widget=PlainSelect)
    place = forms.CharField(
        required=False, max_length=150, label="Clinic", widget=forms.TextInput({"list": "clinics"})
    )
    weeks_pregnant = forms.IntegerField(required=False, min_value=1, max_value=43)
    baby_born_on = forms.DateField(
        required=False,
        label="Or her baby's date of birth",
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
    )

    def __init__(self, data: QueryDict | None = None, *, contact: Contact) -> None:
        super().__init__(data, initial={name: getattr(contact, name) for name in self.base_fields})
        languages = {"": "Not known", **current_rules().languages}
        # The page may have been drawn with a language that a colleague has since changed.
        for code in (contact.language, self.data.get("initial-language", "")):
            languages.setdefault(code, code)
        cast(forms.ChoiceField, self.fields["language"]).choices = list(languages.items())

    def clean_baby_born_on(self) -> object:
        born_on = self.cleaned_data["baby_born_on"]
        if born_on and born_on > timezone.localdate():
            raise forms.ValidationError("Enter a date of birth that is today or earlier.")
        return born_on

    def arguments(self) -> dict[str, Any]:
        details = self.changes()
        if details.get("weeks_pregnant"):
            details.setdefault("baby_born_on", None)  # The mother is expecting again.
        return {"details": details}


class TemplateForm(DraftForm):
    seen = IdField()
    key = forms.CharField(max_length=64)
    despite_warnings = forms.BooleanField(required=False)
