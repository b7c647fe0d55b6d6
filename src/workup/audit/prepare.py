"""From a study and its data to an audited cohort: the one path that `fit` and `check` share."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.audit import cautions
from workup.audit.copies import first_of_each, join_twins
from workup.audit.identifiers import continues_above, names_patients, number_patients, what_identifies
from workup.audit.leaks import filled_by_outcome, gives_away
from workup.audit.samples import extent
from workup.audit.values import codes_among_levels, misstated_unit, outliers, recognise, repair
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.cohort import Cohort
from workup.study.columns import Levels, codes_by_column, holds_numbers, read_levels, read_numbers
from workup.study.measurements import unit_in_name
from workup.study.outcome import read_outcome
from workup.study.settings import Study, VariableSettings
from workup.study.variables import Outcome, Variable
from workup.tables.cells import key, number_text, quote
from workup.tables.names import counted, find, find_all, listed
from workup.tables.read import read_table
from workup.tables.table import Column, Table

_UNSAID = VariableSettings()


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    study: Study
    """With all that was assumed written in."""
    findings: tuple[Finding, ...]
    left_out: tuple[str, ...]
    declared: dict[str, tuple[str, ...]]
    """The levels that the study lists for each variable, which no patient need have."""
    rows_read: int
    """Before any was left out."""


def prepare(study: Study, data: Any) -> Prepared:
    audit = Audit(study, data)
    if audit.objection or audit.cohort is None:
        raise WorkupError(audit.objection)
    findings, left_out = tuple(audit.findings), tuple(audit.left_out)
    return Prepared(audit.cohort, audit.study, findings, left_out, audit.declared, audit.rows_read)


class Audit:
    """Reads a table and repairs it, step by step. Without an outcome, it does all that needs none."""

    def __init__(self, study: Study, data: Any, only_checking: bool = False) -> None:
        self.table = read_table(data, study.reading)
        self.rows_read = len(self.table.rows)
        self.study = _with_exact_names(study, self.table)
        if study.outcome is None and not only_checking:
            raise WorkupError(
                f"Say which column to predict with --outcome: {listed(self.table.columns, 60)}."
            )
        if not len(self.table.rows):
            raise WorkupError(f"{self.table.source} has column names but no patients.")
        self.findings = list(self.table.findings)
        self.declared = {name: said.levels for name, said in self.study.variables.items() if said.levels}
        self.objection = ""
        """Why a fit must not go on, if it must not."""
        self.left_out: dict[str, str] = {}
        """Why each column that is no predictor is not."""
        self.outcome: Outcome | None = None
        self.y: Floats = np.empty(0)
        self._predictors: dict[str, tuple[Variable, Floats]] = {}

        self._apply_codes()
        self.as_read = replace(self.table, columns=dict(self.table.columns)) if only_checking else None
        if self.study.outcome is not None:
            self._read_outcome(self.study.outcome)
        self._read_predictors()
        copied = self._drop_copies()
        self.patients, twins = self._group_rows(), 0
        if copied:
            self.patients, twins = self._join_twins()
        self._set_aside_uninformative()
        if self.outcome:
            self._find_leaks(self.outcome)
        centre = self.study.centre
        self.centres = read_levels(self.table.columns[centre], self.table) if centre else None
        self.variables = tuple(variable for variable, _ in self._predictors.values())
        compare = self.study.compare
        self.comparator: Floats | None = None
        if compare:
            self.comparator = np.array(read_numbers(self.table.columns[compare], self.table)[0])
        self.values = self._stack()
        self.cohort = self.outcome and Cohort(
            self.variables,
            self.values,
            self.outcome,
            self.y,
            self.patients,
            twins,
            *centres_of(self.centres),
            self.comparator,
        )
        self._add_cautions()

    def _note(self, code: str, columns: str | tuple[str, ...], message: str) -> None:
        self.findings.append(Finding(code, (columns,) if isinstance(columns, str) else columns, message))

    def _settings(self, name: str) -> VariableSettings:
        return self.study.variables.get(name, _UNSAID)

    def _overruled(self, name: str) -> set[str]:
        return {*self.study.overrule, *self._settings(name).overrule}

    def _kept(self, name: str, code: str) -> bool:
        return name in self.study.keep or code in self._overruled(name)

    def _keep_rows(self, rows: Bools | Ints) -> None:
        self.table = self.table.take(rows)
        self.y = self.y[rows] if len(self.y) else self.y
        for name, (variable, values) in self._predictors.items():
            self._predictors[name] = variable, values[rows]

    def _apply_codes(self) -> None:
        self._codes = codes_by_column(self.study.missing, self.table.columns)
        cells = {}
        for name, column in self.table.columns.items():
            self._codes[name] += tuple(map(key, self._settings(name).missing))
            if self._codes[name]:
                self.table.columns[name] = column.without(self._codes[name])
                cells[name] = int(column.filled().sum() - self.table.columns[name].filled().sum())
            self._codes[name] += column.missing
        if shown := {name: f"{quote(name)} ({count:,})" for name, count in cells.items() if count}:
            message = f"Read as missing by the study's own codes: cells of {', '.join(shown.values())}."
            self._note("missing-code", tuple(shown), message)

    def _read_variable(self, column: Column, settings: VariableSettings) -> tuple[Variable, Column]:
        """Repair a column. If it holds numbers they are final; levels are left for the caller to read."""
        name, overruled = column.name, self._overruled(column.name)
        label, unit = (
            settings.label or column.label or name,
            settings.unit or column.unit or unit_in_name(name),
        )
        seen = bounds = None
        if holds_numbers(column, settings):
            numbers, findings = read_numbers(column, self.table)
            scale = recognise((name, label), unit, numbers)
            self.findings += misstated_unit(name, label, unit, numbers) if unit and not scale else []
            numbers, seen, codes, repairs = repair(name, numbers, scale, overruled)
            self.findings += [*findings, *repairs, *outliers(name, numbers, seen, scale)]
            column = replace(column, numbers=numbers, texts=(), codes=None)
            bounds = scale.bounds(seen, overruled) if scale else None
        else:
            codes, repairs = (
                ((), []) if "missing-code" in overruled else codes_among_levels(column, settings.levels)
            )
            self.findings += repairs
            column = column.without(codes)
        missing = tuple(dict.fromkeys(self._codes[name] + codes))
        variable = Variable(
            name=name,
            label=label,
            unit=unit,
            levels=(),
            seen=seen,
            missing=missing,
            spellings={},
            bounds=bounds,
        )
        return variable, column

    def _read_outcome(self, name: str) -> None:
        study = self.study
        said = {"type": "number" if study.kind == "continuous" else None, "levels": study.levels}
        settings = self._settings(name).model_copy(update=said)
        variable, self.table.columns[name] = self._read_variable(self.table.columns[name], settings)
        known = self.table.columns[name].filled()
        if not known.any():
            raise WorkupError(f"The outcome {quote(name)} is missing in every row. Choose another --outcome.")
        if not known.all():
            self._note(
                "no-outcome", name, f"Left out for having no outcome: {counted(int((~known).sum()), 'row')}."
            )
            self._keep_rows(known)
        found = read_outcome(self.table.columns.pop(name), self.table, study)
        doubtful = [
            code for code in variable.missing if code not in self._codes[name] and 0 < float(code) < 100
        ]
        if doubtful and found.kind != "continuous":
            raise WorkupError(
                f"The outcome {quote(name)} holds {doubtful[0]}, which may be a class or a code "
                'for "not known". '
                f"Give --missing {quote(f'{name}={doubtful[0]}')}, or list it with the others in --levels."
            )
        self.findings += found.levels.findings
        self.y = np.array(found.levels.values)
        self.outcome = Outcome(
            **variable.model_dump(include={"name", "label", "unit", "missing"}),
            kind=found.kind,
            levels=found.levels.names,
            spellings=found.levels.spellings,
        )
        levels = study.levels if found.positive else found.levels.names
        self.study = study.model_copy(
            update={"kind": found.kind, "positive": found.positive, "levels": levels}
        )

    def _read_predictors(self) -> None:
        study = self.study
        self.left_out = dict.fromkeys(study.ignore, "ignored")
        self.left_out |= {
            name: role
            for name, role in (
                (study.patient, "patient"),
                (study.centre, "centre"),
                (study.compare, "compare"),
            )
            if name
        }
        candidates = [column for name, column in self.table.columns.items() if name not in self.left_out]
        written = dict(study.variables)
        for column in candidates:
            name, settings = column.name, self._settings(column.name)
            if not self._kept(name, "identifier") and (held := what_identifies(column, len(candidates) == 1)):
                self.left_out[name] = "identifier"
                self._note(
                    "identifier",
                    name,
                    f"{quote(name)} holds {held}. Left out, and never stored; --keep would use it.",
                )
                continue
            variable, column = self._read_variable(column, settings)
            values, update = column.numbers, dict[str, Any](type="number")
            if variable.seen is None:
                if len(column.texts) > 1000:
                    raise WorkupError(
                        f"{quote(name)} has over 1,000 levels, too many to keep. Group or ignore them."
                    )
                levels = read_levels(column, self.table, settings.levels)
                self.findings += levels.findings
                variable = variable.model_copy(update={"levels": levels.names, "spellings": levels.spellings})
                values, update = levels.values, {"type": "levels", "levels": levels.names}
            elif variable.seen == (0, 1) and not settings.type and not (values * (1 - values) > 0).any():
                # So that 0/1 and no/yes make the same model, and a 2 in a new file is not twice yes.
                variable, update = (
                    variable.model_copy(update={"levels": ("0", "1"), "seen": None, "bounds": None}),
                    {},
                )
            written[name] = settings.model_copy(
                update={"label": variable.label, "unit": variable.unit, **update}
            )
            self._predictors[name] = variable, values
        self.study = study.model_copy(update={"variables": written})
        wanted = [
            c
            for c in self.table.columns.values()
            if c.name in (study.patient, study.centre, study.compare) or self._may_group(c)
        ]
        self.table = replace(self.table, columns={column.name: column for column in wanted})

    def _may_group(self, column: Column) -> bool:
        name = column.name
        said = self.study.patient or name == self.study.centre or self._kept(name, "identifier")
        return not said and name in self.left_out and names_patients(column)

    def _drop_copies(self) -> bool:
        columns = [values for _, values in self._predictors.values()] + [self.y] * bool(len(self.y))
        if "copied-rows" in self.study.overrule or not columns or (first := first_of_each(columns)) is None:
            return False
        count = len(self.table.rows)
        message = (
            f"{count - len(first):,} of the {count:,} rows are exact copies of others, far more than chance "
            f"explains. Each counts once, which leaves {len(first):,}."
        )
        self._note("copied-rows", (), message)
        self._keep_rows(first)
        return True

    def _join_twins(self) -> tuple[Ints, int]:
        """Whoever padded a table may also have altered a value here and there."""
        columns = [values for _, values in self._predictors.values()]
        joined = join_twins(columns, self.y, self.patients)
        if twins := int(self.patients.max() - joined.max()):
            message = (
                f"{counted(twins, 'row')} of those left differ from another in just one value, and may be altered "
                "copies. They are kept, but never parted from their twins in validation."
            )
            self._note("copied-rows", (), message)
        return joined, twins

    def _group_rows(self) -> Ints:
        count, columns = len(self.table.rows), self.table.columns
        groupings = {
            name: number_patients(columns[name], self.y)
            for name in columns
            if name not in (self.study.centre, self.study.compare)
        }
        name = min(groupings, key=lambda name: groupings[name].max(), default=None)
        if name is None or (patients := int(groupings[name].max()) + 1) == count:
            return np.arange(count)
        message = (
            f"By {quote(name)}, the {count:,} rows are of {counted(patients, 'patient')}. "
            "Each patient's rows stay together in validation."
        )
        if blank := count - int(columns[name].filled().sum()):
            whose = "the patient above" if continues_above(columns[name], self.y) else "another patient"
            message += f" It is blank in {counted(blank, 'row')}, each taken to be of {whose}."
        self._note("identifier", name, message)
        self.study = self.study.model_copy(update={"patient": name})
        self.left_out[name] = "patient"
        return groupings[name]

    def _find_leaks(self, outcome: Outcome) -> None:
        telling = []
        for name, (variable, values) in self._predictors.items():
            if "outcome-leak" in self._overruled(name):
                continue
            if outcome.levels and variable.seen and (fills := filled_by_outcome(values, self.y)):
                # Every cell of that value goes: the ones left would otherwise give away the other class.
                filled = np.isin(values, fills)
                values = np.where(filled, np.nan, values)
                self._predictors[name] = variable.model_copy(update={"seen": extent(values)}), values
                message = (
                    f"Gaps in {quote(name)} seem to have been filled according to the outcome: "
                    f"{' and '.join(map(number_text, fills))}, each the middle of one outcome's values, "
                    f"fill {counted(int(filled.sum()), 'row')}. That gives the answer away, so they are "
                    "read as missing."
                )
                self._note("outcome-leak", name, message)
            verdict = gives_away(values, bool(variable.levels), self.y, len(outcome.levels))
            # A lone measurement is the study's whole question, not something left in by mistake.
            lone = len(self._predictors) == 1 and not variable.levels
            if verdict == "wholly" and name not in self.study.keep and not lone:
                telling.append(name)
            elif verdict:
                message = (
                    f"{quote(name)} {'tells' if verdict == 'wholly' else 'comes close to telling'} the "
                    "outcome. It is kept: make sure that it is known before the diagnosis, or leave it out "
                    "with --ignore."
                )
                self._note("outcome-leak", name, message)
        if telling:
            self.objection = (
                f"The outcome {quote(outcome.name)} can be read straight from {listed(telling)}, so a model "
                "would look perfect and be useless. Leave out with --ignore any column that is another "
                "form of the outcome or is recorded after it; name with --keep any that is truly known "
                "beforehand."
            )
            self._note("outcome-leak", tuple(telling), self.objection)

    def _set_aside_uninformative(self) -> None:
        count = len(self.table.rows)
        for name, (variable, values) in list(self._predictors.items()):
            known = count - int(np.count_nonzero(np.isnan(values)))
            varies = variable.seen[0] < variable.seen[1] if variable.seen else len(variable.levels) > 1
            kept = name in self.study.keep and known and (variable.seen or varies)
            if not known or known < min(0.05 * count, 100):
                code, seen = (
                    "nearly-empty",
                    f"is missing in {1 - known / count:.0%} of the rows ({counted(known, 'value')})",
                )
            elif not varies:
                code, seen = "constant", "has the same value for every patient"
            else:
                continue
            self._note(
                code, name, f"{quote(name)} {seen}. {'Kept, as the study asks' if kept else 'Set aside'}."
            )
            if not kept:
                self.left_out[name] = code
                del self._predictors[name]
        if not self._predictors:
            reasons = ", ".join(f"{quote(name)} ({why})" for name, why in list(self.left_out.items())[:12])
            self.objection = (
                "No column is left to predict from" + f"; left out: {reasons}" * bool(reasons) + "."
            )

    def _stack(self) -> Floats:
        """The cohort takes the table's place in memory if it nearly fills it, so that none is needed twice.

        Each column only ever moves towards the start, over columns that have been moved or left out.
        """
        shape, memory = (len(self._predictors), len(self.table.rows)), self.table.memory
        size = shape[0] * shape[1]
        if memory is None or self.as_read or size < 0.75 * memory.size:
            memory = np.empty(size)
        values = memory[:size].reshape(shape)
        for row, name in zip(values, list(self._predictors), strict=True):
            row[:] = self._predictors.pop(name)[1]
        self.table = replace(self.table, columns={}, memory=None)
        return values

    def _add_cautions(self) -> None:
        variables, values = self.variables, self.values
        self.findings += [*cautions.collinear(variables, values), *cautions.rare_levels(variables, values)]

        if self.centres:
            groups = np.nan_to_num(self.centres.values, nan=len(self.centres.names)).astype(np.intp)
            self.findings += cautions.uneven_gaps(variables, values, groups, "centre")
        if self.cohort and variables:
            groups = (self.y if self.cohort.outcome.levels else self.y > np.median(self.y)).astype(np.intp)
            self.findings += cautions.uneven_gaps(variables, values, groups, "outcome")
            self.findings += [*cautions.rare_classes(self.cohort), *cautions.too_few(self.cohort)]


def centres_of(levels: Levels | None) -> tuple[tuple[str, ...], Ints | None]:
    """The centres' names, and each row's index among them. Rows with no centre make one more."""
    if levels is None:
        return (), None
    blank = bool(np.isnan(levels.values).any())
    return levels.names + ("(not given)",) * blank, np.nan_to_num(
        levels.values, nan=len(levels.names)
    ).astype(np.intp)


def _with_exact_names(study: Study, table: Table) -> Study:
    """The study with each column named as the table names it, and in one role only."""

    def absent(setting: str) -> str:
        return f"{setting}: {table.source} has no column"

    roles = {
        role: find(name, table.columns, absent(f"--{role}"))
        for role in ("outcome", "patient", "centre", "compare")
        if (name := getattr(study, role)) is not None
    }
    ignore = tuple(dict.fromkeys(find_all(study.ignore, table.columns, absent("--ignore"))))
    keep = tuple(dict.fromkeys(find_all(study.keep, table.columns, absent("--keep"))))
    claims = [*roles.items(), *(("keep", name) for name in keep)]
    claims += [("ignore", name) for name in ignore if name in (roles.get("outcome"), *keep)]
    for (role, name), (other, same) in combinations(claims, 2):
        if name == same:
            raise WorkupError(f"{quote(name)} is given as both --{role} and --{other}. Choose one.")
    variables = {
        find(name, table.columns, absent("[variables]")): said for name, said in study.variables.items()
    }
    return study.model_copy(update={**roles, "ignore": ignore, "keep": keep, "variables": variables})
