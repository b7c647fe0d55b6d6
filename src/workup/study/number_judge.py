"""Judging a new patient's number: used, used with a notice, not known, or refused."""

import math
from collections.abc import Collection
from typing import TypeAlias

import numpy as np

from workup.arrays import Bools, Floats
from workup.errors import WorkupError
from workup.study.codes import stands_apart
from workup.study.measurements import measurement_named
from workup.study.variables import Variable
from workup.tables.cells import PLAIN_NUMBER, number_text, quote
from workup.tables.table import Column

Cell: TypeAlias = tuple[float, str, str]
"""The value, a reason to refuse the patient, and a warning."""
UNKNOWN: Cell = (math.nan, "", "")
OTHER_UNIT = "but the model takes"
"""These words mark a refusal for the unit."""


class InStatedUnit(float):
    """A number that came with its unit and is now in the model's, so that no other unit is suspected of it."""


class NumberJudge:
    def __init__(self, variable: Variable, codes: Collection[str]) -> None:
        """`codes` are those given for the new data, beside those that the variable remembers."""
        self.variable = variable
        self.coded = {float(code) for code in (*variable.missing, *codes) if PLAIN_NUMBER.fullmatch(code)}
        self.low, self.high = variable.seen or (math.inf, -math.inf)

    def is_ordinary(self, number: float) -> bool:
        """Whether the number is used with nothing to be said."""
        return self.low <= number <= self.high and number not in self.coded

    def are_ordinary(self, numbers: Floats) -> Bools:
        return (numbers >= self.low) & (numbers <= self.high) & ~np.isin(numbers, list(self.coded))

    def judge(self, number: float) -> Cell:
        stated = isinstance(number, InStatedUnit)
        number = float(number)
        if number in self.coded:
            return UNKNOWN
        if self.is_ordinary(number):
            return number, "", ""
        bounds, shown = self.variable.bounds, number_text(number)
        if bounds and not stated and (unit := bounds.likelier_unit(number)):
            return self._refusal(f"{shown} looks like {unit}, {OTHER_UNIT} {bounds.unit}")
        remedy = f'; if it means "not known", give --missing {quote(f"{self.variable.name}={shown}")}'
        if bounds and bounds.possible and not bounds.possible[0] <= number <= bounds.possible[1]:
            return self._refusal(f"{shown} is not a possible value{remedy}")
        if not bounds and not -1 <= number <= 100 and stands_apart(number, self.low, self.high):
            return self._refusal(f"{shown} looks like a code, far from every value in training{remedy}")
        seen = f"{self.low:.6g} to {self.high:.6g}"
        return number, "", f"{self.variable.name}: {shown} is outside the range seen in training ({seen})"

    def check_unit(self, column: Column) -> None:
        measurement, bounds = measurement_named(self.variable.name), self.variable.bounds
        stated = measurement and measurement.unit_named(column.unit)
        if stated and bounds and stated.name in [unit.name for unit in bounds.other_units]:
            raise WorkupError(
                f"The data give {quote(column.name)} in {stated.name}, {OTHER_UNIT} {bounds.unit}. "
                "Convert the column."
            )

    def _refusal(self, reason: str) -> Cell:
        return math.nan, f"{self.variable.name}: {reason}", ""
