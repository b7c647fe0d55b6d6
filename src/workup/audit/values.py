"""Judging the numbers of one column: a value is changed only on proof, or on the user's answer."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit.missing_codes import Habits, settle_codes
from workup.audit.recognition import misstated_unit, recognise
from workup.audit.samples import count_distinct, extent, sorted_sample
from workup.audit.spread import quantile
from workup.audit.strays import outliers, without_strays
from workup.audit.suspects import Suspect, suspects
from workup.findings import Finding
from workup.stats.rounding import shown_range
from workup.study.codes import CODES
from workup.study.domains import SMALL_COUNT, is_divisible
from workup.study.measurements import measurement_named
from workup.study.recognised import Scale, Span, is_within
from workup.study.variables import Domain, Variable
from workup.tables.cells import number_text
from workup.tables.table import Column

_FEWEST_VALUES = 30
"""From which it says something that none is negative, or that none has a fraction."""


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, with what can be told of it without another pass over its cells."""

    column: Column
    limits: Bools | None
    """The cells that were written as a limit, as >99.9 is. They are results, whatever the number."""
    sample: Floats
    ends: Span

    @classmethod
    def of(cls, column: Column, limits: Bools | None) -> "Numbers":
        return cls(column, limits, sorted_sample(column.numbers), extent(column.numbers))

    def changed(self, numbers: Floats) -> "Numbers":
        return Numbers.of(replace(self.column, numbers=numbers), self.limits)

    def suspects(self, scale: Scale | None) -> list[Suspect]:
        found = suspects(self.column.numbers, self.sample, self.ends, scale)
        if self.limits is None:
            return found
        return [one for one in found if one.code not in self.column.numbers[self.limits]]


def judge_numbers(
    variable: Variable, numbers: Numbers, rows: Ints, habits: Habits, overruled: Collection[str]
) -> tuple[Variable, Column, list[Finding]]:
    """The variable with what new values are to be judged by, and the column with gaps for what is no value."""
    name, label, unit = variable.name, variable.label, variable.unit
    scale = recognise((name, label), unit, numbers.sample)
    findings = misstated_unit(name, label, unit, numbers.sample) if unit and not scale else []
    found = [] if "missing-code" in overruled else numbers.suspects(scale)
    codes, told = settle_codes(numbers.column, found, habits)
    findings += told
    if codes:
        numbers = numbers.changed(
            np.where(np.isin(numbers.column.numbers, codes), np.nan, numbers.column.numbers)
        )
    if scale and "impossible-value" not in overruled and _exceeds(numbers.ends, scale.credible):
        settled = [0, *CODES] if "missing-code" in overruled else [one.code for one in found]
        exempt = np.isin(numbers.column.numbers, settled) | (
            False if numbers.limits is None else numbers.limits
        )
        kept, told = without_strays(numbers.column, rows, exempt, numbers.sample, scale, overruled)
        findings += told
        numbers = numbers.changed(kept)
    if not any(finding.code not in ("missing-code", "impossible-value") for finding in findings):
        findings += outliers(numbers.column, rows, numbers.sample, numbers.ends, scale)
    seen = _seen(numbers, scale)
    learned = {
        "seen": seen,
        "missing": tuple(dict.fromkeys((*variable.missing, *map(number_text, codes)))),
        "bounds": scale.bounds(seen, overruled) if scale else None,
        "whole": not (numbers.sample % 1).any(),
        "domain": "any" if "impossible-value" in overruled else _domain(variable, numbers, scale),
    }
    return variable.model_copy(update=learned), numbers.column, findings


def _exceeds(ends: Span, span: Span) -> bool:
    return ends[0] < span[0] or ends[1] > span[1]


def _seen(numbers: Numbers, scale: Scale | None) -> Span:
    if not len(numbers.sample):
        return numbers.ends
    low, high = shown_range(numbers.sample, numbers.ends)
    if scale:
        # Rounding must not make an impossible value look ordinary.
        least, most = scale.possible
        low = max(low, least) if is_within(numbers.ends[0], scale.possible) else low
        high = min(high, most) if is_within(numbers.ends[1], scale.possible) else high
    return low, high


def _domain(variable: Variable, numbers: Numbers, scale: Scale | None) -> Domain:
    sample = numbers.sample
    if len(sample) < _FEWEST_VALUES or numbers.ends[0] < 0:
        return "any"
    if scale and not scale.measurement.is_score:
        return "any"
    counted = not (sample % 1).any() and (scale or _looks_counted(variable, sample))
    if counted and (
        numbers.ends[1] <= 1 or not np.any(numbers.column.numbers > np.floor(numbers.column.numbers))
    ):
        return "count"
    return "any" if _may_cross_zero(sample) else "not negative"


def _looks_counted(variable: Variable, whole: Floats) -> bool:
    measured = measurement_named(variable.name) and count_distinct(whole) > SMALL_COUNT / 2
    divisible = is_divisible(variable.name, variable.label, variable.unit)
    return quantile(whole, 0.5) <= SMALL_COUNT and not measured and not divisible


def _may_cross_zero(sample: Floats) -> bool:
    """Whether it thins out evenly toward 0, as a difference does, and does not pile up against it."""
    low, median, high = (quantile(sample, share) for share in (0.05, 0.5, 0.95))
    return bool(2 * sample[0] < low and high - median < 1.5 * (median - low))
