"""What the report draws, from held-out predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workup.arrays import Floats, Ints
from workup.stats.calibration import smooth_calibration
from workup.stats.discrimination import share_at_or_above
from workup.stats.estimate import Z95, effective_trials, wilson
from workup.stats.kinds import Kind
from workup.stats.rounding import shown_range
from workup.stats.scoring import Scoring, net_benefit

MOST_POINTS = 1_500
_SQUARES = 100


@dataclass(frozen=True)
class Calibration:
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    """These four trace the smooth curve and its 95% band."""
    points: Floats
    """(2, points): mean predicted and observed in each tenth of the patients."""


@dataclass(frozen=True)
class EventCurves:
    name: str
    prevalence: float
    calibration: Calibration
    false_positive_rate: Floats
    sensitivity: Floats
    thresholds: Floats
    net_benefit: Floats
    treat_all: Floats


@dataclass(frozen=True)
class Scatter:
    calibration: Calibration
    predicted: Floats
    observed: Floats


def event_curves(scoring: Scoring, kind: Kind, names: Mapping[int, str], patients: Ints) -> list[EventCurves]:
    """Curves for the events that are named, by their indices, with all repeats taken together."""
    repeat, row = np.nonzero(scoring.weights)
    risks, events = kind.events(scoring.predictions), kind.events(kind.targets(scoring.y))
    curves = []
    for index, name in names.items():
        risk = risks[repeat, index, row]
        event = events[index, row]
        if np.ptp(event) > 0:
            calibration = _calibration(scoring, risk, event, patients, of_risks=True)
            curves.append(_one_event(name, risk, event, scoring.weights[repeat, row], calibration))
    return curves


def _one_event(
    name: str, risks: Floats, events: Floats, weights: Floats, calibration: Calibration
) -> EventCurves:
    cuts = np.append(np.quantile(risks, np.linspace(0, 1, 301), method="nearest"), np.inf)
    thresholds = np.arange(1, 200) / 200
    prevalence = float(np.average(events, weights=weights))
    true, false = (
        share_at_or_above(risks, side * weights / weights.sum(), thresholds) for side in (events, 1 - events)
    )
    alarmed, found = (share_at_or_above(risks, side / side.sum(), cuts) for side in (1 - events, events))
    return EventCurves(
        name,
        prevalence,
        calibration,
        alarmed,
        found,
        thresholds,
        net_benefit(true, false, thresholds),
        net_benefit(np.array(prevalence), np.array(1 - prevalence), thresholds),
    )


def scatter(scoring: Scoring, patients: Ints) -> Scatter:
    """A quantity's predictions against what was observed."""
    repeat, row = np.nonzero(scoring.weights)
    predicted, observed = scoring.predictions[repeat, 0, row], scoring.y[row]
    shown = np.flatnonzero(repeat == 0)
    shown = shown[:: -(-len(shown) // MOST_POINTS)]
    return Scatter(
        _calibration(scoring, predicted, observed, patients, of_risks=False),
        *_on_a_grid(predicted[shown], observed[shown]),
    )


def _on_a_grid(predicted: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """Each dot at the middle of its square, so that a figure holds no patient's own value."""
    low, high = shown_range(np.sort(observed))
    step = (high - low) / _SQUARES or 1.0
    first, second = (low + step * (np.floor((one - low) / step) + 0.5) for one in (predicted, observed))
    return first, second


def _calibration(
    scoring: Scoring, predicted: Floats, observed: Floats, patients: Ints, *, of_risks: bool
) -> Calibration:
    """`predicted` and `observed` have a value for each of the scoring's weights that is not 0."""
    repeat, row = np.nonzero(scoring.weights)
    weights = scoring.weights[repeat, row]
    patients = patients[row]
    at = np.linspace(np.quantile(predicted, 0.005), np.quantile(predicted, 0.995), 40)
    curve, error, spread, effective = smooth_calibration(predicted, observed, patients, at, weights)
    z = Z95 * scoring.widening
    if of_risks:
        # Where no patient nearby has the event the standard error is 0, but the frequency is not certain.
        curve = np.clip(curve, 0, 1)
        rows_per_patient = len(np.unique(row)) / len(np.unique(patients))
        most = effective * rows_per_patient * weights.mean() / weights.min()
        trials = map(effective_trials, spread, error, most, effective)
        low, high = np.transpose(
            [wilson(share, count, z) for share, count in zip(curve, trials, strict=True)]
        )
    else:
        low = curve - z * error
        high = curve + z * error
    # Where hardly a patient has such a prediction, the curve would only be a guess.
    reach, ascending = np.ptp(at) / 10, np.sort(predicted)
    near = np.searchsorted(ascending, at + reach, "right") - np.searchsorted(ascending, at - reach)
    for values in (curve, low, high):
        values[near * len(np.unique(patients)) < 5 * len(patients)] = np.nan
    tenth = np.unique(
        np.searchsorted(np.quantile(predicted, np.arange(1, 10) / 10), predicted), return_inverse=True
    )[1]
    points = np.stack(
        [
            np.bincount(tenth, values * weights) / np.bincount(tenth, weights)
            for values in (predicted, observed)
        ]
    )
    return Calibration(at, curve, low, high, points)


def confusion(scoring: Scoring) -> list[list[float]]:
    """Rows by true level (down) and most probable level (across), averaged over repeats."""
    repeats, levels, _ = scoring.predictions.shape
    cells = scoring.y.astype(np.intp) * levels + scoring.predictions.argmax(1)
    return (
        (np.bincount(cells.ravel(), scoring.weights.ravel(), levels**2) / repeats)
        .reshape(levels, -1)
        .tolist()
    )
