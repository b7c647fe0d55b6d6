"""Newton's method on a stack of penalised regressions. Each problem stops when it alone has converged."""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats
from workup.learners.design import Design
from workup.learners.likelihood import Likelihood
from workup.learners.penalty import Penalty, Tuning
from workup.learners.wide import has_dear_hessian, has_few_rows, is_wide, step_through_rows, unmix

EXACT = 1e-14
"""A tolerance: the square of the error that may be left, in standard errors."""
ROUGH = 1e-5
"""Enough for a resample, whose sampling error is three hundred times as large."""
MAX_STEPS, MAX_FIRTH_STEPS = 100, 1_000
"""Firth's Hessian is approximate, so with many terms it closes in slowly."""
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
    if not (firth or watch_separation) and penalty.root is not None and is_wide(likelihood):
        return _with_diagonal_penalty(likelihood, penalty, tolerance, tune, start)
    stack, kind = len(likelihood.weights), likelihood.kind
    coefficients = likelihood.null_coefficients() if start is None else start.copy()
    early, (no, nor) = coefficients.copy(), np.zeros((2, stack), bool)
    found = Solution(early.copy(), penalty.take(np.arange(stack)), no, nor, early.copy())
    active = np.arange(stack)
    tuning = np.full(stack, tune is not None)
    unit = kind.unit(likelihood.y, likelihood.weights)
    scores, ridge = likelihood.scores(coefficients), penalty.matrix()
    hessian, drift = None, np.zeros(stack)
    for count in range(MAX_FIRTH_STEPS if firth else MAX_STEPS):
        first, second = (
            _firth_derivatives(likelihood, scores, ridge) if firth else kind.derivatives(scores, likelihood.y)
        )
        gradient, tunes = likelihood.gradient(first), bool(tuning.any())
        likelihood.slopes(gradient)[...] += likelihood.slopes(coefficients) @ ridge
        if penalty.root is None and has_few_rows(likelihood):
            step, effective = step_through_rows(likelihood, second, penalty.precision, gradient)
        else:
            # The curvature changes at most e-fold for each unit that the scores have drifted.
            if hessian is None or firth or drift.max() > 1 or not has_dear_hessian(likelihood):
                hessian, drift = likelihood.hessian(second), np.zeros(len(active))
            step, effective = _step(
                likelihood, penalty, penalised(hessian, likelihood, ridge), gradient, tunes
            )
        gain = -np.vecdot(gradient, step) / unit[active] ** 2
        change = likelihood.change(step)
        reach = (np.abs(change).max(1) * (likelihood.weights > 0)).max(-1) / unit[active]
        # A step leaves a share of the error that is below its reach and drift. Firth's Hessian is approximate.
        converged = (
            (gain * (0.1 if firth else np.square(reach / 2 + drift)) < tolerance) & (reach < 0.5) & ~tuning
        )
        if hessian is not None and kind.n_levels:
            drift += reach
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
            active, coefficients, scores, ridge, tuning, drift = (
                array[going] for array in (active, coefficients, scores, ridge, tuning, drift)
            )
            hessian = None
    return found


def _with_diagonal_penalty(
    likelihood: Likelihood, penalty: Penalty, tolerance: float, tune: Tuning | None, start: Floats | None
) -> Solution:
    """Solve for root . slopes, and turn the answer back."""
    root = penalty.root
    assert root is not None
    likelihood = replace(likelihood, design=Design(unmix(root.mT, likelihood.design.x)))
    if start is not None:
        start = start.copy()
        likelihood.slopes(start)[:] = likelihood.slopes(start) @ root.mT
    found = newton(likelihood, replace(penalty, root=None), tolerance, tune=tune, start=start)
    likelihood.slopes(found.coefficients)[:] = unmix(root, likelihood.slopes(found.coefficients).mT).mT
    return replace(found, penalty=replace(found.penalty, root=root))


def _step(
    likelihood: Likelihood, penalty: Penalty, hessian: Floats, gradient: Floats, tunes: bool
) -> tuple[Floats, Floats]:
    """The step and, if the penalty `tunes`, each direction's effective number of coefficients."""
    if not tunes:
        return -np.linalg.solve(hessian, gradient[..., None])[..., 0], np.empty(0)
    inverse = np.linalg.inv(hessian)
    return -np.matvec(inverse, gradient), penalty.effective(likelihood, inverse)


def penalised(hessian: Floats, likelihood: Likelihood, ridge: Floats) -> Floats:
    """Add the penalty to each set of slopes."""
    hessian, columns = hessian.copy(), likelihood.design.columns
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
