"""Learning what a model's intervals need."""

from dataclasses import replace

import numpy as np

from workup.learners.auto import additive_model
from workup.learners.learner import Fit, Learner
from workup.learners.linear import Posterior
from workup.learners.problems import Problems
from workup.learners.regression import Regression, Spline
from workup.learners.warp import Warp
from workup.model.intervals import Uncertainty
from workup.model.pooling import imputed_problems
from workup.model.procedure import Procedure
from workup.model.reference import Reference, fit_reference
from workup.model.residuals import Residuals, normal_interval_serves

_IMPUTATIONS, _AFFORDABLE = 6, 20_000_000


def uncertainty_of(procedure: Procedure, problems: Problems, fit: Fit) -> Uncertainty | None:
    """For the final fit to these problems. None where several probabilities are predicted."""
    if problems.kind.n_scores > 1:
        return None
    if problems.kind.n_levels:
        reference = _reference(procedure, problems)
        return Uncertainty(None if reference else fit.posterior, reference)
    posterior = fit.posterior or _borrowed_for_quantity(procedure, problems, fit)
    return Uncertainty(posterior, residuals=_residuals(procedure.learner, problems, fit, posterior))


def _reference(procedure: Procedure, problems: Problems) -> Reference | None:
    learner, imputed, plain = procedure.learner, [problems], None
    if procedure.incomplete.any():
        count = min(_IMPUTATIONS, max(_AFFORDABLE // procedure.x.size, 2))
        imputed = list(imputed_problems(procedure, problems, count, False))
    if isinstance(learner, Regression):
        plain = (
            Spline(adaptive=True, knots=learner.knots)
            if isinstance(learner, Spline)
            else Regression(adaptive=True)
        )
    return fit_reference(imputed, plain)


def _borrowed_for_quantity(procedure: Procedure, problems: Problems, fit: Fit) -> Posterior:
    """Held-out errors include those of estimation. Half an additive model's posterior is kept for far-out patients."""
    assert fit.held_out_loss is not None
    warp, total = Warp.fit(problems), 2 * float(fit.held_out_loss[0])
    posterior = (
        additive_model(problems).fit(replace(problems, x=warp.apply(problems.x)), final=True).posterior
    )
    assert posterior is not None
    share = total / max(posterior.residual_variance, total, 1e-300)
    patients = float(problems.weights.sum() / problems.rows_per_patient[0])
    return replace(
        posterior,
        warp=warp,
        covariance=posterior.covariance * share / 2,
        residual_variance=total,
        degrees_of_freedom=patients - 1,
    )


def _residuals(learner: Learner, problems: Problems, fit: Fit, posterior: Posterior) -> Residuals | None:
    """From held-out predictions; or, for a regression, from its own with allowance for its degrees of freedom."""
    if fit.held_out is not None:
        scored = ~np.isnan(fit.held_out[0, 0])
        return Residuals.fit(fit.held_out[0, 0, scored], problems.y[scored])
    predicted = fit.predictor.scores(problems.x, problems.kind)[0, 0]
    # Least squares gives the interval that other programs give, for as long as that does its job.
    least_squares = isinstance(learner, Regression) and learner.penalty == 0
    if least_squares and normal_interval_serves(predicted, problems.y, *posterior.noise):
        return None
    apparent = max(float(np.mean(np.square(problems.y - predicted))), 1e-300)
    return Residuals.fit(predicted, problems.y, max(posterior.residual_variance / apparent, 1) ** 0.5)
