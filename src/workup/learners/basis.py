"""The columns that a regression is solved in, and the way back to the user's units."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import BLOCK, Floats
from workup.features.layout import Layout
from workup.learners.design import Design
from workup.learners.likelihood import Likelihood
from workup.learners.linear import Linear, Posterior
from workup.learners.newton import Solution, penalised
from workup.learners.penalty import fewest_left
from workup.learners.problems import Problems
from workup.learners.scaling import Scaling, centre_and_scale
from workup.learners.splines import Splines
from workup.stats.moments import weighted_sum


@dataclass(frozen=True)
class Basis:
    """The solver's columns are (column - origin) / unit, which only guards against rounding.

    So a stack can share them although each problem has its own scaling, which enters through the penalty.
    """

    likelihood: Likelihood
    splines: Splines
    origin: Floats
    unit: Floats
    """Each (stack or 1, columns)."""
    centre: Floats
    scale: Floats
    """Each (stack, columns): the scaling that the user asked for, in the solver's units."""
    root: Floats
    groups: Floats
    variables: Floats
    """What a penalty measures; see `Penalty` and `Tuning`."""

    @classmethod
    def build(cls, problems: Problems, scaling: Scaling, knots: int) -> "Basis":
        splines = Splines.place(problems, knots)
        straight, added = problems.x.shape[1], splines.columns.size * splines.terms
        problems = splines.expand_problems(problems)
        origin, sd = (moment[: len(problems.x)] for moment in problems.moments)
        unit = np.where(sd > 0, sd, np.maximum(np.abs(origin), 1))
        if problems.x.size > 100 * BLOCK and (np.abs(origin) <= 30 * sd).all():
            # Rounding is no danger here, and a copy of so large a table is dear.
            x, origin, unit = problems.x, np.zeros_like(origin), np.ones_like(unit)
        else:
            x = problems.x - origin[..., None]
            x /= unit[..., None]
        likelihood = Likelihood(Design(x), problems.y, problems.weights, problems.kind)
        centre, scale = centre_and_scale(problems, scaling, kept=False)
        centre, scale = (centre - origin) / unit, scale / unit
        root = _level_contrasts(problems.layout) * scale[:, None, :]
        if added:
            _penalise_curvature(root, splines, likelihood, unit)
        curved = np.arange(straight + added) >= straight
        groups = np.stack([~curved, curved][: 1 + bool(added)], 1).astype(float)
        sets = 2 * problems.layout.variable + curved
        return cls(
            likelihood,
            splines,
            origin,
            unit,
            centre,
            scale,
            root,
            groups,
            (sets[:, None] == np.unique(sets)) * 1.0,
        )

    def in_own_units(self, coefficients: Floats) -> Linear:
        slopes = self.likelihood.slopes(coefficients) / self.unit[:, None]
        intercepts = coefficients[:, : self.likelihood.kind.n_scores] - np.matvec(slopes, self.origin)
        return Linear(self.splines, intercepts, slopes)

    def posterior(self, problems: Problems, solution: Solution, is_penalised: bool) -> Posterior:
        """The inverse Hessian of one fit, allowing for patients who have several rows."""
        likelihood, kind = self.likelihood, problems.kind
        scores = likelihood.scores(solution.coefficients)
        first, second = kind.derivatives(scores, problems.y)
        hessian = likelihood.hessian(second)
        inverse = np.linalg.inv(penalised(hessian, likelihood, solution.penalty.matrix()))[0]
        repeated = float(problems.rows_per_patient[0])
        left = problems.weights.sum(-1) - np.vdot(inverse, hessian) * (repeated if is_penalised else 1)
        fewest = float(fewest_left(problems.weights)[0]) if is_penalised else 0.999
        dispersion = float(likelihood.dispersion(solution.coefficients, left, fewest)[0])
        if is_penalised:
            covariance = inverse * dispersion * repeated
        elif repeated > 1:
            covariance = inverse @ _between_patients(likelihood, first[0], problems) @ inverse
        elif solution.penalty.matrix().any():
            covariance = inverse @ hessian[0] @ inverse * dispersion
        else:
            covariance = inverse * dispersion
        unit = np.concatenate([np.ones(kind.n_scores), np.tile(self.unit[0], kind.n_slopes)])
        residual = 0.0 if kind.n_levels else dispersion
        freedom = max(float(left[0]), fewest * is_penalised) / repeated
        return Posterior(self.splines, self.origin[0], covariance / np.outer(unit, unit), residual, freedom)


def _level_contrasts(layout: Layout) -> Floats:
    """Measure a variable's levels from their own average, so that the choice of reference does not matter.

    This is the root of I - 11'/levels over each variable's indicators, scaled to leave a lone one unchanged.
    """
    family = layout.siblings & layout.indicator
    others = np.maximum(family.sum(1), 1)
    root = np.eye(len(family)) - family * (1 - 1 / np.sqrt(others + 1)) / others
    return root * np.where(layout.indicator, np.sqrt(2), 1)


def _penalise_curvature(root: Floats, splines: Splines, likelihood: Likelihood, unit: Floats) -> None:
    """Rewrite `root` so that a curved column's row measures its overall trend, and its terms' rows its bends.

    The bends are scaled so that, at equal strength, they would vary as much over the patients as the trend.
    """
    x, shares = likelihood.design.x, likelihood.weights / likelihood.weights.sum(-1, keepdims=True)
    first = x.shape[1] - splines.columns.size * splines.terms
    for index, (column, roughness) in enumerate(
        zip(splines.columns, splines.roughness().swapaxes(0, 1), strict=True)
    ):
        terms = slice(first + index * splines.terms, first + (index + 1) * splines.terms)
        used = splines.used[:, index]
        block = np.concatenate([x[:, column, None], x[:, terms]], 1)
        block = block - weighted_sum(block, shares)[..., None]
        covariance = ((block * shares[:, None]) @ block.mT)[used]
        trend = covariance[:, :1, 1:] / covariance[:, :1, :1]
        bends = covariance[:, 1:, 1:] - covariance[:, 1:, :1] @ trend
        roughness = roughness[used] / (unit[used, terms, None] * unit[used, None, terms])
        size = np.trace(np.linalg.solve(roughness, bends), axis1=1, axis2=2)[:, None, None]
        root[used, column, terms] = trend[:, 0] * root[used, column, column, None]
        root[used, terms, terms] = np.linalg.cholesky(roughness * size).mT


def _between_patients(likelihood: Likelihood, first: Floats, problems: Problems) -> Floats:
    """The middle of the cluster sandwich: the covariance of the gradient, with each patient as one term."""
    per_row = [*first]
    per_row += [
        by_slope * column
        for by_slope in problems.kind.per_slope(first, 0)
        for column in likelihood.design.x[0]
    ]
    totals = np.stack([np.bincount(problems.patients, row * problems.weights[0]) for row in per_row])
    count = totals.shape[1]
    return totals @ totals.T * count / max(count - 1, 1)
