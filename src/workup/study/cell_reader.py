"""Reading new values of one variable as its training data were read."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, cast

import numpy as np

from workup.arrays import Floats
from workup.study.columns import POOLED, as_number, level_finder, level_of
from workup.study.number_judge import UNKNOWN, Cell, NumberJudge
from workup.study.variables import Variable
from workup.tables.cells import (
    ANSWERS,
    GAPS,
    GAPS_AMONG_NUMBERS,
    PLAIN_NUMBER,
    TOO_LARGE,
    Mark,
    cell_text,
    key,
    number_text,
    quote,
    readings,
    why_no_number,
)
from workup.tables.names import listed
from workup.tables.table import Column


class CellReader:
    def __init__(self, variable: Variable, codes: Sequence[str] = (), mark: Mark | None = None) -> None:
        self.variable, self.mark = variable, mark
        self.codes = {*variable.missing, *codes}
        self.numbers = NumberJudge(variable, codes)
        finder = level_finder(variable.levels, variable.spellings)
        self.finder = {text: index for text, index in finder.items() if key(text) not in self.codes}
        self.numbered = {
            float(text): index for text, index in self.finder.items() if PLAIN_NUMBER.fullmatch(text)
        }

    def read(self, cell: Any) -> Cell:
        kind = type(cell)
        if kind is float or kind is int:
            if self.numbers.is_ordinary(cell):
                return cell, "", ""
            if cell in self.numbered:
                return self.numbered[cell], "", ""
        elif kind is str and cell in self.finder:
            return self.finder[cell], "", ""
        if isinstance(cell, Real) and not isinstance(cell, bool) and abs(cast(float, cell)) < TOO_LARGE:
            number = cell if isinstance(cell, float) else float(cell)
            return (
                self._level(number_text(float(number)))
                if self.variable.levels
                else self.numbers.judge(number)
            )
        text = cell_text(cell)
        return self._level(text) if self.variable.levels else self._text(text, self.mark)

    def _level(self, text: str) -> Cell:
        if key(text) in self.codes:
            return UNKNOWN
        if (index := level_of(text, self.finder)) is not None:
            return index, "", ""
        if key(text) in GAPS:
            return UNKNOWN
        if POOLED in self.finder:
            warning = f"{quote(text)} was rare or absent in training, and counts as {POOLED}"
            return self.finder[POOLED], "", f"{self.variable.name}: {warning}"
        return self._refusal(f"{quote(text)} is not one of {listed(self.variable.levels)}")

    def _text(self, text: str, mark: Mark | None) -> Cell:
        word = key(text)
        if word in GAPS or word in GAPS_AMONG_NUMBERS or word in self.codes:
            return UNKNOWN
        if word in ANSWERS and self.variable.seen == (0, 1) and word not in ("t", "f"):
            return self.numbers.judge(ANSWERS[word])
        number = as_number(text, mark)
        return self._refusal(why_no_number(text)) if number is None else self.numbers.judge(number)

    def _refusal(self, reason: str) -> Cell:
        return math.nan, f"{self.variable.name}: {reason}", ""

    def read_column(self, column: Column) -> tuple[Floats, list[tuple[int, Cell]]]:
        """All the values, and the rows that have something to be said of them."""
        self.numbers.check_unit(column)
        numbers = column.numbers
        plain = self.numbers.are_ordinary(numbers)
        rows = np.flatnonzero(~plain & column.filled())
        rest = column.take(rows)
        texts, codes = rest.distinct()
        if self.variable.levels:
            cells = [self._level(self._meant(text, column)) for text in texts]
        else:
            cells = [self.numbers.judge(float(text)) for text in texts[: len(texts) - len(rest.texts)]]
            # A text that a table has left although it looks like a number could be either of two.
            cells += [
                self._refusal(why_no_number(text)) if readings(text) else self._text(text, column.mark)
                for text in rest.texts
            ]
        values = np.where(plain, numbers, np.nan)
        values[rows] = np.array([cell[0] for cell in cells])[codes]
        remarked = np.array([bool(cell[1] or cell[2]) for cell in cells], bool)[codes]
        return values, [
            (row, cells[code]) for row, code in zip(rows[remarked].tolist(), codes[remarked], strict=True)
        ]

    def _meant(self, text: str, column: Column) -> str:
        """Another file may give a label another code, so the label counts, if the model knows labels."""
        if key(text) in self.codes or all(map(PLAIN_NUMBER.fullmatch, self.variable.levels)):
            label = column.value_labels.get(key(text), "")
            return label if key(label) in ANSWERS else text
        return column.value_labels.get(key(text), text)
