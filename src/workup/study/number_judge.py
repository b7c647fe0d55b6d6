"""Judging a new patient's number: used, used with a notice, not known, or refused."""

import math
from collections.abc import Collection
from typing import TypeAlias

import numpy as np

from workup.arrays import Bools, Floats
from workup.errors import WorkupError
from workup.study.codes import stands_apart
from workup.study.measurements import measurement_named, unit_in_name
from workup.study.percentages import doubts_fractions
from workup.study.recognised import is_within
from workup.study.variables import Variable
from workup.tables.cells import PLAIN_NUMBER, number_text, quote
from workup.tables.table import Column

Cell: TypeAlias = tuple[float, str, str]
"""The value, a reason to refuse the patient, and a warning."""
UNKNOWN: Cell = (math.nan, "", "")
OTHER_UNIT = "but the model takes"
"""These words mark a refusal for the unit."""
_COLUMN_VALUES = 20
"""From so many, a column shows its own unit."""


class InStatedUnit(float):
    """A number that came with its unit and is now in the model's. It is no code, unless it is impossible."""


class Limit(float):
    """A number that was written as a limit, as >99.9 is: a result, and never a code."""


class NumberJudge:
    def __init__(self, variable: Variable, codes: Collection[str]) -> None:
        """`codes` are those given for the new data, beside those that the variable remembers."""
        self.variable = variable
        self.given, remembered = (
            {float(code) for code in some if PLAIN_NUMBER.fullmatch(code)}
            for some in (codes, variable.missing)
        )
        self.coded = self.given | remembered
        self.low, self.high = variable.seen or (math.inf, -math.inf)
        self.counted = variable.domain == "count"
        self.unit_is_known = bool(variable.unit)
        """Whether a bare number is in the model's unit, because the study states one."""
        self.no_fractions = doubts_fractions(variable)

    def is_ordinary(self, number: float) -> bool:
        """Whether the number is used with nothing to be said."""
        if self.no_fractions and 0 < number < 1:
            return False
        return (
            self.low <= number <= self.high and number not in self.coded and not (self.counted and number % 1)
        )

    def are_ordinary(self, numbers: Floats) -> Bools:
        ordinary = (numbers >= self.low) & (numbers <= self.high) & ~np.isin(numbers, list(self.coded))
        if self.no_fractions:
            ordinary &= (numbers <= 0) | (numbers >= 1)
        return ordinary & (numbers == np.floor(numbers)) if self.counted else ordinary

    def attend_to(self, column: Column) -> None:
        """Note a column's unit. One extreme value is a sick patient, but a column of them is in another unit."""
        self.no_fractions = column.unit != "%" and doubts_fractions(self.variable, column.numbers)
        measurement = measurement_named(self.variable.name) or measurement_named(self.variable.label)
        if not (measurement and (bounds := self.variable.bounds) and bounds.other_units):
            return
        stated = measurement.unit_named(column.unit or unit_in_name(column.name))
        if stated and stated.name in [unit.name for unit in bounds.other_units]:
            raise WorkupError(
                f"The data give {quote(column.name)} in {stated.name}, {OTHER_UNIT} {bounds.unit}. "
                "Convert the column."
            )
        some = column.numbers[:: len(column.numbers) // 500 + 1].tolist()
        others = [bool(bounds.likelier_unit(one)) for one in some if one == one and one not in self.coded]
        foreign = len(others) >= _COLUMN_VALUES and sum(others) > len(others) / 2
        self.unit_is_known = bool(stated or (self.variable.unit and not foreign))

    def judge(self, number: float) -> Cell:
        stated, limit = isinstance(number, InStatedUnit), isinstance(number, Limit)
        number, name, bounds = float(number), self.variable.name, self.variable.bounds
        shown = number_text(number)
        if number in self.coded and not limit:
            if number in self.given or self._why_impossible(number):
                return UNKNOWN
            if not (stated and bounds):
                return math.nan, "", f'{name}: {shown} is not used, since it meant "not known" in training'
        if self.no_fractions and 0 < number < 1 and not (stated or limit):
            return self._refusal(
                f"{shown} could be {100 * number:.6g}% or {shown}%; write it with its percent sign"
            )
        if self.is_ordinary(number) or (
            (limit or (stated and self.no_fractions)) and self.low <= number <= self.high
        ):
            return number, "", ""
        if unit := self._foreign_unit(number, stated):
            assert bounds
            return self._refusal(f"{shown} looks like {unit}, {OTHER_UNIT} {bounds.unit}")
        why = self._why_impossible(number)
        if not (why or limit) and self.looks_like_a_code(number):
            why = "looks like a code, far from every value in training"
        if why:
            flag = f"--missing {quote(f'{name}={shown}')}"
            remedy = "" if self.counted and number % 1 else f'; if it means "not known", give {flag}'
            return self._refusal(f"{shown} {why}{remedy}")
        notice = f"{name}: {shown} is outside the range seen in training ({self.low:.6g} to {self.high:.6g})"
        if bounds and (unit := bounds.likelier_unit(number)):
            notice += f", and is taken as {bounds.unit} although it would be ordinary in {unit}"
        return number, "", notice

    def _foreign_unit(self, number: float, stated: bool) -> str | None:
        """The unit that a number is taken to be in, if that is not the model's."""
        bounds = self.variable.bounds
        if bounds is None:
            return None
        believed = (stated or self.unit_is_known) and bounds.credible and is_within(number, bounds.credible)
        return None if believed else bounds.likelier_unit(number)

    def _why_impossible(self, number: float) -> str:
        bounds = self.variable.bounds
        if bounds and bounds.possible and not is_within(number, bounds.possible):
            return "is not a possible value"
        if number < 0 and self.variable.domain != "any":
            return "is not a possible value, as none in training was negative"
        if self.counted and number % 1:
            return "is not a possible value, as all in training were whole numbers"
        if self.counted and number > 10 * max(self.high, 5):
            return "is not a possible value, being over ten times the greatest count in training"
        return ""

    def looks_like_a_code(self, number: float) -> bool:
        """In a column that the dictionary does not know. Many a test may truly come out at 88 or 99."""
        if self.variable.bounds:
            return False
        far = stands_apart(number, self.low, self.high) and not -1 <= number <= min(100, 10 * self.high)
        return far or (self.counted and number == 9 and self.high <= 4)

    def _refusal(self, reason: str) -> Cell:
        return math.nan, f"{self.variable.name}: {reason}", ""
