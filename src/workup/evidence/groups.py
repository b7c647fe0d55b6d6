"""Performance within centres and subgroups, which a pooled figure can hide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Floats
from workup.audit.describe import bands, is_age, is_sex
from workup.evidence.metric import Interval, interval_of
from workup.stats.kinds import Kind
from workup.stats.scoring import Scoring
from workup.study.cohort import Cohort
from workup.tables.names import find_all

MOST_GROUPS = 100


@dataclass(frozen=True)
class Group:
    by: str
    """The column; "centre" for centres."""
    name: str
    rows: int
    levels: dict[str, int]
    metrics: dict[str, Interval]


def groupings(cohort: Cohort, by: Sequence[str]) -> Iterator[tuple[str, Sequence[str], Floats]]:
    """The centres, then the predictors named, or else sex and age: each with its groups' names and rows' groups."""
    if cohort.centre is not None:
        yield "centre", cohort.centres, cohort.centre.astype(float)
    names = [variable.name for variable in cohort.variables]
    chosen = find_all(by, names, "--by: the model has no predictor") or [
        name for name in names if is_sex(name) or is_age(name)
    ]
    for variable, values in zip(cohort.variables, cohort.values, strict=True):
        if variable.name in chosen and not np.isnan(values).all():
            yield variable.name, *bands(variable.name, variable.levels, values)


def by_group(cohort: Cohort, kind: Kind, scoring: Scoring, by: Sequence[str]) -> tuple[Group, ...]:
    groups = []
    for column, names, members in groupings(cohort, by):
        for index, name in enumerate(names[:MOST_GROUPS]):
            rows = np.flatnonzero((members == index) & (scoring.weights.sum(0) > 0))
            if len(rows):
                # A subgroup has too few patients in each random fold to rank them there.
                own = scoring.of_rows(rows)
                estimates = kind.metrics(own if own.strata else replace(own, folds=None))
                metrics = {
                    key: interval_of(one, cohort.patients[rows], own.widening)
                    for key, one in estimates.items()
                }
                groups.append(Group(column, name, len(rows), level_counts(cohort, cohort.y[rows]), metrics))
    return tuple(groups)


def level_counts(cohort: Cohort, y: Floats) -> dict[str, int]:
    return {name: int(np.count_nonzero(y == level)) for level, name in enumerate(cohort.outcome.levels)}
