"""Rows that are no patients: notes and summaries at the foot, subtotals, and the header printed again."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workup.arrays import Bools, Floats
from workup.findings import Finding
from workup.tables.cells import fold, is_word, number_text
from workup.tables.names import counted
from workup.tables.table import Column, Table

_FOOT = 20
_SHORT = 20_000
"""In a longer table, arithmetic is spent only on rows that look unlike the rest."""
_SUMMARY = (
    r"(grand |sub-?)?totals?|sum|mean|average|avg|median|s\.?d|st(d|andard)?\.? ?dev(iation)?|std|variance|iqr|"
    r"n ?\(%\)|m(in|ax)imum|tổng( cộng| số)?|(giá trị )?(trung (bình|vị)|(lớn|nhỏ) nhất)|độ lệch( chuẩn)?|đlc|"
    r"[合总小共]计|总和|总数|平均[值数]?|均[值数]|标准差|方差|中位数|最[大小]值"
)
_SUMMARY_LABEL = re.compile(rf"({_SUMMARY})( ?([(±]|\+/?-).*)?:?")
_SUBTOTAL = re.compile(rf"(.* )?({_SUMMARY})( .*)?:?|.*[合总小]计|cộng( .*)?")
_DIGIT = re.compile(r"\d")
_TELLING: tuple[Callable[[Floats], Any], ...] = (
    np.sum,
    np.mean,
    np.std,
    lambda x: np.std(x, ddof=1),
    lambda x: np.var(x, ddof=1),
    lambda x: np.std(x, ddof=1) / np.sqrt(len(x)),
    len,
)
"""Statistics that a patient's row could equal only by a wonder."""
_OF_RANK: tuple[Callable[[Floats], Any], ...] = (
    np.min,
    np.max,
    np.median,
    lambda x: np.quantile(x, 0.25),
    lambda x: np.quantile(x, 0.75),
)


def names_a_summary(text: str) -> bool:
    return bool(_SUMMARY_LABEL.fullmatch(fold(text)))


def patients_only(table: Table) -> Table:
    if len(table.rows) < 2 or len(table.columns) < 2:
        return table
    if foot := _Foot(table).size():
        note = f"Left out as notes or totals below the table: {counted(foot, 'row')}, from row {table.rows[-foot]}."
        table = _noted(table.take(slice(-foot)), note)
    for what, find in (("the header over again", _repeated_headers), ("totals of other rows", _subtotals)):
        if rows := sorted(find(table)):
            note = (
                f"Left out as {what}: {counted(len(rows), 'row')}, the first being row {table.rows[rows[0]]}."
            )
            table = _noted(table.take(np.delete(np.arange(len(table.rows)), rows)), note)
    return table


def _noted(table: Table, note: str) -> Table:
    return replace(table, findings=(*table.findings, Finding("reading", (), note)))


class _Foot:
    """The last rows of a table, each known by how far `back` it is: 1 for the very last."""

    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, list(table.columns.values())
        self.filled = np.array([_filled_at_end(column, 2 * _FOOT) for column in self.columns]).T
        self.lead = int(self.filled.any(0).argmax())
        self.sizes = self.filled.sum(1)
        self.usual = np.median(self.sizes)
        self.count = min(_FOOT, len(table.rows) - 1)

    def size(self) -> int:
        """The foot starts at a row that is surely no patient, and has no likely patient below that."""
        for back in range(self.count, 0, -1):
            if self._starts_foot(back) and all(self._continues_foot(row, back) for row in range(1, back)):
                return back
        return 0

    def _starts_foot(self, back: int) -> bool:
        if self._is_note(back) or (self._is_sparse(back) and self._is_set_apart(back)):
            return True
        if self._is_oddly_labelled(back):
            return self._match(back).chance < 1e-2
        if self._lacks_lead(back) or self._is_set_apart(back):
            return self._match(back).chance < 1e-4
        return len(self.table.rows) < _SHORT and self._match(back).unheard_of > 1

    def _continues_foot(self, back: int, foot: int) -> bool:
        if self._is_note(back) or self._is_sparse(back) or self._is_oddly_labelled(back):
            return True
        # A label such as 25% reads as a number.
        return _match(self.columns[self.lead + 1 :], -back, slice(-foot)).chance < 1

    def _match(self, back: int) -> "_Match":
        return _match(self.columns, -back, slice(-back))

    def _label(self, back: int) -> str:
        """The row's first cell, if that is a word that no other row has there."""
        column = self.columns[int(self.filled[-back].argmax())]
        text = column.cell(-back)
        if column.codes is None or not is_word(text):
            return ""
        return text if np.count_nonzero(column.codes == column.codes[-back]) == 1 else ""

    def _is_oddly_labelled(self, back: int) -> bool:
        """Whether it has a word where the patients have numbers, such as 17 or P017."""
        label, column = self._label(back), self.columns[int(self.filled[-back].argmax())]
        first = [column.cell(index) for index in range(min(5, len(self.table.rows) - back))]
        return bool(label) and not _DIGIT.search(label) and all(map(_DIGIT.search, first))

    def _is_note(self, back: int) -> bool:
        if not (text := self._label(back)):
            return False
        among_numbers = (
            self._is_oddly_labelled(back)
            or not np.isnan(self.columns[int(self.filled[-back].argmax())].numbers[:-back]).all()
        )
        sentence = (
            among_numbers or text.count(" ") > 3 or not any(map(str.isalnum, text)) or ":" in fold(text)
        )
        return bool(names_a_summary(text) or (self.sizes[-back] == 1 < self.usual and sentence))

    def _lacks_lead(self, back: int) -> bool:
        above = self.filled[: -self.count, self.lead]
        return bool(not self.filled[-back, self.lead] and above.all())

    def _is_sparse(self, back: int) -> bool:
        return bool(
            self.sizes[-back] < self.usual / 2 and self._lacks_lead(back) and len(self.table.rows) > 2 * _FOOT
        )

    def _is_set_apart(self, back: int) -> bool:
        return bool(self.table.rows[-back] - self.table.rows[-back - 1] > 1)


