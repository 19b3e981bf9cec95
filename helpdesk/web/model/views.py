from collections.abc import Mapping
from datetime import date
from itertools import islice

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from helpdesk.accounts.access import admin_required, signed_in_user
from helpdesk.accounts.viewing import record_view
from helpdesk.insights.accuracy.examples import take_census
from helpdesk.insights.accuracy.figures import FEWEST, UrgencyFigures, rate_topics
from helpdesk.insights.accuracy.verdicts import Source, gather_evidence, list_misses
from helpdesk.triage.models import Scheme, TriageState
from helpdesk.triage.serving import current_rules
from helpdesk.triage.status import model_status
from helpdesk.web.date_range import DateRangeForm
from helpdesk.web.model import drawing

USUAL_DAYS = 84


def render_tab(request: HttpRequest, name: str, context: Mapping[str, object]) -> HttpResponse:
    shared = {"tab": name, "status": model_status(), "state": TriageState.load(), "fewest": FEWEST}
    return render(request, f"model/{name}.html", {**shared, **context})


@require_GET
@admin_required
def accuracy(request: HttpRequest) -> HttpResponse:
    form = DateRangeForm(request.GET, days=USUAL_DAYS)
    if not form.is_valid():
        return render_tab(request, "accuracy", {"form": form})
    rules, days = current_rules(), _days(form)
    evidence = {source: gather_evidence(source, *days) for source in Source}
    figures = {source: UrgencyFigures(evidence[source].verdicts, rules) for source in Source}
    summaries = {
        source.value: {
            "figures": figures[source],
            "one_in": evidence[source].one_in,
            "missed": drawing.describe(figures[source].missed),
            "caught": drawing.describe(figures[source].caught),
            "right": drawing.describe(figures[source].rightly_flagged),
        }
        for source in Source
    }
    source = Source.QUEUE if request.GET.get("source") == Source.QUEUE else Source.BLIND
    detail = _detail(request, figures[source], days)
    return render_tab(request, "accuracy", {"form": form, "source": source, **summaries, **detail})


@require_GET
@admin_required
def missed(request: HttpRequest) -> HttpResponse:
    form = DateRangeForm(request.GET, days=USUAL_DAYS)
    misses, has_more = (
        list_misses(*_days(form), current_rules()) if form.is_valid() else ([], False)
    )
    record_view(actor=signed_in_user(request), action="list missed urgent messages")
    return render_tab(request, "missed", {"form": form, "misses": misses, "has_more": has_more})


@require_GET
@admin_required
def topics(request: HttpRequest) -> HttpResponse:
    form = DateRangeForm(request.GET, days=USUAL_DAYS)
    if not form.is_valid():
        return render_tab(request, "topics", {"form": form})
    evidence = gather_evidence(Source.QUEUE, *_days(form), Scheme.TOPIC)
    agreed, rates = rate_topics(evidence.verdicts, current_rules())
    context = {
        "form": form,
        "one_in": evidence.one_in,
        "agreed": drawing.describe(agreed),
        "table": drawing.tabulate_topics(rates),
    }
    return render_tab(request, "topics", context)


@require_GET
@admin_required
def examples(request: HttpRequest) -> HttpResponse:
    rules = current_rules()
    census = take_census(rules)
    languages = sorted(census.by_language.items(), key=lambda row: (-row[1].own, -row[1].starter))
    rows = {"Language": [(drawing.name_language(code), tally) for code, tally in languages]}
    for scheme in (Scheme.TOPIC, Scheme.URGENCY, Scheme.SYNDROME):  # The long tables side by side.
        rows[str(scheme.label)] = [
            (f"{label} (retired)" if label.is_retired else label.name, census.by_label[label.pk])
            for label in rules.labels.values()
            if label.scheme == scheme and (label.pk in census.by_label or not label.is_retired)
        ]
    tables = [drawing.tabulate_examples(heading, listed) for heading, listed in rows.items()]
    return render_tab(request, "examples", {"tables": tables, "tally": census.everything})


def _days(form: DateRangeForm) -> tuple[date, date]:
    return form.cleaned_data["since"], form.cleaned_data["until"]


def _detail(
    request: HttpRequest, figures: UrgencyFigures, days: tuple[date, date]
) -> dict[str, object]:
    """The charts and tables of one source, for one language if one is chosen."""
    languages = figures.by_language()
    commonest = dict(islice(languages.items(), drawing.MOST_LANGUAGES))
    query, links = request.GET.copy(), []
    for each in commonest:
        query["language"] = each
        links.append(f"?{query.urlencode()}#detail")
    code = request.GET.get("language")
    chosen = figures if code is None else languages.get(code, UrgencyFigures([], figures.rules))
    return {
        "language": None if code is None else drawing.name_language(code),
        "has_labels": bool(chosen.verdicts),
        "trends": drawing.draw_trends(chosen, *days),
        "confusion": drawing.tabulate_confusion(chosen),
        "calibration": drawing.draw_calibration(chosen),
        "languages": drawing.tabulate_languages(commonest, links),
    }
