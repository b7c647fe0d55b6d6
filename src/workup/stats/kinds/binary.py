"""A yes-or-no outcome: the score is the log odds of the event."""

from collections.abc import Sequence

import numpy as np

from workup.arrays import Floats, Ints
from workup.stats.estimate import Estimate
from workup.stats.kinds.base import OneNumber
from workup.stats.logistic import SMALLEST_RISK, expit, logit, softplus
from workup.stats.scoring import Scoring, net_benefit


class Binary(OneNumber):
    regression_name = "logistic regression"
    headline = ("auc", "calibration_slope", "brier", "accuracy", "sensitivity", "specificity")

    def predict(self, scores: Floats) -> Floats:
        return expit(scores)

    def link(self, predictions: Floats) -> Floats:
        return logit(predictions)

    def from_logits(self, logits: Floats) -> Floats:
        return np.diff(logits, axis=-2)

    def of_every_level(self, predictions: Floats, axis: int = -2) -> Floats:
        return np.concatenate([1 - predictions, predictions], axis)

    def call(self, predictions: Floats, threshold: float = 0.5) -> Ints:
        return (predictions[..., 0, :] >= threshold).astype(np.intp)

    def loss(self, scores: Floats, y: Floats) -> Floats:
        return softplus(self.setback(scores, y))

    def gradient(self, scores: Floats, y: Floats) -> Floats:
        return expit(scores) - self.targets(y)

    def information(self, scores: Floats) -> Floats:
        risk = expit(scores)
        return (risk * (1 - risk))[..., None, :]

    def derivatives(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        risk = expit(scores)
        return risk - self.targets(y), (risk * (1 - risk))[..., None, :]

    def information_slope(self, scores: Floats, covariance: Floats) -> Floats:
        risk = expit(scores)
        return covariance[..., 0, :] * risk * (1 - risk) * (1 - 2 * risk)

    def setback(self, change: Floats, y: Floats) -> Floats:
        return change[..., 0, :] * (1 - 2 * y).astype(change.dtype)

    def sureness(self, predictions: Floats) -> Floats:
        return super().sureness(predictions) + super().sureness(1 - predictions)

    def column_names(self, levels: Sequence[str]) -> list[str]:
        return ["risk"]

    def event_names(self, levels: Sequence[str]) -> list[str]:
        return [levels[1]]

    def metrics(self, scoring: Scoring) -> dict[str, Estimate]:
        risk, y, threshold = scoring.predictions[:, 0], scoring.y, scoring.threshold
        called = risk >= threshold
        case = y > 0
        true_positive = scoring.mean(called & case)
        false_positive = scoring.mean(called & ~case)
        error = np.abs(risk - y)
        return scoring.risk_metrics(scoring.predictions, self.targets(y)) | {
            "brier": scoring.mean(error * error).on("positive"),
            "log_loss": (scoring.mean(np.log(np.maximum(1 - error, SMALLEST_RISK))) * -1.0).on("positive"),
            "accuracy": scoring.proportion(called == case),
            "sensitivity": scoring.proportion(called, case),
            "specificity": scoring.proportion(~called, ~case),
            "ppv": scoring.predictive_value(case, called),
            "npv": scoring.predictive_value(~case, ~called),
            "net_benefit": net_benefit(true_positive, false_positive, threshold),
        }
