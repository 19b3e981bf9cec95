"""How far the pregnancy is, or how old the baby, and what that does to a sign's minimum.

A stage comes from the mother's own words or from her details. One that is in doubt can raise a
sign, and can keep it from being lowered, but never lowers it. The words are in stages.toml
and in the packs.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from enum import StrEnum
from functools import cache
from math import inf
from typing import NamedTuple

from helpdesk.triage.signs.packs import default_codes, shipped_packs
from helpdesk.triage.signs.phrases import PhraseError
from helpdesk.triage.signs.words import MARKS, drop_accents, read_word_lists

DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}
TERM, LONGEST_PREGNANCY = 40 * 7, 44 * 7
FIRST_TRIMESTER, HALF_TERM, RECOVERY = 13 * 7, 20 * 7, 6 * 7
OLDEST_CHILD = 5 * 365
NEAR = 50
"""How many characters either side of a number can say what it counts."""

_WORDS = read_word_lists("stages.toml")
_START, _END = rf"(?<![\w{MARKS}])", rf"(?![\w{MARKS}])"
_RULE = re.compile(
    r"(?:(?P<kind>pregnant|baby) (?:under (?P<under>\d{1,3})|from (?P<since>\d{1,3})"
    r"|(?P<first>\d{1,3}) to (?P<last>\d{1,3})) (?P<unit>day|week|month|year)s?|not pregnant)"
    r" ?: ?(?P<band>emergency|urgent|needs a look)"
)
_BANDS = ("emergency", "urgent", "needs a look")


class Kind(StrEnum):
    PREGNANT = "pregnant"
    BABY = "baby"
    NOT_PREGNANT = "not pregnant"


class Stage(NamedTuple):
    kind: Kind
    days: float | None = None
    """Of pregnancy, or since the birth. They may be unknown."""
    is_sure: bool = True
    is_recorded: bool = False
    """From the mother's details, and not from her words."""

    def __str__(self) -> str:
        if self.days is None:
            return self.kind.value
        if self.kind is Kind.PREGNANT:
            wording = f"{self.days // 7:.0f} weeks pregnant"
        else:
            unit = "day" if self.days < 14 else "week" if self.days < 60 else "month"
            count = int(self.days / DAYS[unit] + 0.01)
            wording = f"baby {count} {unit}{'s' * (count != 1)} old"
        return wording if self.is_sure else f"perhaps {wording}"


class StageMinimum(NamedTuple):
    """A sign's minimum band from the day `start` of a stage, until before the day `stop`."""

    kind: Kind
    start: float
    stop: float
    band: int

    def covers(self, stage: Stage) -> bool:
        if stage.kind is not self.kind:
            return False
        if stage.days is None:
            return stage.kind is Kind.NOT_PREGNANT
        return self.start <= stage.days < self.stop


class _Cues:
    """The patterns of stages.toml, with those that these languages' packs add."""

    def __init__(self, codes: tuple[str, ...]) -> None:
        self._tables = [_WORDS, *(p.stages for code, p in shipped_packs().items() if code in codes)]
        self._patterns: dict[str, re.Pattern[str]] = {}
        number, unit = (_join(each for _, each in self._forms(t)) for t in ("numbers", "units"))
        self.number_first = re.compile(
            rf"(?<!\.){_START}(?P<number>\d{{1,3}}(?:\.\d)?|(?:{number}|an?)(?= ))"
            rf"(?:th|st|nd|rd)? ?(?P<unit>{unit}){_END}"
        )
        self.unit_first = re.compile(
            rf"{_START}(?P<unit>{unit})(?: \w{{1,4}})?? "
            rf"(?P<number>[a-z]{{0,6}} ?\d+|{number}){_END}"
        )

    def has(self, cue: str, text: str) -> bool:
        if cue not in self._patterns:
            lines = (line for table in self._tables for line in table.get(cue, "").splitlines())
            self._patterns[cue] = re.compile(f"{_START}(?:{_join(lines)}){_END}")
        return self._patterns[cue].search(text) is not None

    def look_up(self, table: str, word: str) -> str:
        forms = self._forms(table)
        return next((key for key, each in forms if re.fullmatch(drop_accents(each), word)), "1")

    def _forms(self, name: str) -> list[tuple[str, str]]:
        return [entry for table in self._tables for entry in table.get(name, {}).items()]


