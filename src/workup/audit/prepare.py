"""From a study and its data to an audited cohort, by steps: the one path that `fit` and `check` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from workup.audit import cautions
from workup.audit.fills import undo_fills_by_outcome
from workup.audit.follow_up import ask_about_follow_up
from workup.audit.leaks import ask_about_leaks, ask_about_parts
from workup.audit.reading import begin, read_the_outcome, read_the_predictors
from workup.audit.repeats import group_by_patient_number, group_by_values, leave_out_imputation_number
from workup.audit.roles import centres_of, unnamed_centre
from workup.audit.state import Audit
from workup.audit.synthetic import ask_about_synthetic_rows
from workup.audit.uninformative import drop_blank_rows, set_aside_empty_and_constant
from workup.audit.unordered import maybe_categories
from workup.audit.variables import settings_of
from workup.core.questions import objections_among, stop_if_unsettled
from workup.findings import Finding
from workup.study.cohort import Cohort
from workup.study.columns import read_levels, read_numbers
from workup.study.settings import Study

Step: TypeAlias = Callable[[Audit], None]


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


def remark_on_possible_levels(audit: Audit) -> None:
    untyped = [
        one.variable for name, one in audit.predictors.items() if not settings_of(audit.study, name).type
    ]
    audit.findings += maybe_categories(untyped)


def write_in_variables(audit: Audit) -> None:
    written = {name: predictor.settings for name, predictor in audit.predictors.items()}
    audit.assume(variables=audit.study.variables | written)


def assemble(audit: Audit) -> None:
    """The predictors become one array, and with an outcome that is not in doubt, a cohort."""
    study, table = audit.study, audit.table
    audit.centres = read_levels(table.columns[study.centre], table) if study.centre else None
    audit.findings += objections_among(audit.centres.findings) if audit.centres else ()
    comparator = None
    if study.compare:
        numbers, remarks = read_numbers(table.columns[study.compare], table)
        comparator = np.array(numbers)
        audit.findings += objections_among(remarks)
    audit.variables = tuple(predictor.variable for predictor in audit.predictors.values())
    _stack(audit)
    if study.outcome in audit.left_out:
        audit.outcome = None
    audit.make_cohort(comparator)


def _stack(audit: Audit) -> None:
    """The cohort takes the table's place in memory if it nearly fills it, so that none is needed twice.

    Each column only ever moves towards the start, over columns that have been moved or left out.
    """
    shape, memory = (len(audit.predictors), len(audit.table.rows)), audit.table.memory
    size = shape[0] * shape[1]
    if memory is None or audit.as_read or size < 0.75 * memory.size:
        memory = np.empty(size)
    audit.values = memory[:size].reshape(shape)
    for row, name in zip(audit.values, list(audit.predictors), strict=True):
        row[:] = audit.predictors.pop(name).values
    audit.table = replace(audit.table, columns=audit.table.columns if audit.as_read else {}, memory=None)


def add_cautions(audit: Audit) -> None:
    variables, values, findings = audit.variables, audit.values, audit.findings
    findings += [finding for one in variables for finding in unnamed_centre(one, audit.study)]
    findings += [*cautions.collinear(variables, values), *cautions.rare_levels(variables, values)]
    if (centre := centres_of(audit.centres)[1]) is not None:
        findings += cautions.uneven_gaps(variables, values, centre, "centre")
    if (cohort := audit.cohort) and variables:
        groups = (cohort.y if cohort.outcome.levels else cohort.y > np.median(cohort.y)).astype(np.intp)
        findings += cautions.uneven_gaps(variables, values, groups, "outcome")
        findings += [*cautions.rare_classes(cohort), *cautions.too_few(cohort)]


FOR_A_MODEL: tuple[Step, ...] = (
    read_the_outcome,
    read_the_predictors,
    drop_blank_rows,
    group_by_patient_number,
    ask_about_synthetic_rows,
    group_by_values,
    leave_out_imputation_number,
    remark_on_possible_levels,
    write_in_variables,
    set_aside_empty_and_constant,
    undo_fills_by_outcome,
    ask_about_leaks,
    ask_about_parts,
    ask_about_follow_up,
    assemble,
    add_cautions,
)
AS_GIVEN: tuple[Step, ...] = (partial(read_the_predictors, pool=False), write_in_variables, assemble)
"""Cells are repaired, but nothing is dropped, pooled or said for a fit's sake."""


def audited(
    study: Study, data: Any, steps: Sequence[Step] = FOR_A_MODEL, *, describing: bool = False
) -> Audit:
    """Without an outcome, the steps do all that needs none. One that is `describing` keeps the table as read."""
    audit = begin(study, data, describing)
    for step in steps:
        step(audit)
    return audit


def prepare(study: Study, data: Any, extend: Step | None = None) -> Prepared:
    """`extend` may add patients once the table is settled. The cautions are then of them all."""
    audit = audited(study, data, FOR_A_MODEL[:-1], describing=bool(extend))
    if extend and not audit.objections:
        extend(audit)
    add_cautions(audit)
    stop_if_unsettled(audit.findings)
    assert audit.cohort
    findings, left_out = tuple(audit.findings), tuple(audit.left_out)
    return Prepared(audit.cohort, audit.study, findings, left_out, audit.declared, audit.rows_read)
