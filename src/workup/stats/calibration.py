"""Whether events happen as often as the risks say."""

from typing import NamedTuple

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.stats.estimate import Estimate
from workup.stats.logistic import expit


def recalibrate(
    scores: Floats, events: Floats, weights: Floats, *, slope: bool, influence: bool = True
) -> tuple[Estimate, Estimate]:
    """Fit logit P(event) = a + b x score in each repeat, and give a and b with sandwich influences.

    With `slope` false, b is held at 1 and a is calibration in the large. A fit is undefined where the
    scores separate the outcomes, or do not vary. `scores` and `weights` are (repeats, rows).
    """
    weights = np.broadcast_to(weights, scores.shape)
    coefficients = np.tile(np.array([0.0, 1.0]), (len(scores), 1))
    inverse = np.zeros((len(scores), 2, 2))
    last_step, last_gain = np.zeros_like(coefficients), np.full(len(scores), np.inf)
    defined = (
        _overlap(scores, events, weights) if slope else (weights @ events > 0) & (weights @ (1 - events) > 0)
    )
    active, x, w = (
        np.flatnonzero(defined),
        *((scores, weights) if defined.all() else (scores[defined], weights[defined])),
    )
    # The error left is about the square of the last step, so this reaches the arrays' own precision.
    tolerance = np.finfo(scores.dtype).eps ** 0.4
    for _ in range(60):
        a, b = coefficients[active].T[:, :, None].astype(scores.dtype)
        risk = expit(a + b * x)
        residual, variance = w * (events - risk), w * risk * (1 - risk)
        gradient = np.stack([residual.sum(-1), np.vecdot(residual, x)], -1)
        moment = variance * x
        inverse[active] = _inverse(variance.sum(-1), moment.sum(-1), np.vecdot(moment, x), slope)
        step = np.matvec(inverse[active], gradient)
        # Far from the answer Newton's method overshoots. Go back half way once the likelihood falls steeply.
        overshot = np.vecdot(gradient, last_step[active]) < -0.3 * last_gain[active]
        step /= np.maximum(1, np.abs(step) / (0.6 * np.abs(coefficients[active]) + [2, 0.1])).max(-1)[:, None]
        step[overshot] = -last_step[active[overshot]] / 2
        last_step[active] = np.where(overshot[:, None], -step, step)
        last_gain[active] = np.where(overshot, last_gain[active] / 2, np.vecdot(gradient, step))
        coefficients[active] += step
        moving = np.abs(step).max(-1) > tolerance
        if not moving.all():
            active, x, w = active[moving], x[moving], w[moving]
        if not active.size:
            break
    coefficients[active] = coefficients[~defined] = np.nan
    shares = np.empty((len(scores), 2, 0))
    if influence:
        residual = weights * (events - expit(coefficients[:, :1] + coefficients[:, 1:] * scores))
        shares = inverse @ np.stack([residual, residual * scores], 1)
    return Estimate(coefficients[:, :1], shares[:, 0]), Estimate(coefficients[:, 1:], shares[:, 1])


def _inverse(total: Floats, first: Floats, second: Floats, slope: bool) -> Floats:
    """Invert each [[total, first], [first, second]], or its first element alone."""
    total, first, second = (np.asarray(moment, float) for moment in (total, first, second))
    inverse = np.zeros((len(total), 2, 2))
    if slope:
        determinant = np.maximum(total * second - first**2, 1e-12 * total * second + 1e-100)
        inverse[:] = (np.array([[second, -first], [-first, total]]) / determinant).T
    else:
        inverse[:, 0, 0] = 1 / np.maximum(total, 1e-100)
    return inverse


def _overlap(scores: Floats, events: Floats, weights: Floats) -> Bools:
    """Whether some case scores below a control and some control below a case."""
    ends = []
    for group in (events > 0, events == 0):
        values, present = scores[:, group], weights[:, group] > 0
        ends.append(
            (
                np.where(present, values, np.inf).min(-1, initial=np.inf),
                np.where(present, values, -np.inf).max(-1, initial=-np.inf),
            )
        )
    (lowest_case, highest_case), (lowest_control, highest_control) = ends
    return (lowest_case < highest_control) & (lowest_control < highest_case)


class Smoothed(NamedTuple):
    """At each point asked for."""

    curve: Floats
    error: Floats
    """The curve's sandwich standard error, with patients as the units."""
    spread: Floats
    """The variance of one outcome about the local line."""
    patients: Floats
    """Kish's effective number: 1 over the sum of each patient's weight squared."""


def smooth_calibration(
    predicted: Floats,
    observed: Floats,
    patients: Ints,
    at: Floats,
    counts: Floats | None = None,
    span: float = 2 / 3,
) -> Smoothed:
    """Lowess of the outcome on the prediction, without robustness steps.

    At each point a line is fitted to the nearest `span` of the rows, with tricube weights, which makes the
    curve there a weighted sum of outcomes.
    """
    order = np.argsort(predicted)
    x, y, patients = predicted[order], observed[order], patients[order]
    counts = np.ones(len(x)) if counts is None else counts[order]
    near = max(2, int(span * len(x) + 1e-7))
    curve, error, spread, effective = np.empty((4, len(at)))
    for index, point in enumerate(at):
        first = int(np.searchsorted((x[: len(x) - near] + x[near:]) / 2, point))
        reach = max(point - x[first], x[first + near - 1] - point) + 1e-12
        window = slice(np.searchsorted(x, point - reach), np.searchsorted(x, point + reach, "right"))
        offset = x[window] - point
        distance = np.minimum(np.abs(offset) / reach, 1)
        weights = 1 - distance * distance * distance
        weights = weights * weights * weights * counts[window] + 1e-300
        weights /= weights.sum()
        centre = weights @ offset
        offset -= centre
        tilt = weights * offset / max(weights @ offset**2, 1e-12 * (x[-1] - x[0]) ** 2, 1e-24)
        smoother = weights - centre * tilt
        curve[index] = smoother @ y[window]
        residual = y[window] - weights @ y[window] - (tilt @ y[window]) * offset
        error[index] = np.linalg.norm(np.bincount(patients[window], smoother * residual))
        spread[index] = np.average(residual**2, weights=np.abs(smoother))
        effective[index] = 1 / np.square(np.bincount(patients[window], smoother)).sum()
    return Smoothed(curve, error, spread, effective)