_load_cues = cache(_Cues)


def _join(patterns: Iterable[str]) -> str:
    """With none, a pattern that never matches."""
    return drop_accents("|".join(dict.fromkeys(filter(None, patterns)))) or "(?!)"


def parse_stage_minimum(line: str) -> StageMinimum:
    """Read a line as an admin typed it, or raise PhraseError."""
    found = _RULE.fullmatch(" ".join(line.casefold().split()))
    if not found:
        raise PhraseError(
            "Write a stage, a colon, then Emergency, Urgent or Needs a look, as in “pregnant 20 to"
            " 36 weeks: Emergency”, “baby under 2 months: Emergency” or “not pregnant: Urgent”."
        )
    start = int(found["since"] or found["first"] or 0)
    stop = int(found["last"]) + 1 if found["last"] else float(found["under"] or inf)
    if start >= stop:
        raise PhraseError("No mother is at that stage. Put the smaller number first.")
    unit, kind = DAYS[found["unit"] or "day"], Kind(found["kind"] or Kind.NOT_PREGNANT)
    return StageMinimum(kind, start * unit, stop * unit, _BANDS.index(found["band"]))


def choose_minimum(
    usual: int, minimums: Sequence[StageMinimum], stages: Sequence[Stage]
) -> tuple[int, Stage | None]:
    """The safest band that any of these stages gives, and the stage, if a line of the sign did."""
    about_conception = any(each.kind is Kind.NOT_PREGNANT for each in minimums)
    if about_conception and any(stage.kind is Kind.NOT_PREGNANT for stage in stages):
        # Having a baby does not contradict "I am not pregnant".
        stages = [stage for stage in stages if stage.kind is not Kind.BABY]
    options: list[tuple[int, Stage | None]] = []
    for stage in stages:
        options += [(each.band, stage) for each in minimums if each.covers(stage)] or [
            (usual, None)
        ]
    if not any(stage.is_sure for stage in stages):
        options.append((usual, None))
    return min(options, key=lambda option: (option[0], option[1] is not None))


def recorded_stages(due_on: date | None, born_on: date | None, day: date) -> list[Stage]:
    """What the mother's details say of the day on which she wrote."""
    stages = []
    if born_on and born_on <= day:
        stages.append(Stage(Kind.BABY, (day - born_on).days))
        if due_on and (due_on - born_on).days < HALF_TERM:
            due_on = None  # It was this baby's. A later one is the next pregnancy's.
    elif born_on and not due_on:
        stages.append(Stage(Kind.PREGNANT, TERM - (born_on - day).days, is_sure=False))
    if due_on:
        days = TERM - (due_on - day).days
        if 0 < days < LONGEST_PREGNANCY:
            stages.append(Stage(Kind.PREGNANT, days))
        if days > TERM and not born_on:  # Births are often recorded late, or never.
            stages.append(Stage(Kind.BABY, days - TERM, is_sure=False))
    return [stage._replace(is_recorded=True) for stage in stages]


