"""The joint distribution of the predictors, by which an unknown value is filled in or averaged over.

It is a multivariate normal over the encoded columns, fitted by EM. The one that a model predicts with has
seen neither the outcome, nor whether values are missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, Stored, blocks
from workup.audit.samples import sample_rows
from workup.learners.problems import Layout
from workup.model.draws import Chance, against_the_ends, even_normals, level_bounds
from workup.model.factors import FACTORS, Factors
from workup.model.gaps import Gaps, find_gaps
from workup.stats.moments import least_and_greatest, mean_and_sd

MOST_ROWS, FACTORED_ROWS = 20_000, 4_000
"""Correlations are learned from about this many rows, evenly spaced. More would change no prediction."""
MANY_GAPS = 40
"""In a row. With more, the factors are several times faster."""


@dataclass(frozen=True)
class Joint:
    """A stack of distributions. Each array is (stack, columns) but the precision."""

    mean: Stored
    scale: Stored
    precision: Stored
    """(stack, columns + 1, columns + 1), of (x - mean) / scale; the spare column is zero."""
    least: Stored
    greatest: Stored
    factors: Factors | None = None
    """Where the distribution was fitted in this form, since its rows lacked many values each."""

    @classmethod
    def fit(
        cls, x: Floats, weights: Floats, layout: Layout, *, prior_rows: float | None = None, steps: int = 8
    ) -> "Joint":
        """`x` is (stack or 1, columns, rows) with NaN for unknown; `weights` is (stack, rows).

        The estimate is shrunk as if there were `prior_rows` more rows in which the variables are unrelated.
        EM starts from there, so stopping after a few `steps` shrinks most what was measured least.
        """
        columns = x.shape[1]
        least, greatest = least_and_greatest(x, weights)
        gaps = bool(np.isnan(x.sum()))
        mean, sd = mean_and_sd(x, weights, gaps=gaps)
        scale = np.where(sd > 0, sd, 1.0)
        factored = gaps and has_many_gaps(x[0])
        rows = sample_rows(x.shape[-1], FACTORED_ROWS if factored else MOST_ROWS)
        x, weights = x[..., rows], weights[:, rows]
        z = _with_spare((x - mean[..., None]) / scale[..., None])
        unknown = np.isnan(z[:, :-1]) & (weights > 0)[:, None]
        np.nan_to_num(z, copy=False)
        if factored:
            shift, factors = Factors.fit(z[:, :-1], ~unknown, weights)
            precision = np.pad(factors.precision(), ((0, 0), (0, 1), (0, 1)))
            return cls(mean + shift * scale, scale, precision, least, greatest, factors)
        # Indicators of one variable exclude one another, however little else is known of them.
        unrelated = -(mean / scale)[:, :, None] * (mean / scale)[:, None, :] * layout.siblings
        unrelated[:, np.arange(columns), np.arange(columns)] = (sd > 0) + 1e-4
        prior = 2 + columns / 2 if prior_rows is None else prior_rows
        shift, precision = _expectation_maximisation(z, unknown, weights, unrelated, prior, steps)
        return cls(mean + shift * scale, scale, precision, least, greatest)

    def repeated(self, count: int) -> "Joint":
        """A stack of copies of one distribution."""

        arrays = (self.mean, self.scale, self.precision, self.least, self.greatest)
        mean, scale, precision, least, greatest = (array.repeat(count, 0) for array in arrays)
        factors = self.factors and Factors(
            self.factors.loadings.repeat(count, 0), self.factors.noise.repeat(count, 0)
        )
        return Joint(mean, scale, precision, least, greatest, factors)

    def distance(self, x: Floats) -> Floats:
        """The squared Mahalanobis distance of complete (columns, rows) from the centre of one distribution."""
        z = (x - self.mean.T) / self.scale.T
        return (self.precision[0, :-1, :-1] @ z * z).sum(0)

    def fill(self, x: Floats) -> Floats:
        """(stack, columns, rows), with each unknown replaced by its mean given the rest of its row."""
        filled = np.empty((*self.mean.shape, x.shape[-1]))
        for rows in blocks(x.shape[-1], self.mean.size, (2 if self.factors else 16) * BLOCK):
            part = x[..., rows]
            filled[..., rows] = (
                self._given_factors(self.factors, part)[0] if self.factors else self._given_all(part)
            )
        return filled

    def _given_all(self, x: Floats) -> Floats:
        filled = _with_spare(np.broadcast_to(x, (len(self.mean), *x.shape[1:])))
        for gaps, expected, _ in self._conditionals(x, 1):
            filled[gaps.cells] = np.clip(expected, *self._at(gaps, self.least, self.greatest))
        return filled[:, :-1]

    def draw(self, x: Floats, layout: Layout, count: int, chance: Chance) -> Floats:
        """(stack, columns, rows, count): completions of each row, with real levels and numbers in range."""
        return np.concatenate([drawn for _, drawn in self._draws(x, layout, count, chance)], 2)

    def completions(self, x: Floats, layout: Layout, draws: int) -> Iterator[tuple[slice, Floats]]:
        """The same fixed draws for every row, a few rows at a time: (stack, columns, rows, draws)."""
        return self._draws(x, layout, draws, lambda _member, _row, lines: even_normals(lines, draws))

    def _draws(self, x: Floats, layout: Layout, count: int, chance: Chance) -> Iterator[tuple[slice, Floats]]:
        if self.factors:
            for rows in blocks(x.shape[-1], self.mean.size, 2 * BLOCK):
                yield from self._draw_by_factors(self.factors, x, rows, layout, count, chance)
        else:
            for rows in blocks(x.shape[-1], self.mean.size * count, 16 * BLOCK):
                yield rows, self._draw_in_turn(x, rows, layout, count, chance)

    def _draw_in_turn(self, x: Floats, rows: slice, layout: Layout, count: int, chance: Chance) -> Floats:
        from scipy.special import ndtr

        x = x[..., rows]
        drawn = np.repeat(
            _with_spare(np.broadcast_to(x, (len(self.mean), *x.shape[1:])))[..., None], count, -1
        )
        for gaps, expected, covariance in self._conditionals(x, count):
            least, greatest, scale = (
                end[..., None] for end in self._at(gaps, self.least, self.greatest, self.scale)
            )
            member, column, row = gaps.cells
            factor = np.linalg.cholesky(covariance)[gaps.pattern] * scale
            indicator, variable = (
                np.append(layout.indicator, False)[column],
                np.append(layout.variable, -1)[column],
            )
            normal = chance(gaps.member, rows.start + gaps.row, column.shape[1])
            uniform = ndtr(-normal)
            values, surprises = np.empty((2, *column.shape, count))
            taken = np.zeros((len(column), count), bool)
            # One column at a time, each given those before, so that a drawn level informs what follows.
            for gap in range(column.shape[1]):
                centre = expected[:, gap, None] + np.vecmat(factor[:, gap, :gap], surprises[:, :gap])
                spread = factor[:, gap, gap, None]
                taken &= (variable[:, gap] == variable[:, gap - 1])[:, None]
                level = (uniform[:, gap] < centre) & ~taken
                taken |= level
                value = np.where(indicator[:, gap, None], level, centre + spread * normal[:, gap])
                surprises[:, gap] = (value - centre) / np.maximum(spread, 1e-300)
                values[:, gap] = value
            whole = np.linalg.norm(factor, axis=-1, keepdims=True)
            middle, width = against_the_ends(expected[..., None], whole, least, greatest)
            stretch = np.where(indicator[..., None], 1, width / np.maximum(whole, 1e-300))
            values *= stretch
            values += np.where(indicator[..., None], 0, middle - stretch * expected[..., None])
            drawn[member, column, row] = np.clip(values, least, greatest, out=values)
        return drawn[:, :-1]

    def _given_factors(self, factors: Factors, x: Floats) -> tuple[Floats, Floats]:
        """The rows with their gaps at their means, and the covariance of each row's factors."""
        known, mean, scale = ~np.isnan(x), self.mean[..., None], self.scale[..., None]
        expected, covariance = factors.given(np.where(known, (x - mean) / scale, 0.0), known)
        means = np.clip(
            mean + scale * (expected @ factors.loadings).mT, self.least[..., None], self.greatest[..., None]
        )
        return np.where(known, x, means), covariance

    def _draw_by_factors(
        self, factors: Factors, x: Floats, rows: slice, layout: Layout, count: int, chance: Chance
    ) -> Iterator[tuple[slice, Floats]]:
        """Each value is a function of one normal number, and the factors tie those numbers together."""
        filled, covariance = self._given_factors(factors, x[..., rows])
        (stack, columns, size), signs = filled.shape, np.flatnonzero(layout.indicator)
        # A known value is its own least and greatest.
        least, greatest = (
            np.where(np.isnan(x[..., rows]), end[..., None], filled) for end in (self.least, self.greatest)
        )
        sd, root = np.sqrt(factors.variance(covariance)), np.linalg.cholesky(covariance)
        middle, width = against_the_ends(filled, sd * self.scale[..., None], least, greatest)
        first = layout.siblings[signs].argmax(1)
        lower, upper = level_bounds(filled[:, signs], layout.siblings[signs][:, signs]) * sd[:, first]
        stretch, noise = width / sd, np.sqrt(factors.noise)[..., None, None]
        for some in blocks(size, stack * columns * count, 4 * BLOCK):
            member, row = np.divmod(np.arange(stack * (some.stop - some.start)), some.stop - some.start)
            normal = chance(member, rows.start + some.start + row, FACTORS + columns)
            normal = normal.reshape(min(stack, len(normal)), -1, *normal.shape[1:])
            moved = (root[:, some] @ normal[:, :, :FACTORS]).swapaxes(1, 2).reshape(stack, FACTORS, -1)
            z, own = (factors.loadings.mT @ moved).reshape(stack, columns, -1, count), np.s_[..., some, None]
            z += noise * normal[:, :, FACTORS:].swapaxes(1, 2)
            shared = z[:, first]
            z *= stretch[own]
            z += middle[own]
            z[:, signs] = (lower[own] <= shared) & (shared < upper[own])
            np.minimum(np.maximum(z, least[own], out=z), greatest[own], out=z)
            yield slice(rows.start + some.start, rows.start + some.stop), z

    def _conditionals(self, x: Floats, count: int) -> Iterator[tuple[Gaps, Floats, Floats]]:
        """For each group of rows, the unknowns' means (rows, gaps) and scaled covariance by pattern."""
        z = (x - self.mean[..., None]) / self.scale[..., None]
        unknown = np.isnan(z)
        pull = self.precision[..., :-1] @ np.where(unknown, 0.0, z)
        for gaps in find_gaps(unknown, count):
            covariance = gaps.covariance(self.precision)
            mean, scale = self._at(gaps, self.mean, self.scale)
            yield gaps, mean - scale * np.matvec(covariance[gaps.pattern], pull[gaps.cells]), covariance

    @staticmethod
    def _at(gaps: Gaps, *arrays: Floats) -> list[Floats]:
        member, column, _ = gaps.cells
        return [array[member, np.minimum(column, array.shape[1] - 1)] for array in arrays]


