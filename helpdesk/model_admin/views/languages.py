"""Adding languages, and changing their packs. Each change to a pack is previewed first."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.background import enqueue_learning
from helpdesk.imports.exporting import CONTENT_TYPES
from helpdesk.imports.packs import export_pack
from helpdesk.model_admin import pack_forms, previews
from helpdesk.model_admin.views.signs import show_preview, word_groups
from helpdesk.triage import language_editing, pack_editing
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Language
from helpdesk.triage.pack_editing import Entry, PackChange, Part
from helpdesk.triage.signs import shipped_packs
from helpdesk.triage.signs.packs import ENGLISH, WORD_LISTS, listing_order
from helpdesk.ui.forms import flashing_refusals, showing_refusals

MESSAGES_PER_PAGE = 20
MOST_LISTED = 300
SECTIONS = {
    "phrases": ("Danger phrases", "Lift a message to a danger sign’s minimum urgency."),
    "groups": ("Word groups", "The words that [baby], [pain] and the like stand for in a phrase."),
    "denials": ("Denial words", "Tell “no bleeding” from “bleeding”."),
    "keywords": ("Opt-out words", "Do what STOP and START do."),
    "replies": ("Short replies", "Yes, no, thank you, and the words that make a question."),
    "spelling": (
        "Common words",
        "Show which language a message is in, and help with misspellings.",
    ),
    "messages": ("Starter messages", "Teach the model before nurses have labelled anything."),
}


@admin_required
def list_languages(request: HttpRequest) -> HttpResponse:
    form = pack_forms.LanguageForm(request.POST or None)
    if form.is_valid():
        with showing_refusals(form):
            admin = signed_in_user(request)
            language = language_editing.add_language(admin=admin, **form.cleaned_data)
            return _done(request, language, "is on")
    signs = [sign for sign in current_rules().signs.values() if sign.is_active]
    languages = sorted(
        Language.objects.all(), key=lambda each: (not each.is_on, listing_order(each.shipped))
    )
    codes = {language.code for language in languages}
    context = {
        "form": form,
        "rows": [(each, sum(each.code in sign.phrases for sign in signs)) for each in languages],
        "signs_in_use": len(signs),
        "signed_off": sum(bool(sign.signed_off_at) for sign in signs),
        "on_offer": [pack for code, pack in shipped_packs().items() if code not in codes],
    }
    return render(request, "model_admin/languages/list.html", context)


@require_POST
@admin_required
def switch_on(request: HttpRequest, code: str) -> HttpResponse:
    """A shipped pack is added, if the desk never had it."""
    if code not in shipped_packs():
        get_object_or_404(Language, code=code)
    with flashing_refusals(request):
        language = language_editing.add_language(code=code, admin=signed_in_user(request))
        return _done(request, language, "is on")
    return redirect("languages")


@admin_required
def switch_off(request: HttpRequest, code: str) -> HttpResponse:
    language = get_object_or_404(Language, code=code)
    if request.method == "POST":
        with flashing_refusals(request):
            language_editing.switch_language(code=code, on=False, admin=signed_in_user(request))
            return _done(request, language, "is switched off")
    if code == ENGLISH or not language.is_on:
        return redirect("language", code)
    record_view(actor=signed_in_user(request), action="preview language pack", target=language)
    preview = previews.preview_switching_off(code, current_rules())
    context = {"language": language, **show_preview(preview)}
    return render(request, "model_admin/languages/switch_off.html", context)


@admin_required
def show_language(request: HttpRequest, code: str) -> HttpResponse:
    language, rules = get_object_or_404(Language, code=code), current_rules()
    entries = pack_editing.list_entries(language, rules)
    counts = Counter(map(_section_of, entries))
    covered = {entry.about for entry in entries if entry.part is Part.PHRASE}
    context = {
        "language": language,
        "is_shipped": code in shipped_packs(),
        "can_switch_off": code != ENGLISH,
        "lapsing": [] if language.is_on else language_editing.signed_off_with(code),
        "sections": [(name, *wording, counts[name]) for name, wording in SECTIONS.items()],
        "uncovered": sum(s.is_active and s.slug not in covered for s in rules.signs.values()),
    }
    return render(request, "model_admin/languages/language.html", context)


@admin_required
def edit(request: HttpRequest, code: str, section: str) -> HttpResponse:
    if section not in SECTIONS:
        raise Http404
    language, rules = get_object_or_404(Language, code=code), current_rules()
    data = request.POST or None
    context: dict[str, Any] = dict(zip(("title", "purpose"), SECTIONS[section], strict=True))
    form: pack_forms.PackForm
    if section == "phrases":
        form = pack_forms.PhrasesForm(data, language=language, rules=rules)
        context["word_groups"] = word_groups()
    elif section == "messages":
        context["search"] = search = request.GET.get("q", "").strip()
        entries = reversed(pack_editing.list_messages(language))  # The admins' own come first.
        found = [entry for entry in entries if search.casefold() in entry.text.casefold()]
        page = Paginator(found, MESSAGES_PER_PAGE).get_page(request.GET.get("page"))
        form = pack_forms.MessagesForm(data, language=language, rules=rules, page=list(page))
        context["page"] = page
    else:
        form = pack_forms.WordsForm(data, language=language, rules=rules, section=section)
    name = "words" if isinstance(form, pack_forms.WordsForm) else section
    return _preview_or_save(request, form, f"model_admin/languages/{name}.html", context)


@admin_required
def upload(request: HttpRequest, code: str) -> HttpResponse:
    language = get_object_or_404(Language, code=code)
    form = pack_forms.SheetForm(request, language=language, rules=current_rules())
    context = {
        "title": "Import a sheet",
        "purpose": "It replaces each sign and list that it names.",
    }
    return _preview_or_save(request, form, "model_admin/languages/import.html", context)


@admin_required
def download(request: HttpRequest, code: str) -> HttpResponse:
    language = get_object_or_404(Language, code=code)
    sheet = export_pack(language=language, rules=current_rules(), admin=signed_in_user(request))
    disposition = content_disposition_header(True, f"pack-{code}-{timezone.localdate()}.xlsx")
    headers = {"Content-Disposition": disposition}
    return HttpResponse(sheet, content_type=CONTENT_TYPES["xlsx"], headers=headers)


def _preview_or_save(
    request: HttpRequest, form: pack_forms.PackForm, template: str, context: dict[str, Any]
) -> HttpResponse:
    """The save button carries the edition previewed, so a later edit is previewed afresh."""
    language, admin = form.language, signed_in_user(request)
    if form.is_valid() and "save" in request.POST:
        change = form.change
        if not change or request.POST["save"] == change.edition:  # A second click changes nothing.
            with showing_refusals(form):
                pack_editing.change_pack(
                    code=language.code, added=change.added, removed=change.removed, admin=admin
                )
                return _done(request, language, "is saved")
    if form.is_valid():
        record_view(actor=admin, action="preview language pack", target=language)
        context |= _preview(form.change) | {"edited_since": "save" in request.POST}
    return render(request, template, {"form": form, "language": language, **context})


def _preview(change: PackChange) -> dict[str, Any]:
    """What is removed comes first, since that is what can lose an emergency."""
    names = {sign.slug: sign.name for sign in change.rules.signs.values()}
    listed = []
    for verb, entries in (("Remove", change.removed), ("Add", change.added)):
        for entry in entries[:MOST_LISTED]:
            if entry.part is Part.MESSAGE:
                about = ", ".join(filter(None, pack_editing.name_labels(entry, change.rules)))
            else:
                about = (
                    WORD_LISTS[entry.about].title if entry.part is Part.WORD else names[entry.about]
                )
            listed.append((verb, entry, about))
    unlisted = len(change.added) + len(change.removed) - len(listed)
    context = {"is_previewed": True, "change": change, "listed": listed, "unlisted": unlisted}
    if change.affects_signs:
        preview, harmed = previews.preview_pack(change)
        context |= show_preview(preview) | {"harmed": harmed}
    return context


def _section_of(entry: Entry) -> str:
    if entry.part is Part.WORD:
        return WORD_LISTS[entry.about].section
    return "messages" if entry.part is Part.MESSAGE else "phrases"


def _done(request: HttpRequest, language: Language, outcome: str) -> HttpResponse:
    enqueue_learning()
    messages.success(request, f"{language} {outcome}. Waiting messages are being checked again.")
    return redirect("language", language.code)
