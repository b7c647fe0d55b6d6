"""A quantity: the score is its expected value, and errors are normal."""

from collections.abc import Callable, Sequence

import numpy as np

from workup.arrays import Bools, Floats
from workup.stats.estimate import Estimate
from workup.stats.kinds.base import OneNumber
from workup.stats.moments import mean_and_sd
from workup.stats.scoring import Scoring


class Continuous(OneNumber):
    regression_name = "linear regression"
    ratio_name = ""
    headline = ("r2", "rmse", "mae", "calibration_slope")
    loss_name = "rmse"
    per_log_odds = 0.45
    skill_name = "r2"

    def predict(self, scores: Floats) -> Floats:
        return scores

    def link(self, predictions: Floats) -> Floats:
        return predictions

    def floor(self, y: Floats) -> float | None:
        return 0.0 if y.min() >= 0 else None

    def loss(self, scores: Floats, y: Floats) -> Floats:
        return np.square(scores[..., 0, :] - y) / 2

    def gradient(self, scores: Floats, y: Floats) -> Floats:
        return scores - self.targets(y)

    def information(self, scores: Floats) -> Floats:
        return np.ones_like(scores)[..., None, :]

    def information_slope(self, scores: Floats, covariance: Floats) -> Floats:
        return np.zeros_like(scores)

    def setback(self, change: Floats, y: Floats) -> Floats:
        return np.abs(change[..., 0, :])

    def may_overshoot(self, scores: Floats, change: Floats) -> Bools:
        return np.zeros(len(change), bool)

    def unit(self, y: Floats, weights: Floats) -> Floats:
        sd = mean_and_sd(y[None, None], weights)[1][:, 0]
        return np.where(sd > 0, sd, 1.0)

    def dispersion(self, loss: Callable[[], Floats], degrees_of_freedom: Floats) -> Floats:
        return 2 * loss() / np.maximum(degrees_of_freedom, 1e-3)

    def sureness(self, predictions: Floats) -> Floats:
        return np.square(predictions[..., 0, :])

    def column_names(self, levels: Sequence[str]) -> list[str]:
        return ["estimate"]

    def event_names(self, levels: Sequence[str]) -> list[str]:
        return []

    def metrics(self, scoring: Scoring) -> dict[str, Estimate]:
        predicted, y = scoring.predictions[:, 0], scoring.y
        error = y - predicted
        squared_error = scoring.mean(error * error)
        observed = y - scoring.mean(y).value
        centred = predicted - scoring.mean(predicted).value
        # A constant prediction has no slope, whatever rounding leaves of its variation.
        centred *= np.ptp(predicted, axis=-1, keepdims=True) > 0
        return {
            "r2": (1 - squared_error / scoring.mean(observed * observed)).on("below one"),
            "rmse": squared_error.root(),
            "mae": scoring.mean(np.abs(error)).on("positive"),
            "calibration_slope": scoring.mean(centred * observed) / scoring.mean(centred * centred),
            "calibration_in_the_large": scoring.mean(error),
        }
