"""Reading new patients as the training data were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from workup.arrays import Bools, Floats, Ints
from workup.core.questions import stop_if_unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.cell_reader import CellReader
from workup.study.file import checked
from workup.study.headers import match_headers, misnamed, near_misses
from workup.study.notation.sources import column_of
from workup.study.number_judge import OTHER_UNIT, UNKNOWN, Cell
from workup.study.plan import Plan, make_plan, to_match
from workup.study.reshaping.reshape import may_be_reshaped, read_reshaped, reshaped
from workup.study.reshaping.unit_columns import unit_headers
from workup.study.settings import FileSettings
from workup.study.spellings import blank_level
from workup.study.variables import Outcome, Variable
from workup.tables.cells import (
    EMPTY,
    cell_text,
    key,
    quote,
)
from workup.tables.frames import column_names, is_pandas, read_rows
from workup.tables.limits import check_size
from workup.tables.table import Column, Reading

_FEW_ROWS = 16
"""A frame up to this long is read cell by cell, which is then the quicker way."""
_DEFAULTS = FileSettings()
_AND = "; "
NO_VALUES = "no value is given for any of the model's predictors"


class _NotGiven:
    """In place of a key that one patient of a list lacks: a test not done, even where a blank means no."""

    def __str__(self) -> str:
        return ""


_NOT_GIVEN = _NotGiven()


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
    rows: Ints | range
    """The number that a spreadsheet shows beside each patient; from 1 in a frame or a list."""
    references: list[str] | None
    """The cells of the column named as `patient`, if any."""
    empty: Sequence[int] = ()
    """The rows that give no value at all."""
    joined: bool = False
    """Whether each patient was made from several rows of the input."""

    @property
    def refused(self) -> Bools:
        """(rows,): who can be given no answer."""
        return np.isin(np.arange(self.values.shape[1]), list(self.refusals))


class PatientReader:
    def __init__(self, variables: Sequence[Variable], outcome: Outcome) -> None:
        self.variables, self.outcome = tuple(variables), outcome
        self._wanted = {variable.name: variable.picked for variable in variables}
        self._plans: dict[tuple[Any, ...], Plan] = {}

    def read(self, data: Any, **flags: Any) -> Patients:
        """Read a file, a frame, a dict or a list of dicts. Flags are those of `FileSettings`.

        A row with no values is refused: its prediction would only be the average patient's.
        """
        patients = self.read_as_given(data, **flags)
        if not patients.empty:
            return patients
        refusals = dict.fromkeys(patients.empty, NO_VALUES) | patients.refusals
        return replace(patients, refusals=dict(sorted(refusals.items())))

    def read_as_given(self, data: Any, **flags: Any) -> Patients:
        """The same, but a row may have no values."""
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
            return self.read_as_given(data.to_dict(), **flags)
        return self._read_table(data, settings)

    def from_form(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """A form's values as a patient. A box left empty is not known, even where a blank cell means no."""
        unanswered = [
            v.name
            for v in self.variables
            if values.get(v.name, "") is None and blank_level(v.spellings) is not None
        ]
        return {**values, **dict.fromkeys(unanswered, "not known")}

    def read_cell(self, place: int, cell: Any) -> Cell:
        """One value of the variable at `place`, as a form's box is judged."""
        return self._readers[place].read(cell)

    @cached_property
    def _readers(self) -> list[CellReader]:
        return list(map(CellReader, self.variables))

    def _read_dicts(self, patients: Sequence[Any], settings: FileSettings) -> Patients:
        if not all(isinstance(patient, Mapping) for patient in patients):
            raise WorkupError("Each patient in a list must be a dict of column names and values.")
        headers = tuple({name: None for patient in patients for name in patient})
        check_size("The list", len(patients), len(headers))
        if any(len(patient) < len(headers) for patient in patients):
            self._check_keys(patients, {cell_text(header): header for header in headers}, settings)
        rows = [[patient.get(name, _NOT_GIVEN) for name in headers] for patient in patients]
        return self._read_rows(
            headers or tuple(v.name for v in self.variables if not patients), rows, settings
        )

    def _check_keys(self, patients: Sequence[Any], keys: dict[str, Any], settings: FileSettings) -> None:
        """One patient's misspelt key must not pass for a test not done because another spells it right."""
        names, headers, _ = to_match(self.variables, self.outcome.name, list(keys), settings)
        found = match_headers(names, headers)
        for header, name in near_misses(found, [one for one in headers if one not in found.values()]):
            if any(keys[header] in patient and keys[found[name]] not in patient for patient in patients):
                raise misnamed(header, name)

    def _read_rows(
        self, headers: tuple[Any, ...], rows: Sequence[Sequence[Any]], settings: FileSettings
    ) -> Patients:
        plan = self._plans.get(headers) if settings is _DEFAULTS else None
        names = list(map(str, headers))
        if unit_headers(tuple(names)) or (
            (plan is None or plan.absent) and may_be_reshaped(names, chain(*rows), self._wanted)
        ):
            reading = self._reading(settings)
            cells = [["not known" if cell is _NOT_GIVEN else cell for cell in row] for row in rows]
            table = reshaped(read_rows(headers, cells, reading), reading, self.variables)
            if table.patient or unit_headers(tuple(names)).keys() & set(table.bookkeeping):
                return self._read_table(table, settings)
        if plan is None:
            plan = make_plan(
                self.variables,
                self.outcome.name,
                column_names("The table", headers, settings.reading),
                settings,
            )
            if settings is _DEFAULTS and len(self._plans) < 256:
                self._plans[headers] = plan
        values = []
        refusals: dict[int, str] = {}
        warnings: dict[int, str] = {}
        for place, reader in zip(plan.places, plan.readers, strict=True):
            for index, row in enumerate(rows):
                cell = UNKNOWN if place is None or row[place] is _NOT_GIVEN else reader.read(row[place])
                values.append(cell[0])
                if cell[1] or cell[2]:
                    _remark(refusals, warnings, index, cell)
        array = np.array(values, np.float64).reshape(len(plan.places), len(rows))
        for variable, source, places in plan.made:
            column = source.make(*(column_of("", [row[place] for row in rows]) for place in places))
            for index, cell in _fill_gaps(array[variable], plan.readers[variable], column):
                _remark(refusals, warnings, index, cell)
        lacking = np.isnan(array)
        for variable, place in plan.ticks.items():
            lacking[variable] |= np.array([key(cell_text(row[place])) in EMPTY for row in rows], bool)
        findings = plan.findings + self._unit_findings(refusals)
        references = None if plan.patient is None else [cell_text(row[plan.patient]) for row in rows]
        numbers = range(1, len(rows) + 1)
        return Patients(
            array, refusals, warnings, plan.absent, findings, numbers, references, _empty(lacking)
        )

    def _reading(self, settings: FileSettings) -> Reading:
        return replace(settings.reading, wanted=self._wanted)

    def _read_table(self, data: Any, settings: FileSettings) -> Patients:
        table = read_reshaped(data, self._reading(settings), self.variables)
        if table.patient and not settings.patient:
            settings = settings.model_copy(update={"patient": table.patient})
        stop_if_unsettled(table.findings)
        # Answers are pasted beside their patients, so a patient with nothing known keeps their place.
        bare = [row for row in table.bare_rows if not len(table.rows) or row < table.rows[-1]]
        rows = np.union1d(table.rows, bare).astype(np.intp) if bare else table.rows
        if not len(rows):
            raise WorkupError(f"{table.source} has column names but no patients.")
        columns = list(table.columns.values())
        plan = make_plan(self.variables, self.outcome.name, list(table.columns), settings)
        values = np.full((len(self.variables), len(rows)), np.nan)
        at = np.searchsorted(rows, table.rows)
        refusals: dict[int, str] = {}
        warnings: dict[int, str] = {}
        given = {variable: columns[place] for variable, place in enumerate(plan.places) if place is not None}
        made = [
            (variable, source.make(*(columns[i] for i in places))) for variable, source, places in plan.made
        ]
        for variable, column in [*given.items(), *made]:
            own = values[variable, at] if bare else values[variable]
            for index, cell in _fill_gaps(own, plan.readers[variable], column):
                _remark(refusals, warnings, int(at[index]), cell)
            if bare:
                values[variable, at] = own
        lacking = np.isnan(values)
        for variable in plan.ticks:
            lacking[variable, at] |= ~given[variable].filled()
        findings = table.findings + plan.findings + self._unit_findings(refusals)
        if not table.patient and len(skips := np.flatnonzero(np.diff(rows) > 1)):
            message = (
                f"Empty rows get no answer (the first is row {rows[skips[0]] + 1}), so take care in pasting "
                "the answers beside the patients."
            )
            findings += (Finding("reading", (), message),)
        references = None
        if plan.patient is not None:
            texts, codes = columns[plan.patient].distinct()
            cells = np.full(len(rows), "", np.object_)
            cells[at] = np.array([*texts, ""], np.object_)[codes]
            references = cells.tolist()
        refusals = dict(sorted(refusals.items()))
        return Patients(
            values,
            refusals,
            warnings,
            plan.absent,
            findings,
            rows,
            references,
            _empty(lacking),
            bool(table.patient),
        )

    def _unit_findings(self, refusals: dict[int, str]) -> tuple[Finding, ...]:
        if not refusals:
            return ()
        reasons = {reason for text in set(refusals.values()) for reason in text.split(_AND)}
        reasons = {reason for reason in reasons if OTHER_UNIT in reason}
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


def _fill_gaps(values: Floats, reader: CellReader, column: Column) -> list[tuple[int, Cell]]:
    """Write the column's values where there are none yet, and give the remarks on those."""
    read, remarks = reader.read_column(column)
    gaps = np.isnan(values)
    np.copyto(values, read, where=gaps)
    return [(index, cell) for index, cell in remarks if gaps[index]]


def _empty(lacking: Bools) -> list[int]:
    return np.flatnonzero(lacking.all(0)).tolist()


def _remark(refusals: dict[int, str], warnings: dict[int, str], index: int, cell: Cell) -> None:
    remarks, text = (refusals, cell[1]) if cell[1] else (warnings, cell[2])
    remarks[index] = remarks[index] + _AND + text if index in remarks else text
