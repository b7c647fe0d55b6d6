"""Learning what a model's intervals need."""

from dataclasses import replace

import numpy as np

from workup.learners.auto import additive_model
from workup.learners.learner import Fit
from workup.learners.linear import Linear, Posterior
from workup.learners.problems import Problems
from workup.learners.warp import Warp
from workup.model.intervals import Uncertainty
from workup.model.pooling import imputed_problems, pooled
from workup.model.procedure import Procedure
from workup.model.residuals import Residuals

_IMPUTATIONS = 6


def uncertainty_of(procedure: Procedure, problems: Problems, fit: Fit) -> Uncertainty | None:
    """For the final fit to these problems. None where several probabilities are predicted."""
    if problems.kind.n_scores > 1:
        return None
    if problems.kind.n_levels:
        return Uncertainty(fit.posterior, _reference(procedure, problems))
    posterior = fit.posterior or _borrowed_for_quantity(procedure, problems, fit)
    return Uncertainty(posterior, residuals=_residuals(problems, fit, posterior))


def _reference(procedure: Procedure, problems: Problems) -> Posterior:
    warp, each = Warp.fit(problems), [problems]
    if procedure.incomplete.any():
        each = list(imputed_problems(procedure, problems, _IMPUTATIONS, False))
    fits = [additive_model(problems).fit(replace(one, x=warp.apply(one.x)), final=True) for one in each]
    additive = pooled(fits) if len(fits) > 1 else fits[0]
    assert additive.posterior and isinstance(additive.predictor, Linear)
    return replace(additive.posterior, warp=warp, mean=additive.predictor)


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


def _residuals(problems: Problems, fit: Fit, posterior: Posterior) -> Residuals | None:
    """From held-out predictions; or, for a regression, from its own with allowance for its degrees of freedom."""
    if fit.held_out is not None:
        scored = ~np.isnan(fit.held_out[0, 0])
        return Residuals.fit(fit.held_out[0, 0, scored], problems.y[scored])
    predicted = fit.predictor.scores(problems.x, problems.kind)[0, 0]
    apparent = max(float(np.mean(np.square(problems.y - predicted))), 1e-300)
    return Residuals.fit(predicted, problems.y, max(posterior.residual_variance / apparent, 1) ** 0.5)
