"""The margins of a Gaussian copula: each measurement as a normal score, and the way back to real values.

A measurement is cut into bins of a few patients or more, finer toward its ends. The bins are taken to be stretches
of a hidden number that is N(shift_c, 1) in stratum c, which is an ordered probit model of the measurement on the
stratum. A bin's score is the mean of that number within it. So a log-normal marker gets its logarithm, however
far apart the sick and the well are, and a pile of zeros is one censored bin.

The way back does not assume that model. Each stratum has its own histogram, so drawn values are as skewed, as
widely spread and as often zero as that stratum's were. Only the bins' means are kept, which are no patient's own.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workup.arrays import Bools, Floats, Ints, Stored, blocks
from workup.missing.strata import within_strata

_EDGES = np.linspace(-3.4, 3.4, 35)
"""Of the bins, as normal quantiles. Rounding to their means loses 0.3% of a normal variable's variance."""
FEWEST_PATIENTS = 3
"""In a bin."""
_MODEL_ROWS = 5.0
"""A stratum's histogram is smoothed by at least this many rows' worth of the probit model."""
_CHANCE = 0.6
_PROBIT_STEPS = 8
_CELLS, _REACH = 256, 6.0
"""Draws are looked up in a table of this many cells, which reach this many SDs each side of a stratum's mean."""


@dataclass(frozen=True)
class NormalScores:
    numeric: Stored
    """(columns,): the measurements. Indicators pass unchanged."""
    values: Stored
    scores: Stored
    """Each (stack, measurements, bins), ascending. A bin that is not needed repeats its neighbour."""
    ranks: Stored
    """(stack, measurements, bins): the share of the values up to the end of each bin."""
    centre: Stored
    """(stack, measurements, strata): the mean score."""
    spread: Stored
    """(stack, measurements): the SD of the scores within strata."""
    cuts: Stored
    """(stack, measurements, strata, bins - 1): the normal quantiles of each stratum's cumulative shares."""

    @classmethod
    def fit(cls, x: Floats, weights: Floats, numeric: Bools, stratum: Ints, fewest: Floats) -> "NormalScores":
        """`x` is (columns, rows) with NaN for unknown. `fewest` is the (stack,) least weight of a bin."""
        from scipy.special import ndtri

        x, strata = x[numeric], int(stratum.max()) + 1
        counts = np.empty((len(weights), len(x), strata, len(_EDGES) + 1))
        sums = np.empty_like(counts[:, :, 0])
        for some in blocks(len(x), weights.size, 500_000):
            counts[:, some], sums[:, some] = _histograms(x[some], weights, stratum, strata)
        _merge_small_bins(counts, sums, fewest[:, None])
        scores, modelled = _ordered_probit(counts)
        pooled = counts.sum(2)
        shares = _smoothed(counts, modelled)
        centre = np.vecdot(shares, scores[:, :, None])
        cuts = ndtri(np.clip(shares.cumsum(-1)[..., :-1], 1e-12, 1 - 1e-12))
        values = _without_rounding_error(sums / np.maximum(pooled, 1e-300))
        nearest = _nearest_used(pooled > 0)
        values, scores = (np.take_along_axis(one, nearest, -1) for one in (values, scores))
        ranks = pooled.cumsum(-1) / np.maximum(pooled.sum(-1, keepdims=True), 1e-300)
        unspread = cls(numeric[numeric], values, scores, ranks, centre, np.ones(centre.shape[:2]), cuts)
        rows, squares = within_strata(unspread.forward(x[None]), weights, stratum)
        spread = np.sqrt(np.maximum(squares.sum(-1) / np.maximum(rows.sum(-1), 1e-12), 1e-12))
        return replace(unspread, numeric=numeric, spread=spread)

    def without_last(self) -> "NormalScores":
        """Without the last column, which is a measurement."""
        tables = self.values, self.scores, self.ranks, self.centre, self.spread, self.cuts
        return NormalScores(self.numeric[:-1], *(table[:, :-1] for table in tables))

    def ranks_within(self, member: int, column: int, values: Floats, uniform: Floats) -> Floats:
        """For some of a column's bins' means, ranks spread evenly over those bins by uniform numbers."""
        place = member, np.count_nonzero(self.numeric[:column])
        ends = np.append(0, self.ranks[place])
        low, high = (ends[self.values[place].searchsorted(values, side)] for side in ("left", "right"))
        return low + uniform * (high - low)

    def forward(self, x: Floats) -> Floats:
        """(stack or 1, columns, rows) values as (stack, columns, rows) scores. NaN stays."""
        return self._interpolate(x, self.values, self.scores)

    def inverse(self, scores: Floats) -> Floats:
        return self._interpolate(scores, self.scores, self.values)

    def _interpolate(self, x: Floats, knots: Floats, heights: Floats) -> Floats:
        mapped = np.array(np.broadcast_to(x, (len(knots), *x.shape[1:])))
        shared = len(x) < len(knots)
        for index, column in enumerate(np.flatnonzero(self.numeric).tolist()):
            # Resamples share their values, which are few and are looked up fastest in order.
            values, places = np.unique(x[0, column], return_inverse=True) if shared else (None, slice(None))
            for member, own in enumerate(mapped):
                looked_up = own[column] if values is None else values
                own[column] = np.interp(looked_up, knots[member, index], heights[member, index])[places]
        return mapped

    def backward(self, scores: Floats, member: Ints, column: Ints, stratum: Ints) -> Floats:
        """The values of (cells, draws) scores, by their strata's histograms.

        `member` and `column` are (cells, 1); `stratum` broadcasts."""
        measurement = member * self.values.shape[1] + (self.numeric.cumsum() - 1)[column]
        line = measurement * self.centre.shape[-1] + stratum
        cell = (scores - self.centre.take(line)) * (_CELLS / (2 * _REACH) / self.spread.take(measurement))
        cell += _CELLS / 2
        return self._table.take(line * _CELLS + np.clip(cell, 0, _CELLS - 1, out=cell).astype(np.intp))

    @cached_property
    def _table(self) -> Floats:
        """(stack, measurements, strata, cells), flattened: the value of the bin that holds each cell."""
        ends = np.clip(np.rint((self.cuts / (2 * _REACH) + 0.5) * _CELLS), 0, _CELLS).astype(np.intp)
        lengths = np.diff(ends, prepend=0, append=_CELLS)
        return np.broadcast_to(self.values[:, :, None], lengths.shape).repeat(lengths.ravel())


