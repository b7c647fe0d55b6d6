"""One regression from several imputations, by Rubin's rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from workup.arrays import Floats, blocks
from workup.learners.learner import Fit
from workup.learners.linear import Linear
from workup.learners.problems import Problems
from workup.model.procedure import Procedure
from workup.progress import counted
from workup.stats.splits import bootstrap_counts

_FEWEST, _USUAL = 5, 20
_AFFORDABLE = 2e7
"""Numbers in all the imputations of a fit that publishes no standard errors."""


def imputations_for(procedure: Procedure, exact: bool) -> int:
    """For standard errors, one for each per cent of incomplete rows, and at least 20. None if nothing is missing."""
    share = float(procedure.incomplete.mean())
    if not share:
        return 0
    if exact:
        return max(_USUAL, round(100 * share))
    return int(np.clip(_AFFORDABLE // (procedure.x.size * max(len(procedure.x) / 20, 1)), _FEWEST, _USUAL))


def imputed_problems(procedure: Procedure, problems: Problems, count: int, exact: bool) -> Iterator[Problems]:
    """The one problem, with its gaps drawn anew each time.

    For `exact` standard errors, each imputation comes from a joint distribution that was fitted to a bootstrap sample,
    which carries the uncertainty of that distribution, as Rubin's rules need. Otherwise all come from the one.
    """
    seed = int(problems.seeds[0])
    members = problems.y == np.arange(problems.kind.n_levels)[:, None]
    everyone = None if exact else procedure.imputer(problems.weights)
    for some in counted("Imputing", blocks(count, problems.x.size, 2_000_000)):
        seeds = seed + 1 + np.arange(some.start, some.stop)
        if everyone:
            completed = [everyone.impute(one[None])[0] for one in seeds]
        else:
            weights = bootstrap_counts(problems.patients, seed, some)
            # A rare level that was not drawn would have no distribution to impute its patients from.
            weights = weights + (weights @ members.T == 0) @ members
            completed = list(procedure.imputer(weights, exact=True).impute(seeds))
        yield from (replace(problems, x=x[None], measured=~np.isnan(procedure.x)) for x in completed)


def inflation_for(problems: Problems) -> float:
    """Imputations from one distribution vary too little, by about the share of a column that was measured."""
    assert problems.measured is not None
    shares = problems.measured.mean(-1)
    return 1 / max(float(np.average(shares, weights=1 + 1e-9 - shares)), 0.25)


def pooled(fits: Sequence[Fit], inflation: float = 1.0) -> Fit:
    """The mean coefficients, with covariance W + (1 + 1/m) B: the m fits' mean own, and that between them.

    B is multiplied by `inflation`, where the imputations all came from one distribution.
    """
    first, vectors = fits[0], np.stack([coefficients_of(fit) for fit in fits])
    assert isinstance(first.predictor, Linear)
    intercepts, slopes = np.split(vectors.mean(0), [first.predictor.intercepts.size])
    linear = replace(
        first.predictor, intercepts=intercepts[None], slopes=slopes.reshape(first.predictor.slopes.shape)
    )
    posterior = first.posterior
    if posterior:
        move = np.linalg.inv(_to_zero(first))
        within = np.mean([covariance_of(fit) for fit in fits], 0)
        total = within + (1 + 1 / len(fits)) * inflation * np.cov(vectors.T)
        residual = float(np.mean([fit.posterior.residual_variance for fit in fits if fit.posterior]))
        posterior = replace(posterior, covariance=move @ total @ move.T, residual_variance=residual)
    record = {name: np.mean([fit.record[name] for fit in fits], 0) for name in first.record}
    return Fit(linear, np.any([fit.failed for fit in fits], 0), record, posterior)


def coefficients_of(fit: Fit) -> Floats:
    assert isinstance(fit.predictor, Linear)
    return np.append(fit.predictor.intercepts, fit.predictor.slopes)


def covariance_of(fit: Fit) -> Floats:
    """Of those coefficients."""
    assert fit.posterior
    move = _to_zero(fit)
    return move @ fit.posterior.covariance @ move.T


def _to_zero(fit: Fit) -> Floats:
    """The matrix that moves the intercepts from the posterior's origin to where every column is 0."""
    assert isinstance(fit.predictor, Linear) and fit.posterior
    scores, sets = fit.predictor.intercepts.shape[1], fit.predictor.slopes.shape[1]
    move = np.eye(len(fit.posterior.covariance))
    move[:scores, scores:] = -np.kron(np.eye(sets), fit.posterior.origin)
    return move
