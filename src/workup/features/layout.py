"""Which variable each column stands for."""

from dataclasses import dataclass
from functools import cached_property

from workup.arrays import Bools, Ints


@dataclass(frozen=True)
class Layout:
    """What the columns of a design are."""

    variable: Ints
    """The variable that each column comes from."""
    indicator: Bools
    """Whether the column is 0 or 1 for a level. A variable's first level has no column."""

    def take(self, columns: Bools) -> "Layout":
        return Layout(self.variable[columns], self.indicator[columns])

    @cached_property
    def siblings(self) -> Bools:
        """(columns, columns): whether two columns come from one variable."""
        return self.variable[:, None] == self.variable
