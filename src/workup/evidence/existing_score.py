"""The model against a score that exists already."""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.evidence.metric import Interval, interval_of
from workup.stats.kinds import Kind
from workup.stats.scoring import Scoring
from workup.study.cohort import Cohort


@dataclass(frozen=True)
class Rival:
    column: str
    rows: int
    """That have both the score and a held-out prediction."""
    metric: str
    theirs: Interval
    """On every row that has the score. Nothing is fitted, so it owes nothing to the resamples."""
    ours: Interval
    difference: Interval
    """Ours less theirs on the same held-out rows and, for an AUC, the same pairs; with a paired interval."""


def against_score(cohort: Cohort, column: str, kind: Kind, held_out: Scoring) -> Rival:
    """A score that runs backward is turned round, so that it is not beaten on a technicality.

    For a quantity, the score is a prediction of it.
    """
    assert cohort.comparator is not None
    known = np.flatnonzero(~np.isnan(cohort.comparator))
    scored = held_out.weights.sum(0)[known] > 0
    if kind.n_slopes > 1 or not scored.any():
        cause = (
            "one score cannot rank several diseases" if scored.any() else "no patient who was scored has it"
        )
        raise WorkupError(f"The model cannot be compared with {column!r}: {cause}. Leave out --compare.")
    score = cohort.comparator[known]
    y = cohort.y[known]
    if kind.n_levels:
        score = _centred_ranks(score)
        if score @ y < 0:
            score = -score
            column = f"{column} (reversed)"
    predictions = kind.predict(score - np.arange(kind.n_scores)[:, None])
    fixed = Scoring(predictions[None], y, np.ones((1, len(y))))
    if held_out.strata and held_out.folds is not None:
        # The model ranks patients within centres, so the score must too.
        fixed = replace(fixed, folds=held_out.folds[:1, known], strata=True)

    ours = held_out.of_rows(known[scored])
    beside = replace(
        ours, predictions=np.broadcast_to(predictions[:, scored], ours.predictions.shape), ranked={}
    )
    theirs, own, paired = (kind.metrics(one)[kind.skill_name] for one in (fixed, ours, beside))
    patients = cohort.patients[known]
    return Rival(
        column,
        int(scored.sum()),
        kind.skill_name,
        interval_of(theirs, patients, fixed.widening),
        interval_of(own, patients[scored], ours.widening),
        interval_of(own - paired, patients[scored], ours.widening),
    )


def _centred_ranks(score: Floats) -> Floats:
    """Mid-ranks, scaled to lie within 2 of their mean of 0. They have the score's AUC, and make valid log odds."""
    _, place, ties = np.unique(score, return_inverse=True, return_counts=True)
    return (ties.cumsum() - ties / 2)[place] / len(score) * 4 - 2
