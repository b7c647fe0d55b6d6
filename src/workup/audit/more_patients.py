"""Adding patients to an audited table. They bear on no decision about it, so it is read as it is without them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.linkage import rows_by_reference
from workup.audit.state import Audit
from workup.stats.rounding import shown_range
from workup.study.cohort import Cohort
from workup.study.variables import Variable


def add_patients(audit: Audit, more: Cohort, references: Sequence[str], centre: str) -> None:
    """`more` has the variables of the assembled cohort. If that has centres, they make one more of this name."""
    cohort, count = audit.cohort, len(more.y)
    assert cohort
    audit.values, audit.y = np.hstack([cohort.values, more.values]), np.append(cohort.y, more.y)
    audit.variables = tuple(map(_with_range, cohort.variables, audit.values))
    audit.patients = np.append(cohort.patients, _whose(audit, references))
    audit.rows_read += count
    if old := audit.centres:
        values = np.append(old.values, np.full(count, len(old.names)))
        audit.centres = replace(old, names=(*old.names, centre), values=values)
    scores = None if cohort.comparator is None else np.append(cohort.comparator, np.full(count, np.nan))
    audit.make_cohort(scores)


def _whose(audit: Audit, references: Sequence[str]) -> Ints:
    """Another episode of one of the table's patients stays with that patient."""
    patients = audit.patients.max() + 1 + np.arange(len(references))
    if audit.study.patient:
        for place, rows in enumerate(
            rows_by_reference([audit.table.columns[audit.study.patient]], references)
        ):
            if rows:
                patients[place] = audit.patients[rows[0]]
    return np.unique(np.append(audit.patients, patients), return_inverse=True)[1][len(audit.patients) :]


def _with_range(variable: Variable, values: Floats) -> Variable:
    if variable.seen is None:
        return variable
    known = np.sort(values[~np.isnan(values)])
    (low, high), (least, most) = variable.seen, shown_range(known)
    seen = (least if known[0] < low else low, most if known[-1] > high else high)
    if variable.bounds and (possible := variable.bounds.possible):
        seen = (max(seen[0], min(low, possible[0])), min(seen[1], max(high, possible[1])))
    return variable.model_copy(update={"seen": seen, "whole": variable.whole and not (known % 1).any()})