def _histograms(x: Floats, weights: Floats, stratum: Ints, strata: int) -> tuple[Floats, Floats]:
    """The (stack, columns, strata, bins) weights and the (stack, columns, bins) weighted sums of values.

    A value's bin follows from its midrank, so equal values are never parted. A small stratum counts for more in that
    rank, or the cases of a rare disease would all fall in a few bins.
    """
    from scipy.special import ndtr

    order, place, bins = np.argsort(x), np.arange(x.shape[1]), len(_EDGES) + 1
    ranked = np.take_along_axis(x, order, -1)
    own = weights[:, order] * ~np.isnan(ranked)
    differs = ranked[:, 1:] != ranked[:, :-1]
    first = np.maximum.accumulate(place * np.pad(differs, ((0, 0), (1, 0))), -1)
    last = np.where(np.pad(differs, ((0, 0), (0, 1))), place, place[-1])
    last = np.minimum.accumulate(last[:, ::-1], -1)[:, ::-1]
    sizes = weights @ (stratum[:, None] == np.arange(strata))
    placing = own * (np.maximum(sizes, 1) ** -0.5)[:, stratum[order]]
    running, column = placing.cumsum(-1), np.arange(len(x))[:, None]
    midrank = ((running - placing)[:, column, first] + running[:, column, last]) / 2
    in_bin = np.searchsorted(ndtr(_EDGES), midrank / np.maximum(running[..., -1:], 1e-300))
    line = np.arange(len(weights) * len(x)).reshape(len(weights), -1, 1)
    counts = np.bincount(
        ((line * strata + stratum[order]) * bins + in_bin).ravel(), own.ravel(), line.size * strata * bins
    )
    sums = np.bincount(
        (line * bins + in_bin).ravel(), (own * np.nan_to_num(ranked)).ravel(), line.size * bins
    )
    shape = len(weights), len(x)
    return counts.astype(float).reshape(*shape, strata, bins), sums.astype(float).reshape(*shape, bins)


