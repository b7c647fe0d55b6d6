"""One variable's cells, each with its patient, and the choice of one cell for each patient."""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.tables.table import Column


@dataclass(frozen=True)
class Clock:
    name: str
    readings: dict[str, Floats]
    """The time of each of the table's rows, or NaN, under each way of reading that the cells allow."""


@dataclass(frozen=True)
class Field:
    column: Column
    rows: Ints
    """The index of each cell's row in the table, ascending."""
    events: Column | None = None
    """The planned visit at which each cell was recorded, where the file says."""
    clock: Clock | None = None

    def take(self, cells: Bools | Ints) -> "Field":
        return Field(
            self.column.take(cells), self.rows[cells], self.events and self.events.take(cells), self.clock
        )

    def differing(self, groups: Ints) -> Ints:
        """Those of these groups of the table's rows that have two different values."""
        filled = self.column.filled()
        return _with_two(groups[self.rows][filled], numbered(self.column)[filled])

    def choose(self, groups: Ints, ranks: Floats | None = None, backwards: bool = False) -> Ints:
        """The cell of least rank in each group, or -1. A gap is chosen only for want of a value."""
        own, filled = groups[self.rows], self.column.filled()
        places = np.arange(len(own)) * (-1 if backwards else 1)
        silent = ~self.column.gaps.filled() if self.column.gaps else filled
        order = np.lexsort((places, places if ranks is None else ranks, silent & ~filled, ~filled, own))
        having, firsts = np.unique(own[order], return_index=True)
        cells = np.full(groups.max() + 1, -1)
        cells[having] = order[firsts]
        return cells

    def pick(self, groups: Ints) -> Column:
        """The first value in each group. A gap keeps what it says."""
        return gathered(self.column, self.choose(groups))


def numbered(column: Column) -> Ints:
    """The same number for cells that are the same, and -1 for gaps."""
    found = np.unique(column.numbers, return_inverse=True)[1]
    found = np.where(np.isnan(column.numbers), -1, found)
    if column.codes is None:
        return found
    places: dict[str, int] = {}
    merged = np.array([places.setdefault(text.casefold(), len(places)) for text in column.texts])
    return np.where(column.codes >= 0, len(found) + merged[column.codes], found)


def in_order_of_appearance(*keys: Ints) -> Ints:
    """Number the combinations of these keys from 0."""
    joint = keys[0].astype(np.int64)
    for key in keys[1:]:
        joint = np.unique(joint, return_inverse=True)[1] * (int(key.max()) + 2) + key + 1
    _, first, groups = np.unique(joint, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[groups]


def owners(key: Column) -> Ints:
    """Whose row each is. A number that is written on a patient's first row alone holds for the rows below."""
    found, places = numbered(key), np.arange(len(key.numbers))
    blank = found < 0
    if 3 * blank.sum() >= len(blank) and not blank[0]:
        return in_order_of_appearance(found[np.maximum.accumulate(places * ~blank)])
    return in_order_of_appearance(np.where(blank, -1 - places, found))


def first_rows(groups: Ints) -> Ints:
    return np.unique(groups, return_index=True)[1]


def uneven(column: Column, groups: Ints) -> int:
    """How many groups have two different cells, counting a gap as one."""
    return len(_with_two(groups, numbered(column)))


def changes(column: Column, groups: Ints) -> int:
    """The same, but none if the column is only ever written on a group's first row."""
    return uneven(column, groups) if np.delete(column.filled(), first_rows(groups)).any() else 0


def _with_two(groups: Ints, values: Ints) -> Ints:
    if not len(groups):
        return groups
    some = np.empty(groups.max() + 1, values.dtype)
    some[groups] = values
    return np.unique(groups[some[groups] != values])


def gathered(column: Column, cells: Ints) -> Column:
    """As `Column.take`, with a gap for -1."""
    gaps = column.gaps and gathered(column.gaps, cells)
    taken = replace(column, numbers=np.append(column.numbers, np.nan)[cells], gaps=gaps, grouped=None)
    return (
        taken if column.codes is None else taken.with_texts(column.texts, np.append(column.codes, -1)[cells])
    )
