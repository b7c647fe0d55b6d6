"""From variables to the columns that learners see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workup.arrays import Floats, Ints
from workup.features.layout import Layout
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
    def _spread(self) -> tuple[Ints, Floats]:
        """The columns and levels of variables with over two levels. One with two is its own indicator."""
        many = [
            column for column, (index, _) in enumerate(self.terms) if len(self.variables[index].levels) > 2
        ]
        return np.array(many, np.intp), np.array([float(self.terms[column][1]) for column in many])[:, None]

    def encode(self, values: Floats) -> Floats:
        """(variables, rows) -> (columns, rows)"""
        columns, levels = self._spread
        if not columns.size:
            return values
        x = values[self.layout.variable]
        # Arithmetic in place of a comparison, so that NaN carries through.
        x[columns] = 1 - np.sign(np.abs(x[columns] - levels))
        return x
