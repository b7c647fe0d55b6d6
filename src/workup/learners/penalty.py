"""Quadratic penalties on slopes, and choosing their strength from the data."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.learners.likelihood import Likelihood

PRIOR_SIZES = np.array([0.25, 0.15])
"""Tuning acts as if each group had one more coefficient, this large: slopes, then curvature. That keeps the
strength finite when there is no signal, and above zero when the outcomes can be separated."""

TAILS = 3.0
"""The degrees of freedom of the Student's t by which an adaptive penalty lets a few effects be large."""

SINGULAR = 1e-11
"""An eigenvalue of the columns' correlation matrix below this is rounding error."""


@dataclass(frozen=True)
class Penalty:
    """Half the sum over the rows r of `root` of strength[group of r] x (r . slopes)^2."""

    root: Floats | None
    """(stack, penalised directions, columns); None where each column is itself a direction."""
    groups: Floats
    """(penalised directions, groups): 1 where a direction is in a group."""
    strength: Floats
    """(stack, groups)"""
    relative: Floats
    """(stack, penalised directions): a further factor, which is 1 unless the penalty adapts to each variable."""

    @classmethod
    def even(cls, root: Floats, groups: Floats, strength: Floats | float) -> "Penalty":
        return cls(root, groups, np.ones((len(root), groups.shape[1])) * strength, np.ones(root.shape[:2]))

    @property
    def precision(self) -> Floats:
        return self.strength @ self.groups.T * self.relative

    def take(self, members: Ints | Bools) -> "Penalty":
        root = None if self.root is None else self.root[members]
        return Penalty(root, self.groups, self.strength[members], self.relative[members])

    def matrix(self) -> Floats:
        if self.root is not None:
            return self.root.mT @ (self.root * self.precision[..., None])
        matrix = np.zeros((*self.relative.shape, self.relative.shape[1]))
        np.einsum("sii->si", matrix)[:] = self.precision
        return matrix

    def effective(self, likelihood: Likelihood, inverse: Floats) -> Floats:
        """Each direction's effective number of coefficients, given the inverse of the penalised Hessian."""
        m, q, d = likelihood.kind.n_scores, likelihood.kind.n_slopes, likelihood.design.columns
        covariance = np.einsum("sqiqj->sij", inverse[:, m:, m:].reshape(-1, q, d, q, d))
        variance = (
            np.einsum("sii->si", covariance)
            if self.root is None
            else np.vecdot(self.root @ covariance, self.root)
        )
        return np.maximum(q - self.precision * variance, 0)


@dataclass(frozen=True)
class Tuning:
    overcount: Floats
    variables: Floats | None
    """For an adaptive penalty, (penalised directions, sets): the directions that grow or shrink together."""

    def step(
        self, penalty: Penalty, likelihood: Likelihood, coefficients: Floats, effective: Floats, members: Ints
    ) -> Penalty:
        """Move toward the penalty of greatest marginal likelihood, by MacKay's update.

        A group's prior variance becomes its sum of squared coefficients over its `effective` number of
        coefficients.
        """
        kind, weights, repeated = likelihood.kind, likelihood.weights, self.overcount[members]
        root, groups, relative = penalty.root, penalty.groups, penalty.relative
        slopes = likelihood.slopes(coefficients)
        squares = np.square(slopes if root is None else slopes @ root.mT).sum(1)
        left = weights.sum(-1) - (effective.sum(-1) + kind.n_scores) * repeated
        dispersion = likelihood.dispersion(coefficients, left, fewest_left(weights))
        prior = np.square(PRIOR_SIZES[: groups.shape[1]] * kind.unit(likelihood.y, weights)[:, None])
        variance = ((squares * relative) @ groups + prior) / (effective @ groups + 1)
        if (sets := self.variables) is not None:
            relative = (
                (effective @ sets + TAILS) / (squares / (variance @ groups.T) @ sets + TAILS)
            ) @ sets.T
        return Penalty(root, groups, np.maximum((dispersion * repeated)[:, None] / variance, 1e-8), relative)


def fewest_left(weights: Floats) -> Floats:
    """The degrees of freedom below which a penalised fit's residuals are not to be believed."""
    return np.minimum(weights.sum(-1) / 4, 8)


def null_space(likelihood: Likelihood) -> tuple[Floats, Floats]:
    """The changes of slopes that change no fitted value, and the columns' SDs (1 for a constant).

    The first is (stack, columns, columns): orthonormal rows in units of those SDs, padded with zero rows.
    """
    design, shares = likelihood.design, likelihood.weights / likelihood.weights.sum(-1, keepdims=True)
    mean, second = design.cross(shares[:, None]), design.gram(shares[:, None])[:, 0]
    covariance = second - mean * mean.mT
    variance = np.diagonal(covariance, axis1=1, axis2=2)
    varies = variance > 1e-12 * np.diagonal(second, axis1=1, axis2=2) + 1e-24
    sd = np.sqrt(np.where(varies, variance, 1.0))
    correlation = covariance * ((varies / sd)[:, :, None] * (varies / sd)[:, None, :])
    # A Cholesky factor is twenty times cheaper than eigenvectors, and clears nearly every problem.
    factor = np.linalg.cholesky(correlation + 1e-8 * np.eye(design.columns))
    suspect = np.diagonal(factor, axis1=1, axis2=2).min(-1, initial=1.0) < 1e-2
    values, vectors = np.linalg.eigh(correlation[suspect])
    null = np.zeros_like(correlation)
    null[suspect] = vectors.mT * (values < SINGULAR)[..., None]
    return null, sd


def minimum_norm(likelihood: Likelihood, root: Floats) -> Penalty:
    """A penalty that moves no fitted value, but picks the slopes of least |root . slopes| if several fit."""
    null, sd = null_space(likelihood)
    singular = null.any((1, 2))
    pull = (null[singular] / sd[singular, None]) @ root[singular].mT @ root[singular]
    length = np.linalg.norm(pull / sd[singular, None], axis=-1, keepdims=True)
    null[singular] = pull / np.where(length > 0, length, 1)
    directions = null.any((0, 2))
    strength = likelihood.weights.sum(-1, keepdims=True)
    return Penalty.even(null[:, directions], np.ones((directions.sum(), 1)), strength)
