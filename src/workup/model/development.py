"""Fitting the model that is delivered: the procedure, once, on every patient."""

from dataclasses import dataclass, replace

import numpy as np

from workup.errors import WorkupError
from workup.findings import Finding
from workup.learners.informed.prior import WithRules
from workup.learners.informed.score import Informed
from workup.learners.learner import Fit
from workup.learners.linear import Discriminants, Linear
from workup.learners.problems import Problems
from workup.learners.regression import Regression
from workup.missing.imputation import MANY_GAPS
from workup.model.apart import Apart
from workup.model.coefficients import (
    Coefficient,
    coefficient_table,
    discriminant_table,
    rule_score_terms,
)
from workup.model.filling import Filling, compare_filling, gaps_finding
from workup.model.identifiability import examine
from workup.model.intervals import Uncertainty
from workup.model.pooling import imputations_for, imputed_problems, inflation_for, pooled
from workup.model.population import Population
from workup.model.procedure import Procedure
from workup.model.stack import ModelStack
from workup.model.uncertainty import uncertainty_of

# The factors through which such gaps are filled would blur each predictor's own link with the outcome.
_TOO_MANY_GAPS = (
    f"The coefficients have no intervals or p-values: most rows lack over {MANY_GAPS} terms (a column has one for "
    "each level), which is too many for multiple imputation. To get them, --ignore the columns most often missing."
)


@dataclass(frozen=True)
class Development:
    models: ModelStack
    """A stack of one."""
    uncertainty: Uncertainty | None
    """Where one number is predicted."""
    record: dict[str, list[float]]
    coefficients: tuple[Coefficient, ...]
    imputations: int
    """That the coefficients are the mean of."""
    knots: dict[str, list[float]]
    filling: tuple[Filling, ...]
    findings: tuple[Finding, ...]
    population: Population


def develop(procedure: Procedure, seed: int) -> Development:
    cohort, learner = procedure.cohort, procedure.learner
    joint, problems = procedure.pose(np.ones((1, len(cohort.y))), np.array([seed]), final=True)
    assert joint is not None
    # Coefficients of settings that were chosen from the data would need wider intervals than Wald's.
    wald = isinstance(learner, Regression) and learner.penalty == 0 and learner.solver == "newton"
    too_many_gaps = wald and procedure.has_many_gaps
    wald = wald and not too_many_gaps
    fits = _fits(procedure, problems, wald)
    fit = fits[0]
    if len(fits) > 1:
        fit = pooled(fits, 1.0 if wald else inflation_for(problems))
    if fit.failed[0]:
        raise WorkupError(learner.failure)
    findings = gaps_finding(procedure, len(fits))
    if too_many_gaps:
        findings.append(Finding("no-standard-errors", (), _TOO_MANY_GAPS))
    coefficients: tuple[Coefficient, ...] = ()
    knots = {}
    if isinstance(fit.predictor, Linear):
        splines = fit.predictor.splines
        faults, aliased = examine(problems, splines, "penalty" in fit.record, cohort.variables)
        findings += faults
        coefficients = coefficient_table(procedure, fit, fits if wald else (), aliased)
        curved = (cohort.variables[index].name for index in problems.layout.variable[splines.columns])
        knots = dict(zip(curved, splines.knots[0].tolist(), strict=True))
    elif isinstance(fit.predictor, Informed) and isinstance(learner, WithRules):
        plain = replace(fit, predictor=fit.predictor.linear)
        coefficients = coefficient_table(procedure, plain, (), np.zeros(0, bool))
        coefficients += rule_score_terms(procedure, fit.predictor.trust[0])
    elif isinstance(fit.predictor, Discriminants):
        coefficients = discriminant_table(procedure, fit.predictor)
    weights = procedure.as_population(problems.weights)
    population = Population.of(procedure.x, problems.x[0], weights, joint, cohort.n_patients)
    if apart := Apart.among(cohort.values):
        findings.append(apart.finding(cohort.variables))
    return Development(
        models=procedure.assemble(joint, problems, fit, final=True),
        uncertainty=uncertainty_of(procedure, problems, fit),
        record={name: np.ravel(values[0]).tolist() for name, values in fit.record.items() if name != "firth"},
        coefficients=coefficients,
        imputations=len(fits) if len(fits) > 1 else 0,
        knots=knots,
        filling=compare_filling(procedure, problems.x[0]),
        findings=tuple(findings),
        population=replace(population, apart=apart),
    )


def _fits(procedure: Procedure, problems: Problems, wald: bool) -> list[Fit]:
    """A regression is fitted to several imputations, whose mean is the model. Other learners are fitted to one."""
    learner = procedure.learner
    several = (
        isinstance(learner, Regression)
        and learner.solver == "newton"
        and (wald or not procedure.imputes_means)
    )
    if not several or not procedure.incomplete.any():
        return [learner.fit(problems, final=True)]
    each = imputed_problems(procedure, problems, imputations_for(procedure, wald), wald)
    fits = [learner.fit(one, final=True) for one in each]
    converged = [fit for fit in fits if not fit.failed[0]]
    return converged if 2 * len(converged) > len(fits) else fits
