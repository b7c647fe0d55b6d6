"""Would more patients help? The procedure refitted on parts of each training set, and scored as before."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.evidence.metric import Interval, interval_of
from workup.evidence.resampling import Splits
from workup.evidence.workers import Workers
from workup.model.procedure import Procedure
from workup.stats.scoring import Scoring
from workup.stats.splits import NEVER_SCORED, hold_out

SHARES = (0.125, 0.25, 0.5, 0.75)
_FEWEST = 15


@dataclass(frozen=True)
class AtSize:
    patients: int
    """Fitted on, on average."""
    share: float
    metrics: dict[str, Interval]
    excess_loss: Interval
    """Over that with the whole training set; paired."""


def folds_of(scoring: Scoring) -> tuple[Ints, Bools]:
    """For each fit of a cross-validation: its repeat, and the (fits, rows) that it held out."""
    assert scoring.folds is not None
    fits = [
        (repeat, folds == fold)
        for repeat, (folds, weights) in enumerate(zip(scoring.folds, scoring.weights, strict=True))
        for fold in np.unique(folds[weights > 0])
    ]
    return np.array([repeat for repeat, _ in fits]), np.array([held for _, held in fits])


def learning_curve(procedure: Procedure, full: Scoring, seed: int, workers: Workers) -> tuple[AtSize, ...]:
    kind, patients = procedure.kind, procedure.cohort.patients
    assert full.folds is not None
    # Which patients a part happens to get is noise too, so a validation of few fits is gone through again.
    fits = 10 if len(patients) > 5_000 else 30 if procedure.learner.flexible else 50
    again = np.arange(max(fits // (int(full.folds.max()) + 1), 1)) % len(full.folds)
    full = replace(
        full,
        predictions=full.predictions[again],
        weights=full.weights[again],
        folds=full.folds[again],
        ranked={},
    )
    repeats, held = folds_of(full)
    size, whole = np.mean([len(np.unique(patients[~rows])) for rows in held]), kind.metrics(full)
    runs, found = Splits(patients, seed, len(held), 1, None).blocks(procedure), []
    for share in (*(share for share in SHARES if share * size >= _FEWEST), 1.0):
        predictions = full.predictions.copy()
        if share < 1:
            answers = workers.run(
                f"Learning curve at {share:.0%}", partial(_refit, procedure, held, share, seed), runs
            )
            for repeat, rows, one in zip(repeats, held, (one for run in answers for one in run), strict=True):
                predictions[repeat][:, rows] = one
        estimates = kind.metrics(replace(full, predictions=predictions, ranked={}))
        names = kind.skill_name, kind.loss_name
        metrics = {name: interval_of(estimates[name], patients, full.widening) for name in names}
        excess = interval_of(estimates[kind.loss_name] - whole[kind.loss_name], patients, full.widening)
        found.append(AtSize(round(share * size), share, metrics, excess))
    return tuple(found)


def _refit(procedure: Procedure, held: Bools, share: float, seed: int, block: slice) -> list[Floats]:
    cohort, held, numbers = procedure.cohort, held[block], np.arange(block.start, block.stop)
    weights = np.zeros(held.shape)
    for own, rows, number in zip(weights, ~held, numbers, strict=True):
        patients, rng = (
            np.unique(cohort.patients[rows], return_inverse=True)[1],
            np.random.default_rng([seed, number]),
        )
        # Those that a holdout would never score are the ones kept, and they have every level of the outcome.
        own[rows] = (
            hold_out(cohort.y[rows], patients, procedure.kind.n_levels, 1 - share, rng) == NEVER_SCORED
        )
    models, fit = procedure.fit(weights, seed // 2 + numbers)
    predictions = procedure.predict(models, held)[:, : procedure.kind.width]
    # A fit that fails for want of patients has learned nothing from them.
    predictions[fit.failed] = procedure.baseline
    return [one[:, rows] for one, rows in zip(predictions, held, strict=True)]
