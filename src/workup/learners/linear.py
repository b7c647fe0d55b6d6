"""A fitted regression, and the uncertainty of its coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Floats, Stored
from workup.learners.design import Design
from workup.learners.splines import Splines
from workup.stats.estimate import Z95
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Linear:
    """A stack of regressions in the columns' own units."""

    splines: Splines
    intercepts: Stored
    """(stack, scores)"""
    slopes: Stored
    """(stack, sets of slopes, columns and spline terms)"""
    form: Literal["linear"] = "linear"

    def scores(self, x: Floats) -> Floats:
        return Design(self.splines.expand(x)).times(self.slopes) + self.intercepts[..., None]

    def predict(self, x: Floats, kind: Kind) -> Floats:
        return kind.predict(self.scores(x))


@dataclass(frozen=True)
class Posterior:
    """The normal approximation to the uncertainty of one regression's coefficients."""

    splines: Splines
    origin: Stored
    """The values of the columns at which the intercepts are taken."""
    covariance: Stored
    """Of the intercepts, then each set of slopes."""
    residual_variance: float
    """Of a quantity around its expected value; 0 for other outcomes."""
    degrees_of_freedom: float
    """Left for estimating that variance."""

    @cached_property
    def noise(self) -> tuple[float, float]:
        """The residual variance, and the multiple of an SD that holds 95%."""
        if not self.residual_variance:
            return 0.0, Z95
        from scipy.special import stdtrit

        return self.residual_variance, float(stdtrit(max(self.degrees_of_freedom, 1), 0.975))

    def variance(self, x: Floats, shares: Floats) -> Floats:
        """The variance of a weighted sum of single scores, for each patient.

        `x` is (columns, patients, draws) and `shares` is (patients, draws).
        """
        terms = self.splines.expand(x.reshape(1, len(x), -1)).reshape(-1, *shares.shape)
        total = shares.sum(-1)
        slope = np.concatenate([total[None], np.vecdot(terms, shares) - self.origin[:, None] * total])
        return np.maximum((self.covariance @ slope * slope).sum(0), 0)
