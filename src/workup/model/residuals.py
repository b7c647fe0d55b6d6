"""How a quantity falls around its prediction, where that is not normal with one variance.

With t the inverse hyperbolic sine for a skewed positive quantity, and otherwise no change, the model is

    t(y) = location(prediction) + scale(prediction) x error.

Location and log scale are smooth in the prediction's rank. The errors' 2.5% and 97.5% points are their order
statistics, as in split conformal prediction, so no shape is assumed for them. If many patients are at the least value,
that model is of the others, and an interval starts there wherever over 2.5% of such patients are.
"""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Floats, Stored
from workup.audit.samples import sample_rows
from workup.stats.estimate import Z95

_FEWEST_ROWS, _MOST_ROWS = 25, 20_000
_RANKS = np.linspace(-2.4, 2.4, 25)
"""The normal quantiles of the predictions at which location and scale are kept."""
_FEWEST_PILED, _BANDWIDTH = 10, 0.4
_UNSURE_ROWS = 35
_DRAWS_MISFIT = 1.2
"""Widens what unknown values add, since a learner is less right at the edges that their draws reach."""
_CLEARLY_BETTER = 4.0
"""The gain in log likelihood for which normal errors of one variance are given up."""


@dataclass(frozen=True)
class Residuals:
    bend: float
    """t(y) is asinh(y / bend), which is the logarithm well past the bend; or y itself, if this is 0."""
    predictions: Stored
    location: Stored
    scale: Stored
    """Each (knots,)."""
    lower: float
    upper: float
    """The errors' limits."""
    pile: float = 0.0
    piled: Stored | None = None
    """(knots,): the share of patients at the least value, `pile`, if many are: 0, or a detection limit."""

    @classmethod
    def fit(cls, predicted: Floats, y: Floats, optimism: float = 1.0) -> "Residuals | None":
        """The likeliest such model; None if normal errors of one variance will do.

        `optimism` is the factor by which these errors are smaller than new patients' will be.
        """
        from scipy.special import ndtri

        rows = sample_rows(len(y), _MOST_ROWS)
        predicted, y = predicted[rows], y[rows]
        if len(y) < _FEWEST_ROWS or (variance := np.mean(np.square(y - predicted))) <= 1e-12 * y.var():
            return None
        least = y == y.min()
        if least.sum() < max(0.02 * len(y), _FEWEST_PILED) or np.count_nonzero(~least) < _FEWEST_ROWS:
            likelihood, best = cls._likeliest(predicted, y, optimism)
            return best if likelihood + len(y) * (1 + np.log(variance)) / 2 > _CLEARLY_BETTER else None
        best = cls._likeliest(predicted[~least], y[~least], optimism)[1]
        ascending = np.sort(predicted)
        rows_at, knots_at = (
            ndtri((ascending.searchsorted(one) + 0.5) / (len(y) + 1)) for one in (predicted, best.predictions)
        )
        near = np.exp(-np.square((rows_at - knots_at[:, None]) / _BANDWIDTH) / 2)
        return replace(best, pile=float(y.min()), piled=near @ least / near.sum(1))

    @classmethod
    def _likeliest(cls, predicted: Floats, y: Floats, optimism: float) -> tuple[float, "Residuals"]:
        bends = [0.0]
        if y.min() >= 0 and y.max() > 0:
            usual = float(np.median(y[y > 0]))
            # The likelihood of exact zeros grows without bound as the bend shrinks.
            bends += [usual, usual / 3] if (y == 0).mean() > 0.02 else [usual, usual / 4, usual / 30]
        return max((cls._fit(predicted, y, bend, optimism) for bend in bends), key=lambda fit: fit[0])

    @classmethod
    def _fit(cls, predicted: Floats, y: Floats, bend: float, optimism: float) -> tuple[float, "Residuals"]:
        """With its normal log likelihood on the scale of y."""
        from scipy.special import ndtr

        knots, target = np.quantile(predicted, ndtr(_RANKS)), _transformed(y, bend)
        degree = 1 + (len(y) >= 100) + (len(y) >= 500)
        curves = np.polynomial.hermite_e.hermevander(_RANKS, degree)
        of_rows = np.column_stack([np.interp(predicted, knots, curve) for curve in curves.T])
        terms = np.column_stack([of_rows, _transformed(np.clip(predicted, knots[0], knots[-1]), bend)])
        slopes = np.linalg.lstsq(terms, target - _beyond(predicted, knots, bend))[0]
        location = np.column_stack([curves, _transformed(knots, bend)]) @ slopes
        errors = target - np.interp(predicted, knots, location) - _beyond(predicted, knots, bend)
        scale = np.exp(curves @ _log_mean(of_rows, np.abs(errors)))
        errors /= (own_scale := np.interp(predicted, knots, scale))
        likelihood = -np.log(own_scale * np.sqrt(np.mean(np.square(errors)))).sum() - len(y) / 2
        if bend:
            likelihood -= np.log(np.hypot(y, bend)).sum()
        # These curves were fitted to the same errors.
        errors = np.sort(errors) * optimism * np.sqrt((len(y) + 2 * len(slopes)) / (len(y) - len(slopes)))
        # They are least sure at the ends, where an interval must hold too.
        errors *= 1 + min(_UNSURE_ROWS / len(y), 0.1)
        beyond = max(int(0.025 * (len(y) + 1)) - 1, 0)
        return float(likelihood), cls(
            bend, knots, location, scale, float(errors[beyond]), float(errors[-1 - beyond])
        )

    def interval(self, each: Floats, weights: Floats, inflation: Floats) -> tuple[Floats, Floats]:
        """For (rows, draws) predictions. `inflation` is the (rows,) factor on the errors' variance."""
        location = np.interp(each, self.predictions, self.location) + _beyond(
            each, self.predictions, self.bend
        )
        centre = np.vecdot(location, weights)[:, None]
        location = centre + _DRAWS_MISFIT * (location - centre)
        scale = (
            np.interp(each, self.predictions, self.scale) * np.sqrt(np.minimum(inflation, 4))[:, None] / Z95
        )
        low = -_upper_limit(-location, -self.lower * scale, weights)
        high = _upper_limit(location, self.upper * scale, weights)
        if self.bend:
            low, high = self.bend * np.sinh(low), self.bend * np.sinh(np.minimum(high, 300))
        if self.piled is not None:
            piled = np.vecdot(np.interp(each, self.predictions, self.piled), weights)
            low = np.where(piled > 0.025, np.minimum(low, self.pile), low)
            high = np.maximum(high, self.pile)
        return low, high


