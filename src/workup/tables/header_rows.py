"""A header of several rows: which hold the names, and which their groups, labels and units."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import TypeAlias

from workup.tables.cells import ANSWERS, SEXES, fold, is_value, is_word, tidy, unaccented
from workup.tables.names import counted, name_key
from workup.tables.table import Reading

Row: TypeAlias = Sequence[str]

_MOST_ROWS = 4
"""Of one header: groups, names, labels and units."""
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S*[^\W\d]\S*/\S+|(10\S+)?/\w+|%|°[cf]|[kmcμn]?[gml]|mm ?hg|kpa|bpm|lbs?|fl|pg|units?|count|"
    r"y(ea)?rs?|months?|weeks?|days?|h(ours?)?|min|m?s|tuổi|岁"
)
_SURE_UNIT = re.compile(r"%|°[cf]|kg|[cm]m|ml|mm ?hg|kpa|fl|pg|lbs?|\S*/([dmμu]?l|mm3|min|m2|mol|h|phút)")
_SHORT_NAME = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)
# A language model wrote the Vietnamese and Chinese words.
_QUALIFIER = re.compile(
    r"left|right|[lr]|before|after|pre|post|(pre|post)[ -]?op|baseline|(on |at )?(admission|discharge)|"
    r"first|last|min|max|mean|lowest|highest|total|count|absolute|value|result|score|date|"
    r"trai|phai|(truoc|sau)( (mo|dieu tri|dt|pt|phau thuat))?|(luc |khi )?(vao|nhap|ra|xuat) vien|"
    r"cao nhat|thap nhat|so luong|t[iy] le|ket qua|diem|"
    r"[左右]侧?|(术|治疗)?[前后]|[入出]院时?|最[高低]值?|计数|绝对值|百分比|结果|"
    r"(day|week|month|visit|ngay|tuan|thang|lan|d) ?\d+|第?\d+[天周次]"
)
"""Subheadings that say when, where or how, but not what was measured."""


class Header:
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
        # Two units under one heading.
        if all(_is_sure_unit(row[i]) and _is_sure_unit(row[i - 1]) and row[i] != row[i - 1] for i in shared):
            return True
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
    """A name that is repeated, or says too little alone, takes its group's before it: "Day 1 CRP", "WBC (%)"."""
    counts = Counter(names)
    spread = [""]
    for group in groups:
        spread.append(group or spread[-1])

    def whole(name: str, group: str) -> str:
        if not name or not group or group == name:
            return name
        own = fold(name)
        if _QUALIFIER.fullmatch(unaccented(own)) or own in SEXES or own in ANSWERS.keys() - {"t", "f", "no"}:
            return f"{group} {name}"
        if _is_sure_unit(name):
            return f"{group} ({_unit(name)})"
        return f"{group} {name}" if counts[name] > 1 or is_value(name) else name

    return list(map(whole, names, spread[1:]))


def _is_sure_unit(cell: str) -> bool:
    """AST/ALT and Tuổi are names as well."""
    return _is_unit(cell) and bool(_SURE_UNIT.fullmatch(fold(_unit(cell))))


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
