"""Reading new patients as the training data were read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from numbers import Real
from typing import Any, cast

import numpy as np
import polars as pl

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.codes import stands_apart
from workup.study.columns import as_number, codes_by_column, level_finder, level_of
from workup.study.file import checked
from workup.study.measurements import bare_name, measurement_named
from workup.study.settings import FileSettings
from workup.study.variables import Outcome, Variable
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
from workup.tables.frames import column_names, is_pandas
from workup.tables.limits import check_size
from workup.tables.names import find_all, listed, matches, name_key, rejoin
from workup.tables.read import read_table
from workup.tables.table import Column

_FEW_ROWS = 16
"""A frame up to this long is read cell by cell, which is then the quicker way."""
_DEFAULTS = FileSettings()

Cell = tuple[float, str, str]
"""The value, a reason to refuse the patient, and a warning."""
_UNKNOWN: Cell = (math.nan, "", "")


@dataclass(frozen=True)
class Patients:
    values: Floats
    """(variables, rows), as in a cohort."""
    refusals: dict[int, str]
    """Why a row can be given no answer, by its index."""
    warnings: dict[int, str]
    absent: tuple[str, ...]
    """The model's columns that the input lacks: tests not done."""
    findings: tuple[Finding, ...]


class _Cells:
    """Reads the cells of one variable."""

    def __init__(self, variable: Variable, codes: Sequence[str] = (), mark: Mark | None = None) -> None:
        self.variable, self.mark = variable, mark
        self.codes = {*variable.missing, *codes}
        self.coded = {float(code) for code in self.codes if PLAIN_NUMBER.fullmatch(code)}
        self.low, self.high = variable.seen or (math.inf, -math.inf)
        finder = level_finder(variable.levels, variable.spellings)
        self.finder = {text: index for text, index in finder.items() if key(text) not in self.codes}
        self.numbered = {
            float(text): index for text, index in self.finder.items() if PLAIN_NUMBER.fullmatch(text)
        }

    def read(self, cell: Any) -> Cell:
        kind = type(cell)
        if kind is float or kind is int:
            if self.low <= cell <= self.high and cell not in self.coded:
                return cell, "", ""
            if cell in self.numbered:
                return self.numbered[cell], "", ""
        elif kind is str and cell in self.finder:
            return self.finder[cell], "", ""
        if isinstance(cell, Real) and not isinstance(cell, bool) and abs(cast(float, cell)) < TOO_LARGE:
            return (
                self._level(number_text(float(cell))) if self.variable.levels else self._number(float(cell))
            )
        text = cell_text(cell)
        return self._level(text) if self.variable.levels else self._text(text, self.mark)

    def _level(self, text: str) -> Cell:
        if key(text) in self.codes:
            return _UNKNOWN
        if (index := level_of(text, self.finder)) is not None:
            return index, "", ""
        if key(text) in GAPS:
            return _UNKNOWN
        return self._refusal(f"{quote(text)} is not one of {listed(self.variable.levels)}")

    def _text(self, text: str, mark: Mark | None) -> Cell:
        word = key(text)
        if word in GAPS or word in GAPS_AMONG_NUMBERS or word in self.codes:
            return _UNKNOWN
        if word in ANSWERS and (self.low, self.high) == (0, 1) and word not in ("t", "f"):
            return self._number(ANSWERS[word])
        number = as_number(text, mark)
        return self._refusal(why_no_number(text)) if number is None else self._number(number)

    def _number(self, number: float) -> Cell:
        if number in self.coded:
            return _UNKNOWN
        if self.low <= number <= self.high:
            return number, "", ""
        bounds, shown = self.variable.bounds, number_text(number)
        if bounds and (unit := bounds.likelier_unit(number)):
            return self._refusal(f"{shown} looks like {unit}, but the model takes {bounds.unit}")
        remedy = f'; if it means "not known", give --missing {quote(f"{self.variable.name}={shown}")}'
        if bounds and bounds.possible and not bounds.possible[0] <= number <= bounds.possible[1]:
            return self._refusal(f"{shown} is not a possible value{remedy}")
        if not bounds and not -1 <= number <= 100 and stands_apart(number, self.low, self.high):
            return self._refusal(f"{shown} looks like a code, far from every value in training{remedy}")
        seen = f"{self.low:.6g} to {self.high:.6g}"
        return number, "", f"{self.variable.name}: {shown} is outside the range seen in training ({seen})"

    def _refusal(self, reason: str) -> Cell:
        return math.nan, f"{self.variable.name}: {reason}", ""

    def read_column(self, column: Column) -> tuple[Floats, list[tuple[int, Cell]]]:
        """All the values, and the rows that have something to be said of them."""
        numbers = column.numbers
        plain = (numbers >= self.low) & (numbers <= self.high) & ~np.isin(numbers, list(self.coded))
        rows = np.flatnonzero(~plain & column.filled())
        rest = column.take(rows)
        texts, codes = rest.distinct()
        if self.variable.levels:
            cells = [self._level(self._meant(text, column)) for text in texts]
        else:
            cells = [self._number(float(text)) for text in texts[: len(texts) - len(rest.texts)]]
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


