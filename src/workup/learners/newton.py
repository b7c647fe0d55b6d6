"""Newton's method on a stack of penalised regressions. Each problem stops when it alone has converged."""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats
from workup.learners.design import Design
from workup.learners.likelihood import Likelihood
from workup.learners.penalty import Penalty, Tuning
from workup.learners.wide import has_few_rows, is_wide, step_through_rows, unmix

EXACT = 1e-14
"""A tolerance: the square of the error that may be left, in standard errors."""
ROUGH = 1e-5
"""Enough for a resample, whose sampling error is three hundred times as large."""
MAX_STEPS = 100
TUNING_STEPS = 40
TUNING_TOLERANCE = 0.03


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    penalty: Penalty
    converged: Bools
    separated: Bools
    """Where the likelihood has no maximum. The coefficients are then from before they ran away."""
    last_step: Floats
    """If separated, the direction in which the likelihood rises for ever."""


def newton(
    likelihood: Likelihood,
    penalty: Penalty,
    tolerance: float,
    *,
    tune: Tuning | None = None,
    watch_separation: bool = False,
    firth: bool = False,
    start: Floats | None = None,
) -> Solution:
    """Minimise loss + penalty, less half the log determinant of the information if `firth`.

    Given `tune`, the penalty is tuned on the way.
    """
    stack, kind, design = len(likelihood.weights), likelihood.kind, likelihood.design
    if not (firth or watch_separation) and penalty.root is not None and is_wide(likelihood):
        # Solve for root . slopes, on which the penalty is diagonal.
        root, plain = penalty.root, replace(penalty, root=None)
        likelihood = replace(likelihood, design=Design(unmix(root.mT, design.x)))
        if start is not None:
            start = np.hstack(
                [start[:, : kind.n_scores], (likelihood.slopes(start) @ root.mT).reshape(stack, -1)]
            )
        found = newton(likelihood, plain, tolerance, tune=tune, start=start)
        slopes = likelihood.slopes(found.coefficients)
        slopes[:] = unmix(root, slopes.mT).mT
        return replace(found, penalty=replace(found.penalty, root=root))
    coefficients = likelihood.null_coefficients() if start is None else start.copy()
    early, (no, nor) = coefficients.copy(), np.zeros((2, stack), bool)
    found = Solution(early.copy(), penalty.take(np.arange(stack)), no, nor, early.copy())
    active = np.arange(stack)
    tuning = np.full(stack, tune is not None)
    unit = kind.unit(likelihood.y, likelihood.weights)
    scores, ridge = likelihood.scores(coefficients), penalty.matrix()
    for count in range(MAX_STEPS):
        tunes = tune is not None and bool(tuning.any())
        gradient, step, effective = _step(likelihood, penalty, ridge, coefficients, scores, firth, tunes)
        gain = -np.vecdot(gradient, step) / unit[active] ** 2
        change = likelihood.change(step)
        reach = (np.abs(change).max(1) * (likelihood.weights > 0)).max(-1) / unit[active]
        # A Newton step leaves a share of the error that is below its reach. Firth's Hessian is approximate.
        converged = (gain * (0.1 if firth else np.square(reach / 2)) < tolerance) & (reach < 0.5) & ~tuning
        separated = np.zeros(len(active), bool)
        if watch_separation and kind.n_levels and count >= 3:
            separated = _separates(likelihood, change, reach, gain < 1e-8)
        _shorten(likelihood, ridge, coefficients, scores, step, change, firth)
        coefficients += step
        scores += change
        if tune and tunes:
            tuned = tune.step(penalty, likelihood, coefficients, effective, active)
            moved = np.abs(np.log(tuned.precision / penalty.precision)).max(-1)
            tuned.strength[~tuning], tuned.relative[~tuning] = (
                penalty.strength[~tuning],
                penalty.relative[~tuning],
            )
            penalty = tuned
            tuning &= ((moved > TUNING_TOLERANCE) | (gain > 0.1)) & (count < TUNING_STEPS)
            ridge = penalty.matrix()
        if count == 2:
            early[active] = coefficients
        found.coefficients[active] = np.where(separated[:, None], early[active], coefficients)
        found.last_step[active] = step
        found.penalty.strength[active], found.penalty.relative[active] = penalty.strength, penalty.relative
        found.converged[active], found.separated[active] = converged, separated
        going = ~converged & ~separated & np.isfinite(gain)
        if not going.any():
            break
        if not going.all():
            likelihood, penalty = likelihood.take(going), penalty.take(going)
            active, coefficients, scores, ridge, tuning = (
                array[going] for array in (active, coefficients, scores, ridge, tuning)
            )
    return found


