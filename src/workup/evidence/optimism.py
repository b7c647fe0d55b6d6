"""Harrell's bootstrap: how much better each refit does on its own resample than on the whole cohort."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workup.arrays import Floats
from workup.evidence.resampling import REFITTING, Resampled, Splits, held_out_predictions
from workup.evidence.workers import Workers
from workup.model.procedure import Procedure
from workup.stats.scoring import Scoring


@dataclass(frozen=True)
class _Refits:
    fitted: int
    firth: int
    gaps: dict[str, Floats]
    left_out_total: Floats
    left_out_times: Floats


def optimism_bootstrap(procedure: Procedure, splits: Splits, threshold: float, workers: Workers) -> Resampled:
    """Each patient's average prediction from the refits that left them out serves for intervals and curves."""
    # The procedure's predictions are followed by those of each member that it is compared with.
    baseline = np.tile(procedure.baseline[0], (1 + len(procedure.learner.members(procedure.kind)), 1))
    total = np.zeros_like(baseline)
    times = np.zeros(len(procedure.cohort.y))
    gaps: dict[str, list[Floats]] = {}
    fitted = firth = 0
    for answer in workers.run(
        "Validating", partial(_refit, procedure, splits, threshold), splits.blocks(procedure)
    ):
        if answer:
            total, times = total + answer.left_out_total, times + answer.left_out_times
            fitted, firth = fitted + answer.fitted, firth + answer.firth
            for name, gap in answer.gaps.items():
                gaps.setdefault(name, []).append(gap[np.isfinite(gap)])
    predictions = np.where(times > 0, total / np.maximum(times, 1), baseline)
    each = predictions.reshape(-1, *procedure.baseline.shape)
    held_out = Scoring(
        each[0],
        procedure.cohort.y,
        procedure.as_population(np.sign(times)[None]),
        threshold,
        widening=REFITTING,
    )
    joined = {name: np.concatenate(parts) for name, parts in gaps.items()}
    # An optimism known from only a minority of the resamples would be that of the best-behaved ones.
    optimism = {name: float(gap.mean()) if 2 * gap.size > fitted else np.nan for name, gap in joined.items()}
    # Predictions from the history alone are scored out of bag too, in enough resamples to reach every patient.
    few = held_out_predictions(
        procedure,
        replace(splits, resamples=min(splits.resamples, 25 if procedure.withheld else 6)),
        threshold,
        Workers(1),
        "Ranking the predictors",
    )
    return replace(
        few,
        held_out=held_out,
        members=each[1:],
        failed=splits.resamples - fitted,
        firth=firth,
        optimism=optimism,
    )


def _refit(procedure: Procedure, splits: Splits, threshold: float, block: slice) -> _Refits | None:
    kind, y = procedure.kind, procedure.cohort.y
    _, counts, seeds = splits.draw(procedure, block)
    if not len(counts):
        return None
    models, fit = procedure.fit(counts, seeds)
    if fit.failed.all():
        return None
    predictions, counts = procedure.predict(models)[~fit.failed], counts[~fit.failed]
    on_resample = Scoring(
        predictions[:, : kind.width], y, procedure.as_population(counts), threshold, intervals=False
    )
    inside, outside = (
        kind.metrics(on_resample),
        kind.metrics(replace(on_resample, weights=procedure.as_population(np.ones((1, len(y)))))),
    )
    gaps: dict[str, Floats] = {name: (inside[name].value - outside[name].value)[:, 0] for name in inside}
    left_out = (counts == 0).astype(float)
    total = np.einsum("swn,sn->wn", predictions, left_out)
    return _Refits(len(counts), int(np.sum(fit.record.get("firth", 0))), gaps, total, left_out.sum(0))
