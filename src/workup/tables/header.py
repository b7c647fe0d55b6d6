"""Which of the first rows hold the columns' names, and which their groups, labels and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeAlias

from workup.core.questions import Doubt, Unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.tables.cells import fold, is_date, is_gap, limit_of, quote, readings, tidy
from workup.tables.limits import check_size
from workup.tables.names import counted, listed, name_key
from workup.tables.table import Reading

Row: TypeAlias = Sequence[str]

HEAD = 50
"""The header is looked for in this many rows."""
REDCAP_STATUS = "Complete?"
"""REDCap's labelled export gives every form's status this name."""
NO_HEADER = Doubt(
    "no-header",
    "{source} seems to have no header: row {row} holds values ({cells}). Does that row name the columns?",
    {
        "names": "Yes, those are the names.",
        "patient": "No, it is a patient. Name the {columns}, with these names or better ones.",
    },
)
_MOST_ROWS = 4
"""Of one header: groups, names, labels and units."""
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S*[^\W\d]\S*/\S+|/\w+|%|°[cf]|[kmcμn]?[gml]|mm ?hg|kpa|bpm|lbs?|fl|pg|units?|count|"
    r"y(ea)?rs?|months?|weeks?|days?|h(ours?)?|min|m?s|tuổi|岁"
)
_SHORT_NAME = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)


@dataclass(frozen=True)
class Layout:
    source: str
    names: list[str]
    """Empty where the header has none."""
    labels: list[str]
    units: list[str]
    start: int
    """The index of the first row below the header."""
    findings: tuple[Finding, ...]


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    return bool(readings(limit_of(cell) or cell)) or is_date(cell)


def is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and not is_gap(cell)


def find_layout(source: str, head: Sequence[Row], reading: Reading) -> Layout:
    """Find the header among the first rows, whose cells have been stripped of spaces."""
    if not any(map(any, head)):
        raise WorkupError(f"{source} is empty. It needs a row of column names and a row for each patient.")
    check_size(source, 0, max(map(len, head)))
    at = _wordiest(head) if reading.header_row is None else reading.header_row - 1
    if at is None:
        return _headless(source, head, reading)
    if at >= len(head) or not any(head[at]):
        raise WorkupError(f"{source} has no names in row {at + 1}. Give --header-row a row from 1 to {HEAD}.")
    header = _Header(head, at, reading)
    names, notes = header.names, header.notes()
    if reading.columns:
        names = _renamed(source, [bool(name) for name in names], reading.columns)
        notes.append(f"The names given with --columns take the place of those in row {header.at + 1}.")
    names = distinct_names(source, names)
    findings = tuple(Finding("reading", (), note) for note in notes)
    return Layout(source, names, header.labels, header.units, header.start, findings)


def _wordiest(head: Sequence[Row]) -> int | None:
    """The row with the most words that appear nowhere else in their columns, unless it looks like data."""
    rows = dict.fromkeys(map(tuple, head))
    seen = Counter(cell for row in rows for cell in enumerate(row))
    # A name may be written again as its own label, just above or below.
    seen.subtract(
        (i, a) for upper, lower in zip(rows, list(rows)[1:], strict=False) if not any(map(is_value, (*upper, *lower)))
        for i, (a, b) in enumerate(zip(upper, lower, strict=False)) if a == b and seen[i, a] == 2
    )  # fmt: skip
    lone = {place for place, count in seen.items() if count == 1 and is_word(place[1])}
    names = [len({cell for i, cell in enumerate(row) if (i, cell) in lone}) for row in head]
    best = max(names)
    # Of two such rows, the header has the longer unbroken run below it.
    at = max(
        (i for i, row in enumerate(head) if names[i] == best and any(row)),
        key=lambda i: len(list(takewhile(any, head[i:]))),
    )
    values = sum(bool(cell) and (seen[i, cell] > 1 or is_value(cell)) for i, cell in enumerate(head[at]))
    below = [row for row in head[at + 1 :] if any(row)]
    # A patient's name and notes are lone words too, but stand over more of their kind, not over numbers.
    over_numbers = any(
        (i, cell) in lone and i < len(row) and is_value(row[i])
        for row in below
        for i, cell in enumerate(head[at])
    )
    return at if best > values and (over_numbers or not any(map(is_value, head[at]))) else None


class _Header:
    """The rows round the wordiest one that belong to the header, each in its role."""

    def __init__(self, head: Sequence[Row], at: int, reading: Reading) -> None:
        width = len(head[at])
        self.rows = [[*map(tidy, row[:width]), *[""] * (width - len(row))] for row in head]
        self.at, self.start, self.roles = at, at + 1, dict[int, str]()
        self.names, self.labels, self.units = self.rows[at], [""] * width, [""] * width
        self._groups = [""] * width
        self._may_move = reading.header_row is None
        self._sought = {name_key(name) for name in (reading.outcome, *reading.wanted) if name}
        if at and sum(map(bool, self.rows[at - 1])) > 1:
            self._take_above(at - 1)
        while self.start < at + _MOST_ROWS and self._take_below(self.start):
            self.start += 1
        self.names = _within_groups(self.names, self._groups)

    def notes(self) -> list[str]:
        notes = []
        if above := sum(
            any(row) for index, row in enumerate(self.rows[: self.at]) if index not in self.roles
        ):
            notes.append(
                f"The column names are in row {self.at + 1}; left out above them: {counted(above, 'row')}."
            )
        return notes + [
            f"Row {row + 1} was read as the columns' {role}." for row, role in sorted(self.roles.items())
        ]

    def _take_above(self, index: int) -> None:
        upper = [cell if is_word(cell) else "" for cell in self.rows[index]]
        if self._may_move and _names_each(upper, self.names) and _names_each(self.names, upper):
            if _are_units(self.rows[self.at :]):
                self.at, self.start, self.names = index, self.at, upper
            else:
                self._pair(index)
        else:
            self._groups = upper
            for row in takewhile(lambda row: sum(map(bool, row)) > 1, self.rows[index::-1][:2]):
                self.names = [
                    name or (cell if is_word(cell) else "")
                    for name, cell in zip(self.names, row, strict=True)
                ]

    def _take_below(self, index: int) -> bool:
        if index + 1 >= len(self.rows):
            return False
        row, below = self.rows[index], [row for row in self.rows[index + 1 :] if any(row)]
        if _numbers_columns(row):
            self.roles[index] = "numbers"
        elif self._may_move and self._are_subheadings(row, below):
            self._take_subheadings(index)
        elif _are_units(self.rows[index:]):
            self.units = [_unit(cell) for cell in row]
            self.roles[index] = "units"
        elif not _is_no_patient(row, below):
            return False
        elif any(self.labels):
            self.roles[index] = "notes"
        else:
            self._pair(index)
        return True

    def _are_subheadings(self, row: Row, below: Sequence[Row]) -> bool:
        """Whether the row tells apart columns that share a heading, whether merged or written over each."""
        counts = Counter(self.names)
        used = [i for i, column in enumerate(zip(*below, strict=True)) if any(column)]
        first = next((i for i, name in enumerate(self.names) if name), 0)
        shared = [
            i for i in used if i > first and (not self.names[i] or counts[self.names[i]] > 1) and row[i]
        ]
        if not shared or any(all(one[i] == row[i] for one in below) for i in shared):
            return False
        if _is_no_patient(row, below):
            return any(not _is_unit(row[i]) for i in shared)
        # Days 1, 2 and 3 under one heading: all other columns are then blank here, and filled below.
        grouped = {*shared, *(i - 1 for i in shared)}
        others = [i for i in used if i not in grouped]
        filled = sum(all(one[i] for one in below) for i in others)
        return filled > 1 and not any(row[i] for i in others) and all(row[i] for i in grouped)

    def _take_subheadings(self, index: int) -> None:
        self._groups, self.names = self.names, list(self.names)
        counts = Counter(self._groups)
        for i, (group, cell) in enumerate(zip(self._groups, self.rows[index], strict=True)):
            spans = counts[group] > 1 or (self._groups[i + 1 : i + 2] == [""] and self.rows[index][i + 1])
            if group and _is_unit(cell) and not spans:
                self.units[i] = _unit(cell)
            elif cell:
                self.names[i] = cell
        self.roles[self.at], self.at = "groups", index

    def _pair(self, index: int) -> None:
        """Of two rows that name the same columns, one has the labels. A coding such as "0=no" is none."""
        other = self.rows[index]

        def merit(row: Row, place: int) -> tuple[int, bool, int]:
            short = sum(bool(_SHORT_NAME.fullmatch(cell)) for cell in row)
            return len(self._sought & set(map(name_key, row))), short == sum(map(bool, row)), -place

        if (
            self._may_move
            and _names_each(other, self.names)
            and merit(other, index) > merit(self.names, self.at)
        ):
            other, self.names, index, self.at = self.names, other, self.at, index
        self.labels = ["" if _is_unit(cell) or "=" in cell else cell for cell in other]
        self.units = [
            _unit(cell) if _is_unit(cell) else unit for cell, unit in zip(other, self.units, strict=True)
        ]
        self.roles[index] = "labels"


def _numbers_columns(row: Row) -> bool:
    """As printed forms do: (1), (2), (3), (4)."""
    cells = [cell.strip("()（）") for cell in row if cell]
    return len(cells) > 4 and cells == [str(i + 1) for i in range(len(cells))]


def _is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(fold(cell)))


def _unit(cell: str) -> str:
    return cell.strip("()[]-:")


def _names_each(row: Row, names: Row) -> bool:
    """Whether the row has a word of its own for every column that has a name."""
    cells = [cell for cell, name in zip(row, names, strict=True) if name]
    return all(cells) and len(set(cells)) == len(cells)


def _within_groups(names: Row, groups: Row) -> list[str]:
    """A name that is repeated, or is only a number, takes its group's before it: "Day 1 CRP"."""
    counts = Counter(names)
    spread = [""]
    for group in groups:
        spread.append(group or spread[-1])
    return [
        f"{group} {name}"
        if name and group and group != name and (counts[name] > 1 or is_value(name))
        else name
        for name, group in zip(names, spread[1:], strict=True)
    ]


