"""The lists of labels, and each label's own page."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.viewing import record_view
from helpdesk.inbox.models import Message
from helpdesk.inbox.nudges import nudge_learner
from helpdesk.inbox.steering.label_previews import find_duty
from helpdesk.triage.bands import Band
from helpdesk.triage.label_editing import edit_urgencies
from helpdesk.triage.label_portraits import count_examples, find_telling_words, sample_examples
from helpdesk.triage.models import Label, Scheme
from helpdesk.triage.serving import current_assessor, current_rules
from helpdesk.web.labels.forms import UrgenciesForm
from helpdesk.web.refusals import showing_refusals

EXAMPLES_SHOWN = 12
LISTS: dict[str, str] = {
    Scheme.TOPIC: "labels",
    Scheme.SYNDROME: "syndromes",
    Scheme.URGENCY: "urgencies",
}


def list_url(scheme: str) -> str:
    return reverse(LISTS[scheme])


@admin_required
def list_labels(request: HttpRequest, scheme: str) -> HttpResponse:
    labels = Label.objects.filter(scheme=scheme).select_related("merged_into")
    tallies = count_examples(labels)
    context = {
        "scheme": scheme,
        "add_url": reverse(f"add-{scheme}"),
        "in_use": [(label, tallies[label.pk]) for label in labels if not label.is_retired],
        "retired": [(label, tallies[label.pk]) for label in labels if label.is_retired],
        "moved": request.GET.get("moved"),
    }
    return render(request, "labels/list.html", context)


@admin_required
def urgencies(request: HttpRequest) -> HttpResponse:
    rules = current_rules()
    form = UrgenciesForm(request.POST or None, rules=rules)
    if form.is_valid():
        with showing_refusals(form):
            edit_urgencies(admin=signed_in_user(request), **form.arguments())
            nudge_learner()
            messages.success(request, "Names and targets saved.")
            return redirect("urgencies")
    tallies = count_examples(rules.urgencies.values())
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
    context = {"scheme": Scheme.URGENCY, "form": form, "rows": rows}
    return render(request, "labels/urgencies.html", context)


@admin_required
def show_label(request: HttpRequest, pk: int) -> HttpResponse:
    label = get_object_or_404(Label, pk=pk)
    examples = sample_examples(label, EXAMPLES_SHOWN)
    sources = Message.objects.filter(pk__in=[each.source_id for each in examples if each.source_id])
    conversations: dict[int | None, int] = dict(sources.values_list("id", "conversation"))
    record_view(actor=signed_in_user(request), action="view label examples", target=label)
    context = {
        "label": label,
        "back": list_url(label.scheme),
        "tally": count_examples([label])[label.pk],
        "duty": find_duty(label),
        "absorbed": Label.objects.filter(merged_into=label),
        "words": find_telling_words(label, current_assessor()),
        "examples": [(example, conversations.get(example.source_id)) for example in examples],
    }
    return render(request, "labels/label.html", context)
