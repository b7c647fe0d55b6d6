"""Units written in cells, and the factors between them. Only the dictionary or arithmetic proves a factor."""

import re
import unicodedata
from functools import lru_cache

from workup.study.measurements import Measurement, unit_in_name, unit_key
from workup.study.variables import Variable
from workup.tables.cells import fold, vocabulary

# A language model wrote the Vietnamese and Chinese words.
_TIMES = {
    "years": (365.25, "year, years, yr, yrs, y, yo, y/o, y.o, tuổi, năm, 岁, 歲, 周岁, 年"),
    "months": (
        365.25 / 12,
        "month, months, mo, mos, mon, mth, mths, m, m/o, tháng, th, 月, 个月, 個月, 月龄",
    ),
    "weeks": (7, "week, weeks, wk, wks, w, tuần, 周, 週, 星期"),
    "days": (1, "day, days, d, ngày, 天, 日, 日龄"),
    "hours": (1 / 24, "hour, hours, hr, hrs, h, giờ, 小时, 小時"),
    "minutes": (1 / 1440, "minute, minutes, min, mins, phút, 分钟, 分鐘"),
}
_TIME_NAMES = {word: name for name, (_, words) in _TIMES.items() for word in vocabulary(words)}
_OLD = re.compile(r"(?<=\w) (old|tuổi|tuoi)$")
_PREFIXES = {"k": 3, "": 0, "d": -1, "c": -2, "m": -3, "u": -6, "mc": -6, "n": -9, "p": -12, "f": -15}
_METRIC = re.compile(r"(k|d|c|mc|m|u|n|p|f|)(g|mol|eq|l|m|u|s)(?:/(d|m|u|)(l))?")
_OTHERS = vocabulary("mmhg, cmh2o, kpa, c, f, lb, inches, feet, points, %, cc, kcal, gy, hz, db, lần, 次")
_COUNTS = {
    **dict.fromkeys(("/ul", "cells/ul", "cells/mm3", "/cumm", "tb/mm3", "个/ul", "106/l"), 6),
    **dict.fromkeys(("109/l", "g/l", "k/ul", "x103/ul", "103/mm3"), 9),
    **dict.fromkeys(("1012/l", "x1012/l", "10*12/l", "t/l", "m/ul", "106/ul", "106/mm3"), 12),
}
"""Of cells in a litre, each with its power of ten."""
_IN_HEADER = re.compile(
    r"[(\[](\w+)[)\]]$|(?:^|[ _.])(years|months|weeks|days|hours)(?:$|[ _.])", re.IGNORECASE
)
_RATIO = re.compile(r"([x×*]? ?10[\^*e]?\d{1,2}|[^\W\d]*) ?/ ?[^\W\d]\S*( \w+)?")


def time_named(unit: str) -> str | None:
    return _TIME_NAMES.get(_OLD.sub("", fold(unit)))


def time_factor(unit: str, to: str) -> float:
    """Both are names that `time_named` gives."""
    return _TIMES[unit][0] / _TIMES[to][0]


@lru_cache(maxsize=1024)
def is_unit(text: str) -> bool:
    """Whether it is a unit in any column. The a of stage 3a is none, nor the O of 1O."""
    own = unit_key(text)
    return bool(time_named(text) or own in _OTHERS or _METRIC.fullmatch(own) or _RATIO.fullmatch(fold(text)))


@lru_cache(maxsize=4096)
def unit_of_header(name: str) -> str:
    """The mL of "Urine (mL)" and the days of stay_days, besides those that the dictionary finds."""
    match = _IN_HEADER.search(unicodedata.normalize("NFKC", name))
    unit = match[1] or match[2] if match else ""
    return unit_in_name(name) or (unit if is_unit(unit) else "")


def _metric(unit: str) -> tuple[tuple[str, str], int] | None:
    """What is measured, and the power of ten."""
    match = _METRIC.fullmatch(unit_key(unit))
    # G/L is 10⁹ cells a litre in Vietnam and France, and T/L is 10¹².
    if not match or unit.startswith("G/"):
        return None
    prefix, base, per_prefix, per = match.groups(default="")
    return (base, per), _PREFIXES[prefix] - _PREFIXES[per_prefix]


@lru_cache(maxsize=1024)
def conversion(unit: str, to: str, measurement: Measurement | None) -> tuple[float, float] | None:
    """The factor and offset that turn a number in one unit into the other; None if nothing proves them."""
    if unit_key(unit) == unit_key(to):
        return 1, 0
    if (one := time_named(unit)) and (other := time_named(to)) and fold(to) != "m":
        return time_factor(one, other), 0
    if measurement and (given := measurement.unit_named(unit)) and (wanted := measurement.unit_named(to)):
        factor = wanted.factor / given.factor
        return factor, wanted.offset - given.offset * factor
    if unit_key(unit) in _COUNTS and unit_key(to) in _COUNTS:
        return 10.0 ** (_COUNTS[unit_key(unit)] - _COUNTS[unit_key(to)]), 0
    if (source := _metric(unit)) and (target := _metric(to)) and source[0] == target[0]:
        return 10.0 ** (source[1] - target[1]), 0
    return None


def unit_of_variable(variable: Variable) -> str:
    """A model's unit: as training stated it, or else the only one that its values could be in."""
    if stated := variable.unit or unit_of_header(variable.name):
        return stated
    likely = variable.bounds.unit.split(" or ") if variable.bounds else [""]
    # An age with no unit is in years, in training too.
    return likely[0] if len(likely) == 1 or likely[0] == "years" else ""


def converted(number: float, unit: str, to: str, measurement: Measurement | None) -> float | None:
    if (by := conversion(unit, to, measurement)) is None:
        return None
    # Rounded, so that 0.57 mg/dL is 5.7 mg/L and not just below it.
    return number if by == (1, 0) else float(f"{number * by[0] + by[1]:.12g}")
