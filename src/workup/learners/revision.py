"""A change to a model's scores that was learned at another hospital."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats, Stored
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Revision:
    """New scores are the old + intercepts + slopes x terms. The terms are the old scores, then the columns."""

    intercepts: Stored
    """(stack, scores)"""
    slopes: Stored
    """(stack, sets of slopes, terms)"""
    covariance: Stored
    """(stack, coefficients, coefficients), of the intercepts and slopes."""

    def apply(self, old: Floats, x: Floats, kind: Kind) -> Floats:
        return kind.tidy(old + self.intercepts[..., None] + self.slopes @ revision_terms(old, x, kind))

    def undo(self, scores: Floats, x: Floats) -> tuple[Floats, float]:
        """For one model with one score: the (rows,) old scores, and the factor by which they were stretched."""
        stretch = float(1 + self.slopes[0, 0, 0]) or 1e-9
        return (scores - self.intercepts[0, 0] - self.slopes[0, 0, 1:] @ x) / stretch, stretch


def revision_terms(old: Floats, x: Floats, kind: Kind) -> Floats:
    return np.concatenate([kind.per_slope(old, 1) * kind.n_slopes / kind.n_scores, x], 1)
