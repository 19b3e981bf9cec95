"""Counts as charts and tables, each figure linked to the messages behind it."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
from django.urls import reverse

from helpdesk.insights.models import Alert
from helpdesk.insights.surveillance.counts import Counts
from helpdesk.insights.surveillance.packing import ALL, place_key
from helpdesk.insights.surveillance.verdicts import Detector, Numbers
from helpdesk.triage.models import Label
from helpdesk.web.charts import Chart, Series, Shading
from helpdesk.web.tables import Column, Table

MOST_PLACES_SHOWN = 300
EVERYONE = "All who wrote"


class Cell(NamedTuple):
    figure: str
    link: str
    has_alert: bool


class PlaceRow(NamedTuple):
    name: str
    link: str
    cells: list[Cell]
    everyone: str


def alerts_between(since: date, until: date) -> list[Alert]:
    return list(Alert.objects.filter(first_day__lte=until, last_day__gte=since))


def chart_syndrome(
    counts: Counts, detector: Detector, syndrome: Label, place: int, alerts: Sequence[Alert]
) -> Chart:
    days, name = counts.days, counts.places[place]
    verdicts = counts.judge(detector, syndrome.pk, [place])
    mothers = counts.daily(syndrome.pk, [place])[0].tolist()
    own = [a for a in alerts if (a.syndrome_id, a.place_key) == (syndrome.pk, place_key(name))]
    marked = [
        at for at, day in enumerate(days) if any(a.first_day <= day <= a.last_day for a in own)
    ]
    lows, highs = _with_gaps(verdicts.day_low[0]), _with_gaps(verdicts.day_high[0])
    query = urlencode({"syndrome": syndrome.slug, "place": name})
    address = f"{reverse('surveillance-messages')}?{query}"
    elsewhere = {a.place for a in alerts if a.syndrome_id == syndrome.pk and a.place and not name}
    return Chart(
        syndrome.name,
        [f"{day.day} {day:%b}" for day in days],
        [Series("Mothers", mothers, marked)],
        note=_name_places(sorted(elsewhere)),
        shading=Shading("Usual range", lows, highs) if np.isfinite(verdicts.score).any() else None,
        mark_name="Alert",
        links={at: f"{address}&since={day}&until={day}" for at, day in enumerate(days)},
        is_compact=True,
    )


def rank_places(
    counts: Counts, syndromes: Sequence[Label], alerts: Sequence[Alert]
) -> tuple[list[PlaceRow], int]:
    """Those with an alert first, then the busiest; and how many there are in all."""
    totals = [counts.totals(label.pk).tolist() for label in syndromes]
    everyone = counts.totals(ALL).tolist()
    alerted = {(alert.place_key, alert.syndrome_id) for alert in alerts}
    keys, alerted_places = list(map(place_key, counts.places)), {key for key, _ in alerted}
    places = [place for place, total in enumerate(everyone) if total and place != ALL]
    places.sort(key=lambda at: (keys[at] not in alerted_places, -everyone[at], keys[at]))

    rows, behind = [], reverse("surveillance-messages")
    slugs = [urlencode({"syndrome": label.slug}) for label in syndromes]
    for place in places[:MOST_PLACES_SHOWN]:
        name = counts.places[place]
        query = urlencode({"since": counts.days[0], "until": counts.days[-1], "place": name})
        cells = [
            Cell(
                f"{column[place]:,}",
                f"{behind}?{query}&{slug}" if column[place] else "",
                (keys[place], label.pk) in alerted,
            )
            for label, slug, column in zip(syndromes, slugs, totals, strict=True)
        ]
        rows.append(PlaceRow(name, f"?{query}", cells, f"{everyone[place]:,}"))
    return rows, len(places)


def tabulate_days(counts: Counts, syndromes: Sequence[Label], places: Sequence[int]) -> Table:
    """A row for each day and place in which anyone wrote."""
    everyone = counts.daily(ALL, places).T
    days, columns = np.nonzero(everyone)
    names = [counts.places[places[column]] or "All places" for column in columns.tolist()]
    figures = [
        Column(label.name, counts.daily(label.pk, places).T[days, columns].tolist())
        for label in syndromes
    ]
    return Table(
        "Day",
        [counts.days[day].isoformat() for day in days.tolist()],
        [Column("Place", names), *figures, Column(EVERYONE, everyone[days, columns].tolist())],
    )


def _with_gaps(values: Numbers) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


def _name_places(names: Sequence[str]) -> str:
    if len(names) > 2:
        return f"Alerts in {len(names)} places"
    return f"Alert in {' and '.join(names)}" if names else ""