def normal_interval_serves(predicted: Floats, y: Floats, variance: float, multiple: float) -> bool:
    """Whether it seldom goes below 0 if y never does, and in no fifth of the predictions misses clearly over 5%."""
    from scipy.special import bdtrc

    half = multiple * np.sqrt(variance)
    if y.min() >= 0 and np.mean(predicted < half) > 0.2:
        return False
    fifths = np.array_split(np.abs(y - predicted)[np.argsort(predicted)] > half, 5)
    return all(bdtrc(missed.sum() - 1, len(missed), 0.05) > 0.01 for missed in fifths)


def _upper_limit(means: Floats, sds: Floats, weights: Floats) -> Floats:
    """(rows,): the 97.5% point of a mixture of (rows, draws) normals, by bisection."""
    from scipy.special import ndtr

    sds = np.maximum(sds, 1e-100)
    low, high = (means + Z95 * sds).min(-1), (means + Z95 * sds).max(-1)
    for _ in range(12 if means.shape[-1] > 1 else 0):
        middle = (low + high) / 2
        short = np.vecdot(ndtr((middle[:, None] - means) / sds), weights) < 0.975
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return high


def _transformed(y: Floats, bend: float) -> Floats:
    return np.arcsinh(np.maximum(y, 0) / bend) if bend else y


def _beyond(predicted: Floats, knots: Floats, bend: float) -> Floats:
    """Past the end knots, the location moves as the prediction does."""
    return _transformed(predicted, bend) - _transformed(np.clip(predicted, knots[0], knots[-1]), bend)


def _log_mean(terms: Floats, sizes: Floats) -> Floats:
    """The coefficients of a gamma regression with a log link, by Fisher scoring, with a slight ridge on the slopes."""
    ridge = np.diag([0.0, *[4.0] * (terms.shape[1] - 1)])
    # Errors that are exactly 0, as among patients who all have none of the quantity, would send it to minus infinity.
    sizes = sizes + 0.02 * sizes.mean() + 1e-100
    coefficients = np.append(np.log(sizes.mean()), np.zeros(terms.shape[1] - 1))
    for _ in range(12):
        gradient = terms.T @ (sizes / np.exp(terms @ coefficients) - 1) - ridge @ coefficients
        coefficients += np.clip(np.linalg.solve(terms.T @ terms + ridge, gradient), -0.5, 0.5)
    return coefficients
