"""Repeating the whole procedure on resamples. This module only supplies weights and collects predictions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks
from workup.evidence.importance import Shuffles, shuffle_each
from workup.evidence.workers import Workers
from workup.model.procedure import Procedure
from workup.stats.scoring import Scoring
from workup.stats.splits import bootstrap_counts, deal_folds, hold_out
from workup.study.settings import Study

REFITTING = 1.27
"""How much wider an interval is for the overlap between the patients fitted on and those scored.

Standard errors from held-out predictions treat the models as fixed. In resampling each patient also moves
the others' predictions, which adds nothing when the signal is strong and up to a factor of root 2 when
there is none. `benchmarks/honesty.py` measures the coverage that this one factor gives.
"""


@dataclass(frozen=True)
class Splits:
    """Who is fitted on and who is held out. A repeat is a run of resamples that holds no row out twice."""

    patients: Ints
    seed: int
    resamples: int
    per_repeat: int
    folds: Ints | None
    """(repeats, rows); None for the bootstrap, which holds out those that it does not draw."""
    strata: bool = False
    """The folds are centres."""

    @classmethod
    def plan(cls, procedure: Procedure, study: Study) -> "Splits":
        cohort, plan = procedure.cohort, study.validation
        per_repeat = plan.folds if plan.method in ("cv", "centres") else 1
        assert plan.resamples and per_repeat
        outcomes, folds = (cohort.y, cohort.patients, procedure.kind.n_levels), None
        rngs = (np.random.default_rng([study.seed, repeat]) for repeat in range(plan.resamples // per_repeat))
        if plan.method == "cv":
            folds = np.stack([deal_folds(*outcomes, per_repeat, rng) for rng in rngs])
        elif plan.method == "holdout":
            folds = np.stack([hold_out(*outcomes, plan.holdout, rng) for rng in rngs])
        elif plan.method == "centres":
            assert cohort.centre is not None
            # A patient seen at two centres stays whole, with the first.
            folds = cohort.centre[np.unique(cohort.patients, return_index=True)[1]][cohort.patients][None]
        return cls(cohort.patients, study.seed, plan.resamples, per_repeat, folds, plan.method == "centres")

    @property
    def widening(self) -> float:
        """Where a repeat scores only some of the patients, its standard error is already the larger."""
        return REFITTING if self.per_repeat > 1 else 1.0

    def draw(self, procedure: Procedure, block: slice) -> tuple[Ints, Floats, Ints]:
        """The numbers, weights and seeds of a block's resamples, less those that lack a level of the outcome."""
        numbers = np.arange(block.start, block.stop)
        if self.folds is None:
            weights = bootstrap_counts(self.patients, self.seed, block)
        else:
            weights = (self.folds[numbers // self.per_repeat] != numbers[:, None] % self.per_repeat) * 1.0
        whole = (weights @ (procedure.cohort.y[:, None] == np.arange(procedure.kind.n_levels))).all(-1)
        # A seed belongs to a resample, so results do not depend on how the work is shared out.
        return (
            numbers[whole],
            weights[whole],
            np.random.default_rng(self.seed).integers(2**62) + numbers[whole],
        )

    def blocks(self, procedure: Procedure) -> list[slice]:
        (columns, rows), kind = procedure.x.shape, procedure.kind
        size = max(rows * kind.n_scores**2, (columns * kind.n_slopes) ** 2, rows * columns // 32)
        if procedure.learner.flexible:
            # A fit is then many inner ones. Eight blocks or more keep the progress bar and the workers busy.
            size = max(5 * size, 8 * BLOCK // self.resamples)
        return blocks(self.resamples, size, BLOCK)


@dataclass(frozen=True)
class Resampled:
    held_out: Scoring
    """Predictions from models that had not seen the patient; the weight is 0 where there is none."""
    members: Floats
    """(members, repeats, width, rows): the same from each member of a blend."""
    member_weights: Floats
    """Their mean over the resamples."""
    shuffles: list[Shuffles]
    failed: int
    firth: int
    """Resamples that needed Firth's method."""
    optimism: dict[str, float] | None = None
    from_history: Scoring | None = None
    """The same as `held_out`, without the procedure's withheld variables."""


@dataclass(frozen=True)
class _HeldOut:
    number: int
    rows: Bools
    predictions: Floats
    from_history: Floats | None
    record: dict[str, Floats]
    shuffles: Shuffles | None


def held_out_predictions(
    procedure: Procedure, splits: Splits, threshold: float, workers: Workers, task: str = "Validating"
) -> Resampled:
    """Cross-validation, holdouts, or the bootstrap scored out of bag."""
    members, (_, width, rows) = len(procedure.learner.members(procedure.kind)), procedure.baseline.shape
    repeats = splits.resamples // splits.per_repeat
    predictions, scored = np.tile(procedure.baseline, (repeats, 1 + members, 1)), np.zeros((repeats, rows))
    from_history = np.tile(procedure.baseline, (repeats if procedure.withheld else 0, 1, 1))
    shuffles, weights, fitted, firth = [], np.zeros(members), 0, 0
    for answers in workers.run(task, partial(_held_out_block, procedure, splits), splits.blocks(procedure)):
        for answer in answers:
            repeat = answer.number // splits.per_repeat
            predictions[repeat][:, answer.rows], scored[repeat, answer.rows] = answer.predictions, 1
            if answer.from_history is not None:
                from_history[repeat][:, answer.rows] = answer.from_history
            fitted, firth = fitted + 1, firth + int(answer.record.get("firth", 0))
            weights += answer.record.get("weights", 0)
            shuffles += [answer.shuffles] if answer.shuffles else []
    usable = scored.any(-1)
    each = predictions[usable].reshape(-1, 1 + members, width, rows).swapaxes(0, 1)
    folds = None if splits.folds is None else splits.folds[usable]
    scoring = Scoring(
        each[0],
        procedure.cohort.y,
        procedure.as_population(scored[usable]),
        threshold,
        folds,
        strata=splits.strata,
        widening=splits.widening,
    )
    resampled = Resampled(
        scoring, each[1:], weights / max(fitted, 1), shuffles, splits.resamples - fitted, firth
    )
    if procedure.withheld:
        return replace(resampled, from_history=replace(scoring, predictions=from_history[usable], ranked={}))
    return resampled


_SHUFFLED = 10
"""Importance is measured in this many resamples, or in one whole repeat if that is more."""


def _held_out_block(procedure: Procedure, splits: Splits, block: slice) -> list[_HeldOut]:
    numbers, weights, seeds = splits.draw(procedure, block)
    held = weights == 0
    if not held.any():
        return []
    models, fit = procedure.fit(weights, seeds)
    predictions, shuffled = procedure.predict(models, held), numbers < max(_SHUFFLED, splits.per_repeat)
    shuffles = shuffle_each(procedure, models, held, splits.seed) if shuffled.any() else []
    from_history = (
        procedure.predict_withheld(models, held)[:, : procedure.kind.width] if procedure.withheld else None
    )
    return [
        _HeldOut(
            int(numbers[index]),
            held[index],
            predictions[index][:, held[index]],
            None if from_history is None else from_history[index][:, held[index]],
            {name: values[index] for name, values in fit.record.items() if name in ("firth", "weights")},
            shuffles[index] if shuffled[index] else None,
        )
        for index in np.flatnonzero(~fit.failed)
    ]
