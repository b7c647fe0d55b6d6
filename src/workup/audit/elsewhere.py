"""Reading patients with known outcomes for a model that exists already."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.left_out import blank_rows, without_outcome, without_predictors
from workup.audit.missing_codes import Habits
from workup.audit.new_values import codes_elsewhere
from workup.audit.repeats import group_by_patient_number, group_by_values
from workup.audit.roles import centres_of, with_exact_names
from workup.audit.state import Audit
from workup.audit.variables import Predictor, with_own_codes
from workup.core.questions import stop_if_unsettled
from workup.errors import WorkupError
from workup.findings import Finding, RowsFinding
from workup.study.cohort import Cohort
from workup.study.columns import read_levels, read_numbers
from workup.study.patients import PatientReader, Patients
from workup.study.reshaping.reshape import read_reshaped
from workup.study.settings import Study, VariableSettings
from workup.study.spellings import level_finder, level_of
from workup.study.variables import Outcome, Variable
from workup.tables.cells import TOO_LARGE, quote
from workup.tables.names import counted, find, listed, matches
from workup.tables.table import Table

_MOST_REFUSED = 0.1
"""Patients are refused for what they have, such as one sex spelt otherwise, so the rest are no fair sample."""
_MOST_NAMED = 5


@dataclass(frozen=True)
class NewCohort:
    cohort: Cohort
    """It may lack levels of the outcome, and whole variables."""
    findings: tuple[Finding, ...]
    rows_read: int

    @classmethod
    def of(cls, cohort: Cohort) -> "NewCohort":
        """Of patients who have been read already."""
        return cls(cohort, tuple(_outside_range(cohort)), len(cohort.y))


def read_new_cohort(variables: tuple[Variable, ...], outcome: Outcome, study: Study, data: Any) -> NewCohort:
    """Values are read as for prediction, once the audit has found this file's missing codes."""
    events = {level_of(text, level_finder(outcome.levels, outcome.spellings)) for text in study.positive}
    if events - {1} or study.kind not in (None, outcome.kind):
        raise WorkupError(
            f"The model fixes what {outcome.name!r} means, and it cannot be changed here. Recode the new data."
        )
    table = replace(read_reshaped(data, study.reading), bare_rows=())
    name = find(study.outcome or outcome.name, table.columns, f"--outcome: {table.source} has no column")
    # What a study says of its predictors is the model's business, and they may be absent here.
    said = {one: settings for one, settings in study.variables.items() if matches(one, table.columns)}
    plain = study.model_copy(update={"outcome": name, "ignore": (), "keep": (), "variables": said})
    plain = with_exact_names(plain, table)
    if not len(table.rows):
        raise WorkupError(f"{table.source} has column names but no patients.")
    table, findings = with_own_codes(table, plain)
    habits = Habits(table, plain)
    # The outcome is read like any variable, in the spellings that the model remembers.
    seen = None if outcome.levels else (-TOO_LARGE, TOO_LARGE)
    target = Variable(**outcome.model_dump(exclude={"kind", "name"}), name=name, seen=seen, bounds=None)
    if not outcome.levels:
        target = _with_codes_found(target, table, plain, habits, findings)
    y = _outcomes(target, outcome, table)
    reader = PatientReader(
        [
            variable
            if matches(variable.name, study.ignore)
            else _with_codes_found(variable, table, plain, habits, findings)
            for variable in variables
        ],
        outcome.model_copy(update={"name": name}),
    )
    patients = reader.read_as_given(table, ignore=study.ignore, decimal=study.decimal)
    findings += patients.findings
    stop_if_unsettled(findings)
    rows = _usable_rows(table, name, y, patients, findings)
    blank = blank_rows((values[rows] for values in patients.values), len(rows))
    if blank.all():
        raise WorkupError(
            f"No patient of {table.source} can be scored: the model's predictors are blank in every row that has "
            "an outcome."
        )
    if blank.any():
        findings.append(without_predictors(blank, outcome, y[rows]))
        rows = rows[~blank]
    audit = _with_repeats(plain, table, outcome, y, zip(variables, patients.values, strict=True), rows)
    stop_if_unsettled(audit.findings)
    findings += audit.findings
    rows = np.searchsorted(table.rows, audit.table.rows)
    centres, centre = centres_of(read_levels(table.columns[plain.centre], table) if plain.centre else None)
    comparator, remarks = read_numbers(table.columns[plain.compare], table) if plain.compare else (None, ())
    stop_if_unsettled(remarks)
    cohort = Cohort(
        variables,
        patients.values.take(rows, axis=1),
        outcome,
        audit.y,
        audit.patients,
        audit.twins,
        centres=centres,
        centre=None if centre is None else centre[rows],
        comparator=None if comparator is None else comparator[rows],
    )
    findings += _outside_range(cohort)
    return NewCohort(cohort, tuple(dict.fromkeys(findings)), len(table.rows))


