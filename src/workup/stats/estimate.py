"""A performance figure with what is needed for its interval."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from workup.arrays import Bools, Floats, Ints

Z95 = 1.959963984540054
FEWEST_FOR_INTERVAL = 10
"""The spread among fewer patients is no guide to the error; only Wilson's interval holds there."""
_NOTHING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A statistic in each repeat, and each row's share of its error (the influence function).

    Arithmetic carries the influence along by the delta method, so a metric is written as its formula.
    The influence of a difference is the difference of influences, which gives paired intervals.
    """

    value: Floats
    """(repeats, 1); NaN where the statistic is undefined."""
    influence: Floats
    """(repeats, rows); (repeats, 0) where no interval is wanted."""
    scale: Literal["plain", "proportion", "positive", "below one"] = "plain"
    among: tuple[Bools, ...] = ()
    """The (repeats, rows) that a proportion is of; for an AUC, the cases and the controls."""
    size: Floats | float = 1.0
    """(repeats, 1): how much each repeat counts. A ratio counts by its denominator."""
    heaviest: float = 1.0
    """How many of a proportion's average rows one more row could outweigh. Above 1 only in a reweighted sample."""
    lightest: float = 1.0
    """The weight of a proportion's lightest row, over that of its average row."""

    def __add__(self, other: Estimate | float) -> Estimate:
        if isinstance(other, Estimate):
            return Estimate(self.value + other.value, self.influence + other.influence)
        return Estimate(self.value + other, self.influence)

    def __radd__(self, other: float) -> Estimate:
        return self + other

    def __mul__(self, other: Estimate | float) -> Estimate:
        if isinstance(other, Estimate):
            influence = self.influence * other.value + other.influence * self.value
            return Estimate(self.value * other.value, influence)
        return Estimate(self.value * other, self.influence * other)

    def __sub__(self, other: Estimate | float) -> Estimate:
        return self + other * -1.0

    def __rsub__(self, other: float) -> Estimate:
        return self * -1.0 + other

    def __truediv__(self, other: Estimate) -> Estimate:
        inverse = 1 / np.where(other.value == 0, np.nan, other.value)
        ratio = self.value * inverse
        return Estimate(ratio, (self.influence - ratio * other.influence) * inverse)

    def root(self) -> Estimate:
        root = np.sqrt(self.value)
        return Estimate(root, self.influence / (2 * np.maximum(root, 1e-300)), "positive")

    def on(self, scale: Literal["positive", "below one"]) -> Estimate:
        """Say what range the statistic has, so that its interval keeps within it."""
        return replace(self, scale=scale)

    def _average(self, each: Floats) -> float:
        """Over the repeats in which the statistic is defined."""
        shares = np.where(np.isfinite(self.value), self.size, 0)[:, 0]
        return float(np.average(each[shares > 0], weights=shares[shares > 0])) if shares.any() else np.nan

    @property
    def mean(self) -> float:
        return self._average(self.value[:, 0])

    def standard_error(self, patients: Ints) -> float:
        """Patients are the independent units: repeating a validation adds none, so it narrows nothing."""
        return (
            self._average(np.array([np.square(np.bincount(patients, one)).sum() for one in self.influence]))
            ** 0.5
        )

    def interval(self, centre: float, patients: Ints, widening: float = 1.0) -> tuple[float, float]:
        """The 95% interval around `centre`, for a standard error that is `widening` times too small."""
        z, error = Z95 * widening, self.standard_error(patients)
        if np.isnan(centre) or np.isnan(error):
            return np.nan, np.nan
        if self.scale == "proportion":
            return wilson(centre, self._trials(centre, error, patients), z)
        if np.count_nonzero(np.bincount(patients)) < FEWEST_FOR_INTERVAL:
            return np.nan, np.nan
        if self.scale == "positive" and centre > 0:
            factor = np.exp(min(z * error / centre, 50))
            return centre / factor, centre * factor
        if self.scale == "below one" and centre < 1:
            factor = np.exp(min(z * error / (1 - centre), 50))
            return 1 - (1 - centre) * factor, 1 - (1 - centre) / factor
        return centre - z * error, centre + z * error

    def _trials(self, centre: float, error: float, patients: Ints) -> float:
        """The number of independent trials that a proportion, or an AUC, is worth."""
        groups = [np.broadcast_to(group, self.influence.shape) for group in self.among]
        counts = [
            np.array([np.count_nonzero(np.bincount(patients[rows])) for rows in group], float)
            for group in groups
        ]
        if len(groups) == 1:
            most = groups[0].sum(-1).mean() / self.lightest
            return effective_trials(self.mean * (1 - self.mean), error, most, counts[0].mean(), self.heaviest)
        cases, controls = map(self._average, counts)
        spread = centre * (1 - centre)
        if spread < _NOTHING:
            return min(cases, controls)
        return spread / _steadied(centre, error, cases, controls) ** 2


def _steadied(auc: float, error: float, cases: float, controls: float) -> float:
    """A standard error from a handful of cases is often far too small, so it leans on Hanley and McNeil's."""
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    typical = auc * (1 - auc) * (1 + ((cases + controls) / 2 - 1) * shape) / (cases * controls)
    share = 8 / (7 + min(cases, controls))
    return float(np.sqrt(max(error**2, (1 - share) * error**2 + share * typical)))


def effective_trials(
    spread: float, error: float, most: float, patients: float, heaviest: float = 1.0
) -> float:
    """The effective sample size of a proportion: the variance of one trial, `spread` = p (1 - p), over SE^2.

    It is never more than `most`, which is the number of rows if they weigh the same, nor than the patients where
    they are too few to estimate the standard error from. A proportion of 0 or 1 has no standard error, so each
    patient is one trial, or 1 / `heaviest` of one if a row with the other result would weigh that much more.

    References
    ----------
    Korn and Graubard (1998), Survey Methodology 24:193-201.
    """
    if spread < _NOTHING or error < _NOTHING:
        return patients / heaviest
    return min(spread / error**2, most if patients >= FEWEST_FOR_INTERVAL else patients)


def wilson(proportion: float, trials: float, z: float = Z95) -> tuple[float, float]:
    """Wilson's score interval: the values of q for which (p - q)^2 <= z^2 q (1 - q) / trials.

    References
    ----------
    Wilson (1927), Journal of the American Statistical Association 22:209-212.
    """
    pull = z**2 / trials
    centre = (proportion + pull / 2) / (1 + pull)
    half = np.sqrt(max(proportion * (1 - proportion), 0) * pull + pull**2 / 4) / (1 + pull)
    return float(np.clip(centre - half, 0, proportion)), float(np.clip(centre + half, proportion, 1))
