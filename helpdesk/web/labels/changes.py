"""The pages that change a topic or a syndrome. Any that can move the queue previews first."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.inbox.nudges import nudge_learner
from helpdesk.inbox.steering.label_merging import merge_label
from helpdesk.inbox.steering.label_previews import (
    preview_merge,
    preview_minimum,
    preview_retirement,
)
from helpdesk.triage import label_editing
from helpdesk.triage.models import Label
from helpdesk.triage.serving import current_rules
from helpdesk.web.labels.forms import LabelForm, MergeForm, MoveForm
from helpdesk.web.labels.views import list_url
from helpdesk.web.refusals import flashing_refusals, showing_refusals


@admin_required
def add(request: HttpRequest, scheme: str) -> HttpResponse:
    form = LabelForm(request.POST or None, scheme=scheme, rules=current_rules())
    if form.is_valid():
        with showing_refusals(form):
            admin = signed_in_user(request)
            label = label_editing.add_label(scheme=scheme, admin=admin, **form.cleaned_data)
            return _done(request, label, f"“{label}” added. Nurses can choose it now.")
    context = {"form": form, "scheme": scheme, "back": list_url(scheme)}
    return render(request, "labels/add.html", context)


@admin_required
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    label, rules, preview = _editable(pk), current_rules(), None
    form = LabelForm(request.POST or None, scheme=label.scheme, rules=rules, initial=vars(label))
    if form.is_valid():
        minimum = form.cleaned_data.get("minimum_band")
        if minimum != label.minimum_band and request.POST.get("previewed") != str(minimum):
            preview = preview_minimum(label, minimum, rules)
        else:
            with showing_refusals(form):
                admin = signed_in_user(request)
                label = label_editing.edit_label(label_id=pk, admin=admin, **form.cleaned_data)
                return _done(request, label, f"“{label}” saved.")
    return render(request, "labels/edit.html", {"label": label, "form": form, "preview": preview})


@require_POST
@admin_required
def move(request: HttpRequest, pk: int) -> HttpResponse:
    label, form = _editable(pk), MoveForm(request.POST)
    if form.is_valid():
        with showing_refusals(form):
            admin = signed_in_user(request)
            label_editing.move_label(label_id=pk, admin=admin, **form.cleaned_data)
            # The list gives focus back to the same button, so that it can be pressed again.
            return redirect(f"{list_url(label.scheme)}?moved={pk}:{form.cleaned_data['places']}")
    messages.error(request, f"“{label}” was not moved. Check that it is still in use.")
    return redirect(list_url(label.scheme))


@admin_required
def retire(request: HttpRequest, pk: int) -> HttpResponse:
    label = _editable(pk)
    if request.method == "POST":
        label_editing.retire_label(label_id=pk, admin=signed_in_user(request))
        return _done(request, label, f"“{label}” retired.")
    if label.is_retired:
        return redirect("label", pk)
    context = {"label": label, "preview": preview_retirement(label, current_rules())}
    return render(request, "labels/retire.html", context)


@require_POST
@admin_required
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    label = _editable(pk)
    with flashing_refusals(request):
        label_editing.restore_label(label_id=pk, admin=signed_in_user(request))
        return _done(request, label, f"“{label}” restored. Nurses can choose it again.")
    return redirect("label", pk)


@admin_required
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    label, rules = _editable(pk), current_rules()
    form = MergeForm(request.POST or request.GET or None, label=label, rules=rules)
    into = form.cleaned_data["into"] if form.is_valid() else None
    if into and request.method == "POST":
        with showing_refusals(form):
            merge_label(label_id=pk, into_id=into.pk, admin=signed_in_user(request))
            return _done(request, label, f"“{label}” merged into “{into}”.")
    elif label.merged_into:
        return redirect("label", pk)
    preview = preview_merge(label, into, rules) if into and not form.errors else None
    context = {"label": label, "form": form, "into": into, "preview": preview}
    return render(request, "labels/merge.html", context)


def _editable(pk: int) -> Label:
    return get_object_or_404(Label, pk=pk, scheme__in=label_editing.EDITABLE_SCHEMES)


def _done(request: HttpRequest, label: Label, news: str) -> HttpResponse:
    nudge_learner()
    messages.success(request, news)
    return redirect(list_url(label.scheme))
