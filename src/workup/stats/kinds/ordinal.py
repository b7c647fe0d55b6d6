"""A grade: score j is the log odds of a grade above j, and all scores share their slopes."""

from collections.abc import Sequence

import numpy as np

from workup.arrays import Bools, Floats
from workup.stats.estimate import Estimate
from workup.stats.kinds.base import Levels
from workup.stats.logistic import expit, softplus
from workup.stats.scoring import Scoring

_TINY = 1e-30


class Ordinal(Levels):
    regression_name = "proportional odds regression"
    headline = ("rps", "auc", "calibration_slope", "weighted_kappa", "accuracy")
    loss_name = "rps"
    ordered = True

    @property
    def n_slopes(self) -> int:
        return 1

    def predict(self, scores: Floats) -> Floats:
        # A product, where the difference of two cumulative risks near 1 would cancel.
        probabilities = _padded(expit(scores), 1, 0, 1.0) * _padded(expit(-scores), 0, 1, 1.0)
        probabilities[..., 1:-1, :] *= -np.expm1(np.minimum(np.diff(scores, axis=-2), 0))
        return probabilities

    def link(self, predictions: Floats) -> Floats:
        above, below = self.events(predictions), predictions[..., :-1, :].cumsum(-2)
        return np.log(np.maximum(above, _TINY) / np.maximum(below, _TINY))

    def _sides(self, y: Floats) -> tuple[Floats, Floats]:
        """Masks over the scores: the cut just below each row's grade, and the one just above."""
        targets = self.targets(y)
        return targets[..., 1:, :], targets[..., :-1, :]

    def _bounds(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The scores at the cuts below and above each row's grade; huge where there is no such cut."""
        edged = _padded(_padded(scores, 1, 0, 1e4), 0, 1, -1e4)
        grade = np.broadcast_to(y.astype(np.intp)[..., None, :], (*scores.shape[:-2], 1, scores.shape[-1]))
        return np.take_along_axis(edged, grade, -2), np.take_along_axis(edged, grade + 1, -2)

    def loss(self, scores: Floats, y: Floats) -> Floats:
        below, above = self._bounds(scores, y)
        # Cuts out of order leave no room for the grade between them, which is all but infinitely bad.
        room = np.maximum(-np.expm1(np.minimum(above - below, 0)), _TINY)
        return (softplus(-below) + softplus(above) - np.log(room))[..., 0, :]

    def _pulls(self, scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The risks at each row's two cuts, the force that keeps them apart, and the gradient."""
        below, above = self._bounds(scores, y)
        apart = 1 / np.expm1(np.clip(below - above, 1e-6, 60))
        below, above = expit(below), expit(above)
        at_below, at_above = self._sides(y)
        return below, above, apart, at_below * (below - 1 - apart) + at_above * (above + apart)

    def gradient(self, scores: Floats, y: Floats) -> Floats:
        return self._pulls(scores, y)[-1]

    def derivatives(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        below, above, apart, gradient = self._pulls(scores, y)
        at_below, at_above = self._sides(y)
        bend = apart * (1 + apart)
        diagonal = at_below * (below * (1 - below) + bend) + at_above * (above * (1 - above) + bend)
        return gradient, _tridiagonal(diagonal, -at_below[..., :-1, :] * bend)

    def _densities(self, scores: Floats) -> tuple[Floats, Floats]:
        """The logistic density at each cut, and one over each grade's probability."""
        return expit(scores) * expit(-scores), 1 / np.maximum(self.predict(scores), _TINY)

    def information(self, scores: Floats) -> Floats:
        density, inverse = self._densities(scores)
        beside = -density[..., 1:, :] * density[..., :-1, :] * inverse[..., 1:-1, :]
        return _tridiagonal(density**2 * (inverse[..., 1:, :] + inverse[..., :-1, :]), beside)

    def information_slope(self, scores: Floats, covariance: Floats) -> Floats:
        density, inverse = self._densities(scores)
        cut = np.arange(self.n_scores)
        own = covariance[..., cut, cut, :] * density**2
        shared: Floats = covariance[..., cut[1:], cut[:-1], :] * density[..., 1:, :] * density[..., :-1, :]
        shared = _padded(shared, 1, 1, 0.0)
        # The trace is a sum over grades of (the variance of that grade's probability) / (its probability).
        by_grade = (_padded(own, 1, 0, 0.0) + _padded(own, 0, 1, 0.0) - 2 * shared) * inverse**2
        by_density = sum((own - shared[..., side, :]) * inverse[..., side, :] for side in np.s_[1:, :-1])
        return 2 * (1 - 2 * expit(scores)) * by_density - density * np.diff(by_grade, axis=-2)

    def setback(self, change: Floats, y: Floats) -> Floats:
        below, above = self._bounds(change, y)
        return np.maximum(-below, above)[..., 0, :]

    def may_overshoot(self, scores: Floats, change: Floats) -> Bools:
        closing = np.diff(change[..., 0]) > np.diff(scores[..., 0]) * -0.3
        return super().may_overshoot(scores, change) | closing.any(-1)

    def tidy(self, scores: Floats) -> Floats:
        return -np.sort(-scores, axis=-2)

    def contrasts(self, levels: Sequence[str]) -> tuple[list[str], Floats]:
        return self.event_names(levels), np.eye(self.n_scores)

    def events(self, predictions: Floats) -> Floats:
        return np.minimum(predictions[..., :0:-1, :].cumsum(-2)[..., ::-1, :], 1)

    def event_names(self, levels: Sequence[str]) -> list[str]:
        return [f"{level} or above" for level in levels[1:-1]] + [levels[-1]]

    def metrics(self, scoring: Scoring) -> dict[str, Estimate]:
        y = scoring.y
        error = self.events(scoring.predictions) - self.events(self.targets(y))
        called = self.call(scoring.predictions).astype(float)
        by_chance = scoring.mean(called**2 + y**2) - scoring.mean(called) * scoring.mean(y) * 2.0
        return super().metrics(scoring) | {
            "rps": scoring.mean(np.square(error).mean(-2)).on("positive"),
            "weighted_kappa": (1 - scoring.mean(np.square(called - y)) / by_chance).on("below one"),
        }


def _padded(values: Floats, before: int, after: int, fill: float) -> Floats:
    *stack, cuts, rows = values.shape
    padded = np.full((*stack, before + cuts + after, rows), fill, values.dtype)
    padded[..., before : before + cuts, :] = values
    return padded


def _tridiagonal(diagonal: Floats, beside: Floats) -> Floats:
    *stack, cuts, rows = diagonal.shape
    cut = np.arange(cuts)
    matrix = np.zeros((*stack, cuts, cuts, rows), diagonal.dtype)
    matrix[..., cut, cut, :] = diagonal
    matrix[..., cut[1:], cut[:-1], :] = matrix[..., cut[:-1], cut[1:], :] = beside
    return matrix
