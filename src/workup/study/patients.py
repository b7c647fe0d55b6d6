"""Reading new patients as the training data were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from workup.arrays import Bools, Floats, Ints
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.cell_reader import CellReader
from workup.study.columns import codes_by_column
from workup.study.file import checked
from workup.study.headers import match_headers, misnamed, near_misses
from workup.study.number_judge import OTHER_UNIT, UNKNOWN, Cell
from workup.study.settings import FileSettings
from workup.study.variables import Outcome, Variable
from workup.tables.cells import (
    cell_text,
    quote,
)
from workup.tables.frames import column_names, is_pandas
from workup.tables.limits import check_size
from workup.tables.names import find, find_all, listed
from workup.tables.read import read_table

_FEW_ROWS = 16
"""A frame up to this long is read cell by cell, which is then the quicker way."""
_DEFAULTS = FileSettings()
_AND = "; "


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

    @property
    def refused(self) -> Bools:
        """(rows,): who can be given no answer."""
        return np.isin(np.arange(self.values.shape[1]), list(self.refusals))


@dataclass(frozen=True)
class _Plan:
    """Where each of the model's variables is in one kind of input."""

    places: tuple[int | None, ...]
    readers: tuple[CellReader, ...]
    absent: tuple[str, ...]
    findings: tuple[Finding, ...]
    patient: int | None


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
        rows = [[patient.get(name) for name in headers] for patient in patients]
        return self._read_rows(
            headers or tuple(v.name for v in self.variables if not patients), rows, settings
        )

    def _check_keys(self, patients: Sequence[Any], keys: dict[str, Any], settings: FileSettings) -> None:
        """One patient's misspelt key must not pass for a test not done because another spells it right."""
        names, headers = self._offered(list(keys), settings)
        found = match_headers(names, headers)
        for header, name in near_misses(found, [one for one in headers if one not in found.values()]):
            if any(keys[header] in patient and keys[found[name]] not in patient for patient in patients):
                raise misnamed(header, name)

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
                cell = UNKNOWN if place is None else reader.read(row[place])
                values.append(cell[0])
                if cell[1] or cell[2]:
                    _remark(refusals, warnings, index, cell)
        array = np.array(values, np.float64).reshape(len(plan.places), len(rows))
        findings = plan.findings + self._unit_findings(refusals)
        references = None if plan.patient is None else [cell_text(row[plan.patient]) for row in rows]
        return Patients(array, refusals, warnings, plan.absent, findings, range(1, len(rows) + 1), references)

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
        references = None
        if plan.patient is not None:
            texts, codes = columns[plan.patient].distinct()
            cells = np.full(len(rows), "", np.object_)
            cells[at] = np.array([*texts, ""], np.object_)[codes]
            references = cells.tolist()
        refusals = dict(sorted(refusals.items()))
        return Patients(values, refusals, warnings, plan.absent, findings, rows, references)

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

    def _plan(self, headers: list[str], settings: FileSettings) -> _Plan:
        names = [variable.name for variable in self.variables]
        found = match_headers(*self._offered(headers, settings))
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
            tuple(
                CellReader(variable, codes[variable.name], settings.decimal) for variable in self.variables
            ),
            absent,
            (Finding("absent-columns", absent, message),) if absent else (),
            headers.index(find(settings.patient, headers, "--patient: there is no column"))
            if settings.patient
            else None,
        )

    def _offered(self, headers: list[str], settings: FileSettings) -> tuple[list[str], list[str]]:
        """The variables to look for, and the headers to look among."""
        names = [variable.name for variable in self.variables]
        ignored = find_all(settings.ignore, {*headers, *names}, "--ignore: there is no column")
        return (
            [name for name in names if name not in ignored],
            [one for one in headers if one not in ignored and (one != self.outcome.name or one in names)],
        )


def _remark(refusals: dict[int, str], warnings: dict[int, str], index: int, cell: Cell) -> None:
    remarks, text = (refusals, cell[1]) if cell[1] else (warnings, cell[2])
    remarks[index] = remarks[index] + _AND + text if index in remarks else text
