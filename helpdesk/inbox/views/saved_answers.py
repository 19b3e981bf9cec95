"""The admin's pages for saved answers: the list, and one form to add or edit."""

from datetime import timedelta
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.models import Reply, SavedAnswer
from helpdesk.inbox.reply_routes import measure_sms
from helpdesk.inbox.saved_answers import PLACEHOLDERS, holding_words, save_answer
from helpdesk.stale_forms import ModelEditForm
from helpdesk.triage.model_cache import current_rules
from helpdesk.ui.templatetags.ui import language_name

PER_PAGE = 50
USES_COUNTED_FOR = timedelta(days=30)


class SavedAnswerForm(ModelEditForm):
    language = forms.CharField(
        max_length=35,
        widget=forms.TextInput({"list": "languages", "autocomplete": "off"}),
        help_text="Choose one of the desk's languages, or type any other's code, such as fr.",
    )

    class Meta:
        model = SavedAnswer
        fields = (
            *("title", "text", "language", "translation_of"),
            *("topics", "suits_baby_loss", "is_active"),
        )
        widgets = {
            "text": forms.Textarea({"rows": 6, "dir": "auto"}),
            "topics": forms.CheckboxSelectMultiple,
        }
        help_texts = {
            "title": "Nurses see this on the answer's button. The mother does not.",
            "text": "These are filled in for each mother: "
            + ", ".join(f"{{{{{name}}}}}" for name in PLACEHOLDERS)
            + ". A nurse must fill in anything else that is in double braces.",
            "translation_of": "Nurses are offered the version in the mother's language.",
            "topics": "It is suggested for messages about these.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        code = self.instance.language
        self.initial["language"] = current_rules().languages.get(code, code)
        original = cast("forms.ModelChoiceField[SavedAnswer]", self.fields["translation_of"])
        original.empty_label = "None: this is the original"

    def clean_text(self) -> str:
        return str(self.cleaned_data["text"]).replace("\r\n", "\n")

    def clean_language(self) -> str:
        return current_rules().language_code(self.cleaned_data["language"])

    def clean_translation_of(self) -> SavedAnswer | None:
        original: SavedAnswer | None = self.cleaned_data["translation_of"]
        answer = self.instance
        if original and answer.pk and (original == answer or answer.translations.exists()):
            raise forms.ValidationError("This answer is the original. Link the others to it.")
        return original


@require_GET
@admin_required
def answer_list(request: HttpRequest) -> HttpResponse:
    words = clean_text(request.GET.get("q", ""))[:100]
    language = clean_text(request.GET.get("language", ""))
    answers = holding_words(SavedAnswer.objects.select_related("translation_of"), words)
    if language:
        answers = answers.filter(language=language)
    in_order = answers.order_by("-is_active", "title", "language", "id")
    page = Paginator(in_order, PER_PAGE).get_page(request.GET.get("page"))
    sent = Reply.objects.filter(
        saved_answer__in=list(page), created_at__gte=timezone.now() - USES_COUNTED_FOR
    )
    uses = dict(sent.values_list("saved_answer").annotate(Count("id")))
    codes = set(SavedAnswer.objects.values_list("language", flat=True))
    context = {
        "page": page,
        "rows": [(each, measure_sms(each.text).parts, uses.get(each.pk, 0)) for each in page],
        "words": words,
        "language": language,
        "languages": sorted(codes, key=lambda code: language_name(code).casefold()),
        "days": USES_COUNTED_FOR.days,
    }
    return render(request, "inbox/saved_answers.html", context)


@require_http_methods(["GET", "POST"])
@admin_required
def edit_answer(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    answer = SavedAnswer() if pk is None else get_object_or_404(SavedAnswer, pk=pk)
    form = SavedAnswerForm(request.POST if request.method == "POST" else None, instance=answer)
    if form.is_valid():
        topics = form.cleaned_data["topics"]
        save_answer(answer=answer, topics=topics, admin=signed_in_user(request))
        messages.success(request, f"Saved “{answer.title}”.")
        return redirect("saved-answers")
    context = {"form": form, "is_new": pk is None, "languages": current_rules().languages.items()}
    return render(request, "inbox/saved_answer.html", context)
