"""`lda`: Fisher's linear discriminant."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.learners.design import Design
from workup.learners.learner import Fit, Learner
from workup.learners.linear import Discriminants
from workup.learners.problems import Problems
from workup.learners.scaling import centre_and_scale
from workup.stats.kinds import Kind


class Discriminant(Learner):
    shrinkage: Annotated[float, Field(ge=0, le=1)] | Literal["tuned"] = "tuned"
    """How far the correlations within levels are pulled toward 0."""

    calibrated = False

    @property
    def flexible(self) -> bool:
        return False

    def describe(self, kind: Kind) -> str:
        return "Fisher's linear discriminant" + ", with shrinkage" * (self.shrinkage != 0)

    def fit(self, problems: Problems, *, final: bool = False) -> Fit:
        kind, weights = problems.kind, problems.weights
        if not kind.n_levels:
            raise WorkupError(
                "A discriminant tells levels apart, and cannot predict a quantity. Choose another model."
            )
        centre, scale = centre_and_scale(problems, "standard")
        z = (problems.x - centre[..., None]) / scale[..., None]
        members = problems.y == np.arange(kind.n_levels)[:, None]
        counts, total = weights @ members.T, weights.sum(-1)[:, None, None]
        means = (members * weights[:, None]) @ z.mT / counts[..., None]
        residuals = z - means.mT @ members
        covariance = Design(residuals).gram(weights[:, None])[:, 0] / np.maximum(total - kind.n_levels, 1)
        # A sign that never varies within a level would be believed absolutely, on the word of a few patients.
        variances = np.diagonal(covariance, axis1=1, axis2=2)
        sd = np.sqrt(np.maximum(variances, 1e-12 if self.shrinkage == 0 else 1 / total[:, 0]))
        correlation = covariance / (sd[:, :, None] * sd[:, None, :])
        if self.shrinkage == "tuned":
            shrinkage = _least_risk(residuals / sd[..., None], correlation, problems)
        else:
            shrinkage = np.full(len(problems), self.shrinkage)
        shrunk = correlation * (1 - shrinkage[:, None, None])
        np.einsum("sii->si", shrunk)[:] = np.where(variances > 1e-12, 1, self.shrinkage != 0)
        slopes = (means / sd[:, None]) @ np.linalg.pinv(shrunk, 1e-11, hermitian=True) / sd[:, None]
        intercepts = np.log(counts / total[:, 0]) - np.vecdot(slopes, means) / 2
        slopes /= scale[:, None]
        fitted = Discriminants(intercepts - np.matvec(slopes, centre), slopes)
        return Fit(fitted, np.zeros(len(problems), bool), {"shrinkage": shrinkage[:, None]})


def _least_risk(residuals: Floats, correlation: Floats, problems: Problems) -> Floats:
    """Schäfer and Strimmer's shrinkage: the correlations' sampling variance over their sum of squares."""
    rows = problems.weights.sum(-1)
    squares = np.square(residuals)
    products = np.vecdot(np.square(squares.sum(1)) - np.square(squares).sum(1), problems.weights) / rows
    size = np.square(correlation).sum((1, 2)) - np.square(np.diagonal(correlation, axis1=1, axis2=2)).sum(-1)
    variance = (products - size) * problems.rows_per_patient / rows
    return np.clip(variance / np.maximum(size, 1e-12), 1e-3, 1)
