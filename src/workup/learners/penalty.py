"""Quadratic penalties on slopes, and choosing their strength from the data."""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.learners.likelihood import Likelihood

PRIOR_SIZE = 0.25
"""Tuning acts as if each group had one more coefficient, this large. That keeps the strength finite when
there is no signal, and above zero when the outcomes can be separated."""

SINGULAR = 1e-11
"""An eigenvalue of the columns' correlation matrix below this is rounding error."""


@dataclass(frozen=True)
class Penalty:
    """Half the sum over the rows r of `root` of strength[group of r] x (r . slopes)^2."""

    root: Floats
    """(stack, penalised directions, columns)"""
    groups: Floats
    """(penalised directions, groups): 1 where a direction is in a group."""
    strength: Floats
    """(stack, groups)"""

    def take(self, members: Ints | Bools) -> "Penalty":
        return Penalty(self.root[members], self.groups, self.strength[members])

    def matrix(self) -> Floats:
        return self.root.mT @ (self.root * (self.strength @ self.groups.T)[..., None])

    def retuned(
        self, likelihood: Likelihood, coefficients: Floats, inverse: Floats, rows_per_patient: Floats
    ) -> "Penalty":
        """One step toward the strengths of greatest marginal likelihood (MacKay's update).

        A group's prior variance becomes its sum of squared coefficients over its effective number of
        coefficients. `inverse` is that of the penalised Hessian.
        """
        kind, weights = likelihood.kind, likelihood.weights
        m, q, d = kind.n_scores, kind.n_slopes, likelihood.design.columns
        covariance = np.einsum("sqiqj->sij", inverse[:, m:, m:].reshape(-1, q, d, q, d))
        variances = np.vecdot(self.root @ covariance, self.root) @ self.groups
        effective = np.maximum(q * self.groups.sum(0) - self.strength * variances, 0)
        squares = np.square(likelihood.slopes(coefficients) @ self.root.mT).sum(1) @ self.groups
        left = weights.sum(-1) - (effective.sum(-1) + m) * rows_per_patient
        dispersion = kind.dispersion(lambda: likelihood.loss(likelihood.scores(coefficients)), left)
        prior = np.square(PRIOR_SIZE * kind.unit(likelihood.y, weights))[:, None]
        strength = (dispersion * rows_per_patient)[:, None] * (effective + 1) / (squares + prior)
        return replace(self, strength=np.maximum(strength, 1e-8))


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
    return Penalty(null[:, directions], np.ones((directions.sum(), 1)), strength)
