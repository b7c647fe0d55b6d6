"""The patients of a study as arrays."""

from dataclasses import dataclass

from workup.arrays import Floats, Ints
from workup.study.variables import Outcome, Variable


@dataclass(frozen=True)
class Cohort:
    """Every row has an outcome, and every level of the outcome and of a variable has a row."""

    variables: tuple[Variable, ...]
    values: Floats
    """(variables, rows), C-ordered float64: the number or the level's index, and NaN where not known."""
    outcome: Outcome
    y: Floats
    """(rows,): the quantity, or the index into the outcome's levels."""
    patients: Ints
    """(rows,): whose row each is, numbered from 0 with no gap."""

    @property
    def n_patients(self) -> int:
        return int(self.patients.max()) + 1