def _merge_small_bins(counts: Floats, sums: Floats, fewest: Floats) -> None:
    """Empty each bin that is too small, or has too few after it, into the next one."""
    pooled = counts.sum(2)
    after = pooled.sum(-1, keepdims=True) - pooled.cumsum(-1)
    held, closes = np.zeros(pooled.shape[:2]), np.ones(pooled.shape, bool)
    for index in range(pooled.shape[-1] - 1):
        held += pooled[..., index]
        closes[..., index] = np.minimum(held, after[..., index]) >= fewest
        held *= ~closes[..., index]
    place = np.where(closes, np.arange(pooled.shape[-1]), pooled.shape[-1])
    into = np.minimum.accumulate(place[..., ::-1], -1)[..., ::-1]
    for table, target in ((counts, into[:, :, None]), (sums, into)):
        lines = np.arange(0, table.size, table.shape[-1]).reshape(*table.shape[:-1], 1)
        table[...] = np.bincount((lines + target).ravel(), table.ravel(), table.size).reshape(table.shape)


def _ordered_probit(counts: Floats) -> tuple[Floats, Floats]:
    """Each bin's (stack, columns, bins) score, and its (stack, columns, strata, bins) share of each stratum.

    The shifts and the cuts between bins take steps in turn: a shift toward the mean of its stratum's hidden
    numbers, with a standard normal prior, and the cuts toward those that give the pooled shares.
    """
    from scipy.special import ndtr, ndtri

    rows = counts.sum(-1, keepdims=True) + 1e-9
    mixture = rows / rows.sum(2, keepdims=True)
    below = np.clip(counts.sum(2, keepdims=True).cumsum(-1) / rows.sum(2, keepdims=True), 1e-9, 1 - 1e-9)
    target = ndtri(below[..., :-1])
    cuts, shifts = target.copy(), np.zeros(rows.shape)

    def at_cuts() -> tuple[Floats, Floats]:
        return ndtr(cuts - shifts), np.exp(-np.square(cuts - shifts) / 2) / np.sqrt(2 * np.pi)

    for _ in range(_PROBIT_STEPS if counts.shape[2] > 1 else 0):
        cumulative, density = at_cuts()
        shares = np.maximum(np.diff(cumulative, prepend=0, append=1), 1e-12)
        residuals = -np.diff(density, prepend=0, append=0) / shares
        # The cuts follow a shift, and take up its share of the step.
        step = (np.vecdot(counts, residuals)[..., None] - shifts) / (rows + 1) / (1 - mixture / 2)
        shifts += step
        shifts -= (mixture * shifts).sum(2, keepdims=True)
        cumulative, density = (np.sum(mixture * one, 2, keepdims=True) for one in at_cuts())
        reached = ndtri(np.clip(cumulative, 1e-12, 1 - 1e-12))
        slope = density * np.sqrt(2 * np.pi) * np.exp(np.square(reached) / 2)
        cuts = np.maximum.accumulate(cuts + (target - reached) / np.clip(slope, 0.4, 1), -1)
    cumulative, density = at_cuts()
    shares = np.diff(cumulative, prepend=0, append=1) * (counts.sum(2, keepdims=True) > 0)
    moments = shifts * shares - np.diff(density, prepend=0, append=0)
    scores = (mixture * moments).sum(2) / np.maximum((mixture * shares).sum(2), 1e-12)
    return scores, shares / np.maximum(shares.sum(-1, keepdims=True), 1e-12)


def _smoothed(counts: Floats, modelled: Floats) -> Floats:
    """Each stratum's shares of the bins, departing from the probit model's only as far as the evidence goes.

    The evidence is Anderson and Darling's A^2, which is seldom over `_CHANCE` where the model is right.
    """
    rows = counts.sum(-1, keepdims=True)
    observed, below = counts / np.maximum(rows, 1e-12), modelled.cumsum(-1)
    squares = np.square(observed.cumsum(-1) - below) / np.maximum(below * (1 - below), 1e-6)
    evidence = rows * np.vecdot(squares[..., :-1], (modelled[..., 1:] + modelled[..., :-1]) / 2)[..., None]
    kept = np.maximum(1 - _CHANCE / np.maximum(evidence, 1e-12), 0) * rows / (rows + _MODEL_ROWS)
    return modelled + kept * (observed - modelled)


def _nearest_used(used: Bools) -> Ints:
    """Along the last axis, the place of the last used entry so far, or else of the first."""
    return np.maximum(np.maximum.accumulate(used * np.arange(used.shape[-1]), -1), used.argmax(-1)[..., None])


def _without_rounding_error(values: Floats) -> Floats:
    """To 12 digits, so that the mean of many 5.7s is 5.7 when a rule compares it."""
    unit = 10.0 ** np.clip(11 - np.floor(np.log10(np.abs(values) + 1e-300)), 0, 22)
    return np.rint(values * unit) / unit
