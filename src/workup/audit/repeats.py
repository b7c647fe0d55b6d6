"""Whose row each is: by a patient number, by being a copy, or by what the values show.

Rows are only ever grouped, which costs little where it is needless. One patient on both sides of a validation would
flatter the model.
"""

import re

import numpy as np

from workup.audit.clues import CLUES
from workup.audit.copies import lean_to_an_outcome, suspected_copies, twins
from workup.audit.likeness import joined
from workup.audit.reading import may_be_identifier
from workup.audit.roles import group_rows
from workup.audit.state import Audit
from workup.core.questions import Doubt
from workup.findings import Finding, RowsFinding
from workup.tables.cells import quote
from workup.tables.names import counted, listed, name_key

_IMPUTATION = re.compile(r"imp|imputation(no|number)?|mim|mj")
_COPIES_OR_PATIENTS = Doubt(
    "copied-rows",
    "{copies} of the {rows} rows are the same as others, more than chance explains, and counting each once would "
    "change the distribution of {column}. A rare class that was oversampled looks like this.",
    {"copies": "They are copies: use each once.", "patients": "They are different patients: keep them all."},
)


def group_by_values(audit: Audit) -> None:
    if audit.predictors and "copied-rows" not in audit.study.overrule:
        _group_copies(audit)
    if audit.predictors and audit.patients.max() >= 20 and "repeated-patients" not in audit.study.overrule:
        _group_by_likeness(audit)


def group_by_patient_number(audit: Audit) -> None:
    audit.patients, finding = group_rows(audit.table, audit.study, audit.y)
    if finding:
        audit.findings.append(finding)
        audit.assume(patient=finding.columns[0])
        audit.left_out[finding.columns[0]] = "patient"


def _group_copies(audit: Audit) -> None:
    columns = [one.values for name, one in audit.predictors.items() if not _numbers_imputations(name)]
    if not columns or (copies := suspected_copies(columns, audit.y)) is None:
        return
    rows, distinct = len(copies), int(copies.max()) + 1
    patients = joined(audit.patients, copies)
    if patients.max() == audit.patients.max():
        return
    choice = None
    if (outcome := audit.outcome) and lean_to_an_outcome(copies, audit.y, len(outcome.levels)):
        values = {"copies": f"{rows - distinct:,}", "rows": f"{rows:,}", "column": quote(outcome.name)}
        choice, finding = _COPIES_OR_PATIENTS.settle(
            audit.study.reading.said_of(outcome.name), [outcome.name], values
        )
        audit.findings.append(finding)
    first = np.unique(copies, return_index=True)[1]
    every = [column[first] for column in (*columns, audit.y) if len(column)]
    audit.patients = joined(
        patients, *(keys[copies] for keys in twins(every, distinct) if choice != "copies")
    )
    audit.twins = int(patients.max() - audit.patients.max())
    if choice == "copies":
        message = f"Left out as copies of other rows: {counted(rows - distinct, 'row')}."
        audit.findings.append(RowsFinding("copied-rows", (), message, rows - distinct, rows))
        audit.keep_rows(first)
    else:
        message = (
            f"{rows - distinct:,} of the {rows:,} rows are the same as others, far more than chance explains. All are "
            f"kept, but equal rows count as one patient, which makes {int(patients.max()) + 1:,}: they are "
            "never parted in validation, and count once in intervals."
        )
        audit.findings.append(Finding("copied-rows", (), message))
    if audit.twins:
        message = (
            f"Of the distinct rows, {audit.twins:,} differ from another in just one value, and may be altered copies. "
            "They are never parted from their twins in validation."
        )
        audit.findings.append(Finding("copied-rows", (), message))


def _group_by_likeness(audit: Audit) -> None:
    """Each clue is sought among one row of each patient so far, so an admission's number hides no patient's."""
    for find in CLUES:
        for names, keys in find(audit):
            patients = joined(audit.patients, keys)
            if 10 <= patients.max() < audit.patients.max():
                audit.patients, audit.twins = patients, 0
                message = (
                    f"Rows that agree in {listed(names, 5)} are too alike to be different patients', so the "
                    f"{len(patients):,} rows are taken to be of about {int(patients.max()) + 1:,}. Each one's "
                    "rows stay together in validation, and count once in intervals."
                )
                audit.findings.append(Finding("repeated-patients", tuple(names), message))


def _numbers_imputations(name: str) -> bool:
    """By the names that mice, Stata, SPSS and SAS give that column."""
    return bool(_IMPUTATION.fullmatch(name_key(name)))


def leave_out_imputation_number(audit: Audit) -> None:
    for name in filter(_numbers_imputations, list(audit.predictors)):
        values, patients = audit.predictors[name].values, audit.patients
        once_each = len(np.unique(np.stack([patients, values]), axis=1).T) > 0.9 * len(values)
        if once_each and patients.max() < len(patients) / 2 and may_be_identifier(name, audit.study):
            message = (
                f"The table holds several imputed copies of each patient, numbered by {quote(name)}, which is "
                "left out. If the outcome was used to impute them, the validated figures flatter the model: the "
                "table with its gaps would be better, since Workup imputes within validation."
            )
            audit.note("stacked-imputations", name, message)
            audit.leave_out(name, "imputation")
