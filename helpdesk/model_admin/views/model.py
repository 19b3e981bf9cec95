"""The model's verdict and accuracy, and withdrawing, restoring and rebuilding what it learned."""

from collections.abc import Mapping
from datetime import date, timedelta
from itertools import islice

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.audit import record_view
from helpdesk.model_admin import charts
from helpdesk.model_admin.accuracy import FEWEST, UrgencyFigures, rate_topics
from helpdesk.model_admin.comparisons import Source, gather_evidence, list_misses
from helpdesk.model_admin.forms import WithdrawalForm
from helpdesk.model_admin.verdict import Finding, Verdict
from helpdesk.triage import withdrawals
from helpdesk.triage.label_stats import count_examples
from helpdesk.triage.model_cache import current_rules, model_status
from helpdesk.triage.models import Example, Scheme, TriageState, Withdrawal
from helpdesk.triage.shortfalls import FEWEST_LABELS
from helpdesk.ui.forms import DateRangeForm, flashing_refusals

USUAL_WEEKS = 12
USUAL_DAYS = USUAL_WEEKS * 7
LANGUAGES_SHOWN = 5
RESTORED_SHOWN = 20
FEW_OF_AN_URGENCY = 200


def render_page(request: HttpRequest, name: str, context: Mapping[str, object]) -> HttpResponse:
    shared = {"status": model_status(), "state": TriageState.load(), "fewest": FEWEST}
    return render(request, f"model_admin/model/{name}.html", {**shared, **context})


@require_GET
@admin_required
def verdict(request: HttpRequest) -> HttpResponse:
    today = timezone.localdate()
    evidence = gather_evidence(Source.BLIND, today - timedelta(USUAL_DAYS - 1), today)
    sample = UrgencyFigures(evidence.comparisons, current_rules())
    found = Verdict(sample, model_status())
    # The commonest few always have a row. The rest have one once there is something to say.
    rows, unjudged = [], []
    for place, (code, (figures, finding)) in enumerate(found.languages.items()):
        if place < LANGUAGES_SHOWN or finding != Finding.TOO_EARLY:
            rows.append((code, charts.name_language(code), figures.missed, *finding.value))
        elif code and place < charts.MOST_LANGUAGES:
            unjudged.append(charts.name_language(code))
    context = {
        "verdict": found,
        "weeks": USUAL_WEEKS,
        "one_in": evidence.one_in,
        "shares": {
            "Urgent messages missed": charts.describe(sample.missed),
            "Routine messages flagged": charts.describe(sample.false_alarms),
        },
        "languages": rows,
        "unjudged": unjudged,
    }
    return render_page(request, "verdict", context)


@require_GET
@admin_required
def accuracy(request: HttpRequest) -> HttpResponse:
    form = DateRangeForm(request.GET, days=USUAL_DAYS)
    if not form.is_valid():
        return render_page(request, "accuracy", {"form": form})
    rules, days = current_rules(), _days(form)
    evidence = {source: gather_evidence(source, *days) for source in Source}
    figures = {source: UrgencyFigures(evidence[source].comparisons, rules) for source in Source}
    summaries = {
        source.value: {
            "figures": figures[source],
            "one_in": evidence[source].one_in,
            "shares": {
                charts.CAUGHT: charts.describe(figures[source].caught),
                charts.RIGHT: charts.describe(figures[source].rightly_flagged),
            },
        }
        for source in Source
    }
    source = Source.QUEUE if request.GET.get("source") == Source.QUEUE else Source.BLIND
    detail = {**_detail(request, figures[source], days), "topics": _topics(days)}
    return render_page(request, "accuracy", {"form": form, "source": source, **summaries, **detail})


@require_GET
@admin_required
def missed(request: HttpRequest) -> HttpResponse:
    form = DateRangeForm(request.GET, days=USUAL_DAYS)
    misses, has_more = (
        list_misses(*_days(form), current_rules()) if form.is_valid() else ([], False)
    )
    record_view(actor=signed_in_user(request), action="list missed urgent messages")
    return render_page(request, "missed", {"form": form, "misses": misses, "has_more": has_more})


@require_GET
@admin_required
def controls(request: HttpRequest) -> HttpResponse:
    newest = Withdrawal.objects.select_related("teacher", "made_by").order_by("-id")
    starter = Example.objects.filter(source_id=None)
    context = {
        **_examples(),
        "form": WithdrawalForm(QueryDict()),
        "withdrawals": [
            *newest.filter(restored_at=None),
            *newest.exclude(restored_at=None)[:RESTORED_SHOWN],
        ],
        "starter_in_use": starter.filter(is_withheld=False).count(),
        "starter_withdrawn": starter.filter(is_withheld=True).count(),
    }
    return render_page(request, "controls", context)