def _filled_at_end(column: Column, count: int) -> list[bool]:
    codes = None if column.codes is None else column.codes[-count:]
    return Column("", column.numbers[-count:], codes=codes).filled().tolist()


class _Match(NamedTuple):
    """How well a row's numbers are statistics of other rows, to the digits shown."""

    chance: float = 1.0
    """Roughly, that a patient would have just those numbers; 1 if they are no statistics."""
    unheard_of: int = 0
    """How many of them could be no patient's: twice the greatest, or finer than any other."""


def _match(columns: list[Column], row: int, others: slice | Bools) -> _Match:
    chance, unheard_of = 1.0, 0
    of_rank, telling = list(_OF_RANK), True
    for column in columns:
        if np.isnan(cell := column.numbers[row]):
            continue
        numbers = column.numbers[others]
        if len(numbers := numbers[~np.isnan(numbers)]) < 3:
            return _Match()
        # A row may give the mean of one column and the sum of another, but not the least and the greatest.
        telling = telling and any(_shows(cell, statistic(numbers)) for statistic in _TELLING)
        of_rank = [statistic for statistic in of_rank if _shows(cell, statistic(numbers))]
        if not telling and not of_rank:
            return _Match()
        chance *= (np.count_nonzero(numbers == cell) + 1) / (len(numbers) + 2)
        finer = _places(cell) > max(map(_places, numbers[:200].tolist()))
        unheard_of += bool(cell > 2 * numbers.max() > 0 or finer)
    return _Match(chance, unheard_of * telling)


def _places(number: float) -> int:
    return len(number_text(number).partition(".")[2])


def _shows(cell: float, statistic: float) -> bool:
    return abs(cell - statistic) <= 0.5 * 10.0 ** -_places(cell) + 1e-9 * abs(statistic)


def _repeated_headers(table: Table) -> list[int]:
    rows = None
    for name, column in table.columns.items():
        if name in column.texts:
            same = column.codes == column.texts.index(name)
            rows = same if rows is None else rows & same
        elif not name.startswith("column "):
            return []
    return [] if rows is None else np.flatnonzero(rows).tolist()


def _subtotals(table: Table) -> Iterator[int]:
    """Rows with such a label that sum up the rows since the last one, or, at the very top, all those below."""
    if len(table.rows) > _SHORT:
        return
    columns = list(table.columns.values())
    labelled = np.zeros(len(table.rows), bool)
    for column in columns[:2]:
        if column.codes is not None:
            are_labels = [bool(_SUBTOTAL.fullmatch(text.lower())) for text in column.texts]
            labelled |= np.array([*are_labels, False])[column.codes]
    start = end = 0
    for row in np.flatnonzero(labelled).tolist():
        if row and not labelled[row - 1]:
            start, end = end + int(labelled[end:row].argmin()), row
        others = slice(start, end) if end else ~labelled
        if _match(columns, row, others).unheard_of > 1:
            yield row
