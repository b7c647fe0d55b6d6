"""The uncertainty of a learner that has no posterior of its own."""

from dataclasses import replace

from workup.learners.learner import Fit
from workup.learners.linear import Linear, Posterior
from workup.learners.problems import Problems
from workup.learners.regression import Regression, Spline
from workup.learners.warp import Warp


def additive_model(problems: Problems) -> Regression:
    """Splines with a penalty for each variable; straight lines where so many terms would take too long."""
    _, columns, rows = problems.x.shape
    terms = (columns + 2 * (~problems.layout.indicator).sum()) * problems.kind.n_slopes
    return Spline(adaptive=True) if terms**2 * max(rows, 3 * terms) < 1e9 else Regression(adaptive=True)


def borrowed_posterior(problems: Problems, fit: Fit) -> Posterior:
    """The posterior of an additive model of the same data.

    A risk's interval then comes from its expected squared error under that posterior: the posterior variance,
    plus the square of its distance from the posterior mean. A quantity's comes from its held-out errors.
    """
    warp = Warp.fit(problems)
    warped = replace(problems, x=warp.apply(problems.x))
    additive = additive_model(problems).fit(warped, final=True)
    assert additive.posterior and isinstance(additive.predictor, Linear)
    if problems.kind.n_levels:
        return replace(additive.posterior, warp=warp, mean=additive.predictor)
    assert fit.held_out_loss is not None
    # Held-out errors include those of estimation. Half the posterior still widens it for a far-out patient.
    posterior, total = replace(additive.posterior, warp=warp), 2 * float(fit.held_out_loss[0])
    share = total / max(posterior.residual_variance, total, 1e-300)
    patients = float(problems.weights.sum() / problems.rows_per_patient[0])
    return replace(
        posterior,
        covariance=posterior.covariance * share / 2,
        residual_variance=total,
        degrees_of_freedom=patients - 1,
    )
