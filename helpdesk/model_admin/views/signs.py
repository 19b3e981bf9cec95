"""Reading, trying, signing off and changing danger signs. Each change is previewed first."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.background import enqueue_learning
from helpdesk.model_admin.forms import SentenceForm, SignForm, SignOffForm, SignPageForm, UpdateForm
from helpdesk.model_admin.previews import Match, SignPreview, preview_sign
from helpdesk.triage import sign_editing
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import DangerSign
from helpdesk.triage.prediction import give_reasons
from helpdesk.triage.sign_editing import SignDraft, lapses_sign_off, record_sign_off
from helpdesk.triage.signs.packs import GROUPS
from helpdesk.triage.starter.upgrading import decide_update, waiting_updates
from helpdesk.ui.forms import flashing_refusals, showing_refusals
from helpdesk.ui.highlights import excerpt, highlight, sign_spans

MOST_SHOWN = 10
EXCERPT_LENGTH = 200


@admin_required
def list_signs(request: HttpRequest) -> HttpResponse:
    """A sentence is tried by POST, which keeps it out of addresses and browser history."""
    rules, form = current_rules(), SentenceForm(request.POST or None)
    signs = list(rules.signs.values())
    rows = [
        (sign, sum(len(sign.phrases.get(c, ())) for c in rules.phrase_languages)) for sign in signs
    ]
    in_use = [sign for sign in signs if sign.is_active]
    context = {
        "form": form,
        "groups": [
            (group.label, [(sign, count) for sign, count in rows if sign.group == group])
            for group in DangerSign.Group
        ],
        "updates": waiting_updates(signs).values(),
        "in_use": len(in_use),
        "unreviewed": sum(not sign.signed_off_at for sign in in_use),
    }
    if form.is_valid():
        sentence = form.cleaned_data["sentence"]
        assessor = current_assessor()
        assessment = assessor.assess([sentence])[0]
        context["band"] = assessment.band
        context["reasons"] = give_reasons(sentence, assessment, assessor)
        context["tried"] = highlight(sentence, sign_spans(sentence, rules))
        floors = (rules.weigh_sign(each, assessment.stages) for each in rules.find_signs(sentence))
        context["fired"] = [(floor.sign, floor.band) for floor in floors]
    return render(request, "model_admin/signs/list.html", context)


@admin_required
def show_sign(request: HttpRequest, pk: int) -> HttpResponse:
    sign = get_object_or_404(DangerSign, pk=pk)
    form = SignOffForm(request.POST or None, sign=sign)
    if form.is_valid():
        with showing_refusals(form):
            seen, admin = SignDraft.of(sign).edition, signed_in_user(request)
            record_sign_off(sign_id=pk, seen=seen, admin=admin, **form.cleaned_data)
            messages.success(request, f"Sign-off recorded for “{sign}”.")
            return redirect("sign", pk)
    languages = current_rules().phrase_languages.items()
    context = {
        "form": form,
        "sign": sign,
        "has_update": pk in waiting_updates(list(DangerSign.objects.all())),
        "word_groups": word_groups(),
        "languages": [(name, sign.phrases.get(code, [])) for code, name in languages],
    }
    return render(request, "model_admin/signs/sign.html", context)


@admin_required
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    sign = None if pk is None else get_object_or_404(DangerSign, pk=pk)
    form = SignForm(request.POST or None, sign=sign, rules=current_rules())
    # The save button carries the edition previewed, so a later edit is previewed afresh.
    if form.is_valid() and request.POST.get("save") == form.draft.edition:
        draft, admin = form.draft, signed_in_user(request)
        with showing_refusals(form):
            if sign is None:
                return _done(request, sign_editing.add_sign(draft=draft, admin=admin), "added")
            seen = SignDraft.of(sign).edition
            sign = sign_editing.edit_sign(sign_id=sign.pk, draft=draft, seen=seen, admin=admin)
            return _done(request, sign, "saved")
    context: dict[str, Any] = {"form": form, "sign": sign, "word_groups": word_groups()}
    if form.is_valid():
        context |= _preview(request, sign, form.draft, form.cleaned_data["sentence"])
        context["edited_since"] = "save" in request.POST
        context["lapses"] = (
            sign and sign.signed_off_at and lapses_sign_off(SignDraft.of(sign), form.draft)
        )
    return render(request, "model_admin/signs/edit.html", context)


@admin_required
def update(request: HttpRequest, pk: int) -> HttpResponse:
    """How the shipped sign differs from the desk's, to accept or decline."""
    sign = get_object_or_404(DangerSign, pk=pk)
    waiting = waiting_updates(list(DangerSign.objects.all())).get(pk)
    if waiting is None:
        messages.info(request, f"“{sign}” has no update waiting.")
        return redirect("sign", pk)
    if request.POST and request.POST.get("seen") != waiting.edition:
        messages.error(request, f"Someone changed “{sign}” meanwhile. Check the changes again.")
        return redirect("update-sign", pk)
    form, action = UpdateForm(request.POST or None, update=waiting), request.POST.get("action")
    if form.is_valid() and action in ("accept", "decline"):
        accepted = form.ticked if action == "accept" else []
        with showing_refusals(form):
            decide_update(update=waiting, accepted=accepted, admin=signed_in_user(request))
            if accepted:
                return _done(request, sign, "updated")
            messages.success(request, f"Update declined. “{sign}” is unchanged.")
            return redirect("sign", pk)
    context = {"form": form, "sign": sign, **_preview(request, sign, waiting.merge(form.ticked))}
    return render(request, "model_admin/signs/update.html", context)


