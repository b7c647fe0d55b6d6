"""A joint distribution in which the columns are related only through a few hidden factors.

Conditioning a full normal distribution costs the cube of a row's gaps. Here it costs the cube of the factors, so
time grows in step with the columns. What is lost is the likeness of columns that go with few others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workup.arrays import Bools, Floats, Stored, blocks
from workup.learners.design import triangle
from workup.learners.problems import Layout
from workup.model.draws import Chance, Margins, against_the_ends, for_rows, level_bounds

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
            expected, covariance = factors._given((z - mean[..., None]) * known, known)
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

    @cached_property
    def precision(self) -> Floats:
        """(stack, columns, columns), by Woodbury's identity."""
        weighted = self.loadings / self.noise[:, None]
        shared = weighted.mT @ np.linalg.solve(np.eye(FACTORS) + weighted @ self.loadings.mT, weighted)
        return np.eye(self.noise.shape[1]) / self.noise[:, None] - shared

    def fill(self, margins: Margins, x: Floats) -> Floats:
        return self._conditional(margins, x)[0]

    def draws(
        self, margins: Margins, x: Floats, layout: Layout, runs: list[slice], count: int, chance: Chance
    ) -> Iterator[Floats]:
        """(stack, columns, rows, count) for each run of rows.

        Each value is a function of one normal number, and the factors tie those numbers together.
        """
        (stack, columns), signs = self.noise.shape, np.flatnonzero(layout.indicator)
        first, own_noise = layout.siblings[signs].argmax(1), np.sqrt(self.noise)[..., None, None]
        # All but the draws themselves is worked out for many runs at once.
        for batch in (runs[some] for some in blocks(len(runs), 4, count)):
            start = batch[0].start
            part = x[..., start : batch[-1].stop]
            filled, covariance = self._conditional(margins, part)
            # A known value is its own least and greatest.
            least, greatest = (
                np.where(np.isnan(part), end[..., None], filled) for end in (margins.least, margins.greatest)
            )
            sd, root = np.sqrt(self._variance(covariance)), np.linalg.cholesky(covariance)
            middle, width = against_the_ends(filled, sd * margins.scale[..., None], least, greatest)
            lower, upper = level_bounds(filled[:, signs], layout.siblings[signs][:, signs]) * sd[:, first]
            for rows in batch:
                some, normal = (
                    slice(rows.start - start, rows.stop - start),
                    for_rows(chance, stack, rows, FACTORS + columns),
                )
                moved = (root[:, some] @ normal[:, :, :FACTORS]).swapaxes(1, 2).reshape(stack, FACTORS, -1)
                z, own = (self.loadings.mT @ moved).reshape(stack, columns, -1, count), np.s_[..., some, None]
                z += own_noise * normal[:, :, FACTORS:].swapaxes(1, 2)
                shared = z[:, first]
                z *= width[own] / sd[own]
                z += middle[own]
                z[:, signs] = (lower[own] <= shared) & (shared < upper[own])
                yield np.minimum(np.maximum(z, least[own], out=z), greatest[own], out=z)

    def _conditional(self, margins: Margins, x: Floats) -> tuple[Floats, Floats]:
        """The rows with their gaps at their means, and the covariance of each row's factors."""
        known, (mean, scale, least, greatest) = (
            ~np.isnan(x),
            (one[..., None] for one in vars(margins).values()),
        )
        expected, covariance = self._given(np.where(known, (x - mean) / scale, 0.0), known)
        return np.where(
            known, x, np.clip(mean + scale * (expected @ self.loadings).mT, least, greatest)
        ), covariance

    def _given(self, z: Floats, known: Bools) -> tuple[Floats, Floats]:
        """Each row's factors, given its known columns: the (stack, rows, factors) means, and their covariances."""
        information = ((known / self.noise[..., None]).mT @ self._pairs.mT)[..., triangle(FACTORS)[2]]
        covariance = np.linalg.inv(information + np.eye(FACTORS))
        return np.matvec(covariance, z.mT @ (self.loadings / self.noise[:, None]).mT), covariance

    def _variance(self, covariance: Floats) -> Floats:
        """(stack, columns, rows): of each column, where the rows' factors have these covariances."""
        first, second, _ = triangle(FACTORS)
        return (
            self._pairs.mT @ (covariance[..., first, second] * (1 + (first != second))).mT
            + self.noise[..., None]
        )
