"""What an outcome kind supplies.

A learner gives each row `n_scores` *scores* (log odds, or the quantity itself), shaped (..., scores, rows).
The kind turns them into *predictions*, shaped (..., width, rows): the risk, each level's probability, or
the quantity. Predictions can be averaged. `y` is (rows,), or has the scores' leading axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.stats.estimate import Estimate
from workup.stats.logistic import SMALLEST_RISK
from workup.stats.scoring import Scoring


@dataclass(frozen=True)
class Kind(ABC):
    n_levels: int
    """0 for a quantity."""

    regression_name: ClassVar[str]
    ratio_name: ClassVar[str] = "odds ratio"
    """What the exponential of a coefficient is called; empty where it means nothing."""
    headline: ClassVar[tuple[str, ...]]
    """The metrics of a short summary."""
    loss_name: ClassVar[str] = "log_loss"
    """The metric by which models are compared."""
    per_log_odds: ClassVar[float] = 1.0
    """The change of score, in `unit`s, that tells as much as one unit of log odds."""
    skill_name: ClassVar[str] = "auc"
    """The one by which a reader judges a model first."""
    ordered: ClassVar[bool] = False
    """Whether its levels are grades."""

    @property
    def n_scores(self) -> int:
        return max(self.n_levels - 1, 1)

    @property
    def width(self) -> int:
        """The numbers in one prediction."""
        return 1

    @property
    def n_slopes(self) -> int:
        """How many functions of the predictors the scores need: one each, or one that they share."""
        return self.n_scores

    def per_slope(self, per_score: Floats, axis: int) -> Floats:
        """Turn derivatives by the scores into derivatives by the functions of the predictors."""
        return per_score if self.n_slopes == self.n_scores else per_score.sum(axis, keepdims=True)

    @abstractmethod
    def predict(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def link(self, predictions: Floats) -> Floats:
        """The scores that give these predictions."""

    def from_logits(self, logits: Floats) -> Floats:
        """The scores, from a learner that gives each level a logit of its own."""
        odds = np.exp(np.maximum(logits - logits.max(-2, keepdims=True), -30))
        return self.link(odds / odds.sum(-2, keepdims=True))

    def toward(self, level: int | None) -> Floats:
        """(sets of slopes,): the change that argues by one unit for a level or, given None, for more."""
        return np.ones(1) if level is None else np.array([2 * level / (self.n_levels - 1) - 1])

    def tidy(self, scores: Floats) -> Floats:
        """The nearest scores that give probabilities."""
        return scores

    def of_every_level(self, predictions: Floats, axis: int = -2) -> Floats:
        """The probabilities, with that of any level which a prediction leaves unsaid."""
        return predictions

    def floor(self, y: Floats) -> float | None:
        """The least that may be predicted, if scores could give less."""
        return None

    def call(self, predictions: Floats, threshold: float = 0.5) -> Ints:
        """The most probable level; of two, the event if its risk reaches the threshold."""
        return predictions.argmax(-2)

    @abstractmethod
    def targets(self, y: Floats) -> Floats:
        """The predictions that would be exactly right."""

    def baseline(self, y: Floats, weights: Floats) -> Floats:
        """The prediction that uses no predictor, for each row of weights: (stack, width, 1)."""
        return (weights @ self.targets(y).T / weights.sum(-1, keepdims=True))[..., None]

    @abstractmethod
    def loss(self, scores: Floats, y: Floats) -> Floats:
        """Each row's negative log-likelihood, up to a constant and the dispersion."""

    @abstractmethod
    def gradient(self, scores: Floats, y: Floats) -> Floats:
        """The derivative of the loss by the scores."""

    @abstractmethod
    def information(self, scores: Floats) -> Floats:
        """The expected second derivative of the loss: (..., scores, scores, rows)."""

    def derivatives(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The first and second derivatives of the loss."""
        return self.gradient(scores, y), self.information(scores)

    @abstractmethod
    def information_slope(self, scores: Floats, covariance: Floats) -> Floats:
        """The derivative of trace(covariance x information) by the scores, which Firth's penalty needs."""

    @abstractmethod
    def setback(self, change: Floats, y: Floats) -> Floats:
        """How far a change of scores goes against each row's outcome. Where it never does, it separates."""

    def may_overshoot(self, scores: Floats, change: Floats) -> Bools:
        """Which of a stack of Newton steps must be checked against the loss.

        The logistic curvature grows at most e-fold for each unit of log odds, so short steps always help.
        """
        return np.abs(change).max((1, 2)) > 1 / self.n_scores

    def unit(self, y: Floats, weights: Floats) -> Floats:
        """The size of a large change in a score, for each row of weights."""
        return np.ones(len(weights))

    def dispersion(self, loss: Callable[[], Floats], degrees_of_freedom: Floats) -> Floats:
        """What turns a fit's inverse Hessian into a covariance. `loss` computes its total loss if need be."""
        return np.ones_like(degrees_of_freedom)

    def contrasts(self, levels: Sequence[str]) -> tuple[list[str], Floats]:
        """The scores as they are published: their names, and the matrix that gives them."""
        return [""], np.eye(1)

    @abstractmethod
    def column_names(self, levels: Sequence[str]) -> list[str]:
        """What the predictions are called in a table."""

    def sureness(self, predictions: Floats) -> Floats:
        """(..., rows): minus the entropy, up to a constant. Its expected rise is the information in a test."""
        return (predictions * np.log(np.maximum(predictions, SMALLEST_RISK))).sum(-2)

    def events(self, predictions: Floats) -> Floats:
        """The risks of the yes-or-no events by which discrimination and calibration are judged."""
        return predictions

    @abstractmethod
    def event_names(self, levels: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def metrics(self, scoring: Scoring) -> dict[str, Estimate]: ...


class OneNumber(Kind):
    """What risks and quantities share: a single prediction, which has an interval."""

    def targets(self, y: Floats) -> Floats:
        return y[..., None, :]


class Levels(Kind):
    """What grades and categories share: a probability for each level."""

    @property
    def width(self) -> int:
        return self.n_levels

    def targets(self, y: Floats) -> Floats:
        return (y[..., None, :] == np.arange(self.n_levels)[:, None]).astype(y.dtype)

    def column_names(self, levels: Sequence[str]) -> list[str]:
        return [f"p_{level}" for level in levels]

    def metrics(self, scoring: Scoring) -> dict[str, Estimate]:
        probabilities, targets = scoring.predictions, self.targets(scoring.y)
        observed = np.maximum((probabilities * targets).sum(-2), SMALLEST_RISK)
        return scoring.risk_metrics(self.events(probabilities), self.events(targets)) | {
            "log_loss": scoring.mean(-np.log(observed)).on("positive"),
            "brier": scoring.mean(np.square(probabilities - targets).sum(-2)).on("positive"),
            "accuracy": scoring.proportion(self.call(probabilities) == scoring.y),
        }
