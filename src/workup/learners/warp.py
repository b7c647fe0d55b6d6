"""Taming skewed measurements and outliers, for the learners that `auto` blends."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import BLOCK, Floats, Stored, blocks
from workup.audit.samples import sample_rows
from workup.learners.problems import Problems
from workup.stats.moments import least_and_greatest, mean_and_sd

CLIP = 3.0
"""A standardised value is squeezed smoothly toward this many SDs."""
_MOST_ROWS = 20_000
"""From which skewness is judged."""


@dataclass(frozen=True)
class Warp:
    """Each array is (stack, columns). Indicators pass unchanged."""

    numeric: Stored
    """(columns,)"""
    bend: Stored
    """A value x becomes asinh(x / bend), which is its logarithm once it is well past the bend."""
    centre: Stored
    scale: Stored

    @classmethod
    def fit(cls, problems: Problems) -> "Warp":
        """Take logarithms of the columns that are never negative, where that makes them much less skewed."""
        numeric = ~problems.layout.indicator
        rows = sample_rows(len(problems.y), _MOST_ROWS)
        x, weights = problems.x[..., rows][:, numeric], problems.weights[:, rows]
        mean, sd = (moment[:, numeric] for moment in problems.moments)
        least = least_and_greatest(problems.x, problems.weights)[0][:, numeric]
        # The least value is a patient's own, so only its nearest half-octave below the mean counts.
        share = np.clip(least / np.where(mean > 0, mean, 1), 1 / 50, 1)
        bend = mean * np.where(least > 0, np.exp2(np.rint(2 * np.log2(share)) / 2) / 2, 1 / 4)
        bend = np.where(bend > 0, bend, 1.0)
        logged = np.arcsinh(x / bend[..., None])
        log_mean, log_sd = mean_and_sd(logged, weights)
        before, after = _skewness(x, weights, mean, sd), _skewness(logged, weights, log_mean, log_sd)
        use = (least >= 0) & (before > 0.75) & (np.abs(after) < 0.8 * before)
        scale = np.where(use, log_sd, sd)
        return cls(
            numeric, np.where(use, bend, 0.0), np.where(use, log_mean, mean), np.where(scale > 0, scale, 1.0)
        )

    def apply(self, x: Floats) -> Floats:
        warped, logged = np.array(np.broadcast_to(x, (len(self.bend), *x.shape[1:]))), self.bend > 0
        for rows in blocks(x.shape[-1], self.bend.size, 4 * BLOCK):
            z = warped[:, self.numeric, rows]
            z[logged] = np.arcsinh(z[logged] / self.bend[logged, None])
            z -= self.centre[..., None]
            z /= self.scale[..., None]
            np.clip(z, -1e100, 1e100, out=z)
            warped[:, self.numeric, rows] = z / np.sqrt(1 + np.square(z / CLIP))
        return warped


def _skewness(x: Floats, weights: Floats, mean: Floats, sd: Floats) -> Floats:
    z = (x - mean[..., None]) / np.where(sd > 0, sd, np.inf)[..., None]
    return np.matvec(z * z * z, weights) / weights.sum(-1, keepdims=True)
