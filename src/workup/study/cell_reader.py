"""Reading new values of one variable as its training data were read."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, cast

import numpy as np

from workup.arrays import Bools, Floats
from workup.study.columns import POOLED, as_number
from workup.study.measurements import measurement_named
from workup.study.notation.amounts import Amount, amount_of
from workup.study.notation.dates import range_of_date
from workup.study.number_judge import UNKNOWN, Cell, InStatedUnit, Limit, NumberJudge
from workup.study.percentages import learned_as_fractions
from workup.study.spellings import blank_level, level_finder, level_of
from workup.study.thousands import fits_as_thousands, mark_in
from workup.study.units import converted, is_unit, unit_of_header, unit_of_variable
from workup.study.variables import Variable
from workup.tables.cells import (
    ANSWERS,
    EMPTY,
    GAPS_AMONG_NUMBERS,
    PLAIN_NUMBER,
    TOO_LARGE,
    Mark,
    cell_text,
    is_error,
    is_gap,
    is_two_numbers,
    key,
    limit_of,
    number_text,
    quote,
    read_number,
    why_no_number,
)
from workup.tables.declared import is_among, ranges_among
from workup.tables.floats import one_as_typed
from workup.tables.names import listed
from workup.tables.table import Column
from workup.tables.thousands import GROUPED


class CellReader:
    def __init__(self, variable: Variable, codes: Sequence[str] = (), mark: Mark | None = None) -> None:
        self.variable, self.mark = variable, mark
        self.codes = {*variable.missing, *codes}
        self.ranges = [code for code in self.codes if ranges_among([code])]
        self.numbers = NumberJudge(variable, codes)
        finder = level_finder(variable.levels, variable.spellings)
        self.finder = {text: index for text, index in finder.items() if key(text) not in self.codes}
        self.numbered = {
            float(text): index for text, index in self.finder.items() if PLAIN_NUMBER.fullmatch(text)
        }
        self.blank = blank_level(variable.spellings)
        """The level of a blank cell, if training had only ticks and blanks."""

    def read(self, cell: Any) -> Cell:
        if isinstance(cell, np.floating) or type(cell) is float:
            cell = one_as_typed(float(cell))
        if self.ranges and is_among(key(cell_text(cell)), self.ranges):
            return UNKNOWN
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
        return self._written(cell_text(cell), self.mark)

    def _written(self, text: str, mark: Mark | None) -> Cell:
        if key(text) in EMPTY:
            return UNKNOWN if self.blank is None else (self.blank, "", "")
        return self._level(text) if self.variable.levels else self._text(text, mark)

    def _level(self, text: str) -> Cell:
        if key(text) in self.codes:
            return UNKNOWN
        if (index := level_of(text, self.finder)) is not None:
            return index, "", ""
        if is_gap(text):
            return self._gap(text)
        if (number := read_number(text, self.mark)) is not None and number in self.numbered:
            return self.numbered[number], "", ""
        if (index := self.finder.get(range_of_date(text) or text)) is not None:
            warning = f"a date is read as the range {self.variable.levels[index]}"
            return index, "", f"{self.variable.name}: {warning}"
        if POOLED in self.finder:
            warning = f"{quote(text)} was rare or absent in training, and counts as {POOLED}"
            return self.finder[POOLED], "", f"{self.variable.name}: {warning}"
        return self._refusal(f"{quote(text)} is not one of {listed(self.variable.levels)}")

    def _text(self, text: str, mark: Mark | None) -> Cell:
        word = key(text)
        if word in self.codes and not PLAIN_NUMBER.fullmatch(word):
            return UNKNOWN
        if word in GAPS_AMONG_NUMBERS or is_gap(text):
            return self._gap(text)
        if word in ANSWERS and self.variable.seen == (0, 1) and word not in ("t", "f"):
            return self.numbers.judge(ANSWERS[word])
        if amount := amount_of(text):
            return self._amount(text, amount.among(self._unit(amount)), mark)
        number = as_number(text, mark)
        if number is None:
            return self._refusal(why_no_number(text))
        return self.numbers.judge(Limit(number) if limit_of(text) else number)

    def _amount(self, text: str, amount: Amount, mark: Mark | None) -> Cell:
        mark = mark_in(amount.number, amount.unit or unit_of_variable(self.variable), mark)
        if (number := as_number(amount.number, mark)) is None:
            return self._refusal(why_no_number(amount.number))
        if (
            not (mark or amount.unit)
            and GROUPED.fullmatch(amount.number)
            and fits_as_thousands(number, self.variable)
        ):
            return self._refusal(why_no_number(amount.number))
        if amount.unit == "%" and learned_as_fractions(self.variable, np.array([number])):
            return self._as_fraction(number)
        # A percent sign in training gave the variable its unit, so a model with none took bare percentages.
        if not amount.unit or (amount.unit == "%" and not self.variable.unit):
            return self.numbers.judge(Limit(number) if amount.limit else number)
        measurement = measurement_named(self.variable.name) or measurement_named(self.variable.label)
        unit = self._unit(amount)
        if unit and (number := converted(number, amount.unit, unit, measurement)) is not None:
            return self.numbers.judge(Limit(number) if amount.limit else InStatedUnit(number))
        if not is_unit(amount.unit):
            return self._refusal(f"{quote(text)} is not a number")
        if unit:
            return self._refusal(f"{quote(text)} cannot be converted to the model's {unit}")
        return self._refusal(
            f"{quote(text)} has a unit, and the model's is not known; give the number alone, in the unit of the "
            "training data"
        )

    def _as_fraction(self, percentage: float) -> Cell:
        value, refusal, warning = self.numbers.judge(round(percentage / 100, 14))
        notice = f"{self.variable.name}: {percentage:.6g}% is read as {value:.6g}, as training had fractions"
        return value, refusal, warning or (notice if not math.isnan(value) else "")

    def _unit(self, amount: Amount) -> str:
        variable = self.variable
        stated = variable.unit or unit_of_header(variable.name)
        if (
            not stated
            and amount.gestation
            and variable.seen
            and variable.seen[0] >= 0
            and 20 <= variable.seen[1] <= 50
        ):
            return "weeks"
        return unit_of_variable(variable)

    def _gap(self, text: str) -> Cell:
        """Only a cell that says "not known" in so many words passes without remark."""
        if is_gap(text) and not is_error(text):
            return UNKNOWN
        seen = "is a spreadsheet's error, and " if is_error(text) else ""
        return math.nan, "", f"{self.variable.name}: {quote(text)} {seen}is taken as not known"

    def _refusal(self, reason: str) -> Cell:
        return math.nan, f"{self.variable.name}: {reason}", ""

    def read_column(self, column: Column) -> tuple[Floats, list[tuple[int, Cell]]]:
        """All the values, and the rows that have something to be said of them."""
        column = column.without(self.ranges)
        fractions = column.unit == "%" and learned_as_fractions(self.variable, column.numbers)
        if not fractions:
            self.numbers.attend_to(column)
        plain = self.numbers.are_ordinary(column.numbers) & (not fractions)
        values = np.where(plain, column.numbers, np.nan if self.blank is None else self.blank)
        remarks = self._read_into(values, column, ~plain & column.filled(), fractions)
        if column.gaps:
            remarks += self._read_into(values, column.gaps, column.gaps.filled() & ~column.filled())
        return values, remarks

    def _read_into(
        self, values: Floats, column: Column, wanted: Bools, fractions: bool = False
    ) -> list[tuple[int, Cell]]:
        rows = np.flatnonzero(wanted)
        rest = column.take(rows)
        texts, codes = rest.distinct()
        if self.variable.levels:
            cells = [self._level(self._meant(text, column)) for text in texts]
        else:
            judge = self._as_fraction if fractions else self.numbers.judge
            cells = [judge(float(text)) for text in texts[: len(texts) - len(rest.texts)]]
            # A text that a table has left although it has two readings as a number could be either.
            cells += [
                self._refusal(why_no_number(text)) if is_two_numbers(text) else self._text(text, column.mark)
                for text in rest.texts
            ]
        values[rows] = np.array([cell[0] for cell in cells])[codes]
        remarked = np.array([bool(cell[1] or cell[2]) for cell in cells], bool)[codes]
        return [
            (row, cells[code]) for row, code in zip(rows[remarked].tolist(), codes[remarked], strict=True)
        ]

    def _meant(self, text: str, column: Column) -> str:
        """Another file may give a label another code, so the label counts, if the model knows labels."""
        if key(text) in self.codes or all(map(PLAIN_NUMBER.fullmatch, self.variable.levels)):
            label = column.value_labels.get(key(text), "")
            return label if key(label) in ANSWERS else text
        return column.value_labels.get(key(text), text)
