"""The order in which a patient's results were taken."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.study.reshaping.fields import Clock, changes
from workup.study.units import time_factor, time_named
from workup.tables.cells import fold, unaccented, vocabulary
from workup.tables.dates import date_of
from workup.tables.hints import hinted
from workup.tables.table import Column

# A language model wrote the Vietnamese and Chinese words.
_CLOCK = re.compile(
    r"(.* )?(days?|hours?|weeks?|months?|time|date|datetime|visit|time ?point|offset)( ?(no|num|number))?|.*offset|"
    r"lbdy|(date|time) .*|(ngay|lan|gio|thoi gian|thoi diem)( .*)?|.*(时间|日期|天数|次数|时间点|访视)"
)
_TIME_OF_DAY = re.compile(
    r"(?:(?<=\d)t|(?<!\d))(上午|下午)? ?(\d\d?) ?(?::|[hg](?=\d\d\b)|时|点)(\d\d?)分?(?::(\d\d)(?:\.\d+)?)?"
    r"(?:z|[+-]\d\d:\d\d)? ?(?:([ap])\.?m\b\.?|(sa|ch)\b)?"
)
_PARTS = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/., 年月]+(\d\d?|[a-z]{3,9})(?:[-/., 月]+(\d{1,4}))?日?")
_SPELT = re.compile(r"\b(ngay|thang|thg|nam|luc)\b|(?<=\d)(st|nd|rd|th)\b")
_STEP = re.compile(r"第?([^\d.-]*?) ?(-?)(\d+(?:\.\d+)?) ?(\D*)")
_START = vocabulary("baseline, admission, screening, entry, vào viện, nhập viện, 基线, 入院")
_SAMPLE = 20


def clock_among(columns: Iterable[Column], owners: Ints, rows: Bools | slice = slice(None)) -> Clock | None:
    """The first column of dates that changes within a patient in these rows; else of days, visits or times of day."""
    timed = [(kind, column) for column in columns if (kind := _kind(column))]
    changing = [(kind, one) for kind, one in timed if changes(one.take(rows), owners[rows])]
    if not changing:
        return None
    kind, column = min(changing, key=lambda pair: ("dates", "steps", "hours").index(pair[0]))
    texts, codes = column.distinct()
    readings = _days(texts) if kind == "dates" else {"": _steps(texts) if kind == "steps" else _hours(texts)}
    hours = next((one for own, one in changing if own == "hours" and one is not column), None)
    later: Floats | float = 0
    if hours:
        later = np.append(np.nan_to_num(_hours(hours.texts)), 0)[hours.codes]
    return Clock(column.name, {way: np.append(days, np.nan)[codes] + later for way, days in readings.items()})


def holds_dates(column: Column) -> bool:
    sample = column.texts[:_SAMPLE]
    if not hinted(_CLOCK, [column.name]):
        # Under any other header, 3-5 is a range.
        sample = [text if len(re.findall(r"\d+|[A-Za-z]{3}", text)) > 2 else "" for text in sample]
    return any(2 * np.count_nonzero(~np.isnan(days)) > len(sample) for days in _days(sample).values())


def _kind(column: Column) -> str:
    sample = [fold(text) for text in column.texts[:_SAMPLE]]
    if holds_dates(column):
        return "dates"
    if not hinted(_CLOCK, [column.name]):
        return ""
    if sample and all(map(_TIME_OF_DAY.fullmatch, sample)):
        return "hours"
    return "steps" if not sample or any(re.search(r"\d", text) for text in sample) else ""


def _days(texts: Sequence[str]) -> dict[str, Floats]:
    """The ways of reading that make dates of most cells. A cell with its year in four digits first has only one."""
    plain = [_SPELT.sub(" ", unaccented(_TIME_OF_DAY.sub(" ", fold(text), 1))).strip(" ,-") for text in texts]
    hours = np.nan_to_num(_hours(texts))
    ways = {}
    for way in ("day-first", "month-first", "year-first"):
        days = {text: _day(text, way) for text in set(plain)}
        ways[way] = np.array([days[text] for text in plain]) + hours
    least = min(np.isnan(days).sum() for days in ways.values())
    ways = {way: days for way, days in ways.items() if np.isnan(days).sum() == least}
    if least == len(texts):
        return ways
    # 28.01.24 and 03.02.24 are not twenty-five years apart, and 24/01/28 and 24/02/03 are not either.
    spans = {way: np.nanmax(days) - np.nanmin(days) for way, days in ways.items()}
    shortest = min(spans.values())
    return {way: ways[way] for way in ways if spans[way] <= shortest + (0 if way == "year-first" else 730)}


def _day(text: str, way: str) -> float:
    if "." in text and "-" in text:
        return np.nan  # A reference range, such as 3.5-10.
    if match := _PARTS.fullmatch(text):
        first, second, third = match.groups(default="2000")
        if len(first) == 2 and len(third) <= 2 and way == "year-first":
            first = _in_full(first) if first.isdecimal() else first
        elif len(third) == 2 and not (first.isdecimal() and len(first) == 4):
            third = _in_full(third)
        if way == "year-first" and not (first.isdecimal() and len(first) == 4 and second.isdecimal()):
            return np.nan
        text = f"{first}/{second}/{third}"
    day = date_of(text, way != "month-first")
    return day.toordinal() if day else np.nan


def _in_full(year: str) -> str:
    return ("20" if int(year) < 69 else "19") + year


def _hours(texts: Sequence[str]) -> Floats:
    """As parts of a day."""

    def part(text: str) -> float:
        if not (match := _TIME_OF_DAY.search(fold(text))):
            return np.nan
        half = match[1] or match[5] or match[6]
        hour = int(match[2]) % 12 + 12 * (half in ("下午", "p", "ch")) if half else int(match[2])
        return (hour + int(match[3]) / 60 + int(match[4] or 0) / 3600) / 24

    return np.array(list(map(part, texts)), float)


def _steps(texts: Sequence[str]) -> Floats:
    """D2 before D10, and 24h before week 1. Where every label has a hyphen, as V-1 does, it is no minus."""
    found = [_STEP.fullmatch(fold(text)) for text in texts]
    signed = not all(match[1] and match[2] for match in found if match)
    words = {match[4] or match[1] for match in found if match}
    timed = all(map(time_named, words - {""}))

    def step(text: str, match: re.Match[str] | None) -> float:
        if not match or not (timed or len(words - {""}) == 1):
            return -0.001 if fold(text) in _START else np.nan
        number = float(match[3]) * (-1 if match[2] and signed else 1)
        return number * time_factor(time_named(match[4] or match[1]) or "days", "days") if timed else number

    return np.array(list(map(step, texts, found)), float)