def _are_units(rows: Sequence[Row]) -> bool:
    if len(rows) < 2 or any(map(is_value, rows[0])):
        return False
    if all(not cell.strip("-:") for cell in rows[0]):
        return any(rows[0])
    over_numbers = [a for a, b in zip(rows[0], rows[1], strict=True) if is_word(a.strip("-")) and is_value(b)]
    return 2 * sum(map(_is_unit, over_numbers)) >= max(len(over_numbers), 1)


def _is_no_patient(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has no value, and different words over columns of numbers or of a few other words."""
    if any(map(is_value, row)):
        return False
    foreign, native = set(), 0
    for cell, column in zip(row, zip(*below, strict=True), strict=False):
        filled = [one for one in column if one]
        if not is_word(cell.strip("-–—/*")):
            continue
        if cell in filled:
            native += 1
        elif 2 * sum(map(is_value, filled)) > len(filled) or 0 < 5 * len(set(filled)) <= len(filled):
            foreign.add(cell)
    return len(foreign) >= 2 + 2 * native


def _headless(source: str, head: Sequence[Row], reading: Reading) -> Layout:
    width = Counter(len(row) for row in head if any(row)).most_common(1)[0][0]
    start = next(i for i, row in enumerate(head) if len(row) == width and any(row))
    used = [any(i < len(row) and row[i] for row in head[start:]) for i in range(width)]
    if not reading.columns:
        values = {
            "source": source,
            "row": str(start + 1),
            "cells": listed(head[start], 4),
            "columns": counted(sum(used), "column"),
        }
        plain = ",".join(f"v{i + 1}" for i in range(sum(used)))
        settings: dict[str, dict[str, Any]] = {
            "names": {"header_row": start + 1},
            "patient": {"columns": plain},
        }
        raise Unsettled([NO_HEADER.ask([], values, settings)])
    names = distinct_names(source, _renamed(source, used, reading.columns))
    above = sum(map(any, head[:start]))
    note = Finding(
        "reading", (), f"The data start in row {start + 1}; left out above: {counted(above, 'row')}."
    )
    return Layout(source, names, [""] * width, [""] * width, start, (note,) if above else ())


def _renamed(source: str, used: Sequence[bool], given: Sequence[str]) -> list[str]:
    if len(given) == len(used):
        return list(given)
    if len(given) != sum(used):
        raise WorkupError(
            f"--columns gives {counted(len(given), 'name')}, but {source} has {sum(used)} columns."
        )
    names = iter(given)
    return [next(names) if is_used else "" for is_used in used]


def distinct_names(source: str, names: list[str]) -> list[str]:
    """A repeated name is refused, except that REDCap's labels need not differ, and are numbered."""
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if not repeated:
        return names
    if REDCAP_STATUS in names:
        turns = [names[: i + 1].count(name) for i, name in enumerate(names)]
        return [
            f"{name} ({turn})" if name and turn > 1 else name for name, turn in zip(names, turns, strict=True)
        ]
    places = " and ".join(str(i + 1) for i, name in enumerate(names) if name == repeated[0])
    raise WorkupError(
        f"{source} repeats the name of {listed(repeated)}: {quote(repeated[0])} heads columns {places}. "
        f"Rename them, or give all {sum(map(bool, names))} names with --columns."
    )
