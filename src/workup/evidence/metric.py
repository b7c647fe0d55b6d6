"""Figures as they are reported. One that cannot be computed, like the slope of a constant, is None."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Ints
from workup.stats.estimate import Estimate
from workup.stats.kinds import Kind
from workup.stats.scoring import Scoring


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


def interval_of(estimate: Estimate, patients: Ints, widening: float, centre: float | None = None) -> Interval:
    centre = estimate.mean if centre is None else centre
    low, high = estimate.interval(centre, patients, widening)
    return Interval(defined(centre), defined(low), defined(high))


def metrics_of(
    kind: Kind,
    held_out: Scoring,
    estimates: dict[str, Estimate],
    patients: Ints,
    apparent: dict[str, Estimate] | None = None,
    optimism: dict[str, float] | None = None,
) -> dict[str, Metric]:
    """Each estimate with its interval and baseline. Given the optimism, it is the apparent figure less that."""
    weights = held_out.weights.mean(0, keepdims=True)
    constant = np.repeat(kind.baseline(held_out.y, weights), len(held_out.y), -1)
    baseline, metrics = (
        kind.metrics(Scoring(constant, held_out.y, weights, held_out.threshold, intervals=False)),
        {},
    )
    for name, estimate in estimates.items():
        own = apparent[name].mean if apparent else np.nan
        centre = estimate.mean if optimism is None else own - optimism[name]
        found = interval_of(
            estimate,
            patients,
            held_out.widening,
            float(np.clip(centre, 0, 1)) if estimate.scale == "proportion" else centre,
        )
        metrics[name] = Metric(
            found.estimate, found.low, found.high, defined(own), defined(baseline[name].mean)
        )
    return metrics


def defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
