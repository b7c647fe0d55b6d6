"""A dependence in which the columns are related only through a few hidden factors.

Conditioning a full normal distribution costs the cube of a row's gaps. Here it costs the cube of the factors, so
time grows in step with the columns. What is lost is the likeness of columns that go with few others.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Bools, Floats, Stored, triangle
from workup.features.layout import Layout
from workup.missing.draws import Margins, Normals, against_the_ends, for_rows, level_bounds

FACTORS = 24
_STEPS = 3


@dataclass(frozen=True)
class Factors:
    """A standardised column is loadings . factors + noise, where the factors are standard normal."""

    loadings: Stored
    """(stack, factors, columns)"""
    noise: Stored
    """(stack, columns): its variance."""
    form: Literal["factors"] = "factors"

    @classmethod
    def fit(cls, z: Floats, weights: Floats) -> tuple[Floats, "Factors"]:
        """The (stack, columns) means and the factors, by EM, of standardised (stack, columns, rows).

        The loadings are shrunk as if there were a row more for each factor, in which the columns are unrelated.
        """
        known, z = ~np.isnan(z), np.nan_to_num(z)
        counted = known * weights[:, None]
        rows, weighted = counted.sum(-1), z * weights[:, None]
        mean, factors = np.zeros(rows.shape), cls._principal(z, weights, rows)
        prior = np.diag([1.0] + [FACTORS] * FACTORS)
        for _ in range(_STEPS):
            given = factors.given(~known)
            expected = given.expected_factors(((z - mean[..., None]) * known)[..., None])[..., 0]
            terms = np.concatenate([np.ones_like(expected[..., :1]), expected], -1)
            squares = terms[..., None] * terms[..., None, :]
            squares[..., 1:, 1:] += given.covariance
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

    @cached_property
    def precision(self) -> Floats:
        """(stack, columns, columns), by Woodbury's identity."""
        weighted = self.loadings / self.noise[:, None]
        shared = weighted.mT @ np.linalg.solve(np.eye(FACTORS) + weighted @ self.loadings.mT, weighted)
        return np.eye(self.noise.shape[1]) / self.noise[:, None] - shared

    def without_last(self) -> "Factors":
        """The margin of the other columns."""
        return Factors(self.loadings[..., :-1], self.noise[:, :-1])

    def given(self, unknown: Bools) -> "FactorsGiven":
        """For a (stack, columns, rows) mask."""
        information = ((~unknown / self.noise[..., None]).mT @ self._pairs.mT)[..., triangle(FACTORS)[2]]
        return FactorsGiven(self, unknown, np.linalg.inv(information + np.eye(FACTORS)))

    def variance(self, covariance: Floats) -> Floats:
        """(stack, columns, rows): of each column, where the rows' factors have these covariances."""
        first, second, _ = triangle(FACTORS)
        return (
            self._pairs.mT @ (covariance[..., first, second] * (1 + (first != second))).mT
            + self.noise[..., None]
        )


@dataclass(frozen=True)
class FactorsGiven:
    """The distribution of some rows' unknown columns, given their known ones."""

    factors: Factors
    unknown: Bools
    covariance: Floats
    """(stack, rows, factors, factors)"""

    def expected_factors(self, z: Floats) -> Floats:
        """(stack, rows, factors, k), from (stack, columns, rows, k) residuals in which the unknown are 0."""
        weighted = self.factors.loadings / self.factors.noise[:, None]
        pull = (weighted @ z.reshape(*z.shape[:2], -1)).reshape(len(z), FACTORS, *z.shape[2:])
        return self.covariance @ pull.swapaxes(1, 2)

    def fill(self, z: Floats) -> Floats:
        """The same residuals, with the unknown at their means."""
        return np.where(self.unknown[..., None], self._columns(self.expected_factors(z)), z)

    def draw(
        self, expected: Floats, margins: Margins, layout: Layout, count: int, normals: Normals
    ) -> Floats:
        """(stack, columns, rows, k x count): `count` draws around each of (stack, columns, rows, k) means.

        Each value is a function of one normal number, and the factors tie those numbers together.
        """
        (stack, columns, rows, _), signs = expected.shape, np.flatnonzero(layout.indicator)
        first, unknown = layout.siblings[signs].argmax(1), self.unknown[..., None]
        least, greatest, scale = (
            one[..., None, None] for one in (margins.least, margins.greatest, margins.scale)
        )
        filled, sd = (
            np.clip(expected, least, greatest),
            np.sqrt(self.factors.variance(self.covariance))[..., None],
        )
        normal = for_rows(normals, stack, rows, FACTORS + columns)
        z = self._columns(np.linalg.cholesky(self.covariance) @ normal[:, :, :FACTORS])
        z += np.sqrt(self.factors.noise)[..., None, None] * normal[:, :, FACTORS:].swapaxes(1, 2)
        z = z.reshape(*expected.shape, count)
        lower, upper = level_bounds(filled[:, signs], layout.siblings[signs][:, signs]) * sd[:, first]
        shared = z[:, first]
        middle, width = filled, sd * scale
        if margins.bounded:
            middle, width = against_the_ends(middle, width, least, greatest)
        z *= (width / sd * unknown)[..., None]
        z += np.where(unknown, middle, expected)[..., None]
        levels = (lower[..., None] <= shared) & (shared < upper[..., None])
        z[:, signs] = np.where(unknown[:, signs, ..., None], levels, z[:, signs])
        if margins.bounded:
            z = np.where(unknown[..., None], np.clip(z, least[..., None], greatest[..., None]), z)
        return z.reshape(stack, columns, rows, -1)

    def _columns(self, factors: Floats) -> Floats:
        """(stack, rows, factors, k) -> (stack, columns, rows, k)"""
        stack, rows, _, k = factors.shape
        flat = factors.swapaxes(1, 2).reshape(stack, FACTORS, -1)
        return (self.factors.loadings.mT @ flat).reshape(stack, -1, rows, k)
