"""The likelihood of a stack of regressions, and its derivatives by the coefficients.

A problem's coefficients are one vector: an intercept for each score, then each set of slopes.
"""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools, Floats, Ints, of_stack, triangle
from workup.learners.design import Design
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Likelihood:
    design: Design
    y: Floats
    weights: Floats
    kind: Kind
    offset: Floats | None = None
    """(stack or 1, scores or 1, rows), added to the scores."""

    def take(self, members: Ints | Bools) -> "Likelihood":
        offset = None if self.offset is None else of_stack(self.offset, members)
        return Likelihood(self.design.take(members), self.y, self.weights[members], self.kind, offset)

    def null_coefficients(self) -> Floats:
        """The best fit with no predictor."""
        intercepts = self.kind.link(self.kind.baseline(self.y, self.weights))[..., 0]
        return np.pad(intercepts, ((0, 0), (0, self.kind.n_slopes * self.design.columns)))

    def slopes(self, coefficients: Floats) -> Floats:
        """(stack, sets of slopes, columns), as a view."""
        shape = len(coefficients), self.kind.n_slopes, self.design.columns
        return coefficients[:, self.kind.n_scores :].reshape(shape)

    def scores(self, coefficients: Floats) -> Floats:
        return self.change(coefficients) if self.offset is None else self.change(coefficients) + self.offset

    def change(self, coefficients: Floats) -> Floats:
        """What these coefficients add to the scores."""
        return self.design.times(self.slopes(coefficients)) + coefficients[:, : self.kind.n_scores, None]

    def loss(self, scores: Floats) -> Floats:
        return np.vecdot(self.kind.loss(scores, self.y), self.weights)

    def dispersion(self, coefficients: Floats, left: Floats, fewest: Floats | float) -> Floats:
        """With `left` degrees of freedom. A fit that leaves under `fewest` has all but passed through its
        patients, so the rest are made up with errors as large as those of knowing nothing."""
        made_up = np.maximum(fewest - np.maximum(left, 0), 0)

        def loss() -> Floats:
            return (
                self.loss(self.scores(coefficients)) + made_up * self.kind.unit(self.y, self.weights) ** 2 / 2
            )

        return self.kind.dispersion(loss, np.maximum(left, fewest))

    def gradient(self, by_score: Floats) -> Floats:
        """Sum the rows' derivatives by their scores into derivatives by the coefficients."""
        weighted = by_score * self.weights[:, None]
        by_slope = self.design.cross(self.kind.per_slope(weighted, 1))
        return np.concatenate([weighted.sum(-1), by_slope.reshape(len(weighted), -1)], axis=1)

    def hessian(self, by_scores: Floats) -> Floats:
        """The same for second derivatives, which are (stack, scores, scores, rows)."""
        m, q, d = self.kind.n_scores, self.kind.n_slopes, self.design.columns
        stack, rows = self.weights.shape
        weighted = by_scores * self.weights[:, None, None]
        mixed = self.kind.per_slope(weighted, 2)
        inner = self.kind.per_slope(mixed, 1)
        hessian = np.empty((stack, m + q * d, m + q * d), weighted.dtype)
        hessian[:, :m, :m] = weighted.sum(-1)
        hessian[:, :m, m:] = self.design.cross(mixed.reshape(stack, m * q, rows)).reshape(stack, m, q * d)
        hessian[:, m:, :m] = hessian[:, :m, m:].mT
        if q == 1:
            hessian[:, m:, m:] = self.design.gram(inner[:, 0])[:, 0]
        else:
            first, second, place = triangle(q)
            grams = self.design.gram(inner[:, first, second])[:, place]
            hessian[:, m:, m:] = grams.swapaxes(2, 3).reshape(stack, q * d, q * d)
        return hessian

    def score_covariance(self, covariance: Floats) -> Floats:
        """The covariance of each row's scores, given that of the coefficients."""
        m, q, d = self.kind.n_scores, self.kind.n_slopes, self.design.columns
        stack = len(covariance)
        mixed = self.design.times(covariance[:, :m, m:].reshape(stack, m * q, d)).reshape(stack, m, q, -1)
        inner = covariance[:, m:, m:].reshape(stack, q, d, q, d).swapaxes(2, 3).reshape(stack, q * q, d, d)
        quadratic = self.design.quadratic(inner).reshape(stack, q, q, -1)
        return covariance[:, :m, :m, None] + mixed + mixed.swapaxes(1, 2) + quadratic
