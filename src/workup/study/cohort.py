"""The patients of a study as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats, Ints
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
    twins: int = 0
    """Patients who share a number with another, since they look like altered copies and must not be parted."""
    centres: tuple[str, ...] = ()
    centre: Ints | None = None
    """(rows,): the index into `centres`."""
    comparator: Floats | None = None
    """(rows,): an existing score; NaN where not known."""

    @property
    def n_patients(self) -> int:
        return int(self.patients.max()) + 1 + self.twins

    def without(self, variables: Sequence[int]) -> Floats:
        """The values, as if these variables were known for nobody."""
        values = self.values.copy()
        values[list(variables)] = np.nan
        return values

    def with_variables(self, indices: Ints) -> "Cohort":
        return replace(
            self, variables=tuple(self.variables[index] for index in indices), values=self.values[indices]
        )

    def with_rows(self, kept: Bools) -> "Cohort":
        """The caller sees that every level keeps a row."""
        centres = self.centres
        centre = None
        if self.centre is not None:
            present, centre = np.unique(self.centre[kept], return_inverse=True)
            centres = tuple(self.centres[index] for index in present)
        return replace(
            self,
            values=self.values.compress(kept, axis=1),
            y=self.y[kept],
            patients=np.unique(self.patients[kept], return_inverse=True)[1],
            centres=centres,
            centre=centre,
            comparator=None if self.comparator is None else self.comparator[kept],
        )
