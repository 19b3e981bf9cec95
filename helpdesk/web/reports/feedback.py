"""The report on complaints and compliments."""

from collections.abc import Sequence
from datetime import date

from helpdesk.insights.reports.feedback import Feedback, count_feedback
from helpdesk.triage.rules import Rules
from helpdesk.web.charts import Chart, Series
from helpdesk.web.reports.pages import Report, Stat, chart_first_rows
from helpdesk.web.tables import COUNT, Column, Table


def by_place(since: date, until: date, rules: Rules) -> Report:
    found = count_feedback(since, until, rules)
    if not any(each.decided or each.suggested for each in found):
        return Report([], {})
    return Report(
        [_stat(each) for each in found], {each.topic.slug: _chart(each, found) for each in found}
    )


def _stat(feedback: Feedback) -> Stat:
    decided, suggested = feedback.decided.total(), feedback.suggested.total()
    meaning = f"{feedback.topic.name}: {decided:,} labelled by a person, {suggested:,} suggested"
    return Stat(COUNT.show(decided + suggested), meaning)


def _chart(feedback: Feedback, found: Sequence[Feedback]) -> Chart:
    places = sorted(
        feedback.decided | feedback.suggested, key=lambda place: (-feedback.at(place), place)
    )
    counts = [feedback.at(place) for place in places]
    columns = [
        Column(feedback.topic.name, counts),
        Column("Labelled by a person", [feedback.decided[place] for place in places]),
        Column("Only suggested", [feedback.suggested[place] for place in places]),
        *(
            Column(other.topic.name, [other.at(place) for place in places])
            for other in found
            if other is not feedback
        ),
    ]
    table = Table("Place", [place or "Place not known" for place in places], columns)
    title = f"{feedback.topic.name} messages, by place"
    return chart_first_rows(title, table, [Series(feedback.topic.name, counts)])
