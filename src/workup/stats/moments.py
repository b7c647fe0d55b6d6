"""Summaries of columns under a stack of row weights.

`x` is (stack or 1, columns, rows) and `weights` is (stack, rows). A row of weight 0 has no effect.
"""

import numpy as np

from workup.arrays import BLOCK, Floats, blocks


def weighted_sum(x: Floats, weights: Floats) -> Floats:
    """(stack, columns)"""
    return weights @ x[0].T if len(x) == 1 else np.matvec(x, weights)


def typical(x: Floats) -> Floats:
    """A value in the thick of each column. Subtracting it first keeps sums of squares from cancelling."""
    sample = np.sort(x[..., :: max(1, x.shape[-1] // 31)])
    known = np.count_nonzero(~np.isnan(sample), axis=-1, keepdims=True)
    return np.nan_to_num(np.take_along_axis(sample, known // 2, -1))


def mean_and_sd(x: Floats, weights: Floats, *, gaps: bool = False) -> tuple[Floats, Floats]:
    """Each (stack, columns), over the known values if there are `gaps`. A constant's SD is exactly 0."""
    origin = typical(x)
    count, first, second = np.zeros((3, len(weights), x.shape[1]))
    for rows in blocks(x.shape[-1], x.shape[0] * x.shape[1], 4 * BLOCK):
        offset, share = x[..., rows] - origin, weights[:, rows]
        if gaps:
            known = ~np.isnan(offset)
            count += weighted_sum(known.astype(float), share)
            offset = np.where(known, offset, 0.0)
        else:
            count += share.sum(-1, keepdims=True)
        first += weighted_sum(offset, share)
        second += weighted_sum(np.square(offset, out=offset), share)
    first, second = (total / np.maximum(count, 1e-300) for total in (first, second))
    variance = second - first**2
    mean = np.where(count > 0, origin[..., 0] + first, 0.0)
    return mean, np.sqrt(np.where(variance > 1e-13 * second + (1e-14 * mean) ** 2, variance, 0.0))


def least_and_greatest(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each (stack, columns), over the known values; 0 where there is none."""
    least, greatest = np.full((2, len(weights), x.shape[1]), np.nan)
    for rows in blocks(x.shape[-1], least.size, 16 * BLOCK):
        counted = (weights[:, rows] > 0)[:, None]
        part = x[..., rows] if counted.all() else np.where(counted, x[..., rows], np.nan)
        least, greatest = (
            np.fmin(least, np.fmin.reduce(part, -1)),
            np.fmax(greatest, np.fmax.reduce(part, -1)),
        )
    return np.nan_to_num(least), np.nan_to_num(greatest)


def quantiles(column: Floats, weights: Floats, shares: Floats) -> Floats:
    """(stack, shares) of a (stack or 1, rows) column, as if each row were repeated by its weight.

    Order statistics are interpolated linearly, as in R's type 7.
    """
    order = np.argsort(column)
    ranked = np.take_along_axis(column, order, -1)
    running = np.take_along_axis(weights, order, -1).cumsum(-1)
    last = running[:, -1:] - 1
    position = shares * last
    below = np.floor(position)
    lower, upper = (
        np.take_along_axis(ranked, np.count_nonzero(running[:, None] <= rank[..., None], axis=-1), -1)
        for rank in (below, np.minimum(below + 1, last))
    )
    return lower + (position - below) * (upper - lower)


def central_range(values: Floats, weights: Floats, tail: float) -> tuple[Floats, Floats]:
    """Along the last axis, the least and greatest values once a share `tail` of the weight is cut from each end."""
    order = np.argsort(values)
    ranked, shares = np.take_along_axis(values, order, -1), np.take_along_axis(weights, order, -1)
    first = (shares.cumsum(-1) > tail).argmax(-1, keepdims=True)
    last = values.shape[-1] - 1 - (shares[..., ::-1].cumsum(-1) > tail).argmax(-1, keepdims=True)
    return np.take_along_axis(ranked, first, -1)[..., 0], np.take_along_axis(ranked, last, -1)[..., 0]
