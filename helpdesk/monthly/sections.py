"""The month's figures as named tables, which the page and the workbook both lay out."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from helpdesk.inbox.models import Case
from helpdesk.monthly.counting import NONE, OTHER
from helpdesk.monthly.figures import MonthData, ReportData
from helpdesk.monthly.hiding import FEWEST, HIDDEN, Parts, find_part
from helpdesk.triage.bands import Band
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules
from helpdesk.ui.tables import COUNT, MINUTES, NO_FIGURE, PERCENT, AtLeast, Unit
from helpdesk.ui.templatetags.ui import duration, language_name

HIDING = (
    f"For a district or a clinic, counts from 1 to {FEWEST - 1} are hidden. So that none can be "
    "found by subtracting, a table’s small rows are added together, with the next smallest if they "
    f"come to under {FEWEST}. A row marked Hidden may therefore be zero, or large."
)


class Row(NamedTuple):
    name: str
    values: Sequence[float | str]
    """The month's, then that of the month before. A word stands in for one that is not given."""
    unit: Unit = COUNT
    is_part: bool = False

    @property
    def figures(self) -> list[str]:
        return [self.unit.show(value) for value in self.values]


class Section(NamedTuple):
    title: str
    method: str
    rows: list[Row]


class Layout:
    def __init__(self, report: ReportData, rules: Rules) -> None:
        self.months: tuple[MonthData, MonthData] = (report, report["previous"])
        self.district, self.zone, self.rules = report["district"], report["time_zone"], rules

    @property
    def title(self) -> str:
        return f"{_first_day(self.months[0]):%B %Y}: {self.district or 'whole programme'}"

    @property
    def headings(self) -> list[str]:
        return [
            f"{_first_day(month):%b %Y}{' so far' if month['is_running'] else ''}"
            for month in self.months
        ]

    @property
    def warnings(self) -> Iterator[str]:
        if self.months[0]["is_running"]:
            yield "This month is still running, and the one beside it is whole."
        if any(month["is_past_retention"] for month in self.months):
            yield (
                "Some of these days are older than the retention period. Conversations that have "
                "been erased are in no figure, so counts may be too low."
            )
        if self.district and any(month["mothers"] is None for month in self.months):
            yield f"A month in which fewer than {FEWEST} mothers wrote is hidden altogether."

    @property
    def notes(self) -> list[str]:
        return [f"Months run from midnight to midnight in {self.zone}.", HIDING]

    @property
    def headlines(self) -> list[Row]:
        return [
            self._count("Mothers", "mothers"),
            self._count("Messages", "messages"),
            self._wait("Median first reply", "median"),
            self._share("Within target"),
            self._count("Cases opened", "cases", "opened"),
            self._count("Urgent missed", "urgent_missed"),
        ]

    @property
    def sections(self) -> list[Section]:
        return [
            self._volume(),
            self._first_reply(),
            self._cases(),
            self._misses(),
            self._complaints(),
            self._alerts(),
            self._topics(),
            self._languages(),
            self._danger_signs(),
        ]

    def _volume(self) -> Section:
        return Section(
            "Mothers and messages",
            "Everything that mothers sent in the month, imported messages too. Each mother who "
            "wrote counts once, and being registered is not enough. A message counts at the clinic "
            "that she wrote from.",
            [
                self._count("Mothers who wrote", "mothers"),
                self._count("Messages", "messages"),
                *self._places("by_place"),
            ],
        )

    def _first_reply(self) -> Section:
        rows = [
            self._count("Answered", "first_reply", "answered"),
            self._count("Still waiting", "first_reply", "still_waiting"),
            self._count("Closed with no reply", "first_reply", "closed_with_no_reply"),
            self._wait("Median wait", "median"),
            self._wait("90th percentile", "ninetieth"),
            self._share("Within target"),
        ]
        for band in Band:
            name, path = self.rules.band_name(band), ("by_urgency", band.slug)
            target = duration(self.rules.targets[band])
            rows += [
                self._wait(f"{name}: median", "median", *path),
                self._share(f"{name}: within {target}", *path),
            ]
        return Section(
            "Time to first reply",
            "Waits that began in the month, from her first unanswered message until a nurse "
            "replied or reached her by phone. Those still waiting count with their wait so far, "
            "and as late once past today’s target. Follow-ups and imported history are left out.",
            rows,
        )

    def _cases(self) -> Section:
        outcomes = dict(Case.Outcome.choices)
        return Section(
            "Cases and outcomes",
            "A case is opened in one month and may end in another. Its outcome counts in the month "
            "that it was recorded, unless it was undone. It belongs to the clinic of the message "
            "that began it.",
            [
                self._count("Opened", "cases", "opened"),
                self._count("Ended", "cases", "ended"),
                *self._parts(lambda key: str(outcomes[key]), "cases", "by_outcome"),
            ],
        )

    def _misses(self) -> Section:
        return Section(
            "Urgent messages missed",
            "Messages of the month that the desk did not flag on arrival, and that a nurse then "
            "called urgent or an emergency. A miss that nobody has labelled is not known.",
            [self._count("Missed", "urgent_missed")],
        )

    def _complaints(self) -> Section:
        return Section(
            "Complaints",
            "Messages with the topic of complaint or compliment, and those with the danger sign "
            "for mistreatment, which may be complaints too. The clinic that she wrote from may "
            "not be the one that she wrote about.",
            [
                self._count("Complaints", "complaints", "messages"),
                *self._places("complaints", "by_place"),
                self._count("Reports of mistreatment", "complaints", "mistreatment"),
                self._count("Compliments", "complaints", "compliments"),
            ],
        )

    def _alerts(self) -> Section:
        return Section(
            "Early warning",
            "Alerts first raised in the month. A district has those for itself and its clinics.",
            [
                self._count("Alerts raised", "alerts", "raised"),
                *self._parts(self._label_namer(Scheme.SYNDROME), "alerts", "by_syndrome"),
            ],
        )

    def _topics(self) -> Section:
        return Section(
            "Topics",
            "Each message, by the topic that a person chose, or else the one that was suggested.",
            [
                self._count("Messages", "messages"),
                *self._parts(self._label_namer(Scheme.TOPIC), "topics"),
            ],
        )

    def _languages(self) -> Section:
        return Section(
            "Languages",
            "Each message, by the language that was stated for it, or else the one detected.",
            [self._count("Messages", "messages"), *self._parts(language_name, "languages")],
        )

    def _danger_signs(self) -> Section:
        names = {sign.slug: sign.name for sign in self.rules.signs.values()}
        return Section(
            "Danger signs",
            "Messages whose words matched a sign, even if told as past or asked in general. One "
            "message can match several. These are not diagnoses.",
            [
                self._count("Messages with a sign", "danger_signs", "messages"),
                *self._parts(names.__getitem__, "danger_signs", "by_sign"),
            ],
        )

    def _count(self, name: str, *path: str) -> Row:
        return Row(name, [_or_hidden(count) for count in self._read(*path)])

    def _wait(self, name: str, which: str, *path: str) -> Row:
        values = []
        for times in self._read("first_reply", *path):
            minutes, may_rise = times[f"{which}_minutes"], times[f"{which}_may_rise"]
            values.append(AtLeast(minutes) if may_rise else self._or_missing(minutes))
        return Row(name, values, MINUTES)

    def _share(self, name: str, *path: str) -> Row:
        values: list[float | str] = []
        for times in self._read("first_reply", *path):
            share, has_enough = times["share_within_target"], times["median_minutes"] is not None
            values.append(
                _or_hidden(share) if self.district and has_enough else self._or_missing(share)
            )
        return Row(name, values, PERCENT)

    def _or_missing(self, value: float | None) -> float | str:
        if value is None:
            return "Too few" if self.district else NO_FIGURE
        return value

    def _places(self, *path: str) -> list[Row]:
        """A desk with no list of clinics has no places to name."""
        if not any(parts.keys() - {NONE, HIDDEN} for parts in self._read(*path)):
            return []
        return self._parts(str, *path, none=f"No {self.months[0]['divided_by']} known")

    def _parts(self, name: Callable[[str], str], *path: str, none: str = "Not known") -> list[Row]:
        both: list[Parts] = self._read(*path)
        last = {OTHER: "Other", NONE: none}
        keys = sorted({**both[0], **both[1]}, key=lambda key: key in last)
        rows = [
            Row(last.get(key) or name(key), [_or_hidden(find_part(each, key)) for each in both])
            for key in keys
            if key != HIDDEN
        ]
        if HIDDEN in keys:
            pools = [_or_hidden(each.get(HIDDEN, 0)) for each in both]
            rows.append(Row("Hidden rows together", pools))
        return [row._replace(is_part=True) for row in rows]

    def _label_namer(self, scheme: str) -> Callable[[str], str]:
        labels = self.rules.labels.values()
        return {label.slug: label.name for label in labels if label.scheme == scheme}.__getitem__

    def _read(self, *path: str) -> list[Any]:
        """The same figure from both months."""
        found: list[Any] = list(self.months)
        for key in path:
            found = [each[key] for each in found]
        return found


def _first_day(month: MonthData) -> date:
    return date.fromisoformat(f"{month['month']}-01")


def _or_hidden(figure: float | None) -> float | str:
    return "Hidden" if figure is None else figure