@admin_required
def switch_off(request: HttpRequest, pk: int) -> HttpResponse:
    sign = get_object_or_404(DangerSign, pk=pk)
    if request.method == "POST":
        sign_editing.switch_sign(sign_id=pk, on=False, admin=signed_in_user(request))
        return _done(request, sign, "switched off")
    if not sign.is_active:
        return redirect("sign", pk)
    context = {"sign": sign, **_preview(request, sign, None)}
    return render(request, "model_admin/signs/switch_off.html", context)


@require_POST
@admin_required
def switch_on(request: HttpRequest, pk: int) -> HttpResponse:
    sign = get_object_or_404(DangerSign, pk=pk)
    with flashing_refusals(request):
        sign_editing.switch_sign(sign_id=pk, on=True, admin=signed_in_user(request))
        return _done(request, sign, "switched on")
    return redirect("sign", pk)


@require_POST
@admin_required
def withdraw_sign_off(request: HttpRequest, pk: int) -> HttpResponse:
    sign = get_object_or_404(DangerSign, pk=pk)
    form = SignPageForm(request.POST, sign=sign)
    if sign.signed_off_at and not form.is_valid():
        messages.error(request, " ".join(map(str, form.non_field_errors())))
        return redirect("sign", pk)
    sign_editing.withdraw_sign_off(sign_id=pk, admin=signed_in_user(request))
    messages.success(request, f"Sign-off withdrawn for “{sign}”.")
    return redirect("sign", pk)


def word_groups() -> list[tuple[str, str, list[str]]]:
    lexicon = current_rules().packs.every
    return [(name, meaning, sorted(lexicon[name])) for name, meaning in GROUPS.items()]


def _preview(
    request: HttpRequest, sign: DangerSign | None, draft: SignDraft | None, sentence: str = ""
) -> dict[str, Any]:
    record_view(actor=signed_in_user(request), action="preview danger sign", target=sign)
    rules, sign_id = current_rules(), sign.pk if sign else None
    preview = preview_sign(sign_id=sign_id, draft=draft, rules=rules, sentence=sentence)
    return {"tried": highlight(sentence, preview.sentence_spans), **show_preview(preview)}


def show_preview(preview: SignPreview) -> dict[str, Any]:
    """What signs/preview.html needs."""
    return {
        "preview": preview,
        "gained": _show(preview.gained),
        "lost": _show(preview.lost),
        "raised": _show(preview.raised),
        "lowered": _show(preview.lowered),
    }


def _show(matches: Sequence[Match]) -> list[tuple[SafeString, Band | None]]:
    """The latest of them, each wording once, with the urgency that a nurse gave it."""
    distinct = {(message.text, decided): spans for message, spans, decided, _ in matches}
    return [
        (excerpt(text, spans, EXCERPT_LENGTH), decided)
        for (text, decided), spans in islice(distinct.items(), MOST_SHOWN)
    ]


def _done(request: HttpRequest, sign: DangerSign, outcome: str) -> HttpResponse:
    enqueue_learning()
    messages.success(request, f"“{sign}” {outcome}. Waiting messages are being checked again.")
    return redirect("sign", sign.pk)
