"""How far one patient's prediction depends on the luck of the sample (Riley and Collins, 2023)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from workup.arrays import Bools, Floats
from workup.audit.samples import sample_rows
from workup.evidence.resampling import Splits
from workup.evidence.workers import Workers
from workup.model.procedure import Procedure
from workup.model.stack import ModelStack
from workup.stats.kinds import Kind
from workup.stats.scoring import Scoring

_FOLLOWED, _BANDS = 1_000, 15
"""Patients whose predictions are followed, and the groups in which they are summarised."""


@dataclass(frozen=True)
class Instability:
    source: str
    """"bootstrap", or "repeats" of the validation."""
    refits: int
    mean_change: float
    """The mean absolute difference between a patient's prediction and a refit's."""
    changed_call: float | None
    """The share of refits' predictions that give the patient another diagnosis."""
    event: int
    """The one that the band is of."""
    predicted: list[float]
    low: list[float]
    high: list[float]
    """For patients of about the same prediction, the range of 95% of the refits'."""


def between_repeats(scoring: Scoring, kind: Kind) -> Instability | None:
    """From fits that validation made anyway. They share most of their patients, so this is a floor."""
    always = np.flatnonzero((scoring.weights > 0).all(0))
    if len(scoring.predictions) < 2 or 2 * len(always) < len(scoring.y):
        return None
    each = scoring.predictions[..., always[sample_rows(len(always), _FOLLOWED)]]
    # A repeat is compared with the mean of the others, since its own share of a mean would hide its change.
    others = (each.sum(0) - each) / (len(each) - 1)
    return instability("repeats", others, each, kind, scoring.threshold)


def by_bootstrap(
    procedure: Procedure, final: ModelStack, seed: int, threshold: float, workers: Workers
) -> Instability | None:
    """Repeat the whole procedure on bootstrap samples, and predict for the original patients."""
    cohort, followed = procedure.cohort, np.zeros((1, len(procedure.cohort.y)), bool)
    followed[:, sample_rows(len(cohort.y), _FOLLOWED)] = True
    splits = Splits(
        cohort.patients, seed, 50 if procedure.learner.flexible and len(cohort.y) > 5_000 else 200, 1, None
    )
    refits = np.concatenate(
        [*workers.run("Instability", partial(_refit, procedure, splits, followed), splits.blocks(procedure))]
    )
    original = procedure.predict(final, followed)[..., followed[0]]
    return instability("bootstrap", original, refits, procedure.kind, threshold) if len(refits) else None


def _refit(procedure: Procedure, splits: Splits, followed: Bools, block: slice) -> Floats:
    (_, weights, seeds), width = splits.draw(procedure, block), procedure.kind.width
    if not len(weights):
        return np.empty((0, width, int(followed.sum())))
    models, fit = procedure.fit(weights, seeds)
    return procedure.predict(models, followed)[~fit.failed, :width][..., followed[0]]


def instability(source: str, original: Floats, refits: Floats, kind: Kind, threshold: float) -> Instability:
    """`refits` is (refits, width, patients), and `original` the same or a stack of one."""
    original, changed = np.broadcast_to(original, refits.shape), None
    if kind.n_levels:
        calls = [kind.call(one, threshold) for one in (original, refits)]
        changed = float(np.mean(calls[0] != calls[1]))
    before, after = kind.events(original), kind.events(refits)
    event = int(before.var((0, 2)).argmax())
    predicted, change = before[:, event].ravel(), (after - before)[:, event].ravel()
    groups = np.array_split(np.argsort(predicted), int(np.clip(refits.shape[-1] // 20, 2, _BANDS)))
    centres = np.array([predicted[group].mean() for group in groups])
    band = centres + np.array([np.quantile(change[group], [0.025, 0.975]) for group in groups]).T
    low, high = (np.clip(band, 0, 1) if kind.n_levels else band).tolist()
    mean_change = float(np.abs(after - before).mean())
    return Instability(source, len(refits), mean_change, changed, event, centres.tolist(), low, high)