def read_stages(
    text: str, recorded: Sequence[Stage] = (), codes: tuple[str, ...] | None = None
) -> tuple[Stage, ...]:
    """Every stage that may apply. The mother's plain words replace her details."""
    cues = _load_cues(codes or tuple(default_codes()))
    text = re.sub("['’`]", "", text.casefold()).replace("\n", " . ").replace("-", " ")
    text = " ".join(drop_accents(text).split())
    said = [
        *_read_number_first(text, cues, is_only_source=not recorded),
        *_read_unit_first(text, cues),
    ]
    if cues.has("newborn", text) and not any(_is_infant(stage) for stage in said):
        said.append(Stage(Kind.BABY, 7, is_sure=False))
    # An age in years is likely to be an older child's, which says nothing against the details.
    replaced = {
        stage.kind
        for stage in said
        if stage.is_sure and (stage.kind is Kind.PREGNANT or _is_infant(stage))
    }
    stages = said + [stage for stage in recorded if stage.kind not in replaced]
    if cues.has("may_be_pregnant", text):
        if not any(stage.kind is Kind.PREGNANT for stage in stages):
            stages.append(Stage(Kind.PREGNANT, is_sure=False))
    elif cues.has("not_pregnant", text):
        if cues.has("says_not_pregnant", text):
            stages = [s for s in stages if not (s.is_recorded and s.kind is Kind.PREGNANT)]
        ages = [s.days for s in stages if s.kind is Kind.BABY and s.days is not None]
        if min(ages, default=0 if cues.has("birth", text) else inf) >= RECOVERY:
            stages.append(Stage(Kind.NOT_PREGNANT))
    if cues.has("child", text) and not any(stage.kind is Kind.BABY for stage in stages):
        stages.append(Stage(Kind.BABY, is_sure=False))  # "My son is not moving" is no kick count.
    return tuple(dict.fromkeys(stages))


def _read_number_first(text: str, cues: _Cues, *, is_only_source: bool) -> Iterator[Stage]:
    """As in English and Afrikaans: "29 weeks"."""
    has_said_weeks = False
    for found in cues.number_first.finditer(text):
        unit, days = _count_days(found, cues)
        before, after = (
            text[max(found.start() - NEAR, 0) : found.start()],
            text[found.end() :][:NEAR],
        )
        around = f"{before}# {after.lstrip()}"
        can_be_pregnancy = unit in ("week", "month") and days < LONGEST_PREGNANCY
        if cues.has("not_now", around) or days > OLDEST_CHILD:
            continue
        if can_be_pregnancy and cues.has("weeks_pregnant", around):
            has_said_weeks = True
            yield Stage(Kind.PREGNANT, days)
        elif cues.has("age", around):
            # Nobody gives a baby's age as 30 weeks, but the womb's is often given so.
            is_unborn = unit == "week" and can_be_pregnancy and days >= HALF_TERM
            yield Stage(Kind.BABY, days, is_sure=not is_unborn)
            if is_unborn:
                yield Stage(Kind.PREGNANT, days, is_sure=False)
        elif can_be_pregnancy and not cues.has("duration", around):
            is_either, is_far_on = cues.has("either", around), days >= FIRST_TRIMESTER
            if not (is_far_on or is_either) or (is_either and has_said_weeks):
                continue  # In "I am 39 weeks, my scan at 20 weeks", the second count is past.
            is_plain = is_only_source and unit == "week" and is_far_on
            is_plain &= not cues.has("other_time", text)
            yield Stage(Kind.PREGNANT, days, is_sure=is_plain)
            if is_either and not is_plain and not cues.has("pregnant", text):
                yield Stage(Kind.BABY, days, is_sure=False)


def _read_unit_first(text: str, cues: _Cues) -> Iterator[Stage]:
    """As in the other languages: "amaviki angu 29". They tell an age as they do a duration."""
    for found in cues.unit_first.finditer(text):
        if not cues.has("unit_comes_first", found["unit"]):
            continue
        unit, days = _count_days(found, cues)
        is_pregnant = cues.has("pregnant", text)
        if unit != "day" and days < LONGEST_PREGNANCY:
            yield Stage(Kind.PREGNANT, days, is_sure=is_pregnant and days >= FIRST_TRIMESTER)
        if cues.has("has_age", text[max(found.start() - NEAR, 0) : found.end("unit")]):
            yield Stage(Kind.BABY, days, is_sure=False)


def _count_days(found: re.Match[str], cues: _Cues) -> tuple[str, float]:
    unit = cues.look_up("units", found["unit"])
    digits = re.search(r"[\d.]{1,4}", found["number"])
    number = digits[0] if digits else cues.look_up("numbers", found["number"])
    return unit, float(number) * DAYS[unit]


def _is_infant(stage: Stage) -> bool:
    return stage.kind is Kind.BABY and stage.days is not None and stage.days < DAYS["year"]