@dataclass(frozen=True)
class _Plan:
    """Where each of the model's variables is in one kind of input."""

    places: tuple[int | None, ...]
    readers: tuple[_Cells, ...]
    absent: tuple[str, ...]
    findings: tuple[Finding, ...]


class PatientReader:
    def __init__(self, variables: Sequence[Variable], outcome: Outcome) -> None:
        self.variables, self.outcome = tuple(variables), outcome
        self._plans: dict[tuple[Any, ...], _Plan] = {}

    def read(self, data: Any, **flags: Any) -> Patients:
        """Read a file, a frame, a dict or a list of dicts. Flags are those of `FileSettings`."""
        given = {name: value for name, value in flags.items() if value is not None}
        settings = checked(FileSettings, given) if given else _DEFAULTS
        if isinstance(data, dict | Mapping):
            return self._read_rows(tuple(data), [list(data.values())], settings)
        if isinstance(data, list | tuple):
            return self._read_dicts(data, settings)
        if is_pandas(data) and len(data) <= _FEW_ROWS:
            # For one row of mixed types, pandas is twice as quick by iloc.
            rows = [data.iloc[0].tolist()] if len(data) == 1 else data.to_numpy().tolist()
            return self._read_rows(tuple(data.columns.tolist()), rows, settings)
        if isinstance(data, pl.DataFrame) and data.height <= _FEW_ROWS:
            return self._read_rows(tuple(data.columns), data.rows(), settings)
        if hasattr(data, "iloc") and not is_pandas(data):
            return self.read(data.to_dict(), **flags)
        return self._read_table(data, settings)

    def _read_dicts(self, patients: Sequence[Any], settings: FileSettings) -> Patients:
        if not all(isinstance(patient, Mapping) for patient in patients):
            raise WorkupError("Each patient in a list must be a dict of column names and values.")
        headers = tuple({name: None for patient in patients for name in patient})
        check_size("The list", len(patients), len(headers))
        for own in {tuple(patient) for patient in patients} - {headers}:
            # One patient's misspelt key must not pass for a test not done because another spells it right.
            self._match(
                [cell_text(name) for name in own], rejoin(settings.ignore, list(map(cell_text, headers)))
            )
        rows = [[patient.get(name) for name in headers] for patient in patients]
        return self._read_rows(
            headers or tuple(v.name for v in self.variables if not patients), rows, settings
        )

    def _read_rows(
        self, headers: tuple[Any, ...], rows: Sequence[Sequence[Any]], settings: FileSettings
    ) -> Patients:
        plan = self._plans.get(headers) if settings is _DEFAULTS else None
        if plan is None:
            plan = self._plan(column_names("The table", headers, settings.reading), settings)
            if settings is _DEFAULTS and len(self._plans) < 256:
                self._plans[headers] = plan
        values = []
        refusals: dict[int, str] = {}
        warnings: dict[int, str] = {}
        for place, reader in zip(plan.places, plan.readers, strict=True):
            for index, row in enumerate(rows):
                cell = _UNKNOWN if place is None else reader.read(row[place])
                values.append(cell[0])
                if cell[1] or cell[2]:
                    _remark(refusals, warnings, index, cell)
        array = np.array(values, np.float64).reshape(len(plan.places), len(rows))
        return Patients(array, refusals, warnings, plan.absent, plan.findings + self._unit_findings(refusals))

    def _read_table(self, data: Any, settings: FileSettings) -> Patients:
        table = read_table(data, settings.reading)
        # Answers are pasted beside their patients, so a patient with nothing known keeps their place.
        bare = [row for row in table.bare_rows if not len(table.rows) or row < table.rows[-1]]
        rows = np.union1d(table.rows, bare).astype(np.intp) if bare else table.rows
        if not len(rows):
            raise WorkupError(f"{table.source} has column names but no patients.")
        columns = list(table.columns.values())
        plan = self._plan(list(table.columns), settings)
        values = np.full((len(self.variables), len(rows)), np.nan)
        at = np.searchsorted(rows, table.rows)
        refusals: dict[int, str] = {}
        warnings: dict[int, str] = {}
        for into, place, reader in zip(values, plan.places, plan.readers, strict=True):
            if place is not None:
                _check_unit(reader.variable, columns[place])
                into[at], remarks = reader.read_column(columns[place])
                for index, cell in remarks:
                    _remark(refusals, warnings, int(at[index]), cell)
        findings = table.findings + plan.findings + self._unit_findings(refusals)
        if len(skips := np.flatnonzero(np.diff(rows) > 1)):
            message = (
                f"Empty rows get no answer (the first is row {rows[skips[0]] + 1}), so take care in pasting "
                "the answers beside the patients."
            )
            findings += (Finding("reading", (), message),)
        return Patients(values, dict(sorted(refusals.items())), warnings, plan.absent, findings)

    def _unit_findings(self, refusals: dict[int, str]) -> tuple[Finding, ...]:
        if not refusals:
            return ()
        reasons = {
            reason for text in refusals.values() for reason in text.split(_AND) if "the model takes" in reason
        }
        return tuple(
            Finding(
                "unit",
                (v.name,),
                f"Values of {quote(v.name)} fit another unit better than the model's "
                f"{v.bounds.unit}, so those patients are refused. Convert the column.",
            )
            for v in self.variables
            if v.bounds and any(reason.startswith(f"{v.name}: ") for reason in reasons)
        )

    def _plan(self, headers: list[str], settings: FileSettings) -> _Plan:
        names = [variable.name for variable in self.variables]
        found = self._match(
            headers, find_all(settings.ignore, {*headers, *names}, "--ignore: there is no column")
        )
        if headers and not found:
            raise WorkupError(
                f"The data have none of the model's columns ({listed(names)}); theirs are {listed(headers)}. "
                "Rename them, or give their names with --columns."
            )
        codes = codes_by_column(settings.missing, names)
        absent = tuple(name for name in names if name not in found)
        message = f"Not in the data, and taken as tests not done: {listed(absent, 50)}."
        return _Plan(
            tuple(headers.index(found[name]) if name in found else None for name in names),
            tuple(_Cells(variable, codes[variable.name], settings.decimal) for variable in self.variables),
            absent,
            (Finding("absent-columns", absent, message),) if absent else (),
        )

    def _match(self, headers: list[str], ignored: list[str]) -> dict[str, str]:
        """The header of each variable that has one. A header that nearly matches is an error."""
        names = [variable.name for variable in self.variables]
        offered = [header for header in headers if header not in ignored]
        spare = [header for header in offered if header not in names and header != self.outcome.name]
        found = {}
        for name in names:
            same = [name] if name in offered else [] if name in ignored else matches(name, spare)
            if len(same) > 1:
                raise WorkupError(f"The columns {listed(same)} could each be {quote(name)}. Keep only one.")
            if same:
                found[name] = same[0]
        spare = [header for header in spare if header not in found.values()]
        for name in names:
            for header in spare if name not in found and name not in ignored else ():
                if _nearly(header, name):
                    raise WorkupError(
                        f"The data have a column {quote(header)} but not the model's {quote(name)}. Rename "
                        "it if they are the same test in the same unit; if not, give --ignore "
                        f"{quote(header)}."
                    )
        return found


_AND = "; and "


def _remark(refusals: dict[int, str], warnings: dict[int, str], index: int, cell: Cell) -> None:
    remarks, text = (refusals, cell[1]) if cell[1] else (warnings, cell[2])
    remarks[index] = remarks[index] + _AND + text if index in remarks else text


def _nearly(header: str, name: str) -> bool:
    if bare_name(header) == bare_name(name):
        return True
    if (measurement := measurement_named(name)) and (other := measurement_named(header)):
        return measurement is other
    short, long = sorted((name_key(header), name_key(name)), key=len)
    swapped = len(short) > 2 and sorted(short) == sorted(long)
    return (
        swapped
        or (len(short) > 3 and long.startswith(short))
        or SequenceMatcher(None, short, long).ratio() >= 0.8
    )


def _check_unit(variable: Variable, column: Column) -> None:
    measurement = measurement_named(variable.name)
    if measurement and variable.bounds:
        stated = measurement.unit_named(column.unit)
        if stated and stated.name in [unit.name for unit in variable.bounds.other_units]:
            raise WorkupError(
                f"The data give {quote(column.name)} in {stated.name}, but the model takes "
                f"{variable.bounds.unit}. Convert the column."
            )
