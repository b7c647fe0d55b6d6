"""A joint distribution in which the columns are related only through a few hidden factors.

Conditioning a full normal distribution costs the cube of a row's gaps. Here it costs the cube of the factors, so
time grows in step with the columns. What is lost is the likeness of columns that go with few others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workup.arrays import Bools, Floats, Stored
from workup.learners.design import triangle

FACTORS = 24
_STEPS = 3


@dataclass(frozen=True)
class Factors:
    """A standardised column is loadings . factors + noise, where the factors are standard normal."""

    loadings: Stored
    """(stack, factors, columns)"""
    noise: Stored
    """(stack, columns): its variance."""

    @classmethod
    def fit(cls, z: Floats, known: Bools, weights: Floats) -> tuple[Floats, "Factors"]:
        """The (stack, columns) means and the factors, by EM, of (stack, columns, rows) that are 0 where unknown.

        The loadings are shrunk as if there were a row more for each factor, in which the columns are unrelated.
        """
        counted = known * weights[:, None]
        rows, weighted = counted.sum(-1), z * weights[:, None]
        mean, factors = np.zeros(rows.shape), cls._principal(z, weights, rows)
        prior = np.diag([1.0] + [FACTORS] * FACTORS)
        for _ in range(_STEPS):
            expected, covariance = factors.given((z - mean[..., None]) * known, known)
            terms = np.concatenate([np.ones_like(expected[..., :1]), expected], -1)
            squares = terms[..., None] * terms[..., None, :]
            squares[..., 1:, 1:] += covariance
            totals = (counted @ squares.reshape(*terms.shape[:2], -1)).reshape(*rows.shape, *prior.shape)
            products = weighted @ terms
            slopes = np.linalg.solve(totals + prior, products[..., None])[..., 0]
            noise = (np.vecdot(weighted, z) - np.vecdot(slopes, products) + FACTORS) / (rows + FACTORS)
            mean, factors = slopes[..., 0], cls(slopes[..., 1:].mT.copy(), noise)
        return mean, factors

    @classmethod
    def _principal(cls, z: Floats, weights: Floats, rows: Floats) -> "Factors":
        """A start from the leading principal components, found by power iteration."""
        scaled = z * np.sqrt(weights * weights.sum(-1, keepdims=True))[:, None] / (rows + FACTORS)[..., None]
        axes = np.random.default_rng(0).standard_normal((z.shape[1], FACTORS))
        for _ in range(4):
            axes = np.linalg.qr(scaled @ (scaled.mT @ axes)).Q
        # Gaps add to each column's own square, which would pass for a factor's share of it.
        own = np.vecdot(scaled, scaled)[:, None] @ np.square(axes)
        variance = np.maximum(np.square(scaled.mT @ axes).sum(1, keepdims=True) - own, 0.1)
        loadings = (axes * np.sqrt(variance)).mT
        return cls(loadings, np.maximum(1 - np.square(loadings).sum(1), 0.2))

    @cached_property
    def _pairs(self) -> Floats:
        """(stack, pairs of factors, columns): the products of each column's loadings."""
        first, second, _ = triangle(FACTORS)
        return self.loadings[:, first] * self.loadings[:, second]

    def given(self, z: Floats, known: Bools) -> tuple[Floats, Floats]:
        """Each row's factors, given its known columns: the (stack, rows, factors) means, and their covariances."""
        information = ((known / self.noise[..., None]).mT @ self._pairs.mT)[..., triangle(FACTORS)[2]]
        covariance = np.linalg.inv(information + np.eye(FACTORS))
        return np.matvec(covariance, z.mT @ (self.loadings / self.noise[:, None]).mT), covariance

    def variance(self, covariance: Floats) -> Floats:
        """(stack, columns, rows): of each column, where the rows' factors have these covariances."""
        first, second, _ = triangle(FACTORS)
        return (
            self._pairs.mT @ (covariance[..., first, second] * (1 + (first != second))).mT
            + self.noise[..., None]
        )

    def precision(self) -> Floats:
        """(stack, columns, columns), by Woodbury's identity."""
        weighted = self.loadings / self.noise[:, None]
        shared = weighted.mT @ np.linalg.solve(np.eye(FACTORS) + weighted @ self.loadings.mT, weighted)
        return np.eye(self.noise.shape[1]) / self.noise[:, None] - shared
