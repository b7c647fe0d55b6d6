"""Two blood pressures in one cell, as in 120/80."""

import re
from dataclasses import replace
from statistics import median

from workup.findings import Finding
from workup.study.measurements import bare_name, measurement_named
from workup.study.unreadable import unreadable
from workup.tables.cells import GAPS_AMONG_NUMBERS, key, narrow, quote, unaccented
from workup.tables.table import Column, Table

_ENGLISH, _VIETNAMESE, _CHINESE = PARTS = (
    ("systolic", "diastolic"),
    ("tâm thu", "tâm trương"),
    ("收缩压", "舒张压"),
)
_PAIR = re.compile(
    r"(\d{1,3}(?:\.\d)?) ?[/\\-] ?(\d{1,3}(?:\.\d)?|p|palp\w*|-+|\?|)"
    r" ?(?:\(\d{2,3}\))? ?(?:\(?(mm ?hg|毫米汞柱)\)?)? ?[↑↓*]*",
    re.IGNORECASE,
)
_LEAST = 30
"""Below this, a systolic pressure that is not 0 is in cmHg or kPa."""


def _pair(text: str) -> tuple[float, float] | None:
    """The second is NaN for a pressure taken by palpation."""
    if not (match := _PAIR.fullmatch(narrow(text))):
        return None
    systolic, diastolic = float(match[1]), float(match[2] if match[2][:1].isdigit() else "nan")
    possible = systolic == diastolic == 0 or (systolic >= _LEAST and not diastolic >= systolic)
    return (systolic, diastolic) if possible else None


def holds_pressures(column: Column) -> bool:
    """By its numbers alone. Those of a titre, a visual acuity, a score out of 30 or a date are otherwise."""
    sample = column.texts[:200]
    pairs = [pair for pair in map(_pair, sample) if pair and pair[1] > 0]
    if not pairs or 2 * len(pairs) < len(sample) or column.codes is None:
        return False
    if 2 * (column.codes >= 0).sum() < column.filled().sum():
        return False
    systolic, diastolic = zip(*pairs, strict=True)
    varied = len(set(diastolic)) > 1 or measurement_named(column.name) is not None
    return varied and 50 <= median(systolic) <= 220 and 25 <= median(diastolic) <= 130


def pressure(column: Column, side: int) -> Column:
    """The systolic (0) or diastolic (1) pressures. A cell that is no pair is left as a text that is no number."""
    texts, codes = column.distinct()
    cells = Column(
        column.name, column.numbers * float("nan"), texts, codes if texts else None, gaps=column.gaps
    )
    # A lone number may be either pressure, or the mean.
    lone = len(texts) - len(column.texts)
    return cells.recode(
        [
            pair[side] if (pair := _pair(text)) else f"{text} alone" if index < lone else text
            for index, text in enumerate(texts)
        ]
    )


def split_pressures(column: Column, table: Table) -> tuple[list[Column], list[Finding]]:
    name = column.name
    if re.search("[\u4e00-\u9fff]", name):
        parts = _CHINESE
    else:
        parts = (
            _VIETNAMESE
            if unaccented(key(name)) != key(name) or bare_name(name) in ("ha", "huyetap")
            else _ENGLISH
        )
    texts, codes = column.distinct()
    faults = {
        index: (text, f"{quote(text)} is not a systolic pressure over a diastolic")
        for index, text in enumerate(texts)
        if not _pair(text) and key(text) not in GAPS_AMONG_NUMBERS
    }
    remedy = "Write each as in 120/80, or as 120/ if only the first is known; or give it to --missing."
    objections = [unreadable(table, name, codes, faults, remedy)] if faults else []
    column = column.without([key(text) for text, _ in faults.values()])
    columns = [
        replace(pressure(column, side), name=f"{name} {part}", unit="mmHg") for side, part in enumerate(parts)
    ]
    message = (
        f"{quote(name)} holds two pressures, as in 120/80. It is read as {quote(columns[0].name)} and "
        f"{quote(columns[1].name)}, here and for new patients."
    )
    return columns, [Finding("split-column", (name, *(one.name for one in columns)), message), *objections]
