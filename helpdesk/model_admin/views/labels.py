"""Labels, targets and the cost of a miss. A change that can move the queue is previewed first."""

from collections.abc import Mapping

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.background import enqueue_learning
from helpdesk.inbox.models import Message
from helpdesk.model_admin.forms import LabelForm, MergeForm, MissCostForm, MoveForm, UrgenciesForm
from helpdesk.model_admin.label_merging import merge_label
from helpdesk.model_admin.miss_costs import FEWEST_TO_JUDGE, try_miss_costs
from helpdesk.model_admin.previews import (
    find_effect,
    preview_merge,
    preview_minimum,
    preview_retirement,
)
from helpdesk.triage import label_editing
from helpdesk.triage.bands import Band
from helpdesk.triage.label_stats import Tally, count_examples, find_telling_words, sample_examples
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import Label, Scheme
from helpdesk.ui.forms import flashing_refusals, showing_refusals

EXAMPLES_SHOWN = 12


def list_url(scheme: str) -> str:
    return f"{reverse('labels')}#{scheme}"


@admin_required
def list_labels(request: HttpRequest) -> HttpResponse:
    rules = current_rules()
    form = UrgenciesForm(request.POST or None, rules=rules)
    if form.is_valid():
        with showing_refusals(form):
            label_editing.edit_urgencies(admin=signed_in_user(request), **form.arguments())
            enqueue_learning()
            messages.success(request, "Names and targets saved.")
            return redirect("labels")
    tallies = count_examples(rules).by_label
    rows = [
        {
            "band": band,
            "target": rules.targets[band],
            "fields": form.fields_of(band),
            "label": (label := rules.urgencies.get(band)),
            "tally": tallies[label.pk] if label else None,
        }
        for band in Band
    ]
    lists = [_list_scheme(scheme, tallies) for scheme in (Scheme.TOPIC, Scheme.SYNDROME)]
    context = {"form": form, "rows": rows, "lists": lists, "moved": request.GET.get("moved")}
    return render(request, "model_admin/labels/list.html", context)


@admin_required
def show_label(request: HttpRequest, pk: int) -> HttpResponse:
    label = get_object_or_404(Label, pk=pk, scheme__in=Scheme.values)
    examples = sample_examples(label, EXAMPLES_SHOWN)
    sources = Message.objects.filter(pk__in=[each.source_id for each in examples if each.source_id])
    conversations: dict[int | None, int] = dict(sources.values_list("id", "conversation"))
    record_view(actor=signed_in_user(request), action="view label examples", target=label)
    context = {
        "label": label,
        "back": list_url(label.scheme),
        "tally": count_examples(current_rules(), label=label).everything,
        "effect": find_effect(label),
        "absorbed": Label.objects.filter(merged_into=label),
        "words": find_telling_words(label, current_assessor()),
        "examples": [(example, conversations.get(example.source_id)) for example in examples],
    }
    return render(request, "model_admin/labels/label.html", context)


@admin_required
def add(request: HttpRequest, scheme: str) -> HttpResponse:
    form = LabelForm(request.POST or None, scheme=scheme, rules=current_rules())
    if form.is_valid():
        with showing_refusals(form):
            admin = signed_in_user(request)
            label = label_editing.add_label(scheme=scheme, admin=admin, **form.cleaned_data)
            return _done(request, label, f"“{label}” added. Nurses can choose it now.")
    context = {"form": form, "scheme": scheme, "back": list_url(scheme)}
    return render(request, "model_admin/labels/add.html", context)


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
    return render(
        request, "model_admin/labels/edit.html", {"label": label, "form": form, "preview": preview}
    )


@require_POST
@admin_required
def move(request: HttpRequest, pk: int) -> HttpResponse:
    label, form = _editable(pk), MoveForm(request.POST)
    if form.is_valid():
        with showing_refusals(form):
            admin = signed_in_user(request)
            label_editing.move_label(label_id=pk, admin=admin, **form.cleaned_data)
            # The list gives focus back to the same button, so that it can be pressed again.
            return redirect(f"{reverse('labels')}?moved={pk}:{form.cleaned_data['places']}")
    messages.error(request, f"“{label}” was not moved. Check that it is still in use.")
    return redirect("labels")


@admin_required
def retire(request: HttpRequest, pk: int) -> HttpResponse:
    label = _editable(pk)
    if request.method == "POST":
        label_editing.retire_label(label_id=pk, admin=signed_in_user(request))
        return _done(request, label, f"“{label}” retired.")
    if label.is_retired:
        return redirect("label", pk)
    context = {"label": label, "preview": preview_retirement(label, current_rules())}
    return render(request, "model_admin/labels/retire.html", context)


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
    return render(request, "model_admin/labels/merge.html", context)


@admin_required
def miss_cost(request: HttpRequest) -> HttpResponse:
    rules = current_rules()
    data = request.POST if request.method == "POST" else None
    form = MissCostForm(data, initial={"miss_cost": rules.policy.miss_cost})
    if form.is_valid():
        label_editing.set_miss_cost(admin=signed_in_user(request), **form.cleaned_data)
        enqueue_learning()
        messages.success(request, "Cost of a miss saved. The queue is being put in its new order.")
        return redirect("miss-cost")
    context = {
        "form": form,
        "current": rules.policy.miss_cost,
        "chosen": str(form["miss_cost"].value()),
        "trial": try_miss_costs(rules),
        "fewest": FEWEST_TO_JUDGE,
        "bands": {band.slug: rules.band_name(band) for band in Band},
    }
    return render(request, "model_admin/miss_cost.html", context)


def _editable(pk: int) -> Label:
    return get_object_or_404(Label, pk=pk, scheme__in=label_editing.EDITABLE_SCHEMES)


def _done(request: HttpRequest, label: Label, news: str) -> HttpResponse:
    enqueue_learning()
    messages.success(request, news)
    return redirect("labels")


def _list_scheme(scheme: str, tallies: Mapping[int, Tally]) -> dict[str, object]:
    labels = Label.objects.filter(scheme=scheme).select_related("merged_into")
    return {
        "scheme": scheme,
        "add_url": reverse(f"add-{scheme}"),
        "in_use": [(label, tallies[label.pk]) for label in labels if not label.is_retired],
        "retired": [(label, tallies[label.pk]) for label in labels if label.is_retired],
    }
