"""From variables to the columns that learners see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workup.arrays import Floats
from workup.learners.problems import Layout
from workup.study.variables import Variable


@dataclass(frozen=True)
class Encoding:
    """A number is one column. Levels are one indicator for each but the first; all are NaN when unknown."""

    variables: tuple[Variable, ...]

    @cached_property
    def terms(self) -> list[tuple[int, int]]:
        """Each column's variable and level; the level is 0 for a number."""
        return [
            (index, level)
            for index, variable in enumerate(self.variables)
            for level in (range(1, len(variable.levels)) if variable.levels else [0])
        ]

    @property
    def names(self) -> list[str]:
        variables = self.variables
        return [
            variables[index].name + f" = {variables[index].levels[level]}" if level else variables[index].name
            for index, level in self.terms
        ]

    @cached_property
    def layout(self) -> Layout:
        variable, level = np.array(self.terms, np.intp).reshape(-1, 2).T
        return Layout(variable, level > 0)

    @cached_property
    def _levels(self) -> Floats:
        return np.array([float(level) for _, level in self.terms if level])[:, None]

    def encode(self, values: Floats) -> Floats:
        """(variables, rows) -> (columns, rows)"""
        if not self._levels.size:
            return values
        x = values[self.layout.variable]
        # Arithmetic in place of a comparison, so that NaN carries through.
        x[self.layout.indicator] = 1 - np.sign(np.abs(x[self.layout.indicator] - self._levels))
        return x
