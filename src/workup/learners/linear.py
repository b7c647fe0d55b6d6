"""A fitted regression, and the uncertainty of its coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Floats, Stored
from workup.learners.design import Design
from workup.learners.revision import Revision
from workup.learners.splines import Splines
from workup.learners.warp import Warp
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

    def scores(self, x: Floats, kind: Kind) -> Floats:
        return Design(self.splines.expand(x)).times(self.slopes) + self.intercepts[..., None]


@dataclass(frozen=True)
class Discriminants:
    """A linear function of the columns for each level. Their softmax is the posterior."""

    intercepts: Stored
    """(stack, levels)"""
    slopes: Stored
    """(stack, levels, columns)"""
    form: Literal["discriminants"] = "discriminants"

    def scores(self, x: Floats, kind: Kind) -> Floats:
        return kind.from_logits(Design(x).times(self.slopes) + self.intercepts[..., None])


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
    warp: Warp | None = None
    """Of a posterior that another learner has borrowed."""
    mean: Linear | None = None
    revisions: tuple[Revision, ...] = ()
    """Only in model files of format 1: a borrowed posterior's mean, and the updates inside the predictor."""

    @cached_property
    def noise(self) -> tuple[float, float]:
        """The residual variance, and the multiple of an SD that holds 95%."""
        if not self.residual_variance:
            return 0.0, Z95
        from scipy.special import stdtrit

        return self.residual_variance, float(stdtrit(max(self.degrees_of_freedom, 1), 0.975))

    def variance(self, x: Floats, scores: Floats, kind: Kind, shares: Floats) -> Floats:
        """The expected squared error of a weighted sum of single scores, for each patient.

        `x` is (columns, patients, draws); `scores` and `shares` are (patients, draws).
        """
        x, scores, total = x.reshape(1, len(x), -1), scores.ravel(), shares.sum(-1)

        def spread(covariance: Floats, terms: Floats, origin: Floats | float = 0.0) -> Floats:
            slope = np.concatenate(
                [total[None], np.vecdot(terms.reshape(-1, *shares.shape), shares) - origin * total]
            )
            return np.maximum((covariance @ slope * slope).sum(0), 0)

        added, stretch = np.zeros(len(shares)), 1.0
        for revision in reversed(self.revisions):
            scores, factor = revision.undo(scores, x[0])
            added += stretch**2 * spread(revision.covariance[0], np.vstack([scores, x[0]]))
            stretch *= factor
        x = self.warp.apply(x) if self.warp else x
        variance = spread(self.covariance, self.splines.expand(x), self.origin[:, None])
        if self.mean:
            variance += np.square(
                np.vecdot((self.mean.scores(x, kind) - scores).reshape(shares.shape), shares)
            )
        return added + stretch**2 * variance
