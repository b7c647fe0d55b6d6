"""Fitting the model that is delivered: the procedure, once, on every patient."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.findings import Finding
from workup.learners.linear import Linear, Posterior
from workup.learners.regression import Regression
from workup.model.coefficients import Coefficient, coefficient_table, imputations_for
from workup.model.identifiability import examine
from workup.model.procedure import ModelStack, Procedure


@dataclass(frozen=True)
class Development:
    models: ModelStack
    """A stack of one."""
    posterior: Posterior | None
    record: dict[str, Floats]
    coefficients: tuple[Coefficient, ...]
    imputations: int
    """Behind the coefficients' standard errors."""
    knots: dict[str, list[float]]
    findings: tuple[Finding, ...]


def develop(procedure: Procedure, seed: int) -> Development:
    cohort, learner = procedure.cohort, procedure.learner
    joint, problems = procedure.pose(np.ones((1, len(cohort.y))), np.array([seed]), final=True)
    fit = learner.fit(problems, final=True)
    if fit.failed[0]:
        raise WorkupError(learner.failure)
    findings = _missing_values(procedure)
    coefficients: tuple[Coefficient, ...] = ()
    imputations, knots = 0, {}
    if isinstance(learner, Regression) and isinstance(fit.predictor, Linear):
        splines = fit.predictor.splines
        faults, aliased = examine(problems, splines, learner, cohort.variables)
        findings += faults
        wald = learner.penalty == 0 and learner.solver == "newton"
        coefficients = coefficient_table(procedure, problems, fit, wald, aliased)
        imputations = imputations_for(procedure) if wald else 0
        curved = (cohort.variables[index].name for index in problems.layout.variable[splines.columns])
        knots = dict(zip(curved, splines.knots[0].tolist(), strict=True))
    record = {name: values[0] for name, values in fit.record.items()}
    models = ModelStack(joint, fit.predictor)
    return Development(models, fit.posterior, record, coefficients, imputations, knots, tuple(findings))


def _missing_values(procedure: Procedure) -> list[Finding]:
    cohort, count = procedure.cohort, int(procedure.incomplete.sum())
    if not count:
        return []
    gaps = np.isnan(cohort.values.sum(-1))
    filling = {"mean": "its expected value", "draw": "a random draw"}[procedure.impute]
    message = (
        f"{count:,} of {len(cohort.y):,} rows lack a value, and all were kept. In fitting, a gap was filled "
        f"with {filling} given the patient's other values; predictions average over what it could be."
    )
    names = tuple(variable.name for variable, lacking in zip(cohort.variables, gaps, strict=True) if lacking)
    return [Finding("missing-values", names, message)]
