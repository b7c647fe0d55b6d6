"""One of several diseases, in no order: a softmax."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from workup.arrays import Floats
from workup.stats.estimate import Estimate
from workup.stats.kinds.base import Levels
from workup.stats.logistic import SMALLEST_RISK
from workup.stats.scoring import Scoring


class Categorical(Levels):
    """The K - 1 scores are orthonormal contrasts of the K logits, so a penalty favours no level."""

    regression_name = "multinomial logistic regression"
    headline = ("accuracy", "auc", "calibration_slope", "log_loss")

    @cached_property
    def _helmert(self) -> Floats:
        size = np.arange(1, self.n_levels)
        contrasts = np.triu(np.ones((self.n_levels, self.n_scores)))
        contrasts[size, size - 1] = -size
        return contrasts / np.sqrt(size * (size + 1))

    def _logits(self, scores: Floats) -> Floats:
        """Each level's logit less the greatest."""
        logits = self._helmert.astype(scores.dtype) @ scores
        return logits - logits.max(-2, keepdims=True)

    def _contrast(self, per_level: Floats) -> Floats:
        return self._helmert.T.astype(per_level.dtype) @ per_level

    def predict(self, scores: Floats) -> Floats:
        odds = np.exp(np.maximum(self._logits(scores), -60))
        return odds / odds.sum(-2, keepdims=True)

    def link(self, predictions: Floats) -> Floats:
        return self._contrast(np.log(np.maximum(predictions, SMALLEST_RISK)))

    def loss(self, scores: Floats, y: Floats) -> Floats:
        logits = self._logits(scores)
        return np.log(np.exp(logits).sum(-2)) - (logits * self.targets(y)).sum(-2)

    def gradient(self, scores: Floats, y: Floats) -> Floats:
        return self._contrast(self.predict(scores) - self.targets(y))

    @cached_property
    def _products(self) -> Floats:
        """(scores x scores, levels): each level's contrasts times one another."""
        return (self._helmert[:, :, None] * self._helmert[:, None, :]).reshape(self.n_levels, -1).T

    def information(self, scores: Floats) -> Floats:
        probabilities = self.predict(scores)
        mean = self._contrast(probabilities)
        outer = mean[..., :, None, :] * mean[..., None, :, :]
        return (self._products.astype(scores.dtype) @ probabilities).reshape(outer.shape) - outer

    def information_slope(self, scores: Floats, covariance: Floats) -> Floats:
        probabilities = self.predict(scores)
        pulled = (covariance * self._contrast(probabilities)[..., None, :, :]).sum(-2)
        own = self._products.T @ covariance.reshape(*scores.shape[:-2], -1, scores.shape[-1])
        by_probability = own - 2 * self._helmert @ pulled
        by_probability -= (probabilities * by_probability).sum(-2, keepdims=True)
        return self._contrast(probabilities * by_probability)

    def setback(self, change: Floats, y: Floats) -> Floats:
        return -(self._logits(change) * self.targets(y)).sum(-2)

    def toward(self, level: int | None) -> Floats:
        assert level is not None
        return self._helmert[level]

    def contrasts(self, levels: Sequence[str]) -> tuple[list[str], Floats]:
        return [f"{level} against {levels[0]}" for level in levels[1:]], self._helmert[1:] - self._helmert[0]

    def event_names(self, levels: Sequence[str]) -> list[str]:
        return list(levels)

    def metrics(self, scoring: Scoring) -> dict[str, Estimate]:
        metrics = super().metrics(scoring)
        # What one level has too much of, the others lack, so their mean would always look calibrated.
        del metrics["calibration_in_the_large"]
        return metrics