def has_many_gaps(x: Floats) -> bool:
    """Whether (columns, rows) are cheaper to complete through factors. The cost goes with the cube of the gaps."""
    gaps = np.isnan(x[:, sample_rows(x.shape[-1], 1_000)]).sum(0)
    return bool(np.mean(gaps**3.0) > MANY_GAPS**3)


def _with_spare(x: Floats) -> Floats:
    return np.concatenate([x, np.zeros_like(x[:, :1])], axis=1)


def _expectation_maximisation(
    z: Floats, unknown: Bools, weights: Floats, unrelated: Floats, prior_rows: float, steps: int
) -> tuple[Floats, Floats]:
    """The mean and the precision of standardised columns that are 0 where unknown."""
    stack, size, _ = z.shape
    total = weights.sum(-1)[:, None]
    mean, covariance, precision = np.zeros((stack, size)), unrelated.copy(), np.zeros((stack, size, size))
    precision[:, :-1, :-1] = np.linalg.inv(covariance)
    groups = list(find_gaps(unknown))
    known = _with_spare(1.0 - unknown)
    active = np.ones(stack, bool)
    for _ in range(steps if groups else 1):
        centred = (z - mean[..., None]) * known
        pull = precision @ centred
        squares = np.zeros(precision.size)
        for gaps in groups:
            given = gaps.covariance(precision)
            centred[gaps.cells] = -np.matvec(given[gaps.pattern], pull[gaps.cells])
            rows = np.bincount(gaps.pattern, weights[gaps.member, gaps.row])
            squares += np.bincount(
                gaps.pairs(size).ravel(), (given * rows[:, None, None]).ravel(), squares.size
            )
        shift = np.matvec(centred, weights) / np.maximum(total, 1)
        centred -= shift[..., None]
        squares = (squares.reshape(precision.shape) + (centred * weights[:, None]) @ centred.mT)[:, :-1, :-1]
        updated = (squares + prior_rows * unrelated) / (total[..., None] + prior_rows)
        moved = np.abs(updated - covariance).max((1, 2))
        mean[active], covariance[active] = (mean + shift)[active], updated[active]
        precision[active, :-1, :-1] = np.linalg.inv(covariance[active])
        active &= moved > 0.2 / steps
        if not active.any():
            break
    return mean[:, :-1], precision
