"""Cells that must be corrected, all told at once."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workup.arrays import Ints
from workup.core.questions import Objection
from workup.tables.cells import quote
from workup.tables.names import counted
from workup.tables.table import Table

_MOST_TEXTS = 50
_MOST_ROWS = 20
"""Of each text."""


@dataclass(frozen=True)
class UnreadableCells(Objection):
    cells: tuple[tuple[int, str], ...]
    """The row and text of each that the message names."""
    count: int


def unreadable(
    table: Table, name: str, codes: Ints, faults: Mapping[int, tuple[str, str]], remedy: str
) -> UnreadableCells:
    """`faults` has a text and what is wrong with it, for some of the `codes` that the column's cells have."""
    places = np.flatnonzero(np.isin(codes, list(faults)))
    bad, rows = codes[places], table.rows[places]
    first = np.sort(np.unique(bad, return_index=True)[1])
    cells: list[tuple[int, str]] = []
    sentences: list[str] = []
    for code in bad[first[:_MOST_TEXTS]].tolist():
        (text, fault), own = faults[code], rows[bad == code]
        shown = own[:_MOST_ROWS].tolist()
        cells += [(row, text) for row in shown]
        more = f" and {len(own) - len(shown):,} more" if len(own) > len(shown) else ""
        where = f"row{'s' if len(own) > 1 else ''} {', '.join(map(str, shown))}{more}"
        sentences.append(
            f"{where.capitalize()}: {fault}."
            if sentences
            else f"{table.source}, {where}, column {quote(name)}: {fault}."
        )
    if len(first) > _MOST_TEXTS:
        sentences.append(
            f"So too {counted(len(first) - _MOST_TEXTS, 'other text')}, for {len(rows):,} cells in all."
        )
    message = " ".join([*sentences, remedy])
    return UnreadableCells("unreadable-cells", (name,), message, tuple(sorted(cells)), len(rows))
