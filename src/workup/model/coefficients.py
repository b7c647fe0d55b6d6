"""A regression's coefficients as they are published."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools, Floats
from workup.learners.learner import Fit
from workup.learners.linear import Discriminants, Linear
from workup.model.pooling import coefficients_of, covariance_of
from workup.model.procedure import Procedure
from workup.stats.rubin import pool, wald_interval


@dataclass(frozen=True)
class Inference:
    """The Wald estimate of an unpenalised coefficient, pooled over imputations where values are missing."""

    estimate: float
    se: float
    low: float
    high: float
    p: float
    odds_ratio: float | None
    odds_ratio_low: float | None
    odds_ratio_high: float | None


@dataclass(frozen=True)
class Coefficient:
    equation: str
    """Which of several equations the term is in; empty if it is in all."""
    term: str
    variable: str | None
    """None for an intercept."""
    coefficient: float
    """The one that the model predicts with, in the variable's own unit."""
    inference: Inference | None


def coefficient_table(
    procedure: Procedure, fit: Fit, imputed: Sequence[Fit], aliased: Bools
) -> tuple[Coefficient, ...]:
    """`imputed` are the fits that `fit` is the mean of, or just itself; none, if there are to be no standard errors.

    `aliased` marks the terms that the data cannot tell apart, which get no standard error.
    """
    kind, linear = procedure.kind, fit.predictor
    assert isinstance(linear, Linear)
    equations, contrast = kind.contrasts(procedure.cohort.outcome.levels)
    shared = kind.n_slopes < kind.n_scores
    terms = _terms(procedure)
    curved = [terms[column][1] for column in linear.splines.columns]
    # Spline terms are marked with primes, as is usual.
    terms += [(name + "'" * (1 + term), name) for name in curved for term in range(linear.splines.terms)]
    names: list[tuple[str, str, str | None]] = [(equation, "Intercept", None) for equation in equations]
    names += [(equation, *term) for equation in ([""] if shared else equations) for term in terms]
    publish = np.zeros((len(names), len(names)))
    publish[: kind.n_scores, : kind.n_scores] = contrast
    publish[kind.n_scores :, kind.n_scores :] = np.kron(np.eye(1) if shared else contrast, np.eye(len(terms)))
    shift = np.zeros(len(names))
    shift[0] = _shift(procedure)
    inferences: list[Inference | None] = [None] * len(names)
    if imputed:
        freedom = np.inf if kind.n_levels or not fit.posterior else fit.posterior.degrees_of_freedom
        estimates = np.stack([publish @ coefficients_of(one) + shift for one in imputed])
        variances = np.stack([np.vecdot(publish @ covariance_of(one), publish) for one in imputed])
        estimate, se, freedoms = pool(estimates, np.maximum(variances, 0), freedom)
        rows = np.stack([estimate, se, *wald_interval(estimate, se, freedoms)], 1)
        known = np.append(np.full(kind.n_scores, not aliased.any()), np.tile(~aliased, kind.n_slopes))
        for index in np.flatnonzero(known & (freedom >= 0.5)):
            ratios = np.exp(np.minimum(rows[index, [0, 2, 3]], 700)).tolist()
            is_ratio = kind.ratio_name and index >= kind.n_scores
            inferences[index] = Inference(*rows[index].tolist(), *(ratios if is_ratio else [None] * 3))
    return tuple(
        Coefficient(*name, float(value), inference)
        for name, value, inference in zip(
            names, publish @ coefficients_of(fit) + shift, inferences, strict=True
        )
    )


def discriminant_table(procedure: Procedure, functions: Discriminants) -> tuple[Coefficient, ...]:
    terms: list[tuple[str, str | None]] = [("Intercept", None), *_terms(procedure)]
    table = np.hstack([functions.intercepts.T, functions.slopes[0]]).tolist()
    table[-1][0] += _shift(procedure)
    return tuple(
        Coefficient(level, *term, value, None)
        for level, values in zip(procedure.cohort.outcome.levels, table, strict=True)
        for term, value in zip(terms, values, strict=True)
    )


def rule_score_terms(procedure: Procedure, trust: Floats) -> tuple[Coefficient, ...]:
    """The coefficients of the rules' scores, which are in the same contrasts as the equations."""
    equations, contrast = procedure.kind.contrasts(procedure.cohort.outcome.levels)
    if len(trust) == 1:
        return (Coefficient("", "Score of the rules", None, float(trust[0, 0]), None),)
    published = (contrast @ trust @ np.linalg.inv(contrast)).tolist()
    return tuple(
        Coefficient(equation, f"Score of the rules for {other}", None, value, None)
        for equation, values in zip(equations, published, strict=True)
        for other, value in zip(equations, values, strict=True)
    )


def _shift(procedure: Procedure) -> float:
    """What a stated prevalence adds to the event's intercept."""
    return float(procedure.shift(np.ones((1, len(procedure.cohort.y)))).item())


def _terms(procedure: Procedure) -> list[tuple[str, str]]:
    """Each column's name and its variable's."""
    owners = (procedure.cohort.variables[index].name for index in procedure.encoding.layout.variable)
    return list(zip(procedure.encoding.names, owners, strict=True))
