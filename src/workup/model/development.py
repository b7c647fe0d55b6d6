"""Fitting the model that is delivered: the procedure, once, on every patient."""

from dataclasses import dataclass, replace

import numpy as np

from workup.errors import WorkupError
from workup.findings import Finding
from workup.learners.informed.prior import WithRules
from workup.learners.informed.score import Informed
from workup.learners.linear import Discriminants, Linear, Posterior
from workup.learners.regression import Regression
from workup.learners.uncertainty import borrowed_posterior
from workup.model.coefficients import (
    Coefficient,
    coefficient_table,
    discriminant_table,
    imputations_for,
    rule_score_terms,
)
from workup.model.filling import Filling, compare_filling, gaps_finding
from workup.model.identifiability import examine
from workup.model.joint import MANY_GAPS, has_many_gaps
from workup.model.procedure import ModelStack, Procedure

# The factors through which such gaps are filled would blur each predictor's own link with the outcome.
_TOO_MANY_GAPS = (
    f"The coefficients have no intervals or p-values: most rows lack over {MANY_GAPS} terms (a column has one for "
    "each level), which is too many for multiple imputation. To get them, --ignore the columns most often missing."
)


@dataclass(frozen=True)
class Development:
    models: ModelStack
    """A stack of one."""
    posterior: Posterior | None
    """Where one number is predicted."""
    record: dict[str, list[float]]
    coefficients: tuple[Coefficient, ...]
    imputations: int
    """Behind the coefficients' standard errors."""
    knots: dict[str, list[float]]
    filling: tuple[Filling, ...]
    findings: tuple[Finding, ...]
    farthest: float
    """The squared Mahalanobis distance beyond which a patient is unlike the others."""


def develop(procedure: Procedure, seed: int) -> Development:
    cohort, learner = procedure.cohort, procedure.learner
    joint, problems = procedure.pose(np.ones((1, len(cohort.y))), np.array([seed]), final=True)
    fit = learner.fit(problems, final=True)
    if fit.failed[0]:
        raise WorkupError(learner.failure)
    findings = gaps_finding(procedure, drawn=problems.means is not None)
    coefficients: tuple[Coefficient, ...] = ()
    imputations, knots, posterior = 0, {}, None
    if isinstance(fit.predictor, Linear):
        # Coefficients of settings that were chosen from the data would need wider intervals than Wald's.
        wald = isinstance(learner, Regression) and learner.penalty == 0 and learner.solver == "newton"
        if wald and has_many_gaps(np.isnan(procedure.x)):
            wald, findings = False, [*findings, Finding("no-standard-errors", (), _TOO_MANY_GAPS)]
        splines = fit.predictor.splines
        faults, aliased = examine(problems, splines, "penalty" in fit.record, cohort.variables)
        findings += faults
        coefficients = coefficient_table(procedure, problems, fit, wald, aliased)
        imputations = imputations_for(procedure) if wald else 0
        curved = (cohort.variables[index].name for index in problems.layout.variable[splines.columns])
        knots = dict(zip(curved, splines.knots[0].tolist(), strict=True))
    elif isinstance(fit.predictor, Informed) and isinstance(learner, WithRules):
        plain = replace(fit, predictor=fit.predictor.linear)
        coefficients = coefficient_table(procedure, problems, plain, False, np.zeros(0, bool))
        coefficients += rule_score_terms(procedure, fit.predictor.trust[0])
    elif isinstance(fit.predictor, Discriminants):
        coefficients = discriminant_table(procedure, fit.predictor)
    if procedure.kind.n_scores == 1:
        posterior = fit.posterior or borrowed_posterior(problems, fit)
    record = {name: np.ravel(values[0]).tolist() for name, values in fit.record.items() if name != "firth"}
    filling = compare_filling(procedure, problems.x[0])
    models = ModelStack(joint, fit.predictor, procedure.shift(problems.weights))
    assert joint is not None
    farthest = joint.farthest(procedure.x, problems.layout, cohort.n_patients)
    return Development(
        models, posterior, record, coefficients, imputations, knots, filling, tuple(findings), farthest
    )