def _step(
    likelihood: Likelihood,
    penalty: Penalty,
    ridge: Floats,
    at: Floats,
    scores: Floats,
    firth: bool,
    tunes: bool,
) -> tuple[Floats, Floats, Floats]:
    """The gradient, the step and, if the penalty `tunes`, each direction's effective number of coefficients."""
    first, second = (
        _firth_derivatives(likelihood, scores, ridge)
        if firth
        else likelihood.kind.derivatives(scores, likelihood.y)
    )
    gradient = likelihood.gradient(first)
    likelihood.slopes(gradient)[...] += likelihood.slopes(at) @ ridge
    if penalty.root is None and has_few_rows(likelihood):
        return gradient, *step_through_rows(likelihood, second, penalty.precision, gradient)
    hessian = penalised(likelihood.hessian(second), likelihood, ridge)
    if not tunes:
        return gradient, -np.linalg.solve(hessian, gradient[..., None])[..., 0], np.empty(0)
    inverse = np.linalg.inv(hessian)
    return gradient, -np.matvec(inverse, gradient), penalty.effective(likelihood, inverse)


def penalised(hessian: Floats, likelihood: Likelihood, ridge: Floats) -> Floats:
    """Add the penalty to each set of slopes, in place."""
    columns = likelihood.design.columns
    for start in likelihood.kind.n_scores + columns * np.arange(likelihood.kind.n_slopes):
        hessian[:, start : start + columns, start : start + columns] += ridge
    # Risks that round to 0 or 1 could otherwise leave one exactly singular matrix, which stops the stack.
    diagonal = np.einsum("sii->si", hessian)
    diagonal += 1e-15 * diagonal + 1e-30
    return hessian


def _firth_derivatives(likelihood: Likelihood, scores: Floats, ridge: Floats) -> tuple[Floats, Floats]:
    """By the scores. Firth's penalty acts like each row's leverage in extra patients, whom both count."""
    kind = likelihood.kind
    information = kind.information(scores)
    inverse = np.linalg.inv(penalised(likelihood.hessian(information), likelihood, ridge))
    covariance = likelihood.score_covariance(inverse)
    first = kind.gradient(scores, likelihood.y) - kind.information_slope(scores, covariance) / 2
    leverage = np.einsum("sijn,sijn->sn", covariance, information) * (kind.n_scores + 1) / (2 * kind.n_scores)
    return first, information * (1 + leverage[:, None, None])


def _separates(likelihood: Likelihood, change: Floats, reach: Floats, flat: Bools) -> Bools:
    """Whether a step helps some rows a great deal and harms none, so that it could be repeated for ever."""
    far, separated = np.flatnonzero(reach >= 0.5), np.zeros(len(change), bool)
    harm = (likelihood.kind.setback(change[far], likelihood.y) * (likelihood.weights[far] > 0)).max(-1)
    separated[far] = (harm < 1e-4 * reach[far]) | flat[far]
    return separated


def _shorten(
    likelihood: Likelihood,
    ridge: Floats,
    coefficients: Floats,
    scores: Floats,
    step: Floats,
    change: Floats,
    firth: bool,
) -> None:
    """Halve, in place, each step that would raise the objective. Single precision is enough to tell."""

    def objective(part: Likelihood, members: Bools, at: Floats, their_scores: Floats) -> Floats:
        slopes = part.slopes(at)
        value = (
            part.loss(their_scores.astype(np.float32))
            + np.vecdot(slopes @ ridge[members], slopes).sum(-1) / 2
        )
        if firth:
            information = penalised(part.hessian(part.kind.information(their_scores)), part, ridge[members])
            value -= np.linalg.slogdet(information)[1] / 2
        return value

    doubtful = likelihood.kind.may_overshoot(scores, change)
    if not doubtful.any():
        return
    part = likelihood if doubtful.all() else likelihood.take(doubtful)
    before = objective(part, doubtful, coefficients[doubtful], scores[doubtful])
    for _ in range(40):
        after = objective(part, doubtful, (coefficients + step)[doubtful], (scores + change)[doubtful])
        worse = ~(after <= before + 1e-6 * (1 + np.abs(before)))
        if not worse.any():
            return
        doubtful[doubtful], part, before = worse, part.take(worse), before[worse]
        step[doubtful] /= 2
        change[doubtful] /= 2
