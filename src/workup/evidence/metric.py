"""Figures as they are reported. One that cannot be computed, like the slope of a constant, is None."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Ints
from workup.stats.estimate import Estimate


@dataclass(frozen=True)
class Interval:
    estimate: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Metric(Interval):
    apparent: float | None
    """Measured on the patients that the model was fitted on."""
    baseline: float | None
    """Of giving everyone the same prediction."""


def interval_of(
    estimate: Estimate, patients: Ints, widening: float = 1.0, centre: float | None = None
) -> Interval:
    centre = estimate.mean if centre is None else centre
    low, high = estimate.interval(centre, estimate.standard_error(patients), widening)
    return Interval(defined(centre), defined(low), defined(high))


def defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