@admin_required
def withdraw(request: HttpRequest) -> HttpResponse:
    """The preview, and the withdrawal once it is confirmed."""
    form, admin = WithdrawalForm(request.GET), signed_in_user(request)
    if not form.is_valid() or not form.cleaned_data["teacher"]:
        return render(request, "model_admin/model/withdraw.html", {"form": form})
    if request.method == "POST":
        with flashing_refusals(request):
            withdrawal = withdrawals.withdraw_labels(admin=admin, **form.cleaned_data)
            messages.success(request, f"Labels by {withdrawal.teacher} were withdrawn.")
        return redirect("model-controls")

    preview = withdrawals.preview_withdrawal(**form.cleaned_data)
    record_view(actor=admin, action="preview withdrawal", target=form.cleaned_data["teacher"])
    labels = current_rules().labels
    counts = [(labels[pk], preview.by_label[pk]) for pk in labels if pk in preview.by_label]
    context = {"form": form, "preview": preview, "counts": counts, **form.cleaned_data}
    return render(request, "model_admin/model/withdraw.html", context)


@require_POST
@admin_required
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    withdrawal = get_object_or_404(Withdrawal, pk=pk)
    withdrawals.restore_labels(withdrawal_id=pk, admin=signed_in_user(request))
    messages.success(
        request,
        f"Labels by {withdrawal.teacher} were restored, except any that another withdrawal covers.",
    )
    return redirect("model-controls")


@admin_required
def starter(request: HttpRequest) -> HttpResponse:
    """The warning before starter examples are withdrawn, and withdrawing or restoring them."""
    if (action := request.POST.get("action")) in ("withdraw", "restore"):
        withheld = action == "withdraw"
        withdrawals.set_starter_examples(withheld=withheld, admin=signed_in_user(request))
        messages.success(request, f"Starter examples {'withdrawn' if withheld else 'restored'}.")
        return redirect("model-controls")
    rules = current_rules()
    taught = count_examples(rules)
    own = [(label, taught.by_label[label.pk].own) for label in rules.urgencies.values()]
    context = {
        "own": own,
        "tally": taught.everything,
        "fewest_labels": FEWEST_LABELS,
        "few": FEW_OF_AN_URGENCY,
        "has_few": any(count < FEW_OF_AN_URGENCY for _, count in own),
    }
    return render(request, "model_admin/model/starter.html", context)


@require_POST
@admin_required
def rebuild(request: HttpRequest) -> HttpResponse:
    withdrawals.start_rebuild(admin=signed_in_user(request))
    messages.success(request, "Rebuild requested. The current model serves until it is done.")
    return redirect("model-controls")


@require_GET
@admin_required
def progress(request: HttpRequest) -> HttpResponse:
    return JsonResponse(TriageState.objects.values("rebuild_percent", "version").get())


def _days(form: DateRangeForm) -> tuple[date, date]:
    return form.cleaned_data["since"], form.cleaned_data["until"]


def _detail(
    request: HttpRequest, figures: UrgencyFigures, days: tuple[date, date]
) -> dict[str, object]:
    """The charts and tables of one source, for one language if one is chosen."""
    languages = figures.by_language()
    commonest = dict(islice(languages.items(), charts.MOST_LANGUAGES))
    query, links = request.GET.copy(), []
    for each in commonest:
        query["language"] = each
        links.append(f"?{query.urlencode()}#detail")
    code = request.GET.get("language")
    chosen = figures if code is None else languages.get(code, UrgencyFigures([], figures.rules))
    return {
        "language": None if code is None else charts.name_language(code),
        "has_labels": bool(chosen.comparisons),
        "trends": charts.draw_trends(chosen, *days),
        "confusion": charts.tabulate_confusion(chosen),
        "calibration": charts.draw_calibration(chosen),
        "languages": charts.tabulate_languages(commonest, links),
    }


def _topics(days: tuple[date, date]) -> dict[str, object]:
    evidence = gather_evidence(Source.QUEUE, *days, Scheme.TOPIC)
    agreed, rates = rate_topics(evidence.comparisons, current_rules())
    return {
        "one_in": evidence.one_in,
        "agreed": charts.describe(agreed),
        "table": charts.tabulate_topics(rates),
    }


def _examples() -> dict[str, object]:
    rules = current_rules()
    taught = count_examples(rules)
    languages = sorted(taught.by_language.items(), key=lambda row: (-row[1].own, -row[1].starter))
    rows = {"Language": [(charts.name_language(code), tally) for code, tally in languages]}
    for scheme in (Scheme.TOPIC, Scheme.URGENCY, Scheme.SYNDROME):  # The long tables side by side.
        rows[str(scheme.label)] = [
            (f"{label} (retired)" if label.is_retired else label.name, taught.by_label[label.pk])
            for label in rules.labels.values()
            if label.scheme == scheme and (label.pk in taught.by_label or not label.is_retired)
        ]
    tables = [charts.tabulate_examples(heading, listed) for heading, listed in rows.items()]
    return {"tables": tables, "tally": taught.everything}
