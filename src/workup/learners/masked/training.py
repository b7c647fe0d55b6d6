"""Training masked networks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice

import numpy as np

from workup.arrays import Bools, Floats
from workup.learners.design import Design
from workup.learners.folds import Folds
from workup.learners.masked.network import MaskedNetworks, Residual
from workup.learners.masked.rows import MaskedRows
from workup.learners.network.objective import Objective
from workup.learners.network.trainers import adam_steps
from workup.learners.problems import Problems
from workup.missing.joint import Joint
from workup.stats.logistic import SMALLEST_RISK

MOST_COLUMNS, MOST_LEVELS, FEWEST_PATIENTS = 128, 12, 100
_BATCH, _RATE, _CHECK_EVERY = 256, 0.01, 50
_HELD_OUT = 2_048
"""Masked rows on which each network is checked."""
_START = 0.5
"""The multiple of the discriminant's scores from which training starts: it is often too sure."""
_CALIBRATION_STEPS, _OFFSET_RIDGE = 4, 0.02


@dataclass(frozen=True)
class Effort:
    networks: int
    patterns: int
    most_checks: int
    patience: int
    """Checks without a gain, after which training stops."""


FINAL, IN_A_RESAMPLE = Effort(3, 384, 40, 4), Effort(1, 96, 12, 1)
"""Less effort in a resample can only make the validated figures look worse."""


def can_mask(problems: Problems) -> bool:
    """A quantity has no strata. With too few patients nothing is gained, and with too many terms it is slow."""
    patients = int(problems.patients.max()) + 1
    variables, columns = len(np.unique(problems.layout.variable)), problems.x.shape[1]
    return (
        1 < problems.kind.n_levels <= MOST_LEVELS
        and patients >= FEWEST_PATIENTS
        and variables > 1
        and columns <= MOST_COLUMNS
    )


def fit_masked(problems: Problems, joint: Joint, effort: Effort) -> tuple[MaskedNetworks, Floats]:
    """For completed problems and their joint distributions. Each network leaves out a fold of the patients.

    Also gives the (stack,) share of the discriminant's held-out loss that the networks save.
    """
    z, folds, fits = joint.standardised(problems.x), Folds.deal(problems), []
    for index, seed in enumerate(problems.seeds):
        rng = np.random.default_rng([seed, 2])
        rows = MaskedRows.of(
            problems.take(slice(index, index + 1)),
            folds.fold[index],
            z[index],
            joint.related,
            effort.patterns,
            rng,
        )
        fits.append(_train(rows, effort, rng))
    parameters, offsets, gains = zip(*fits, strict=True)
    return MaskedNetworks(np.stack(parameters), np.stack(offsets)), np.array(gains)


def _train(rows: MaskedRows, effort: Effort, rng: np.random.Generator) -> tuple[Floats, Floats, float]:
    """The parameters of least held-out loss, their offsets, and the share of the discriminant's loss that is saved."""
    counts = np.bincount(rows.y.astype(np.intp), rows.weights)
    network = Residual(rows.z.shape[1], len(counts))
    network = replace(network, prior=network.kind.from_logits(np.log(counts)[:, None]).astype(np.float32))
    held = rows.fold == np.arange(effort.networks)[:, None]
    discriminant = network.initial(rng, effort.networks)
    if not held.any(-1).all():
        return discriminant[:, 0], np.zeros((len(counts), network.columns + 1)), 0.0
    check = next(rows.batches(network, held, _HELD_OUT, 1, rng))
    first = _loss(check, discriminant)
    best, least, waited = discriminant, np.inf, 0
    for parameters in islice(_running_means(rows, network, ~held, discriminant, rng), effort.most_checks):
        waited += 1
        if (loss := _loss(check, parameters)) < least * (1 - 1e-3):
            best, least, waited = parameters.copy(), loss, 0
        # A network that is behind the discriminant, and has stopped gaining on it, seldom recovers.
        if waited >= (effort.patience if least < first else min(effort.patience, 2)):
            break
    if least >= first:
        best, least = discriminant, first
    held_out = next(rows.batches(network, held, 2 * _HELD_OUT, 1, rng))
    offsets = _calibrating_offsets(best, held_out, counts / counts.sum(), network.columns)
    return best[:, 0], offsets, 1 - least / first


def _loss(batch: Objective, parameters: Floats) -> float:
    return max(float(np.vecdot(batch.losses(parameters), batch.shares).sum()), 1e-12)


def _running_means(
    rows: MaskedRows, network: Residual, training: Bools, start: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """After every `_CHECK_EVERY` of Adam's steps, the mean of the recent ones, which is steadier than the last."""
    batches = chain.from_iterable(rows.batches(network, training, _BATCH, _CHECK_EVERY, rng) for _ in count())
    mean, start = start.copy(), start.copy()
    start[..., 0] = _START
    for step, parameters in enumerate(adam_steps(batches, start, _RATE), 1):
        mean += max(2 / (step + 1), 0.015) * (parameters - mean)
        if step % _CHECK_EVERY == 0:
            yield mean


def _calibrating_offsets(parameters: Floats, held_out: Objective, shares: Floats, columns: int) -> Floats:
    """(strata, columns + 1): logits to add for each known column, and for all rows, found by damped Newton steps.

    They make the mean held-out probabilities the levels' shares, among the rows that have any given column. A network
    that is stopped early, and has learned some of a rare disease's cases by heart, finds too few in others.
    """
    kind, weights = held_out.architecture.kind, held_out.shares.ravel() / len(parameters)
    scores = held_out.architecture.forward(parameters, held_out.x)[0][:, 0]
    start = np.hstack([*kind.of_every_level(kind.predict(scores.astype(float)))]) + SMALLEST_RISK
    terms = np.hstack([*held_out.x[:, -columns - 1 :]]).astype(float)
    terms[:-1] += 0.5
    offsets = np.zeros((len(shares), len(terms)))
    ridge = np.diag([_OFFSET_RIDGE] * columns + [1e-6]) * (shares * (1 - shares))[:, None, None]
    for _ in range(_CALIBRATION_STEPS):
        chances = start * np.exp(offsets @ terms)
        chances /= chances.sum(0)
        gradient = (shares[:, None] - chances) * weights @ terms.T - np.matvec(ridge, offsets)
        hessian = Design(terms[None]).gram((chances * (1 - chances) * weights)[:, None])[:, 0] + ridge
        offsets += np.clip(np.linalg.solve(hessian, gradient[..., None])[..., 0], -1, 1) / 2
    return offsets
