"""Repeating the whole procedure on resamples. This module only supplies weights and collects predictions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks
from workup.evidence.workers import Workers
from workup.model.procedure import Procedure
from workup.stats.scoring import Scoring
from workup.stats.splits import bootstrap_counts, deal_folds, hold_out
from workup.study.settings import Study


@dataclass(frozen=True)
class Resampled:
    held_out: Scoring
    """Predictions from models that had not seen the patient; the weight is 0 where there is none."""
    failed: int
    firth: int
    """Resamples that needed Firth's method."""
    optimism: dict[str, float] | None = None


def cross_validate(procedure: Procedure, study: Study, workers: Workers) -> Resampled:
    """Repeated cross-validation, or holdouts, which are repeats with a single fold."""
    cohort, plan = procedure.cohort, study.validation
    per_repeat = plan.folds if plan.method == "cv" else 1
    assert plan.resamples and per_repeat
    outcomes = cohort.y, cohort.patients, procedure.kind.n_levels
    rngs = [np.random.default_rng([study.seed, repeat]) for repeat in range(plan.resamples // per_repeat)]
    if plan.method == "cv":
        folds = np.stack([deal_folds(*outcomes, per_repeat, rng) for rng in rngs])
    else:
        folds = np.stack([hold_out(*outcomes, plan.holdout, rng) for rng in rngs])
    predictions = np.repeat(procedure.baseline, len(folds), 0)
    scored, failed, firth = np.zeros(folds.shape), 0, 0
    work = partial(_fold_block, procedure, study.seed, folds, per_repeat)
    for block, (answers, failures, separated) in workers.run(work, _blocks(procedure, plan.resamples)):
        for resample, answer, failure in zip(range(block.start, block.stop), answers, failures, strict=True):
            repeat, fold = divmod(resample, per_repeat)
            if not failure:
                rows = folds[repeat] == fold
                predictions[repeat][:, rows], scored[repeat, rows] = answer, 1
        failed, firth = failed + int(failures.sum()), firth + separated
    usable = scored.any(-1)
    scoring = Scoring(predictions[usable], cohort.y, scored[usable], study.threshold, folds[usable])
    return Resampled(scoring, failed, firth)


def _fold_block(
    procedure: Procedure, seed: int, folds: Ints, per_repeat: int, block: slice
) -> tuple[list[Floats], Bools, int]:
    repeat, fold = np.divmod(np.arange(block.start, block.stop), per_repeat)
    held = folds[repeat] == fold[:, None]
    models, fit = procedure.fit((~held).astype(float), _seeds(seed, block))
    predictions = procedure.predict(models, held)
    answers = [one[:, rows] for one, rows in zip(predictions, held, strict=True)]
    return answers, fit.failed, int(np.sum(fit.record.get("firth", 0)))


def bootstrap(procedure: Procedure, study: Study, workers: Workers) -> Resampled:
    """Harrell's optimism: how much better each refit does on its own resample than on the whole cohort.

    Each patient's average prediction from the refits that left them out serves for intervals and curves.
    """
    assert study.validation.resamples
    total, times = np.zeros_like(procedure.baseline[0]), np.zeros(len(procedure.cohort.y))
    gaps: dict[str, list[Floats]] = {}
    fitted = firth = 0
    work = partial(_bootstrap_block, procedure, study.seed, study.threshold)
    for _, answer in workers.run(work, _blocks(procedure, study.validation.resamples)):
        if answer:
            total, times = total + answer.left_out_total, times + answer.left_out_times
            fitted, firth = fitted + answer.fitted, firth + answer.firth
            for name, gap in answer.gaps.items():
                gaps.setdefault(name, []).append(gap[np.isfinite(gap)])
    predictions = np.where(times > 0, total / np.maximum(times, 1), procedure.baseline)
    held_out = Scoring(predictions, procedure.cohort.y, np.sign(times)[None], study.threshold)
    joined = {name: np.concatenate(parts) for name, parts in gaps.items()}
    # An optimism known from only a minority of the resamples would be that of the best-behaved ones.
    optimism = {name: float(gap.mean()) if 2 * gap.size > fitted else np.nan for name, gap in joined.items()}
    return Resampled(held_out, study.validation.resamples - fitted, firth, optimism)


@dataclass(frozen=True)
class _Refits:
    fitted: int
    firth: int
    gaps: dict[str, Floats]
    left_out_total: Floats
    left_out_times: Floats


def _bootstrap_block(procedure: Procedure, seed: int, threshold: float, block: slice) -> _Refits | None:
    kind, y = procedure.kind, procedure.cohort.y
    counts = bootstrap_counts(procedure.cohort.patients, seed, block)
    whole = (counts @ (y[:, None] == np.arange(kind.n_levels))).all(-1)
    if not whole.any():
        return None
    models, fit = procedure.fit(counts[whole], _seeds(seed, block)[whole])
    if fit.failed.all():
        return None
    predictions, counts = procedure.predict(models)[~fit.failed], counts[whole][~fit.failed]
    on_resample = Scoring(predictions, y, counts, threshold, intervals=False)
    inside, outside = (
        kind.metrics(one) for one in (on_resample, replace(on_resample, weights=np.ones((1, len(y)))))
    )
    gaps: dict[str, Floats] = {name: (inside[name].value - outside[name].value)[:, 0] for name in inside}
    left_out = (counts == 0).astype(float)
    total = np.einsum("swn,sn->wn", predictions, left_out)
    return _Refits(len(counts), int(np.sum(fit.record.get("firth", 0))), gaps, total, left_out.sum(0))


def _seeds(seed: int, block: slice) -> Ints:
    """A seed belongs to a resample, so results do not depend on how the work is shared out."""
    return np.random.default_rng(seed).integers(2**62) + np.arange(block.start, block.stop)


def _blocks(procedure: Procedure, resamples: int) -> list[slice]:
    columns, rows = procedure.x.shape
    kind = procedure.kind
    return blocks(
        resamples, max(rows * kind.n_scores**2, (columns * kind.n_slopes) ** 2, rows * columns // 32), BLOCK
    )