def _with_repeats(
    study: Study,
    table: Table,
    outcome: Outcome,
    y: Floats,
    read: Iterable[tuple[Variable, Floats]],
    rows: Ints,
) -> Audit:
    """These rows, grouped by patient as for a fit. The model's own columns are never left out."""
    predictors = {
        variable.name: Predictor(variable, values, VariableSettings())
        for variable, values in read
        if not np.isnan(values).all()
    }
    used = {
        name for one in (*predictors, study.outcome or outcome.name) for name in matches(one, table.columns)
    }
    rest = {name: column for name, column in table.columns.items() if name not in used}
    unused = {name: "ignored" for name in rest if name not in (study.centre, study.compare)}
    study = study.model_copy(update={"keep": tuple(predictors)})
    everyone = np.arange(len(y))
    audit = Audit(study, replace(table, columns=rest), len(y), {}, [], unused, everyone, outcome=outcome, y=y)
    audit.predictors = predictors
    group_by_patient_number(audit)
    audit.keep_rows(rows)
    group_by_values(audit)
    return audit


def _outside_range(cohort: Cohort) -> list[Finding]:
    """The patients for whom the model extrapolates, each of whom would get a warning at the bedside."""
    outside = np.zeros(len(cohort.y), bool)
    counts = Counter[str]()
    for variable, values in zip(cohort.variables, cohort.values, strict=True):
        if variable.seen:
            beyond = (values < variable.seen[0]) | (values > variable.seen[1])
            outside |= beyond
            if beyond.any():
                counts[variable.name] = len(np.unique(cohort.patients[beyond]))
    if not counts:
        return []
    patients = len(np.unique(cohort.patients[outside]))
    columns = ", ".join(f"{quote(name)} in {count:,}" for name, count in counts.most_common(_MOST_NAMED))
    if len(counts) > _MOST_NAMED:
        columns += f", and {counted(len(counts) - _MOST_NAMED, 'other column')}"
    message = (
        f"{patients:,} of the {cohort.n_patients:,} patients {'has' if patients == 1 else 'have'} a value outside "
        f"the range seen in training: {columns}. They are scored, but the model extrapolates for them."
    )
    return [RowsFinding("outside-range", tuple(counts), message, int(outside.sum()), len(outside))]


def _with_codes_found(
    variable: Variable, table: Table, study: Study, habits: Habits, findings: list[Finding]
) -> Variable:
    for name in matches(variable.name, table.columns):
        codes, found = codes_elsewhere(variable, table.columns[name], study, habits)
        findings += found
        variable = variable.model_copy(
            update={"missing": (*variable.missing, *table.columns[name].missing, *codes)}
        )
    return variable


def _outcomes(target: Variable, outcome: Outcome, table: Table) -> Floats:
    read = PatientReader([target], outcome).read_as_given(table)
    for row, reason in read.refusals.items():
        raise WorkupError(
            f"{table.source}, row {table.rows[row]}: {reason}. Code the outcome as the model does."
        )
    return read.values[0]


def _usable_rows(table: Table, outcome: str, y: Floats, patients: Patients, findings: list[Finding]) -> Ints:
    kept = ~np.isnan(y)
    if not kept.all():
        findings.append(without_outcome(outcome, kept))
    if refused := [row for row in patients.refusals if kept[row]]:
        columns = Counter(patients.refusals[row].partition(": ")[0] for row in refused)
        first = f"The first is row {table.rows[refused[0]]}: {patients.refusals[refused[0]]}."
        if len(refused) >= max(5, _MOST_REFUSED * kept.sum()):
            raise WorkupError(
                f"{len(refused):,} of the {kept.sum():,} patients would get no prediction, so "
                f"figures on the rest would mislead. {first} Correct such cells, give the value to --missing, or "
                "give the column to --ignore."
            )
        # The reason quotes a patient's value, which a report must not.
        message = (
            f"Left out, as the bedside would refuse them for {listed(columns)}: {counted(len(refused), 'row')}. "
            f"The first is row {table.rows[refused[0]]}; `workup predict` gives each row's reason."
        )
        findings.append(RowsFinding("refused-rows", tuple(columns), message, len(refused), int(kept.sum())))
        kept[refused] = False
    if not kept.any():
        raise WorkupError(f"No patient of {table.source} can be scored. {findings[-1].message}")
    return np.flatnonzero(kept)
