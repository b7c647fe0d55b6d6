"""Who the patients are: the numbers of a paper's first table."""

from typing import Any

import numpy as np

from workup.arrays import Floats
from workup.audit.describe import distribution
from workup.audit.samples import sample_rows
from workup.study.cohort import Cohort
from workup.study.variables import Outcome, Variable

Column = dict[str, Any]
"""A column as `workup check` describes it."""

DESCRIBED_WHOLE, _CELLS_SAMPLED = 100_000, 1_000_000
_MOST_LEVELS_APART = 5


def described_part(cohort: Cohort) -> Cohort:
    """The cohort, or an even sample of one that is too large to sort in a moment."""
    if len(cohort.y) <= DESCRIBED_WHOLE:
        return cohort
    rows = sample_rows(len(cohort.y), int(np.clip(_CELLS_SAMPLED // len(cohort.values), 5_000, 50_000)))
    patients = np.unique(cohort.patients[rows], return_inverse=True)[1]
    return Cohort(cohort.variables, cohort.values[:, rows], cohort.outcome, cohort.y[rows], patients)


def characteristics(cohort: Cohort) -> list[Column]:
    """The outcome, then each predictor: in all the rows and, under `by_outcome`, in those of each level."""
    outcome = cohort.outcome
    shown = outcome.levels if len(outcome.levels) <= _MOST_LEVELS_APART else ()
    groups = {level: cohort.y == index for index, level in enumerate(shown)}

    def column(one: Outcome | Variable, values: Floats) -> Column:
        apart = {level: _summary(one.levels, values[rows]) for level, rows in groups.items()}
        about = {"name": one.name, "label": one.label, "unit": one.unit}
        return {**about, **_summary(one.levels, values), "by_outcome": apart}

    return [column(outcome, cohort.y), *map(column, cohort.variables, cohort.values)]


def _summary(levels: tuple[str, ...], values: Floats) -> Column:
    """Another hospital may lack a test altogether."""
    known = {"missing": len(values)} if np.isnan(values).all() else distribution(levels, values)
    return {"rows": len(values), **known}
