"""Levels that are ranges of a number, such as <=20, 20-50 and >50, and the order of levels at large."""

import math
import re
from collections.abc import Collection

from workup.study.units import time_factor, time_named
from workup.tables.cells import PLAIN_NUMBER, fold, key, unaccented

_NUMBER = r"-?\d+(?:[.,]\d+)?"
_UNIT = r"(?: ?[^\d\s<>≤≥+~–—-][^\d<>≤≥]*?)?"
_BETWEEN = re.compile(
    rf"(?:tu|from|[\[(])?[>≥]?=? ?({_NUMBER}){_UNIT} ?(?:[-–—~,;至到]|to|den) ?[<≤]?=? ?({_NUMBER}|inf)[\])]?{_UNIT}"
)
_BELOW = re.compile(
    rf"(?:<=?|≤|=<|under|below|less than|up to|duoi|小于|低于|不足|\(-inf,) ?({_NUMBER})[\])]?{_UNIT}"
    rf"|({_NUMBER}){_UNIT} ?(?:(?:or|and) (?:less|under|below|younger|fewer)|tro xuong|及?以下)"
)
_ABOVE = re.compile(
    rf"(?:>=?|≥|=>|over|above|more than|at least|tren|大于|高于|超过) ?({_NUMBER}){_UNIT}"
    rf"|({_NUMBER}){_UNIT} ?(?:\+{_UNIT}|(?:or|and) (?:more|over|above|older)|tro len|及?以上)"
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?![\d\])]))")
_TITRE = re.compile(r"1 ?(?::|/(?=\d{3}|[2-9]\d|16)) ?(?=\d+$)")


def span_of(text: str, in_days: bool = False) -> tuple[float, float] | None:
    """The ends of a range. A number is a range of no width, and so is the dilution of a titre."""
    if PLAIN_NUMBER.fullmatch(text):
        return float(text), float(text)
    plain = _THOUSANDS.sub("", unaccented(fold(text)))
    if (titre := _TITRE.search(plain)) and not plain[: titre.start()].strip("<>=≤≥ "):
        return span_of(plain[: titre.start()] + plain[titre.end() :])
    for pattern in (_BELOW, _ABOVE, _BETWEEN):
        if match := pattern.fullmatch(plain):
            ends = [float(end.replace(",", ".")) for end in match.groups() if end]
            times = _times_in(plain) if in_days else []
            for side in (0, -1)[: len(ends) * bool(times)]:
                ends[side] *= time_factor(times[side], "days")
            low = -math.inf if pattern is _BELOW else ends[0]
            high = math.inf if pattern is _ABOVE else ends[-1]
            return (low, high) if low < high else None
    return None


def _times_in(text: str) -> list[str]:
    return [
        time
        for word in re.findall(r"(?<=\d) ?([^\W\d]+?)(?:及?以[上下])?(?![^\W\d])", text)
        if (time := time_named(word))
    ]


def in_order(names: Collection[str]) -> list[str]:
    """Numbers and ranges by size, then words, with stage 2 before stage 10."""
    in_days = len({time for name in names for time in _times_in(key(name))}) > 1

    def place(name: str) -> tuple[tuple[float, float], list[str], str]:
        padded = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", key(name))]
        return span_of(key(name), in_days) or (math.inf, math.inf), padded, name

    return sorted(names, key=place)
