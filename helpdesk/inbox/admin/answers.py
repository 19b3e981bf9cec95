from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from helpdesk.accounts import audit
from helpdesk.accounts.access import signed_in_user
from helpdesk.inbox.models import SavedAnswer
from helpdesk.inbox.shift.sms import measure_sms


class AnswerForm(forms.ModelForm[SavedAnswer]):
    def clean_text(self) -> str:
        return str(self.cleaned_data["text"]).replace("\r\n", "\n")

    def clean_language(self) -> str:
        return str(self.cleaned_data["language"]).lower()

    def clean_translation_of(self) -> SavedAnswer | None:
        original: SavedAnswer | None = self.cleaned_data["translation_of"]
        answer = self.instance
        if original and answer.pk and (original == answer or answer.translations.exists()):
            raise forms.ValidationError("This answer is the original. Link the others to it.")
        return original


@admin.register(SavedAnswer)
class SavedAnswerAdmin(admin.ModelAdmin[SavedAnswer]):
    form = AnswerForm
    list_display = ["title", "language", "sms_parts", "suits_baby_loss", "is_active"]
    list_filter = ["language", "is_active"]
    search_fields = ["title", "text"]
    show_facets = admin.ShowFacets.NEVER

    @admin.display(description="SMS parts")
    def sms_parts(self, answer: SavedAnswer) -> int:
        return measure_sms(answer.text).parts

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return db_field.formfield(widget=forms.CheckboxSelectMultiple)

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False  # Replies refer to it. Stop offering it instead.

    def save_model(self, request: HttpRequest, obj: SavedAnswer, form: Any, change: bool) -> None:
        obj.save()
        action = "edit saved answer" if change else "add saved answer"
        audit.record(actor=signed_in_user(request), action=action, target=obj, detail=str(obj))
