"""The steps that read a table: its roles, the study's own codes, the outcome and the predictors."""

from dataclasses import replace
from typing import Any

import numpy as np

from workup.audit.identifiers import left_out_as_identifier, what_identifies
from workup.audit.left_out import without_outcome
from workup.audit.missing_codes import Habits
from workup.audit.people import without_stray_names
from workup.audit.roles import with_exact_names
from workup.audit.state import Audit
from workup.audit.variables import Predictor, overruled, read_predictor, repaired, settings_of, with_own_codes
from workup.core.questions import Doubt, Unsettled, stop_if_unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.progress import tell
from workup.study.columns import FEW_CODES, holds_numbers
from workup.study.notation.training import read_notation
from workup.study.outcome import OutcomeValues, read_outcome
from workup.study.reshaping.reshape import read_reshaped
from workup.study.settings import Study
from workup.study.variables import Outcome, Variable
from workup.tables.cells import quote
from workup.tables.collect import map_columns
from workup.tables.frames import is_pandas
from workup.tables.names import listed
from workup.tables.read import read_table
from workup.tables.table import Column, Reading, Table

INDEX = "(index)"
_CLASS_OR_CODE = Doubt(
    "missing-code",
    'The outcome {column} holds {code}, which may be a class or a code for "not known".',
    {"missing": 'It means "not known": leave those rows out.', "class": "It is a class like the others."},
)


def read_with_index(data: Any, study: Study, reading: Reading, model: tuple[Variable, ...] = ()) -> Table:
    """A pandas index may say whose row each is. It becomes a column if it repeats, or if the study names it."""
    table = read_reshaped(data, reading, model)
    if not is_pandas(data) or len(data) != len(table.rows):
        return table
    index, columns = data.index, dict(table.columns)
    for place, name in enumerate(index.names):
        level, header = index.get_level_values(place), INDEX if name is None else str(name)
        if header not in columns and (header in (study.patient, study.centre) or not level.is_unique):
            column = read_table(level.to_frame(index=False, name=header), Reading()).columns[header]
            columns[header] = replace(column, label=INDEX)
    return replace(table, columns=columns)


def begin(study: Study, data: Any, describing: bool) -> Audit:
    table = read_notation(read_with_index(data, study, study.reading), study)
    study = with_exact_names(study, table)
    if study.outcome is None and not describing:
        raise WorkupError(f"Say which column to predict with --outcome: {listed(table.columns, 60)}.")
    if not len(table.rows):
        raise WorkupError(f"{table.source} has column names but no patients.")
    table, coded = with_own_codes(table, study)
    roles = {study.patient: "patient", study.centre: "centre", study.compare: "compare"}
    return Audit(
        study,
        table,
        rows_read=len(table.rows),
        declared={name: said.levels for name, said in study.variables.items() if said.levels},
        findings=[*table.findings, *coded],
        left_out=dict.fromkeys(study.ignore, "ignored")
        | {name: role for name, role in roles.items() if name},
        patients=np.arange(len(table.rows)),
        as_read=replace(table, columns=dict(table.columns)) if describing else None,
    )


def read_the_outcome(audit: Audit) -> None:
    if (name := audit.study.outcome) is None:
        return
    variable = _drop_rows_without_outcome(audit, name)
    column = audit.table.columns.pop(name)
    try:
        found = read_outcome(column, audit.table, audit.study)
    except Unsettled as unsettled:
        if not unsettled.questions:
            raise
        # Any answer will do to bring the other doubts to light. Nothing is described or written down by it.
        audit.findings += unsettled.objections
        audit.left_out[name] = "outcome"
        supposed = audit.study.model_dump() | unsettled.questions[0].answers[0].settings
        found = read_outcome(column, audit.table, Study.model_validate(supposed))
    else:
        audit.findings += found.levels.findings
        levels = audit.study.levels if found.positive else found.levels.names
        audit.assume(kind=found.kind, positive=found.positive, levels=levels)
    audit.y, audit.outcome = np.array(found.levels.values), _outcome(variable, found)


def _drop_rows_without_outcome(audit: Audit, name: str) -> Variable:
    study, column = audit.study, audit.table.columns[name]
    said = {"type": "number" if study.kind == "continuous" else None, "levels": study.levels}
    settings = settings_of(study, name).model_copy(update=said)
    variable, mended, findings = repaired(column, audit.table, study, settings)
    doubtful = [code for code in variable.missing if code not in column.missing and 0 < float(code) < 100]
    if doubtful and _has_classes(mended, study):
        values = {"column": quote(name), "code": doubtful[0]}
        settings_of_answers = {"missing": {"missing": [f"{name}={doubtful[0]}"]}}
        choice, finding = _CLASS_OR_CODE.settle(column.said, [name], values, settings_of_answers)
        if choice == "class":
            settings = settings.model_copy(update={"overrule": (*settings.overrule, "missing-code")})
            variable, mended, _ = repaired(column, audit.table, study, settings)
        findings = [finding]
    audit.findings += findings
    audit.table.columns[name], known = mended, mended.filled()
    if not known.any():
        stop_if_unsettled(findings)
        raise WorkupError(f"The outcome {quote(name)} is missing in every row. Choose another --outcome.")
    if not known.all():
        audit.findings.append(without_outcome(name, known))
        audit.keep_rows(known)
    return variable


def _has_classes(column: Column, study: Study) -> bool:
    if study.kind or study.positive or study.levels:
        return study.kind != "continuous"
    return bool(column.texts) or len(column.distinct()[0]) <= FEW_CODES


def _outcome(variable: Variable, found: OutcomeValues) -> Outcome:
    return Outcome(
        **variable.model_dump(include={"name", "label", "unit", "missing", "picked"}),
        kind=found.kind,
        levels=found.levels.names,
        spellings=found.levels.spellings,
    )


def may_be_identifier(name: str, study: Study) -> bool:
    return name not in study.keep and "identifier" not in overruled(study, name)


def read_the_predictors(audit: Audit, pool: bool = True) -> None:
    """Each column that has no other role becomes a predictor, unless it identifies patients."""
    table, study = audit.table, audit.study
    names = [name for name in table.columns if name not in audit.left_out]
    habits = Habits(table, study)

    def read(name: str) -> tuple[Predictor | None, list[Finding]]:
        column = table.columns[name]
        if column.label == INDEX and name not in study.keep:
            return None, []
        if may_be_identifier(name, study) and (held := what_identifies(column, len(names) == 1)):
            return None, [left_out_as_identifier(name, f"holds {held}")]
        settings = settings_of(study, name)
        if (
            pool
            and may_be_identifier(name, study)
            and column.texts
            and not settings.levels
            and not holds_numbers(column, settings)
        ):
            column = without_stray_names(column)
        return read_predictor(column, table, study, habits, pool=pool)

    for done, (name, (predictor, findings)) in enumerate(
        zip(names, map_columns(read, names, len(table.rows)), strict=True)
    ):
        tell("Auditing", done, len(names))
        audit.findings += findings
        if predictor:
            audit.predictors[name] = predictor
        else:
            audit.leave_out(name, "identifier")
    rest = {name: column for name, column in table.columns.items() if name not in audit.predictors}
    audit.table = replace(table, columns=rest)
