"""Performance within centres and subgroups, which a pooled figure can hide; and against an existing score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from workup.arrays import Floats
from workup.audit.describe import bands, is_age, is_sex
from workup.errors import WorkupError
from workup.evidence.metric import Interval, interval_of
from workup.evidence.thresholds import at_cuts
from workup.findings import Finding
from workup.stats.estimate import Z95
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


@dataclass(frozen=True)
class Rival:
    """An existing score and the model, on the patients who have both."""

    column: str
    rows: int
    metric: str
    theirs: Interval
    ours: Interval
    difference: Interval
    """Ours less theirs, with a paired interval."""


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


def by_group(
    cohort: Cohort, kind: Kind, scoring: Scoring, by: Sequence[str], widening: float
) -> tuple[Group, ...]:
    groups = []
    for column, names, members in groupings(cohort, by):
        for index, name in enumerate(names[:MOST_GROUPS]):
            rows = np.flatnonzero((members == index) & (scoring.weights.sum(0) > 0))
            if len(rows):
                # A subgroup has too few patients in each random fold to rank them there.
                own = scoring.of_rows(rows)
                estimates = kind.metrics(own if own.strata else replace(own, folds=None))
                metrics = {
                    key: interval_of(one, cohort.patients[rows], widening) for key, one in estimates.items()
                }
                groups.append(Group(column, name, len(rows), level_counts(cohort, cohort.y[rows]), metrics))
    return tuple(groups)


def level_counts(cohort: Cohort, y: Floats) -> dict[str, int]:
    return {name: int(np.count_nonzero(y == level)) for level, name in enumerate(cohort.outcome.levels)}


def miscalibration(groups: Sequence[Group], pooled: Mapping[str, Interval]) -> list[Finding]:
    """Where predictions are plainly too low or too high: at a centre, or everywhere if there are none."""
    places: list[tuple[str, Mapping[str, Interval]]] = [
        (f" at {group.name}", group.metrics) for group in groups if group.by == "centre"
    ] or [("", pooled)]
    return _shifted(places)


def _shifted(places: Iterable[tuple[str, Mapping[str, Interval]]]) -> list[Finding]:
    findings = []
    for place, metrics in places:
        one = metrics.get("calibration_in_the_large")
        if one and one.estimate and one.low is not None and one.high is not None and one.low * one.high > 0:
            message = (
                f"Predictions are too {'low' if one.estimate > 0 else 'high'}{place}: calibration in the large is "
                f"{one.estimate:+.2f} ({one.low:+.2f} to {one.high:+.2f}). `workup update` can adapt the model."
            )
            findings.append(Finding("miscalibrated", (), message))
    return findings


def miscalibrated_levels(cohort: Cohort, kind: Kind, scoring: Scoring) -> list[Finding]:
    """The same for each of several diseases. The intervals are widened for their number, by Bonferroni's rule."""
    widening = NormalDist().inv_cdf(1 - 0.025 / kind.n_levels) / Z95
    cuts = at_cuts(scoring, kind, cohort.outcome.levels, cohort.patients, widening)
    return _shifted((f" for {cut.event}", cut.metrics) for cut in cuts)


def against_score(cohort: Cohort, column: str, kind: Kind, scoring: Scoring, widening: float) -> Rival:
    """A score that runs backward is turned round, so that it is not beaten on a technicality.

    For a quantity, the score is a prediction of it.
    """
    assert cohort.comparator is not None
    rows = np.flatnonzero(~np.isnan(cohort.comparator) & (scoring.weights.sum(0) > 0))
    if kind.n_slopes > 1 or not len(rows):
        cause = "one score cannot rank several diseases" if len(rows) else "no patient who was scored has it"
        raise WorkupError(f"The model cannot be compared with {column!r}: {cause}. Leave out --compare.")
    ours, score = scoring.of_rows(rows), cohort.comparator[rows]
    if kind.n_levels:
        score = np.unique(score, return_inverse=True)[1] * 1.0
        if np.mean((score - score.mean()) * ours.y) < 0:
            score, column = -score, f"{column} (reversed)"
        # Any increasing function of the score has its AUC, and this one makes valid predictions.
        score = np.unique(score, return_inverse=True)[1] / len(rows) * 4 - 2
    predictions = kind.predict(score - np.arange(kind.n_scores)[:, None])
    theirs = replace(ours, predictions=np.broadcast_to(predictions, ours.predictions.shape), ranked={})
    (own, their), patients = (
        (kind.metrics(one)[kind.skill_name] for one in (ours, theirs)),
        cohort.patients[rows],
    )
    figures = (
        interval_of(their, patients),
        interval_of(own, patients, widening),
        interval_of(own - their, patients, widening),
    )
    return Rival(column, len(rows), kind.skill_name, *figures)
