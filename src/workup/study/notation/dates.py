"""Age from a birth date and another date, and ranges that Excel took for dates. No date is kept or quoted."""

import re
from collections.abc import Collection, Iterable
from itertools import product

import numpy as np

from workup.core.questions import Doubt, Objection
from workup.findings import Finding
from workup.study.measurements import measurement_named, words
from workup.study.ranges import span_of
from workup.tables.cells import fold, key, quote
from workup.tables.dates import date_of, day_numbers, month_of
from workup.tables.names import counted
from workup.tables.table import Column, Table

AGE = Doubt(
    "age-from-dates",
    "No column holds the patients' age, but it can be worked out from {birth} and {date}.",
    {"age": "Use the age at {date}. The dates themselves are never stored.", "no-age": "Do without age."},
)
AGE_LABEL = "Age at "
"""With the other date's column after it, this is how a model remembers which that is."""

_BIRTH = re.compile(
    r"(.* )?(dob|d o b|date ?of ?birth|birth ?(date|day|dt)?|born|ngay (thang nam )?sinh)|出生(日期|年月日?|时间)|生日"
)
_DATED = re.compile(r"date|day|time|dob|birth|\bdt\b|month|ngay|thang|日|时间|月")
_NO_YEAR = re.compile(r"(\d\d?)-([a-z]{3}|thg ?\d\d?)|([a-z]{3})-(\d\d?)|(\d\d?)月(\d\d?)日")
_SAMPLE = 200


def ages(birth: Column, when: Column) -> Column:
    """In years. Where the dates give none, or two that are far apart, the cell is a text that says so."""
    readings = [
        (later - born) / 365.25 for born, later in zip(day_numbers(birth), day_numbers(when), strict=True)
    ]
    counts = [np.count_nonzero(years >= 0) for years in readings]
    years = readings[int(np.argmax(counts))]
    unclear = (counts[0] == counts[1]) & (np.abs(readings[0] - readings[1]) > 0.03 * years)
    bad = birth.filled() & when.filled() & (unclear | ~(years >= 0))
    column = Column("age", np.where(bad, np.nan, years.round(3)), label=AGE_LABEL + when.name, unit="years")
    return column.with_texts(["no age by these dates"], np.where(bad, 0, -1))


def birth_among(headers: Iterable[str]) -> str | None:
    return next((header for header in headers if _BIRTH.fullmatch(" ".join(words(header)))), None)


def _holds_dates(column: Column) -> bool:
    cells = [cell for cell in map(column.cell, range(min(_SAMPLE, len(column.numbers)))) if cell]
    return 2 * sum(bool(date_of(cell, True) or date_of(cell, False)) for cell in cells) > len(cells)


def offer_age(table: Table, ignored: Collection[str]) -> tuple[list[Column], list[Finding]]:
    """At the earliest of the other dates: a later one, such as that of discharge, may tell the outcome."""
    birth = birth_among(table.columns)
    if birth is None or not _holds_dates(table.columns[birth]):
        return [], []
    if any(
        {"age", "tuoi", "年龄"} & {*words(name)}
        or ((known := measurement_named(name)) and known.name == "age")
        for name in table.columns
    ):
        return [], []
    dated = [one for one in table.columns.values() if one.name != birth and _holds_dates(one)]
    found = {one.name: ages(table.columns[birth], one) for one in dated}
    asked = [one.name for one in dated if AGE.answers.keys() & set(one.said)]
    offered = [
        name for name, age in found.items() if 2 * np.count_nonzero(age.numbers >= 0) > len(table.rows)
    ]
    if not asked and (birth in ignored or not set(offered) - set(ignored)):
        return [], []
    name = min(asked or set(offered) - set(ignored), key=lambda name: (np.nanmean(found[name].numbers), name))
    values = {"birth": quote(birth), "date": quote(name)}
    choice, finding = AGE.settle(table.columns[name].said, [name, birth], values)
    return [found[name]] if choice == "age" else [], [finding]


def range_of_date(text: str) -> str | None:
    """The 3-5 that Excel made the 5th of March, or the 3rd of May; the 10-50 that it made October 1950."""
    if match := _NO_YEAR.fullmatch(fold(text)):
        low, high = sorted(map(month_of, filter(None, match.groups())))
    elif not text.isdecimal() and (day := date_of(text, True) or date_of(text, False)):
        to_year = day.day == 1 and not 2000 <= day.year <= 2031
        low, high = (day.month, day.year % 100) if to_year else sorted((day.month, day.day))
    else:
        return None
    return f"{low}-{high}" if 0 < low < high else None


def read_dated_ranges(column: Column) -> tuple[Column, list[Finding]] | None:
    """None unless a few dates stand for ranges. Ranges that Excel spared prove it, if the dates fit between them."""
    if column.codes is None or len(column.texts) > 30:
        return None
    ranges = {text: own for text in column.texts if (own := range_of_date(text))}
    if not ranges:
        return None
    spared = [span for text in column.texts if text not in ranges and (span := span_of(text))]
    dated = [index for index, text in enumerate(column.texts) if text in ranges]
    cells, name = int(np.isin(column.codes, dated).sum()), column.name
    seen = (
        f"{quote(name)} has a date in {counted(cells, 'row')}, where Excel seems to have turned a range such as "
        f"{next(iter(ranges.values()))} into one."
    )
    remedy = "Format the column as text, and type the ranges again."
    restored = [span for own in set(ranges.values()) if (span := span_of(own))]
    pairs = product(restored, [*spared, *restored])
    overlap = any(one != other and one[0] < other[1] and other[0] < one[1] for one, other in pairs)
    if not spared:
        few = 2 <= len(ranges) == len(column.texts) <= min(8, cells / 10)
        suspect = few and not overlap and not _DATED.search(" ".join(words(name)))
        return (column, [Finding("range-as-date", (name,), f"{seen} {remedy}")]) if suspect else None
    if overlap:
        rest = column.without([key(text) for text in ranges])
        return rest, [Objection("range-as-date", (name,), f"{seen} {remedy}")]
    message = f"{seen} Each is read as its range again: {', '.join(dict.fromkeys(ranges.values()))}."
    return column.recode([ranges.get(text, text) for text in column.texts]), [
        Finding("range-as-date", (name,), message)
    ]
