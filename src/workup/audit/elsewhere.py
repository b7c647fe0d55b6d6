"""Reading patients with known outcomes for a model that exists already."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workup.audit.copies import first_of_each
from workup.audit.identifiers import names_patients
from workup.audit.prepare import Audit, centres_of
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.cohort import Cohort
from workup.study.columns import level_finder, level_of
from workup.study.patients import PatientReader
from workup.study.settings import Study, VariableSettings
from workup.study.variables import Outcome, Variable
from workup.tables.names import counted, find, matches
from workup.tables.read import read_table
from workup.tables.table import Column


@dataclass(frozen=True)
class NewCohort:
    cohort: Cohort
    """It may lack levels of the outcome, and whole variables."""
    findings: tuple[Finding, ...]


class _CodesAndRoles(Audit):
    """Finds another hospital's codes for "not known", its patients and its centres, and leaves every row in place."""

    def _drop_copies(self) -> bool:
        return False

    def _set_aside_uninformative(self) -> None:
        pass

    def _add_cautions(self) -> None:
        pass

    def _read_variable(self, column: Column, settings: VariableSettings) -> tuple[Variable, Column]:
        try:
            return super()._read_variable(column, settings)
        except WorkupError:
            # A cell that cannot be read costs only its own row, as at the bedside.
            return super()._read_variable(column.recode([np.nan] * len(column.texts)), settings)


def read_new_cohort(variables: tuple[Variable, ...], outcome: Outcome, study: Study, data: Any) -> NewCohort:
    """Values are read as for prediction, once the audit has found this file's missing codes."""
    events = {level_of(text, level_finder(outcome.levels, outcome.spellings)) for text in study.positive}
    if events - {1} or study.kind not in (None, outcome.kind):
        raise WorkupError(
            f"The model fixes what {outcome.name!r} means, and it cannot be changed here. Recode the new data."
        )
    table = read_table(data, study.reading)
    name = find(study.outcome or outcome.name, table.columns, f"--outcome: {table.source} has no column")
    own = {found: one for one in variables for found in matches(one.name, table.columns)}
    roles = {
        found
        for role in (study.patient, study.centre, study.compare)
        if role
        for found in matches(role, table.columns)
    }
    unused = [
        other
        for other, column in table.columns.items()
        if other not in {*own, *roles, *[name] * (not outcome.levels)} and not names_patients(column)
    ]
    as_trained = {
        found: VariableSettings(unit=one.unit, overrule=("identifier",)) for found, one in own.items()
    }
    as_trained |= (
        {} if outcome.levels else {name: VariableSettings(unit=outcome.unit, overrule=("identifier",))}
    )
    plain = {"outcome": None, "ignore": tuple(unused), "keep": (), "variables": as_trained}
    audit = _CodesAndRoles(
        study.model_copy(update=plain), replace(table, columns=dict(table.columns)), only_checking=True
    )
    codes = {own[one.name].name: one.missing for one in audit.variables if one.name in own}
    # The outcome is read like any variable, in the spellings that the model remembers.
    as_variable = Variable(
        **outcome.model_dump(exclude={"kind", "name", "missing"}),
        name=name,
        missing=(
            *outcome.missing,
            *(code for one in audit.variables if one.name == name for code in one.missing),
        ),
        seen=None if outcome.levels else (-1e300, 1e300),
        bounds=None,
    )
    coded = [
        one.model_copy(update={"missing": (*one.missing, *codes.get(one.name, ()))}) for one in variables
    ]
    table, reading = replace(table, bare_rows=()), {"missing": study.missing, "decimal": study.decimal}
    patients = PatientReader(coded, outcome.model_copy(update={"name": name})).read(
        table, ignore=study.ignore, **reading
    )
    outcomes = PatientReader([as_variable], outcome).read(
        table, missing=[code for code in study.missing if "=" not in code or code.startswith(name)]
    )
    for row, reason in outcomes.refusals.items():
        raise WorkupError(
            f"{table.source}, row {table.rows[row]}: {reason}. Code the outcome as the model does."
        )
    y = outcomes.values[0]
    findings = [
        *(one for one in audit.findings if one.code == "missing-code" or audit.study.patient in one.columns),
        *patients.findings,
    ]
    kept = ~np.isnan(y)
    if not kept.all():
        findings.append(
            Finding(
                "no-outcome",
                (name,),
                f"Left out for having no outcome: {counted(int((~kept).sum()), 'row')}.",
            )
        )
    if refused := [row for row in patients.refusals if kept[row]]:
        columns = Counter(patients.refusals[row].partition(": ")[0] for row in refused)
        message = (
            f"{counted(len(refused), 'row')} would get no prediction at the bedside, and are left out. "
            f"The first is row {table.rows[refused[0]]}: {patients.refusals[refused[0]]}."
        )
        findings.append(Finding("refused-rows", tuple(columns), message))
        kept[refused] = False
    rows = np.flatnonzero(kept)
    if not len(rows):
        raise WorkupError(f"No patient of {table.source} can be scored. {findings[-1].message}")
    informative = [values[rows] for values in patients.values if not np.isnan(values).all()]
    if "copied-rows" not in study.overrule and (first := first_of_each([*informative, y[rows]])) is not None:
        findings.append(
            Finding(
                "copied-rows", (), f"{len(rows) - len(first):,} rows are copies of others, and count once."
            )
        )
        rows = rows[first]
    centres, centre = centres_of(audit.centres)
    cohort = Cohort(
        variables,
        np.ascontiguousarray(patients.values[:, rows]),
        outcome,
        y[rows],
        np.unique(audit.patients[rows], return_inverse=True)[1],
        centres=centres,
        centre=None if centre is None else centre[rows],
        comparator=None if audit.comparator is None else audit.comparator[rows],
    )
    return NewCohort(cohort, tuple(dict.fromkeys(findings)))
