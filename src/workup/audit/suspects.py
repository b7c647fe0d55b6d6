"""The numbers of one column that may be codes for "not known", and how strong the evidence is."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Literal, TypeAlias

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.samples import count_distinct, known
from workup.audit.spread import Spread, keeps_away_from_zero, usual_step
from workup.study.codes import CODES, stands_apart
from workup.study.columns import FEW_CODES
from workup.study.recognised import Scale, Span, is_within

Verdict: TypeAlias = Literal["missing", "ask", "remark", "keep"]

_DIGITS = {7, 8, 9}
"""Codes only on a scale of a few grades."""
_SELDOM_ALONE = {7, 8, 77, 88, 98}
_NINES = (99, 99.9, 999, 9999)
_NEIGHBOURS = 5
_UNLIKELY = 20
"""The odds against a heap of equal values being chance, from which it is doubted."""


@dataclass(frozen=True)
class Suspect:
    code: float
    rows: int
    alone: Verdict
    by_habit: Verdict
    """If the table has been shown to use this code in another column."""


@dataclass(frozen=True)
class _Tally:
    values: Floats
    """Distinct and ascending."""
    counts: Ints

    def without(self, codes: list[float]) -> "_Tally":
        kept = ~np.isin(self.values, codes)
        return _Tally(self.values[kept], self.counts[kept])

    def rows_of(self, *codes: float) -> int:
        return int(self.counts[np.isin(self.values, codes)].sum())

    @property
    def spread(self) -> Spread:
        ranks = self.counts.sum() * np.array([0.1, 0.5, 0.9])
        return Spread(*self.values[np.searchsorted(self.counts.cumsum(), ranks)].tolist())

    @property
    def is_whole(self) -> bool:
        return not (self.values % 1).any()

    @property
    def are_grades(self) -> bool:
        return len(self.values) <= FEW_CODES and self.is_whole


@dataclass(frozen=True)
class _Run:
    """Conventional codes at one end of a column."""

    code: float
    """The one nearest to the other values."""
    own_rows: int
    rows: int


def suspects(numbers: Floats, sample: Floats, ends: Span, scale: Scale | None) -> list[Suspect]:
    """`sample` is ascending. The whole column is looked at only if that or its `ends` give cause."""
    if not len(sample):
        return []
    found = _codes(numbers, sample, ends, scale)
    rest = sample[~np.isin(sample, [one.code for one in found])] if found else sample
    verdicts = _of_zero(rest, scale) if is_within(0, ends) else None
    if verdicts and (rows := int(np.count_nonzero(numbers == 0))):
        found.append(_weighed(Suspect(0.0, rows, *verdicts), numbers, rest))
    return sorted(found, key=lambda suspect: suspect.code)


def _of_zero(sample: Floats, scale: Scale | None) -> tuple[Verdict, Verdict] | None:
    if scale and scale.possible[0] > 0:
        # In most rows, it may rather be the negative result of another test of the same name.
        return ("ask" if 0.6 < np.mean(sample == 0) < 1 else "missing"), "missing"
    if scale and scale.measurement.zero:
        if not keeps_away_from_zero(sample):
            return "keep", "ask"
        return ("ask" if scale.measurement.zero == "rare" else "remark"), "missing"
    if len(sample) and sample[0] == 0 and count_distinct(sample) > FEW_CODES and keeps_away_from_zero(sample):
        return "keep", "ask"
    return None


def _weighed(suspect: Suspect, numbers: Floats, sample: Floats) -> Suspect:
    """A doubt that could not move a result is worth a remark and no question."""
    rest = sample[sample != suspect.code]
    if "ask" not in (suspect.alone, suspect.by_habit) or not len(rest):
        return suspect
    if Spread.of(rest).is_swayed_by(suspect.code, suspect.rows / np.count_nonzero(~np.isnan(numbers))):
        return suspect
    alone, by_habit = ("remark" if one == "ask" else one for one in (suspect.alone, suspect.by_habit))
    return Suspect(suspect.code, suspect.rows, alone, by_habit)


def _codes(numbers: Floats, sample: Floats, ends: Span, scale: Scale | None) -> list[Suspect]:
    in_tail = _nines_in_tail(sample)
    if not in_tail and not any(end in CODES or end in _DIGITS for end in ends):
        return []
    tally = _Tally(*np.unique(known(numbers), return_counts=True))
    possible = scale.possible if scale else None
    rest = tally.without([0.0]) if scale and scale.possible[0] > 0 else tally
    proved = _at_ends(rest, lambda run, others: _is_proved(run, others, possible))
    rest = rest.without(proved)
    doubted = _at_ends(rest, _is_doubted)
    doubted += [
        code
        for code in in_tail
        if code not in proved + doubted and _is_heap(code, tally.rows_of(code), rest.without([code]))
    ]
    # As a sign or as a code, -1 beside 0 and 1 may be a level of its own.
    signs = rest.values.tolist() == [-1, 0, 1]
    return [
        *(Suspect(code, tally.rows_of(code), "missing", "missing") for code in proved),
        *(
            _weighed(
                Suspect(
                    code,
                    tally.rows_of(code),
                    "keep" if signs else "ask",
                    "ask" if _is_within_reach(code, rest) else "missing",
                ),
                numbers,
                sample,
            )
            for code in doubted
        ),
    ]


def _is_within_reach(code: float, rest: _Tally) -> bool:
    """As a saturation or a stenosis of 99 is, whatever other columns mean by it."""
    return bool(code not in _DIGITS and 0 < code <= 1.15 * rest.without([code]).values.max(initial=0))


def _nines_in_tail(sample: Floats) -> list[float]:
    """Those that recur with hardly a value above them, as an age of 99 may beside a real one of 101."""
    edge = sample[-1 - len(sample) // 50]
    return [float(code) for code in _NINES if code >= edge and np.count_nonzero(sample == code) > 2]


def _at_ends(tally: _Tally, holds: Callable[[_Run, _Tally], bool]) -> list[float]:
    """Several codes may lie together, as -9, -8 and -7 do, so the longest run at each end is tried first."""
    found: list[float] = []
    for side in (1, -1):
        run: list[float] = []
        for value in tally.values[::side][: len(CODES)].tolist():
            if value * side > 0 or not (value in CODES or value in _DIGITS):
                break
            run.append(value)
        while run and not holds(
            _Run(run[-1], tally.rows_of(run[-1]), tally.rows_of(*run)), tally.without(run)
        ):
            run.pop()
        found += run
        tally = tally.without(run)
    return found


def _is_proved(run: _Run, rest: _Tally, possible: Span | None) -> bool:
    """A known measurement cannot have it; or it is a conventional code, far from all else that a column holds."""
    code, rows = run.code, run.rows
    if code not in CODES or (possible and is_within(code, possible)):
        return False
    if not len(rest.values):
        return bool(possible) or code < -1 or code > 100
    low, high = rest.values[0], rest.values[-1]
    if possible:
        return bool(code < 0 or code > 1.5 * high)
    if rest.counts.sum() + rows < 10 or not stands_apart(code, low, high):
        return False
    if rest.are_grades and code != -1:
        return True
    spread = rest.spread
    if code < 0:
        return bool(code < -100 or rows > 1 + (code == -1) or low - code > spread.high - spread.low)
    # Among decimals, 99.9 may be as far as an instrument reads.
    return code > spread.fences[1] and (code > 100 or (rows > 1 and rest.is_whole))


def _is_doubted(run: _Run, rest: _Tally) -> bool:
    code, rows = run.code, run.own_rows
    if not len(rest.values):
        return False
    if code < 0 <= rest.values[0]:
        return len(rest.values) > 1 or code < -1
    if code == -1 or (code in _DIGITS and not (rest.are_grades and usual_step(rest.values) == 1)):
        return False
    # Where most have 7, 8 or 9, as with an Apgar score, those are the scale.
    if code in _DIGITS and rows < run.rows > rest.counts.sum():
        return False
    # By themselves, 8 and 98 are as often "this or more".
    if code in _SELDOM_ALONE and rows == run.rows and code <= 1.5 * rest.values[-1]:
        return False
    # Where many have the top grade and none the next two, the scale ends there.
    closed = (
        rest.are_grades and rest.counts[-1] >= 10 and code > rest.values[-1] + 2 * usual_step(rest.values)
    )
    return bool(closed) or _is_heap(code, rows, rest)


def _is_heap(code: float, rows: int, rest: _Tally) -> bool:
    """Whether so many rows would hardly all fall on one of the places that are empty around it.

    With s such places, each at least as likely as the code's, the chance is at most s^(1 - patients). Rows may
    be one patient's visits, so in a measurement's tail a patient is taken to have as many as its neighbours have.
    """
    if not len(rest.values):
        return False
    place = int(np.searchsorted(rest.values, code))
    near = slice(max(place - _NEIGHBOURS, 0), place + _NEIGHBOURS)
    step = usual_step(rest.values[near])
    first = rest.values[place - 1] + step if place else code
    last = rest.values[place] - step if place < len(rest.values) else code
    places = max(round((last - first) / step) + 1, 1)
    if rest.are_grades or places > _UNLIKELY:
        return (rows - 1) * log(places) > log(_UNLIKELY)
    return (rows / float(np.median(rest.counts[near])) - 1) * log(places) > 2 * log(_UNLIKELY)
