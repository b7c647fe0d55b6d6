"""The joint distribution of the predictors, by which an unknown value is filled in or averaged over.

It is a multivariate normal over the encoded columns, fitted by EM. The one that a model predicts with has
seen neither the outcome, nor whether values are missing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, Stored, blocks
from workup.learners.problems import Layout
from workup.model.gaps import Gaps, find_gaps
from workup.stats.moments import least_and_greatest, mean_and_sd

MOST_ROWS = 20_000
"""Correlations are learned from about this many rows, evenly spaced. More would change no prediction."""


@dataclass(frozen=True)
class Joint:
    """A stack of distributions. Each array is (stack, columns) but the precision."""

    mean: Stored
    scale: Stored
    precision: Stored
    """(stack, columns + 1, columns + 1), of (x - mean) / scale; the spare column is zero."""
    least: Stored
    greatest: Stored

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
        stride = -(-x.shape[-1] // MOST_ROWS)
        if stride > 1:
            rows = np.arange(0, x.shape[-1] - stride + 1, stride)
            # Not at fixed steps: a file with two rows for each patient would show only their first visits.
            rows += np.random.default_rng(0).integers(stride, size=len(rows))
            x, weights = x[..., rows], weights[:, rows]
        z = _with_spare((x - mean[..., None]) / scale[..., None])
        unknown = np.isnan(z[:, :-1]) & (weights > 0)[:, None]
        np.nan_to_num(z, copy=False)
        # Indicators of one variable exclude one another, however little else is known of them.
        unrelated = -(mean / scale)[:, :, None] * (mean / scale)[:, None, :] * layout.siblings
        unrelated[:, np.arange(columns), np.arange(columns)] = (sd > 0) + 1e-4
        prior = 2 + columns / 2 if prior_rows is None else prior_rows
        shift, precision = _expectation_maximisation(z, unknown, weights, unrelated, prior, steps)
        return cls(mean + shift * scale, scale, precision, least, greatest)

    def distance(self, x: Floats) -> Floats:
        """The squared Mahalanobis distance of complete (columns, rows) from the centre of one distribution."""
        z = (x - self.mean.T) / self.scale.T
        return (self.precision[0, :-1, :-1] @ z * z).sum(0)

    def fill(self, x: Floats) -> Floats:
        """(stack, columns, rows), with each unknown replaced by its mean given the rest of its row."""
        filled = _with_spare(np.broadcast_to(x, (len(self.mean), *x.shape[1:])))
        for gaps, expected, _ in self._conditionals(x, 1):
            filled[gaps.cells] = np.clip(expected, *self._at(gaps, self.least, self.greatest))
        return filled[:, :-1]

    def draw(self, x: Floats, layout: Layout, count: int, chance: Callable[[Gaps], Floats]) -> Floats:
        """(stack, columns, rows, count): completions of each row, with real levels and numbers in range.

        `chance` gives standard normal numbers that broadcast to (rows, gaps, count).
        """
        from scipy.special import ndtr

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
            normal = chance(gaps)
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
            inside = _against_the_ends(values, expected[..., None], whole, least, greatest)
            drawn[member, column, row] = np.clip(
                np.where(indicator[..., None], values, inside), least, greatest
            )
        return drawn[:, :-1]

    def completions(self, x: Floats, layout: Layout, draws: int) -> Iterator[tuple[slice, Floats]]:
        """The same fixed draws for every row, a few rows at a time: (stack, columns, rows, draws)."""
        for rows in blocks(x.shape[-1], self.mean.size * draws, 16 * BLOCK):
            yield (
                rows,
                self.draw(
                    x[..., rows],
                    layout,
                    draws,
                    lambda gaps: even_normals(gaps.pattern_columns.shape[1], draws),
                ),
            )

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


def _against_the_ends(values: Floats, mean: Floats, sd: Floats, least: Floats, greatest: Floats) -> Floats:
    """Move and stretch normal values so that, once cut off at the nearer end, they have their mean and SD again.

    Counts and many laboratory values pile up at 0. Merely cutting their draws off there would raise their mean,
    and with it the risk of every patient who lacks the test.
    """
    z, mean = (values - mean) / np.maximum(sd, 1e-300), np.clip(mean, least, greatest)
    side = np.where(mean - least < greatest - mean, 1.0, -1.0)
    room = np.minimum(mean - least, greatest - mean)
    ratios, cuts, means = _censored_normals()
    # Where the SD is too large for so little room, it gives way.
    ratio = room / np.maximum(sd, 1e-300)
    cut, stretch = np.interp(ratio, ratios, cuts), room / np.interp(ratio, ratios, means)
    return np.where(ratio < ratios[-1], mean - side * room + stretch * (side * cut + z), mean + sd * z)


@cache
def _censored_normals() -> tuple[Floats, Floats, Floats]:
    """For max(0, cut + a standard normal), at each of many cuts: the mean over the SD, the cut, and the mean."""
    from scipy.special import ndtr

    cuts = np.linspace(-0.7, 4, 200)
    above, density = ndtr(cuts), np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    means = cuts * above + density
    return means / np.sqrt((1 + cuts**2) * above + cuts * density - means**2), cuts, means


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


@cache
def even_normals(gaps: int, count: int) -> Floats:
    """(1, gaps, count) fixed numbers that stand for a standard normal better than random ones would.

    They come in mirrored pairs, and each line holds the same evenly spaced quantiles, in an order
    that leaves it almost uncorrelated with the lines just before it.
    """
    from scipy.special import ndtri

    half = count // 2
    # NumPy promises that this generator's stream never changes, so neither does a saved model's answer.
    random = np.random.RandomState(0).standard_normal((-(-gaps // half), half, half))
    factors = np.linalg.qr(random)
    lines = (factors.Q * np.sign(np.einsum("bii->bi", factors.R))[:, None]).mT.reshape(-1, half)[:gaps]
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    return (quantiles / quantiles.std())[np.argsort(np.argsort(np.hstack([lines, -lines])))][None]
