"""What both forms of dependence need to draw whole levels, and measurements within their range."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from math import prod
from typing import TypeAlias

import numpy as np

from workup.arrays import Bools, Floats, Ints, Stored

Normals: TypeAlias = Callable[[Ints, Ints, int], Floats]
"""Given some rows' members of a stack, their places, and a number of lines, gives standard normal numbers
that broadcast to (rows, lines, draws)."""


@dataclass(frozen=True)
class Margins:
    """Each column by itself: (stack, columns)."""

    mean: Stored
    scale: Stored
    least: Stored
    greatest: Stored
    """Infinite for normal scores, whose histograms keep their values in range."""

    @cached_property
    def bounded(self) -> bool:
        """Whether measurements are drawn on their own scale, and so must be kept within their ends."""
        return bool(np.isfinite(self.least).all())


def for_rows(normals: Normals, stack: int, rows: int, lines: int) -> Floats:
    """Numbers that broadcast to (stack, rows, lines, draws)."""
    member, row = np.divmod(np.arange(stack * rows), rows)
    normal = normals(member, row, lines)
    return normal.reshape(min(stack, len(normal)), -1, *normal.shape[1:])


@cache
def even_normals(lines: int, count: int) -> Floats:
    """(1, lines, count) fixed numbers that stand for a standard normal better than random ones would.

    They come in mirrored pairs, and each line holds the same evenly spaced quantiles, in an order
    that leaves it almost uncorrelated with the lines just before it.
    """
    from scipy.special import ndtri

    half = count // 2
    # NumPy promises that this generator's stream never changes, so neither does a saved model's answer.
    random = np.random.RandomState(0).standard_normal((-(-lines // half), half, half))
    factors = np.linalg.qr(random)
    apart = (factors.Q * np.sign(np.einsum("bii->bi", factors.R))[:, None]).mT.reshape(-1, half)[:lines]
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    return (quantiles / quantiles.std())[np.argsort(np.argsort(np.hstack([apart, -apart])))][None]


def against_the_ends(mean: Floats, sd: Floats, least: Floats, greatest: Floats) -> tuple[Floats, Floats]:
    """The centre and spread of a normal that has this mean and SD once it is cut off at the nearer end.

    Counts and many laboratory values pile up at 0. Merely cutting their draws off there would raise their mean,
    and with it the risk of every patient who lacks the test.
    """
    mean = np.clip(mean, least, greatest)
    side = np.where(mean - least < greatest - mean, 1.0, -1.0)
    room = np.minimum(mean - least, greatest - mean)
    ratios, cuts, means = _censored_normals()
    # Where the SD is too large for so little room, it gives way.
    ratio = room / np.maximum(sd, 1e-300)
    cut, stretch = np.interp(ratio, ratios, cuts), room / np.interp(ratio, ratios, means)
    near = ratio < ratios[-1]
    return np.where(near, mean + side * (stretch * cut - room), mean), np.where(near, stretch, sd)


@cache
def _censored_normals() -> tuple[Floats, Floats, Floats]:
    """For max(0, cut + a standard normal), at each of many cuts: the mean over the SD, the cut, and the mean."""
    from scipy.special import ndtr

    cuts = np.linspace(-0.7, 4, 200)
    above, density = ndtr(cuts), np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    means = cuts * above + density
    return means / np.sqrt((1 + cuts**2) * above + cuts * density - means**2), cuts, means


def level_bounds(chances: Floats, siblings: Bools) -> Floats:
    """(2, stack, indicators, ...): the stretch of a standard normal in which each indicator is on.

    The indicators of one variable share that normal, and their stretches lie end to end.
    """
    from scipy.special import ndtri

    flat = chances.reshape(*chances.shape[:2], prod(chances.shape[2:]))
    flat = flat / np.maximum(siblings @ flat, 1)
    bounds = -ndtri(np.clip([np.tril(siblings, -own) @ flat for own in (0, 1)], 0, 1))
    return bounds.reshape(2, *chances.shape)
